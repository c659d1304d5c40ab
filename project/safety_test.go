package project_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/project"
)

func TestAuditsBlockByDefault(t *testing.T) {
	s := newSite(t, files{"models/m.sql": "MODEL (columns (id (audits [not_null])));\nSELECT NULL::INT AS id"})
	s.fails("not_null_id")
	s.files = files{
		"sources/s.yml": "sources: [{name: s, expression: 'SELECT NULL::INT AS id', columns: [{name: id, audits: [not_null]}]}]",
		"models/m.sql":  "FROM s",
	}
	s.fails("not_null_id")
	s.files["sqlbuild_project.toml"] = "[settings]\ndefault_audit_severity = 'warn'"
	s.build()
}

func TestAKeyIsHashed(t *testing.T) {
	s := newSite(t, files{"models/m.sql": "-- @kind: merge\n-- @unique_key: mail\n-- @column: mail = | hash_pii\nSELECT 'jo@x.org' AS mail"})
	s.build()
	s.want("SELECT mail = sha256('jo@x.org') FROM m", "true")
}

func TestEnvironmentValuesStayOutOfTheCatalog(t *testing.T) {
	const view, table = "MODEL (materialized view);\n", "MODEL ();\n"
	shared := files{
		".env":                 "PEPPER=s3cret\nPLACE=main",
		"interlace.yaml":       "vars: {pepper: '${PEPPER}', plain: main}",
		"config/v.sql":         "SET VARIABLE derived = getvariable('pepper') || 'x';",
		"macros/m.sql":         "CREATE MACRO spiced(x) AS x || getvariable('pepper');\nCREATE MACRO hot(x) AS spiced(x);\nCREATE MACRO mild(x) AS x;",
		"functions/salted.sql": "FUNCTION (arguments (x TEXT));\nx || '@@ENV:PEPPER'",
		"sources/s.yml":        "sources:\n- {name: keyed, expression: \"SELECT '${ENV:PEPPER}' AS k\"}\n- {name: placed, schema: '${ENV:PLACE}', table: t}",
	}
	for text, want := range map[string]string{
		view + "SELECT md5('@@ENV:PEPPER') AS h":                             "view's definition",
		view + "SELECT '@@pepper' AS h":                                      "view's definition",
		view + "SELECT getvariable('derived') AS h":                          "view's definition",
		view + "SELECT hot('a') AS h":                                        "view's definition",
		view + "SELECT __udf('salted')('a') AS h":                            "view's definition",
		"/* interlace: {materialise: view} */ SELECT k FROM range(1), keyed": "in the query of keyed",
		table + "SELECT 1 AS id, md5('@@ENV:PEPPER')":                        "column's name",
		table + `SELECT 1 AS "a@@ENV:PEPPER"`:                                "column's name",
		"WITH q AS (SELECT spiced('a')) SELECT * FROM q":                     "column's name",
		table + "PIVOT t ON a IN ('@@pepper') USING count(*)":                "column's name",

		view + "SELECT mild('@@plain') AS main FROM __source('placed') -- @@ENV:PEPPER":                            "",
		"MODEL (materialized view, schema '${ENV:PLACE}');\nSELECT 'main'":                                         "",
		table + "SELECT md5('@@ENV:PEPPER') AS a, hot('x') b, c: '@@pepper' FROM t WHERE a IN (SELECT '@@pepper')": "",
		table + "SELECT 'a' AS k UNION ALL SELECT '@@pepper'":                                                      "",
	} {
		f := maps.Clone(shared)
		f["models/m.sql"] = text
		p, err := project.Load(f.fs(), project.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if err = p.Err(); want == "" && err != nil || want != "" && !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "s3cret") {
			t.Errorf("%s\n got %v, want %q", text, err, want)
		}
	}
}

// probeEdits each leave the greatest day as it was.
var probeEdits = []string{
	"INSERT INTO feed VALUES (3, DATE '2030-01-02', 'c')",
	"DELETE FROM feed WHERE id = 0",
	"UPDATE feed SET note = 'x' WHERE id = 2",
	"UPDATE feed SET note = 'y', day = DATE '2030-01-02' WHERE id = 1",
}

