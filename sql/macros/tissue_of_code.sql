-- The tissue of a TCGA or TARGET sample type code.
CREATE MACRO _store.tissue_of_code(code) AS
    CASE WHEN code IN ('01', '03', '09') THEN 'tumor'
         WHEN code IN ('02', '04', '40') THEN 'recurrence'
         WHEN code IN ('06', '07') THEN 'metastasis'
         WHEN code = '10' THEN 'blood'
         WHEN code IN ('11', '12', '13', '14') THEN 'normal'
         WHEN code IS NOT NULL THEN 'other' END;
