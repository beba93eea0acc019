-- The log2 ratio of a stored copy number value, or NULL for a call. Zero copies give -5 instead of minus infinity.
CREATE MACRO _store.log2_copy_ratio(value, unit) AS
    CASE WHEN unit = 'log2' THEN value
         WHEN unit <> 'call' AND value IS NOT NULL
         THEN log2(greatest(CASE unit WHEN 'ratio' THEN value WHEN 'gistic' THEN value / 2 + 1 ELSE value / 2 END, 1 / 32))
    END;
