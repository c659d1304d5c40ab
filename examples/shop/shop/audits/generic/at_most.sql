AUDIT ();

SELECT * FROM @relation WHERE @column > @cap
