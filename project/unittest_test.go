package project_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project"
)

// bakery has each spelling, a seed, a source, a bare table, and what must not run in a test.
var bakery = files{
	"interlace.yaml":     "vars: {dozen: 12}",
	"seeds/loaves.csv":   "loaf,cents\nrye,300\n",
	"sources/till.yml":   "sources: [{name: till, schema: shop, table: till, columns: [{name: sold_at, type: TIMESTAMP}, {name: note, type: TEXT}]}]",
	"macros/money.sql":   "CREATE MACRO euros(c) AS c / 100;",
	"functions/half.sql": "FUNCTION (arguments (n INTEGER), returns DOUBLE);\nn / 2",
	"models/sales.sql": `MODEL (materialized view, columns (loaf (audits [unique])));
		SELECT loaf, n, sold_at::DATE AS day, hour(sold_at) AS hour, note FROM __source("till")`,
	"models/shop/priced.sql": "-- @kind: merge\n-- @unique_key: loaf\nSELECT loaf, sum(n * cents) AS cents, max(day) AS day FROM sales JOIN loaves USING (loaf) GROUP BY 1",
	"models/takings.sql":     "/* interlace: {strategy: incremental, time_column: day} */\nSELECT day, euros(cents) AS euros FROM shop.priced",
	"models/staff.sql":       "/* interlace: {materialise: ephemeral} */\nSELECT upper(name) AS name FROM hr.people",
	"models/export.sql":      "/* interlace: {materialise: file, path: out.csv, format: csv} */\nFROM staff",
	"models/broken.sql":      "MODEL (materialised table);\nSELECT 1",
	"models/unparsed.sql":    "SELEC 1",
}

