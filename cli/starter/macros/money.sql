CREATE MACRO dollars(cents) AS CAST(cents / 100 AS DECIMAL(18, 2));
