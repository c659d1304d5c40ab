-- One query a line, over the tables in servers_test.go. Each must give DuckDB's
-- rows and column names. A prefix lists the targets that must refuse it instead.
SELECT id, n / 2 AS a, n // 2 AS b, n % 3 AS c, price / 3 AS d, price // 2 AS e, f / n AS g, -n AS h, n ** 2 AS i, price * price AS j, 1 - -1 AS k FROM t
SELECT (1050 / 100)::numeric(16, 2) AS a, 1.005::double::decimal(5, 2) AS b, 0.285::double::decimal(5, 2) AS c, 1e3 AS d, 12345678901234567890 AS e
SELECT id, f::int AS a, price::int AS b, f::decimal(9, 2) AS c, price::decimal(9, 1) AS d, ok::int AS e, n::boolean AS g, (n::varchar)::bigint AS h FROM t
SELECT id, round(f) AS a, round(f, 2) AS b, round(price, 1) AS c, round(n, -1) AS d, floor(price) AS e, ceil(f) AS g, trunc(price) AS h, trunc(f) AS i, sign(f) AS j, abs(n) AS k, floor(n) AS l FROM t
SELECT id, sqrt(abs(f)) AS a, ln(id) AS b, log(id) AS c, log2(id) AS d, exp(id) AS e, isnan(f) AS g, isfinite(f) AS h, radians(n) AS i, atan2(n, id) AS j FROM t
SELECT id, n::varchar AS a, price::varchar AS b, ok::varchar AS c, d::varchar AS e, ts::varchar AS g, round(price, 1)::varchar AS h, ts::date AS i, d::timestamp AS j, (ts::varchar)::timestamp AS k FROM t
SELECT id, name || n AS a, concat(name, n, NULL) AS b, concat_ws('-', name, d) AS c, greatest(n, id) AS e, least(name, 'b') AS g, coalesce(d, '2000-01-01') AS h, nullif(n, 7) AS i, if(ok, 'y', 'n') AS j FROM t
SELECT id, name = 'ann' AS a, name LIKE 'a%' AS b, name ILIKE 'A%' AS c, name LIKE '%\%' AS d, name LIKE '%!%%' ESCAPE '!' AS e, name < 'a' AS g, name IN ('Ann', 'x') AS h, name LIKE name AS i, name NOT LIKE '_nn' AS j, name BETWEEN 'B' AND 'b' AS k FROM t
SELECT id, substr(name, 2, 2) AS a, substr(name, -2) AS b, substr(name, 0, 2) AS c, substr(name, n, 2) AS d, substr(name, 3, -2) AS e, left(name, -1) AS g, right(name, 2) AS h, right(name, n) AS i, length(name) AS j, strlen(name) AS k FROM t
SELECT id, trim(name) AS a, ltrim(name, 'aA') AS b, rtrim(name, 'n ') AS c, lpad(name, 5, '*') AS d, repeat(name, 2) AS e, replace(name, 'a', 'o') AS g, split_part(name, 'n', 1) AS h, split_part(name, ' ', 3) AS i, strpos(name, 'a') AS j, contains(name, 'A') AS k, starts_with(name, 'a') AS l, ends_with(name, 'n') AS m, md5(name) AS o, sha256(name) AS p FROM t
SELECT id, regexp_matches(name, '^a\w+$') AS a, regexp_matches(name, 'ANN', 'i') AS b, regexp_full_match(name, '[^a]{2,}') AS c, regexp_extract(name, '(.)(n+)', 2) AS d, regexp_replace(name, '(n)', '<\1$>') AS e, regexp_replace(name, '\s+', '_', 'g') AS g, regexp_matches(name, '\bb') AS h, regexp_matches(name, '\S') AS i FROM t
postgres: SELECT regexp_extract(name, 'a|an') AS a FROM t
SELECT id, d + 1 AS a, d - n AS b, d - DATE '2024-01-01' AS c, d + INTERVAL 1 MONTH AS e, ts - INTERVAL '1 year 2 days' AS g, ts + INTERVAL (n) HOUR AS h, d + n * INTERVAL 1 WEEK AS i, ts + CAST('5000 microseconds' AS INTERVAL) AS j, d > '2024-01-31' AS k, ts >= d AS l, last_day(d) AS m, make_date(2024, id, 1) AS o FROM t
SELECT id, year(d) AS a, quarter(d) AS b, week(d) AS c, dayofweek(d) AS e, isodow(d) AS g, dayofyear(d) AS h, extract(second FROM ts) AS i, epoch(ts) AS j, isoyear(d) AS k, hour(d) AS l, strftime(ts, '%Y-%m-%dT%H:%M:%S %b %j %%') AS m, dayname(d) AS o FROM t
SELECT id, date_trunc('week', d) AS a, date_trunc('quarter', ts) AS b, date_trunc('hour', ts) AS c, date_diff('day', ts, d) AS e, date_diff('month', ts, d) AS g, date_diff('hour', ts, d) AS h, date_diff('week', ts, d) AS i, date_diff('quarter', ts, d) AS j, date_diff('second', ts, d) AS k FROM t
SELECT g, count(*), count(DISTINCT name) AS a, sum(n), avg(n) AS b, avg(price) AS c, min(name) AS d, max(ok) AS e, stddev(n) AS f2, var_pop(price) AS h, count_if(ok) AS i, sum(price) FILTER (WHERE n > 0) AS j, count(*) FILTER (WHERE ok) AS k, sum(n) // 2 AS l, bool_and(ok) AS m, string_agg(name, '|' ORDER BY name DESC) AS o FROM t GROUP BY ALL ORDER BY ALL
mysql: SELECT g, median(n) AS a, quantile_cont(f, 0.3) AS b, quantile_disc(n, 0.5) AS c, quantile_disc(name, 0.9) AS d FROM t GROUP BY g
SELECT sum(n) AS a, avg(n) AS b, string_agg(name) AS c, count_if(ok) AS d FROM t WHERE false
SELECT year(d) AS y, 'k' AS k, sum(n) AS n FROM t GROUP BY y, k HAVING n > -100 AND year(d) > 2000 ORDER BY y DESC
mysql: SELECT g, ok, sum(n) AS s, grouping(g) AS k FROM t GROUP BY ROLLUP (g, ok)
SELECT id, n FROM t ORDER BY n DESC, id LIMIT 3 OFFSET 1
SELECT id, name FROM t ORDER BY name, id
SELECT id, -n AS n FROM t ORDER BY n + 0 NULLS FIRST, 1
SELECT DISTINCT name FROM t ORDER BY name DESC NULLS FIRST
SELECT DISTINCT ON (g) g, id FROM t ORDER BY g, n DESC, id
SELECT id, g, n * 2 AS twice, twice + 1 AS more FROM t WHERE twice <> 0 QUALIFY row_number() OVER (PARTITION BY g ORDER BY n, id) = 1 ORDER BY more
SELECT id, rank() OVER (ORDER BY n) AS a, lag(n, 1, 99) OVER w AS b, sum(n) OVER w AS c, avg(price) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) AS d, count(*) OVER (ORDER BY n RANGE BETWEEN 5 PRECEDING AND CURRENT ROW) AS e, ntile(2) OVER w AS f2, first_value(name) OVER w AS h, max(name) OVER w AS i FROM t WINDOW w AS (ORDER BY id)
SELECT count(*) / sum(count(*)) OVER () AS share FROM t GROUP BY g
SELECT * EXCLUDE (NAME, ts) REPLACE (n + 1 AS n) RENAME (g AS grp) FROM T
SELECT * FROM t LEFT JOIN u USING (id)
mysql: SELECT id, t.n, label FROM t FULL JOIN u USING (id)
SELECT t.id, u.id FROM t, u WHERE t.n IS NOT DISTINCT FROM u.k
SELECT id FROM t ANTI JOIN u ON t.id = u.id WHERE n
SELECT id, (SELECT max(label) FROM u WHERE u.id = t.id) AS a, n IN (SELECT k FROM u) AS b, EXISTS (SELECT 1 FROM u AS t WHERE k = n) AS c FROM t
SELECT id FROM t WHERE id IN (SELECT id FROM u ORDER BY id LIMIT 1) OR id > ALL (SELECT id + 3 FROM u WHERE id < 3) OR id IN [3, 4]
mysql: SELECT id, x FROM t, (SELECT n + 1 AS x) AS s
WITH a (x, y) AS (SELECT id, name FROM t), b AS (SELECT X FROM a) SELECT * FROM b JOIN (SELECT id, k FROM u) AS s (x) USING (x)
mysql: WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 4) SELECT * FROM r
SELECT name, NULL AS x FROM t UNION SELECT label, NULL FROM u UNION SELECT 'ANN', 1 ORDER BY 1, x
(SELECT id FROM t ORDER BY id LIMIT 3) EXCEPT (SELECT id FROM u INTERSECT SELECT 1)
SELECT id, name FROM t UNION ALL BY NAME SELECT label, id FROM u
SELECT * FROM (VALUES (1, 'a', NULL), (2.5, 'B', DATE '2024-01-01')) AS v (n, s)
SELECT * FROM range(3), generate_series(10, -10, -7) AS g (i)
SELECT * FROM range(DATE '2024-01-15', DATE '2024-04-15', INTERVAL 1 MONTH), generate_series(DATE '2024-02-28', DATE '2024-03-01', INTERVAL 1 DAY)
SELECT count(*) AS a, sum(range) AS b FROM range(12345)
SELECT id + 1, upper('a'), 'it''s \' AS s, CAST('1.5e+00' AS DOUBLE) AS f, CAST('2024-01-02 03:04:05.5' AS TIMESTAMP) AS at, CASE g WHEN 'x' THEN 1 END AS c, ok IS TRUE AS k FROM t ORDER BY id LIMIT CAST(2 AS BIGINT)
SELECT id, percent_rank() OVER (ORDER BY n) AS a, cume_dist() OVER (ORDER BY id) AS b, row_number() OVER () > 0 AS c, stddev(price) OVER (PARTITION BY g) AS e FROM t
SELECT name, count(*) AS c FROM (SELECT DISTINCT upper(g) || name AS name FROM t WHERE id < 5) GROUP BY 1 HAVING c > 0 ORDER BY length(name) DESC, name
SELECT id, rank() OVER (ORDER BY id) AS a, sum(n) OVER () AS b, sum(n) OVER (PARTITION BY g) AS c, sum(n) OVER (PARTITION BY g ORDER BY d) AS d2, sum(n) OVER (PARTITION BY g, ok) AS e FROM t
SELECT id, r = 0.285 AS a, r > 0.285 AS b, r IN (0.285, 1) AS c, (r * 3)::double AS m, (r + 0.1)::double AS p FROM (SELECT id, f::float AS r FROM t)
SELECT id, nullif(n, 2.5) // 2 AS a, nullif(d, ts)::varchar AS b, floor(f * 1e20) AS c, round(f * 1e20) AS e, sum(n) OVER (ORDER BY id) // 2 AS g FROM t
SELECT id, ('2024-01-01 23:59:59.999999' || id)::timestamp AS a, ('2024-01-01 23:59:59.9999999' || id)::date AS b, ('2024-01-01 10:00:0' || id)::timestamp AS c FROM t
mysql: SELECT id, ('2024-01-01 10:00:00+0' || id || ':00')::timestamptz::timestamp AS a FROM t
SELECT id, row_number() OVER (PARTITION BY repeat('a', 3000) || (id % 2) ORDER BY id) AS a FROM t ORDER BY repeat('a', 3000) || (9 - id) LIMIT 3
SELECT id, '$' || CASE WHEN id < 3 THEN price ELSE 0 END AS a, replace(name, 'zz', NULL) AS b, replace(name, 'zz', g) AS c FROM t
SELECT id, ('2024-01-01 23:00:00-0' || id || ':00')::date AS a, ('2024-01-01 01:00:00.5+0' || id || ':30')::timestamp AS b, ('2024-01-0' || id)::date AS c FROM t
SELECT id, split_part(name, ' ', -1) AS a, split_part(name, 'an', -2) AS b, split_part(name, 'n', -9) AS c FROM t
SELECT id, time_bucket(INTERVAL 15 MINUTE, ts) AS a, time_bucket(INTERVAL '2 weeks', d) AS b, time_bucket(INTERVAL '5 months', ts) AS c, time_bucket(INTERVAL 7 HOUR, d) AS e, time_bucket(INTERVAL 1 DAY, ts::timestamptz)::text AS f FROM t
mysql: SELECT id, ts::timestamptz AT TIME ZONE 'America/New_York' AS a, (ts AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Kolkata')::date AS b FROM t
mysql,trino: SELECT (ts AT TIME ZONE 'America/New_York')::text AS a FROM (VALUES (TIMESTAMP '2024-11-03 01:30:00'), (TIMESTAMP '2024-03-10 02:30:00')) AS v (ts)
mysql: SELECT percentile_cont(0.3) WITHIN GROUP (ORDER BY n) AS a, percentile_cont(0.3) WITHIN GROUP (ORDER BY f DESC) AS b, percentile_disc(0.5) WITHIN GROUP (ORDER BY name) FILTER (id > 1) AS c FROM t
SELECT g, arg_max(name, id) AS a, arg_min(price, n) AS b, max_by(ts, name) AS c, min_by(f, d) FILTER (id > 1) AS e, arg_max(ok, id) AS h, arg_max(nullif(id, 6), ts) AS i FROM t GROUP BY g
mysql: SELECT array_agg(id) FILTER (id = 1) = array_agg(id - 1) FILTER (id = 2) AS a, array_agg(id ORDER BY id) = array_agg(7 - id ORDER BY id DESC) AS b, array_agg(n) FILTER (id = 4) IS NULL AS c, array_agg(DISTINCT g ORDER BY g) FILTER (id = 0) IS NULL AS e FROM t
SELECT id, (g, n) IN (('x', 7), (NULL, NULL), ('y', 3)) AS a, (g, n) NOT IN (('x', -7)) AS b FROM t
SELECT id, (id, n) IN (SELECT id, k FROM u) AS a, (id, n) NOT IN (SELECT id, k FROM u) AS b FROM t
SELECT id, j->>'a' AS a, j->>'b' AS b, j->'b'->'c'->>1 AS c, j->>'$.b.c[0]' AS e, '|' || (j->>1) AS f, j->>0 AS g, j->>'0' AS h, '|' || json_extract_string(j::json, '$') AS i, '|' || (j->>'a') AS k FROM docs
SELECT s, TRY_CAST(s AS INT) AS a, TRY_CAST(s AS TINYINT) AS b, TRY_CAST(s AS BIGINT) AS c, TRY_CAST(s AS DECIMAL(4, 1)) AS e, TRY_CAST(s AS DOUBLE) AS f, TRY_CAST(s AS BOOLEAN) AS g FROM words
SELECT s, TRY_CAST(s AS DATE) AS a, TRY_CAST(s AS TIMESTAMP) AS b FROM words
SELECT id, TRY_CAST(n * 10 AS TINYINT) AS a, TRY_CAST(price AS DECIMAL(3, 1)) AS b, TRY_CAST(f * 1e9 AS INT) AS c, TRY_CAST(n AS UTINYINT) AS e FROM t
SELECT id, trim(' ' || price)::decimal(9, 2) AS a, regexp_extract('$' || price, '[0-9.]+')::decimal(9, 2) AS b, regexp_replace('$' || price, '[$]', '')::double AS c FROM t
SELECT id, n NOT IN (7, NULL) AS a, n // 2 AS b, round_trip > 0 AS c, isfinite(f) AS e FROM (SELECT *, log2(id) + ln(id) + sqrt(id) + exp(-id) * pow(id, 2) - 2 AS round_trip FROM t)
SELECT id, lag(n) OVER (ORDER BY id) AS a, lag(n, 1, 99) OVER (ORDER BY id) AS b, lead(id) OVER (ORDER BY id) AS c, lag(id) OVER (ORDER BY id) AS e FROM t
SELECT id, length(name) AS a, upper(g) AS b, contains(name, 'n') AS c, starts_with(name, 'a') AS e, ends_with(name, ' ') AS g, replace(name, 'n', '') AS h, id::text || d::text AS i FROM t