func TestUnitTests(t *testing.T) {
	t.Parallel()
	const till = "__source__till AS (SELECT 'rye' AS loaf, 2 AS n, '2999-01-02 09:00' AS sold_at FROM range(2)),\n"
	const people = "__source__hr__people AS (SELECT 'ann' AS name),\n"
	cases := map[string]struct{ ctes, failure string }{
		"chain":       {till + "__expected__takings AS (SELECT 12 AS euros, '2999-01-02' AS day)", ""},
		"seed":        {till + "__seed__loaves AS (SELECT 'rye' AS loaf, 5 AS cents), __expected__shop__priced AS (SELECT 20.0 AS cents)", ""},
		"declared":    {till + "__expected__sales AS (SELECT 9 AS hour, NULL AS note FROM range(2))", ""},
		"helper":      {"h(c) AS (VALUES (@@dozen)), __ref__priced AS (SELECT c AS cents, DATE '2020-01-01' AS day FROM h), __expected__takings AS (SELECT 0.12 AS euros)", ""},
		"delivery":    {people + "__expected__export AS (SELECT 'ANN' AS name), __expected__staff AS (FROM __expected__export)", ""},
		"function":    {`__udf_actual__ AS (SELECT __udf("half")(3) AS h), __udf_expected__ AS (SELECT 1.5 AS h)`, ""},
		"asserted":    {people + `__assert__upper AS (FROM __ref("staff") WHERE name <> 'ANN')`, ""},
		"assertion":   {people + `__assert__empty AS (FROM __ref("staff"))`, `+  "ANN"`},
		"wrong":       {till + "__expected__priced AS (SELECT 1201 AS cents)", "+  1200\n-  1201"},
		"rounded":     {till + "__expected__priced AS (SELECT 1200.4 AS cents)", "-  1200.4"},
		"time":        {till + "__expected__priced AS (SELECT '2999-01-02 09:00' AS day)", "1 missing"},
		"repeats":     {till + "__expected__sales AS (SELECT 'rye' AS loaf)", "0 missing (-), 1 unexpected"},
		"null":        {till + "__expected__sales AS (SELECT 'NULL' AS note FROM range(2))", "2 missing"},
		"column":      {people + "__expected__staff AS (SELECT 'ANN' AS nam)", "no column nam"},
		"itself":      {"__ref__staff AS (SELECT 1 AS n), __expected__staff AS (SELECT 1 AS n)", "would not be tested"},
		"misspelt":    {till + "__seed__loafs AS (SELECT 1), __expected__priced AS (SELECT 1200 AS cents)", "__seed__loafs names no model"},
		"no_model":    {"__expected__takngs AS (SELECT 1)", "did you mean takings"},
		"no_role":     {people + "__expect__staff AS (SELECT 1)", "no_role.sql:3: __expect__staff has no meaning"},
		"unused":      {people + "__expected__staff AS (SELECT 'ANN' AS name), _assert_x AS (SELECT 1)", "no later CTE reads _assert_x"},
		"no_check":    {"__ref__staff AS (SELECT 1)", "expects nothing"},
		"no_table":    {"__expected__staff AS (SELECT 'ANN' AS name)", "__source__hr__people"},
		"no_source":   {"__expected__sales AS (SELECT 1 AS n)", "__source__till"},
		"bad_sql":     {people + "__expected__staff AS (\nSELECT gone AS name)", "bad_sql.sql:4"},
		"bad_model":   {"__expected__broken AS (SELECT 1)", "materialised"},
		"final_query": {people + "__expected__staff AS (SELECT 'ANN' AS name) FROM staff", "end with SELECT 1"},
	}
	all := maps.Clone(bakery)
	for name, c := range cases {
		all["tests/unit/"+name+".sql"] = "TEST ();\nWITH " + c.ctes + "\nSELECT 1"
	}
	dir := t.TempDir()
	fsys := fstest.MapFS{}
	for name, text := range all {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	p, err := project.Load(fsys, project.Options{})
	if err != nil {
		t.Fatal(err)
	}
	results, err := p.Test(t.Context(), project.TestOptions{Dir: dir})
	if err != nil || len(results) != len(cases) {
		t.Fatal(results, err)
	}
	for _, r := range results {
		if want := cases[r.Name].failure; (r.Err == nil) != (want == "") || !strings.Contains(fmt.Sprint(r.Err), want) {
			t.Errorf("%s: got %v, want %q", r.Name, r.Err, want)
		}
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the tests wrote %v, %v", left, err)
	}
}

func TestUnitTestFiles(t *testing.T) {
	t.Parallel()
	p := load(t, files{
		"models/twice.sql":    "SELECT double(n) AS n FROM counts",
		"tests/a/two.sql":     "-- Two in one file.\nTEST (name \"first\");\nWITH __ref__counts AS (SELECT 1 AS n), __expected__twice AS (SELECT 2 AS n) SELECT 1;\nSCENARIO (name \"second\");\nWITH __expected__twice AS (SELECT 2 AS n)",
		"tests/b/bare.sql":    "SELECT * FROM twice WHERE n < 0",
		"tests/b/in_other.py": "",
	}, project.Options{})
	if got := fmt.Sprint(p.Warnings); !strings.Contains(got, "bare.sql") || !strings.Contains(got, "in_other.py") {
		t.Errorf("got the warnings %s", got)
	}
	reg := interlace.NewRegistry()
	err := errors.Join(p.Register(reg.Scope),
		reg.DefineFunction(interlace.Function{Name: "double", Version: "1", Func: func(n int32) int32 { return 2 * n }}),
		reg.Register(interlace.Model{Name: "counts", Version: "1", Func: project.Seed{CSV: []byte("n\n1")}.Model().Func}))
	if err != nil {
		t.Fatal(err)
	}
	for only, want := range map[string]string{
		"first":            "[{first tests/a/two.sql <nil>}]",
		"./tests/a/":       "<nil>} {second tests/a/two.sql model counts: it fetches its rows from outside: give its rows in a CTE named __ref__counts",
		"tests/b/bare.sql": "must start with TEST",
		"third":            "not found",
	} {
		results, err := p.Test(t.Context(), project.TestOptions{Only: []string{only}, Registry: reg})
		if got := fmt.Sprint(results, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", only, got, want)
		}
	}
}
