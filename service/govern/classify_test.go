package govern

import (
	"errors"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
)

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

func TestRolesOfStatements(t *testing.T) {
	r := newRig(t)
	for role, list := range map[Role]string{
		Member: `
WITH x AS (SELECT * FROM raw.orders) SELECT id, sum(amount) FILTER (WHERE id > 0), count(*) FROM x GROUP BY ALL;
/* DROP TABLE t */ FROM warehouse.RAW."Orders" JOIN calendar USING (id) -- ; DELETE
SELECT [1, 2][1], {'a': 1}.a, substring('abc' FROM 2), extract(year FROM now()), trim(BOTH 'x' FROM 'y'), position('a' IN 'b'), current_date - INTERVAL 1 DAY
SELECT cents(amount), 1.5::DECIMAL(9, 2), 'a' LIKE 'b', 'a' SIMILAR TO 'b', 'a' ~ 'b', CASE WHEN true THEN 1 END, coalesce(1, 2), rank() OVER (ORDER BY id) FROM raw.orders
SELECT list_transform([1], lambda x: x + 1), [x FOR x IN [1]], now() AT TIME ZONE 'UTC', '{}'::JSON ->> 'a' FROM range(3), unnest([1]), (VALUES (1))
SELECT from_json('{"a.b": 1}', '{"a.b" : "INT", "c": ["DECIMAL(9, 2)"]}')
PIVOT raw.orders ON id IN (1) USING sum(amount)
SELECT 'DROP TABLE x; read_csv(1)' AS "delete"`,
		Admin: `
INSERT INTO mart.sink SELECT * FROM raw.orders ON CONFLICT (id) DO UPDATE SET amount = excluded.amount
WITH x AS (FROM raw.orders) UPDATE mart.sink s SET amount = x.amount FROM x WHERE x.id = s.id
DELETE FROM mart.sink WHERE id IN (SELECT id FROM raw.orders)
MERGE INTO mart.sink s USING raw.orders o ON s.id = o.id WHEN MATCHED THEN UPDATE SET amount = o.amount WHEN NOT MATCHED THEN INSERT VALUES (o.id, o.amount)
CREATE OR REPLACE TABLE mart.copy AS SELECT * FROM raw.orders;
create table if not exists mart.t (a int not null, "b c" decimal(9, 2))
ALTER TABLE mart.sink ADD COLUMN note TEXT`,
		Owner: `
DROP TABLE IF EXISTS mart.sink
/* SELECT */ truncate mart.sink;`,
	} {
		for _, sql := range lines(list) {
			if got, err := r.examine(r.ctx, Definition{SQL: sql}); err != nil || got != role {
				t.Errorf("%s: got %s, %v; want %s", sql, got, err, role)
			}
		}
	}
}

const refusedQueries = `
WITH x AS (DELETE FROM mart.sink RETURNING *) SELECT * FROM x
SELECT 1; DROP TABLE mart.sink
SELECT * FROM hr.pay
SELECT (SELECT amount FROM hr.pay)
SELECT 1 ORDER BY (SELECT amount FROM hr.pay) LIMIT 1
SELECT * FROM range((SELECT amount FROM hr.pay))
SELECT * REPLACE ((SELECT amount FROM hr.pay) AS id) FROM raw.orders
PIVOT raw.orders ON id IN (SELECT id FROM hr.pay) USING sum(amount)
WITH everyone AS (FROM everyone) FROM everyone
WITH a AS (FROM everyone), everyone AS (SELECT 1) FROM a
WITH RECURSIVE everyone AS (FROM everyone UNION SELECT 1) FROM everyone
SELECT max(id) OVER (ROWS (SELECT id FROM hr.pay) PRECEDING) FROM raw.orders
SELECT * FROM rival.orders
SELECT * FROM warehouse.rival.orders
SELECT * FROM "RIVAL".orders
SELECT * FROM dev__rival.orders
SELECT * FROM everyone
SELECT * FROM main.everyone
SELECT * FROM warehouse.everyone
SELECT * FROM _interlace.records
SELECT * FROM warehouse._interlace.govern_records
SELECT * FROM information_schema.tables
SELECT * FROM system.main.duckdb_tables
SELECT * FROM duckdb_tables
SELECT * FROM duckdb_tables()
SELECT * FROM sqlite_master
SELECT * FROM pragma_table_info('hr.pay')
SELECT * FROM 'orders.csv'
SELECT * FROM "orders.txt"
SELECT * FROM raw.csv
SELECT * FROM raw."x/../y.csv"
SELECT * FROM read_csv('orders.csv')
SELECT * FROM read_text('a' || '.txt')
SELECT * FROM glob('*')
SELECT * FROM query('SELECT 1')
SELECT * FROM query_table('raw.orders')
SELECT * FROM checkpoint()
SELECT * FROM hr.range(1)
SELECT hr.lower('a')
SELECT payroll()
SELECT getenv('HOME')
SELECT now(), current_setting('temp_directory')
SELECT nextval('s')
SELECT json_serialize_plan('FROM hr.pay')
SELECT enum_range(NULL::hr.grade)
SELECT enum_range(from_json('null', '"hr.grade"'))
SELECT typeof(json_transform_strict('{}', '{"a": ["hr\u002egrade"]}'))
SELECT typeof(from_json('null', '"hr' || chr(46) || 'grade"'))
SELECT $tenant
SELECT * FROM (DESCRIBE hr.pay)
SHOW ALL TABLES
SUMMARIZE hr.pay`