func (s *site) probeSeesEveryEdit(schema string) {
	s.Helper()
	s.exec("CREATE TABLE feed AS SELECT * FROM (VALUES (0, DATE '2030-01-01', 'z'), (1, DATE '2030-01-01', 'a'), (2, DATE '2030-01-02', 'b')) t(id, day, note)")
	s.files["sources/feed.yml"] = "sources: [{name: fed, schema: " + schema + ", table: feed, freshness: {column: day}}]"
	s.files["models/copy.sql"] = "SELECT * FROM fed"
	s.build()
	for _, edit := range probeEdits {
		s.status(s.build(), "copy", "skipped")
		s.exec(edit)
		s.status(s.build(), "copy", "built")
	}
}

func TestAColumnProbeSeesMoreThanTheGreatestValue(t *testing.T) {
	newSite(t, files{}).probeSeesEveryEdit("main")
}

func TestAPlaceholderInQuotesIsText(t *testing.T) {
	s := newSite(t, files{
		"models/m.sql":     "-- @kind: append\n-- @incremental: id\nSELECT 1 AS id, '@@@incr_cursor' AS text, getvariable('incr_cursor') AS name",
		"models/plain.sql": "MODEL ();\nSELECT '@@@home' AS text",
	})
	s.build()
	s.want("SELECT m.text, name, plain.text FROM m, plain", "@@@incr_cursor|id|@@@home")
}

func TestUnknownVars(t *testing.T) {
	p := load(t, files{
		"interlace.yaml":        "vars: {declared: '${UNSET}'}",
		"sqlbuild_project.toml": "[targets.other.vars]\nelsewhere = 1",
		"models/m.sql":          "MODEL ();\nSELECT @@read AS a, getvariable('FOLDED') AS b",
	}, project.Options{Vars: map[string]any{"declared": 1, "elsewhere": 1, "read": 1, "folded": 1, "raed": 1}})
	equal(t, p.UnknownVars, []string{"raed"})
}

func TestAProbeOfManyRows(t *testing.T) {
	s := newSite(t, files{"sources/s.yml": "sources: [{name: fed, table: feed, freshness: {column: day}}]", "models/copy.sql": "FROM fed"},
		"CREATE TABLE feed AS SELECT id, DATE '2030-01-01' AS day, 0 AS n FROM range(5000) t(id)")
	s.build()
	s.status(s.build(), "copy", "skipped")
	s.exec("UPDATE feed SET n = 1 WHERE id = 4321")
	s.status(s.build(), "copy", "built")
}

func TestAMaskCoversTheRowsThatAreKept(t *testing.T) {
	const header, query = "-- @kind: scd2\n-- @unique_key: id\n", "SELECT * FROM people"
	s := newSite(t, files{"models/m.sql": header + query}, "CREATE TABLE people AS SELECT 1 AS id, 'jo@x.org' AS mail, 'Jo' AS name")
	s.build()
	s.exec("UPDATE people SET mail = 'al@x.org'")
	s.build()
	const masks = "-- @column: mail = | mask_email\n-- @column: name = | hash_pii\n"
	for _, filter := range []string{"", " WHERE id > 0"} { // the second change must not hash again
		s.files["models/m.sql"] = header + masks + query + filter
		s.build()
		s.want("SELECT mail, name = sha256('Jo'), is_current FROM m", "a***@x.org|true|true", "j***@x.org|true|false")
	}
}

func TestAMaskOfOnesOwnCannotCoverThem(t *testing.T) {
	const header, mask, query = "-- @kind: scd2\n-- @unique_key: id\n", "-- @column: name = | mask_initial\n", "SELECT * FROM people"
	s := newSite(t, files{"macros/m.sql": "CREATE MACRO mask_initial(v) AS v[1];"}, "CREATE TABLE people AS SELECT 1 AS id, 'Jo' AS name")
	for _, text := range []string{header + mask + query, header + mask + query + " WHERE id > 0", header + query} {
		s.files["models/m.sql"] = text
		s.build()
	}
	s.want("SELECT name FROM m", "J", "Jo")
	s.files["models/m.sql"] = header + mask + query + " WHERE id < 9"
	s.fails("mask_initial", "--discard-history")
}
