package translate_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/internal/translate"
)

var tables = map[string]string{
	"t": `SELECT id, g, "Name", n, price::DECIMAL(9, 2) AS price, f::DOUBLE AS f, ok, d::DATE AS d, ts::TIMESTAMP AS ts FROM (VALUES
		(1, 'x', 'ann', 7, 2.50, 2.5, true, '2024-01-31', '2023-12-31 23:59:59.75'),
		(2, 'x', 'Ann', -7, -2.55, -2.5, false, '2024-02-29', '2024-02-29 00:00:00'),
		(3, 'X', 'ann ', 15, 0.05, 0.285, true, '2021-01-03', '2024-06-30 12:30:10'),
		(4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
		(5, 'y', ' Bé b\ 5%', 2, 1000.45, 3.5, false, '1969-12-31', '1969-07-20 20:17:40.000001'),
		(6, 'x', '', -1, 10.00, -0.125, true, '2024-12-30', '2025-01-01 00:00:10')
	) AS v (id, g, "Name", n, price, f, ok, d, ts)`,
	"words": `SELECT * FROM (VALUES (' 1 '), ('1.5'), ('-2.5'), ('1e2'), ('1_000'), ('+7'), ('.5'), ('3.'), ('-'), (''), ('1e'), ('1__0'), ('Yes'), ('n/a'), (NULL),
		('127.4'), ('127.5'), ('999.96'), ('3000000000'), ('9223372036854775808'), ('1e50'), ('2024-02-29'), ('2023-02-29'), ('2024/1/2'), ('01/02/2024'),
		('2024-13-01'), ('0000-00-00'), ('2024-01-02 25:00'), ('2024-01-02 x'), (' 2024-01-02T03:04:05.5Z'), ('2024-01-02 23:00:00-05:00'), ('2024-01-02 3:04')) AS v (s)`,
	"docs": `SELECT * FROM (VALUES (1, '{"a": "x \"y\" é", "b": {"c": [1, "two words", 1.5]}}'), (2, '{"a": 1.50, "b": {"c": 5}}'), (3, '{"a": null, "b": 100}'),
		(4, '{"a": true, "0": "null"}'), (5, '[10, "1.50"]'), (6, '7.00'), (7, NULL)) AS v (id, j)`,
	"u": `SELECT * FROM (VALUES (1, 7, 'one'), (2, NULL, 'Two'), (9, 2, NULL)) AS v (id, k, label)`,
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func openDuckDB(t *testing.T) *duckdb.Engine {
	duck := must(duckdb.Open(t.Context(), duckdb.Config{}))(t)
	t.Cleanup(func() { duck.Close() })
	for name, query := range tables {
		must(duck.Exec(t.Context(), "CREATE TABLE "+name+" AS "+query))(t)
	}
	return duck
}

type query struct {
	line           int
	sql, refusedBy string
}

func queries(t *testing.T) (list []query) {
	for i, line := range strings.Split(string(must(os.ReadFile("testdata/queries.sql"))(t)), "\n") {
		q := query{line: i + 1, sql: line}
		if prefix, sql, ok := strings.Cut(line, ": "); ok && !strings.Contains(prefix, " ") {
			q.refusedBy, q.sql = prefix, sql
		}
		if line != "" && !strings.HasPrefix(line, "--") {
			list = append(list, q)
		}
	}
	return list
}

func TestSameRowsAsDuckDB(t *testing.T) {
	for _, server := range append(slices.Clip(testserver.All), testserver.ClickHouse) {
		t.Run(server.Name, func(t *testing.T) {
			target, duck, ctx := server.Open(t), openDuckDB(t), t.Context()
			d, schema := target.Dialect(), server.Schema(t)
			must(target.Exec(ctx, "CREATE SCHEMA "+d.Quote(schema)))(t)
			copies := map[string]translate.Table{}
			for table := range tables {
				name, rows := engine.Name{Schema: schema, Table: table}, must(duck.Read(ctx, "FROM "+table))(t)
				must(target.Load(ctx, name, rows))(t)
				rows.Release()
				copies[table] = translate.Table{SQL: d.Table(name), Columns: must(target.Describe(ctx, "SELECT * FROM "+d.Table(name)))(t)}
			}
			opts := translate.Options{To: d, Table: func(name []string) translate.Table { return copies[sqltree.Fold(name[0])] }}
			for _, q := range queries(t) {
				t.Run(fmt.Sprint("line", q.line), func(t *testing.T) {
					tree := must(duck.Parse(ctx, q.sql))(t)
					sql, err := translate.Print(tree, opts)
					if strings.Contains(q.refusedBy, server.Name) {
						if !errors.As(err, new(*sqltree.Error)) {
							t.Fatalf("got %q, %v; want a refusal", sql, err)
						}
						return
					}
					if d.Translation.ChecksOnly && errors.As(err, new(*sqltree.Error)) {
						t.Skip(err)
					}
					ordered := tree.Query.OrderBy != nil
					compare(t, fetch(t, target, must(sql, err)(t), ordered), fetch(t, duck, q.sql, ordered))
					if server != testserver.Trino { // the types that a table gets must lose nothing either
						stored := d.Table(engine.Name{Schema: schema, Table: fmt.Sprint("line", q.line)})
						must(target.Exec(ctx, "CREATE TABLE "+stored+" AS "+sql))(t)
						compare(t, fetch(t, target, "SELECT * FROM "+stored, false), fetch(t, duck, q.sql, false))
					}
				})
			}
		})
	}
}

func TestCaseInsensitiveColumnOnMySQL(t *testing.T) {
	target, ctx := testserver.MySQL.Open(t), t.Context()
	schema := testserver.MySQL.Schema(t)
	must(target.Exec(ctx, "CREATE SCHEMA "+schema))(t)
	must(target.Exec(ctx, "CREATE TABLE "+schema+".t (s VARCHAR(9) CHARACTER SET latin1 COLLATE latin1_swedish_ci)"))(t)
	must(target.Exec(ctx, "INSERT INTO "+schema+".t VALUES ('a'), ('A'), ('a ')"))(t)
	table := translate.Table{SQL: schema + ".t", Columns: must(target.Describe(ctx, "SELECT * FROM "+schema+".t"))(t)}
	tree := must(openDuckDB(t).Parse(ctx, "SELECT count(DISTINCT s) AS a, count_if(s = 'a') AS b FROM t"))(t)
	sql := must(translate.Print(tree, translate.Options{To: target.Dialect(), Table: func([]string) translate.Table { return table }}))(t)
	compare(t, fetch(t, target, sql, true), [][]string{{"a", "b"}, {"3", "1"}})
}

func TestSumThatOverflowsFailsOnMySQL(t *testing.T) {
	target := testserver.MySQL.Open(t)
	tree := must(openDuckDB(t).Parse(t.Context(), "SELECT sum(n) AS s FROM (VALUES (9223372036854775807), (1)) AS v (n)"))(t)
	sql := must(translate.Print(tree, translate.Options{To: target.Dialect()}))(t)
	if _, err := target.Exec(t.Context(), sql); err == nil {
		t.Errorf("%s gave a number", sql)
	}
}

func TestDecimalKeepsItsScaleInPostgresTable(t *testing.T) {
	target := testserver.Postgres.Open(t)
	tree := must(openDuckDB(t).Parse(t.Context(), "SELECT coalesce(v, 0) AS v FROM (VALUES (1.25), (NULL)) AS p (v) GROUP BY 1 ORDER BY 1"))(t)
	must(target.Exec(t.Context(), "CREATE TABLE stored AS "+must(translate.Print(tree, translate.Options{To: target.Dialect()}))(t)))(t)
	compare(t, fetch(t, target, "SELECT '$' || v AS v FROM stored", false), [][]string{{"v"}, {"$0.00"}, {"$1.25"}})
}

// ownTable compares a query over one table that the server's own SQL has made with the rows wanted.
func ownTable(t *testing.T, server *testserver.Server, setup []string, query string, want ...string) {
	t.Helper()
	target, ctx := server.Open(t), t.Context()
	schema := server.Schema(t)
	for _, sql := range append([]string{"CREATE SCHEMA ~"}, setup...) {
		must(target.Exec(ctx, strings.ReplaceAll(sql, "~", schema)))(t)
	}
	table := translate.Table{SQL: schema + ".t", Columns: must(target.Describe(ctx, "SELECT * FROM "+schema+".t"))(t)}
	table.Original = []engine.Column{{Name: "copied", Type: "TIMESTAMP WITH TIME ZONE"}}
	tree := must(openDuckDB(t).Parse(ctx, query))(t)
	sql := must(translate.Print(tree, translate.Options{To: target.Dialect(), Table: func([]string) translate.Table { return table }}))(t)
	if got := fetch(t, target, sql, true)[1]; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMySQLsOwnTypes(t *testing.T) {
	ownTable(t, testserver.MySQL, []string{
		"CREATE TABLE ~.t (flag tinyint(1), seen timestamp, copied datetime(6), j json)",
		`INSERT INTO ~.t VALUES (5, '2024-01-01 10:00:00', '2024-01-01 11:00:00', '{"a": "x"}')`,
	}, "SELECT flag::int, flag = 5, flag::varchar, count_if(flag) OVER (), seen::varchar, copied::varchar, j->>'a' FROM t",
		"5", "1", "true", "1", "2024-01-01 10:00:00+00", "2024-01-01 11:00:00+00", "x")
}

func TestPostgresOwnTypes(t *testing.T) {
	setup := []string{
		"CREATE TYPE ~.mood AS ENUM ('ok')", "CREATE TABLE ~.t (c char(5), m ~.mood, j jsonb, ip inet, id uuid)",
		`INSERT INTO ~.t VALUES ('ab', 'ok', '{"a": 1}', '10.0.0.1', '00000000-0000-0000-0000-00000000000a')`,
	}
	ownTable(t, testserver.Postgres, setup, "SELECT concat(c, '|'), c LIKE '%b', c = 'ab ', strlen(c), m::text, upper(m), j::text, j->>'a', ip || '' FROM t",
		"ab|", "1", "0", "2", "ok", "OK", `{"a": 1}`, "1", "10.0.0.1")
	ownTable(t, testserver.Postgres, setup, "SELECT any_value(id)::text, max(id)::text, any_value(j)::text FROM t",
		"00000000-0000-0000-0000-00000000000a", "00000000-0000-0000-0000-00000000000a", `{"a": 1}`)
}

func TestPostgresViewIgnoresItsReadersSettings(t *testing.T) {
	target, duck := testserver.Postgres.Open(t), openDuckDB(t)
	const query = `SELECT d::text AS a, ts::text AS b, ts::timestamptz::text AS c, (ts::timestamptz + INTERVAL 1 DAY)::date::text AS e
		FROM (VALUES (DATE '2024-03-01', TIMESTAMP '2024-03-09 23:30:00.5')) AS v (d, ts)`
	sql := must(translate.Print(must(duck.Parse(t.Context(), query))(t), translate.Options{To: target.Dialect()}))(t)
	reader := must(target.Begin(t.Context(), engine.TxOptions{}))(t)
	must(reader.Exec(t.Context(), "SET LOCAL DateStyle = German; SET LOCAL TimeZone = 'America/Chicago'"))(t)
	compare(t, fetch(t, reader, sql, true), fetch(t, duck, query, true))
	must(0, reader.Rollback())(t)
}

func TestTryCastFailsOnWhatOnlyDuckDBReads(t *testing.T) {
	for _, server := range testserver.All {
		t.Run(server.Name, func(t *testing.T) {
			target, duck := server.Open(t), openDuckDB(t)
			for text, to := range map[string]string{"0x1F": "INT", "inf": "DOUBLE", "24-1-2": "DATE"} {
				tree := must(duck.Parse(t.Context(), "SELECT TRY_CAST(s AS "+to+") FROM (VALUES ('"+text+"'), ('')) AS v (s)"))(t)
				if _, err := target.Exec(t.Context(), must(translate.Print(tree, translate.Options{To: target.Dialect()}))(t)); err == nil {
					t.Errorf("%s as %s gave a value", text, to)
				}
			}
		})
	}
}

func compare(t *testing.T, got, want [][]string) {
	t.Helper()
	if len(got) != len(want) || len(got[0]) != len(want[0]) {
		t.Fatalf("got %q, want %q", got, want)
	}
	for r := range want {
		for c := range want[r] {
			if got[r][c] != want[r][c] {
				t.Errorf("row %d, column %s: got %q, want %q", r, want[0][c], got[r][c], want[r][c])
			}
		}
	}
}

// fetch returns the folded column names, and then the rows in a form that all drivers share.
func fetch(t *testing.T, e engine.Session, sql string, ordered bool) [][]string {
	t.Helper()
	rows := must(e.Query(t.Context(), sql))(t)
	defer rows.Close()
	names := must(rows.Columns())(t)
	for i, name := range names {
		names[i] = strings.TrimSuffix(sqltree.Fold(name), "_1") // DuckDB numbers a repeated name only in a table
	}
	out := [][]string{names}
	for rows.Next() {
		cells := make([]any, len(names))
		for i := range cells {
			cells[i] = new(any)
		}
		must(0, rows.Scan(cells...))(t)
		row := make([]string, len(names))
		for i, cell := range cells {
			row[i] = plain(*cell.(*any))
		}
		out = append(out, row)
	}
	must(0, rows.Err())(t)
	if !ordered {
		slices.SortFunc(out[1:], slices.Compare)
	}
	return out
}

func plain(v any) string {
	text := fmt.Sprint(v)
	switch v := v.(type) {
	case bool:
		return map[bool]string{true: "1", false: "0"}[v]
	case time.Time:
		return v.Format("2006-01-02 15:04:05.999999")
	case []byte:
		text = string(v)
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return strconv.FormatFloat(f+0, 'g', 13, 64)
	}
	return text
}
