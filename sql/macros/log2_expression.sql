-- Expression on the log2 scale for any unit. Values that are already log2 are not transformed twice.
CREATE MACRO _store.log2_expression(x, unit, library_size) AS
    CASE unit
        WHEN 'log2' THEN x::DOUBLE
        WHEN 'counts' THEN log2(x::DOUBLE * 1e6 / nullif(library_size, 0) + 1)
        WHEN 'log2_counts' THEN log2((pow(2, x::DOUBLE) - 1) * 1e6 / nullif(library_size, 0) + 1)
        ELSE log2(x::DOUBLE + 1) END;
