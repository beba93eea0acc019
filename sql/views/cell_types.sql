-- One row per deconvolution panel, probe and cell type.
-- panel: The name passed at load, or the file name.
-- cell_type: The column name in the source file.
-- beta: The probe's beta in that cell type.
CREATE VIEW main.cell_types AS
SELECT DISTINCT panel, probe_id, cell_type, beta FROM _store.ref_cell_types;