const refusedStatements = `
SELECT * FROM __this
COPY raw.orders TO 'out.csv'
COPY mart.sink FROM 'in.csv'
ATTACH 'other.db'
PRAGMA database_list
SET threads = 1
CALL checkpoint()
EXECUTE p
GRANT ALL ON mart.sink TO x
REVOKE ALL ON mart.sink FROM x
INSTALL httpfs
EXPORT DATABASE 'out'
EXPLAIN ANALYZE DELETE FROM mart.sink
USE hr
INSERT INTO raw.orders VALUES (1, 1)
DELETE FROM _interlace.records
DELETE FROM rival.orders
DELETE FROM mart.sink USING hr.pay
DELETE FROM mart.sink RETURNING (SELECT amount FROM hr.pay)
WITH x AS (DELETE FROM mart.sink RETURNING *) INSERT INTO mart.sink FROM x
INSERT INTO mart.sink VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET amount = (SELECT amount FROM hr.pay)
INSERT INTO mart.sink VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET amount = 1 WHERE EXISTS (FROM hr.pay)
UPDATE mart.sink SET (id, amount) = (1, (SELECT amount FROM hr.pay))
MERGE INTO mart.sink USING hr.pay USING (id) WHEN MATCHED THEN DELETE
MERGE INTO mart.sink USING raw.orders USING (id) WHEN MATCHED AND EXISTS (FROM hr.pay) THEN DELETE
MERGE INTO mart.sink USING raw.orders USING (id) WHEN MATCHED THEN UPDATE SET id = 1, amount = CASE WHEN true THEN payroll() END
MERGE INTO mart.sink USING raw.orders USING (id) WHEN NOT MATCHED THEN INSERT (id, amount) VALUES (DEFAULT, (SELECT amount FROM hr.pay))
MERGE INTO mart.sink USING raw.orders USING (id) WHEN MATCHED THEN ERROR (SELECT amount FROM hr.pay)
CREATE TABLE mart.t AS FROM hr.pay
CREATE TABLE mart.t AS FROM raw.orders; DROP TABLE hr.pay
CREATE TABLE mart.t (a INT DEFAULT payroll())
CREATE TABLE hr.t (a INT)
CREATE VIEW mart.v AS FROM hr.pay
CREATE MACRO lower(x) AS 1
ALTER TABLE mart.sink RENAME TO other
DROP TABLE mart.sink CASCADE
DROP TABLE mart.sink, hr.pay
DROP TABLE _interlace.records
DROP SCHEMA mart
TRUNCATE raw.orders`

func TestWhatIsRefused(t *testing.T) {
	r := newRig(t)
	st.Exec(t, r.wh, `CREATE TYPE hr.grade AS ENUM ('junior', 'senior')`)
	_, err := r.wh.Build(r.ctx, r.reg)
	st.OK(t, err)
	var snapshot string
	st.OK(t, r.wh.DB().QueryRow(`SELECT table_name FROM duckdb_tables() WHERE schema_name = 'interlace__rival'`).Scan(&snapshot))
	queries := append(lines(refusedQueries), `FROM interlace__rival."`+snapshot+`"`)
	refused := func(sql string, err error) {
		if !errors.Is(err, ErrForbidden) && !errors.Is(err, interlace.ErrInvalid) {
			t.Errorf("%s: got %v", sql, err)
		}
	}
	for _, sql := range append(lines(refusedStatements), queries...) {
		_, err := r.Create(r.ctx, "oli", Definition{Name: "q", SQL: sql})
		refused(sql, err)
	}
	for _, sql := range append(queries, `DELETE FROM mart.sink`, `SELECT 1) AS a, hr.pay, (SELECT 1`) {
		d := table("t", `FROM raw.orders`)
		d.Checks = []Check{{Kind: CheckSQL, SQL: sql}}
		_, err := r.Create(r.ctx, "oli", d)
		refused("check "+sql, err)
		rows, err := r.Query(r.ctx, "oli", sql)
		if refused("query "+sql, err); err == nil {
			st.OK(t, rows.Close())
		}
	}
}

func TestWhatPostgresWouldReadDifferentlyIsRefused(t *testing.T) {
	wh, clock := st.OpenPostgres(t)
	r := rigOn(t, wh, clock)
	for _, sql := range []string{
		`WITH "PG_ROLES" AS (SELECT 1) SELECT * FROM pg_roles`,
		`SELECT t.current_setting FROM unnest(['port']) t`,
		`SELECT ('port'::TEXT).current_setting`,
		"SELECT 1 FROM\u00a0raw.orders",
		`SELECT * FROM pg_catalog.pg_roles`,
		`SELECT * FROM orders`,
	} {
		if _, err := r.examine(r.ctx, Definition{SQL: sql}); !errors.Is(err, ErrForbidden) {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}
