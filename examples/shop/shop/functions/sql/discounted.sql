FUNCTION (arguments (cents INTEGER, quantity INTEGER), returns INTEGER);

-- Ten tins or more cost a tenth less.
cents * quantity * CASE WHEN quantity >= 10 THEN 0.9 ELSE 1 END
