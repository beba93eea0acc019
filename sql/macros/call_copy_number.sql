-- The call of a log2 ratio, from -2 to 2. One of two copies is a loss, and four copies are a gain.
CREATE MACRO _store.call_copy_number(log2_ratio) AS
    (sign(log2_ratio) * ((abs(log2_ratio) > 0.2)::INTEGER + (abs(log2_ratio) > 1)::INTEGER))::INTEGER;
