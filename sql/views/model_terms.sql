-- One row per term of the user-supplied linear models.
-- model: The name passed at load, or the file name.
-- feature: A probe or a gene.
-- coefficient: Its weight.
CREATE VIEW main.model_terms AS
SELECT DISTINCT model, feature, coefficient FROM _store.ref_models;
