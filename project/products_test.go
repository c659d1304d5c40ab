package project_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project"
)

// A project that uses what SQLBuild's format has gained.
func TestSQLBuildProject(t *testing.T) {
	s := newSite(t, files{
		"sqlbuild_project.toml": `
default_target = "prod"
[connections.disk]
database = "library.duckdb"
[targets.prod]
connection = "disk"
loader_schema = "landed"
clone = {allow_as_clone_origin = true}
[settings]
auto_load_sources = false
table_promotion_mode = "immediate"
[janitor]
enabled = true
[path_defaults.staging]
materialized = "view"
`,
		"sqlbuild_local.toml": "[connections.disk]\ndatabase = 'mine.duckdb'",
		"sources/raw.yml": `sources:
- {name: raw_visits, managed: true, write_strategy: table, meta: {team: desk}, columns: [{name: id, nullable: false}]}`,
		"schemas/visit.sql":  "SCHEMA (name visit, columns (id (type BIGINT, nullable false)));",
		"schemas/timed.sql":  "SCHEMA (name timed, extends visit, columns (seen (type TIMESTAMP)));",
		"hooks/sql/note.sql": "HOOK (description 'Logs a line');\nINSERT INTO @log VALUES (@'text')",
		"hooks/other.sql":    "-- another program's\nSELECT 1",

		"models/staging/visits.sql":                          "MODEL (model_schema timed, columns (id (audits [unique, above (floor 0, where 'id <> 0')])));\nFROM __source('raw_visits')",
		"models/staging/_sqlbuild/_audits/generic/above.sql": "AUDIT ();\nFROM @relation WHERE @column <= @floor",
		"models/marts/daily.sql": `MODEL (
  materialized incremental, incremental_strategy delete_insert, cursor day, cursor_type timestamp, cursor_grain day,
  incremental_mode microbatch, microbatch_strategy watermark, cursor_watermark_mode all, batch_size 1d, batch_concurrency 2,
  cursor_inputs (visits (column seen, roles [filter, watermark])), sql_analysis true,
  post_hooks [sql("note", log: "main.log", text: "it's done"), inline_sql("INSERT INTO main.log VALUES ('inline')")],
);
SELECT date_trunc('day', seen) AS day, count(*) AS n FROM __ref("visits") GROUP BY 1`,
	}, "CREATE TABLE log (line TEXT)", "CREATE SCHEMA landed",
		"CREATE TABLE landed.raw_visits AS FROM (VALUES (0, TIMESTAMP '2030-01-01 09:00'), (2, TIMESTAMP '2030-01-02 09:00')) t(id, seen)")
	s.build()
	s.want("SELECT day::DATE, n FROM daily", "2030-01-01|1", "2030-01-02|1")
	s.want("SELECT DISTINCT line FROM log", "inline", "it's done")

	p := load(t, s.files, s.opts)
	equal(t, p.Config.Database, "mine.duckdb")
	visits := modelOf(t, p, "visits")
	equal(t, fmt.Sprintf("%T %d", visits.Materialize, len(visits.Checks)), "materialize.View 3")
	wantError(t, fmt.Errorf("%v", p.Warnings), "janitor has no", "clone has no", "auto_load_sources has no", "batch_concurrency has no", "loader of raw_visits is not run")

	s.exec("INSERT INTO landed.raw_visits VALUES (NULL, TIMESTAMP '2030-01-02 10:00')")
	s.fails("not_null_id")
}

func TestRulesOfADuckLake(t *testing.T) {
	s := newSite(t, files{
		"config/a.sql": `SET VARIABLE before = (SELECT max(snapshot_id) FROM snapshots());
CREATE MACRO ondatra_warning_sum_delta(t, col, cap) AS TABLE SELECT 'moved' WHERE getvariable('before') > cap;
CREATE MACRO ondatra_warning_churn(t) AS TABLE FROM table_changes(t, 1, 2);
CREATE MACRO ondatra_audit_capped(t, col, cap) AS TABLE
  FROM query(printf('SELECT %s AS c FROM %s WHERE c > %.1f', upper(col), t, cap));`,
		"models/m.sql": "-- @warning: sum_delta(days, 10)\n-- @audit: capped(days, 50.5)\nSELECT days FROM raw.loans",
	}, rawLoans)
	s.build()
	s.exec("UPDATE raw.loans SET days = 50")
	m, _ := s.build().Model("m")
	wantError(t, fmt.Errorf("%v", m.Checks), "sum_delta_days failed")
	s.exec("UPDATE raw.loans SET days = 51")
	s.fails("capped")

	s.files["models/m.sql"] = "-- @warning: churn()" + selectOne
	p, err := project.Load(s.files.fs(), s.opts)
	wantError(t, cmp.Or(err, p.Err()), "DuckLake's snapshots")
}

func TestNothingIsSkippedInSilence(t *testing.T) {
	p := load(t, files{
		"interlace.yaml": "database: ducklake:lake/main.ducklake\nteam: desk", "dbt_project.yml": "", "models/m.sql": "/* interlace: {colour: red} */" + selectOne,
		"models/schema.yml": "", "models/a.sql.j2": "", "models/b.sql.txt": "", "models/c.py": "", "models/README.md": "",
		"seeds/rates.xlsx": "", "snapshots/s.sql": "",
	}, project.Options{})
	equal(t, p.Config.Database, "lake/main.duckdb")
	var warned []string
	for _, w := range p.Warnings {
		warned = append(warned, w.File)
	}
	equal(t, strings.Join(warned, " "),
		"dbt_project.yml interlace.yaml interlace.yaml models/a.sql.j2 models/b.sql.txt models/c.py models/m.sql models/schema.yml seeds/rates.xlsx snapshots")
}

func TestAMissingTableIsExplained(t *testing.T) {
	s := newSite(t, files{"models/ml/scores.py": "", "models/desk/visits.sql": selectOne, "models/a.sql": "FROM ml.scores", "models/b.sql": "FROM visits"})
	_, err := s.try()
	err = load(t, s.files, s.opts).Explain(err)
	if wantError(t, err, "model a: ml.scores is a Python model (models/ml/scores.py)", "did you mean desk.visits?"); strings.Contains(err.Error(), "pg_") {
		t.Errorf("the database's own guess is shown: %v", err)
	}
}

func TestYAMLColumnDescriptions(t *testing.T) {
	want := []interlace.Column{{Name: "id", Type: "INT", Description: "The key"}, {Name: "note", Description: "Free text"}}
	for _, columns := range []string{
		"{id: {type: INT, description: The key}, note: {description: Free text}}",
		"[{name: id, type: INT, description: The key}, {name: note, description: Free text}]",
	} {
		p := load(t, files{"models/m.sql": "/* interlace: {columns: " + columns + "} */" + selectOne}, project.Options{})
		equal(t, modelOf(t, p, "m").Columns, want)
	}
}

func TestAQueryThatFiltersByItsWindow(t *testing.T) {
	s := newSite(t, files{
		"models/visits.sql": "MODEL ();\nFROM seen",
		"models/daily.sql": `MODEL (materialized incremental, incremental_strategy delete_insert, cursor day, cursor_type timestamp, cursor_grain day, cursor_inputs (visits ts));
SELECT date_trunc('day', ts) AS day, count(*) AS n FROM __ref("visits") WHERE ts >= __cursor_start() AND ts < __cursor_end() GROUP BY 1`,
		"models/log.sql": `MODEL (materialized incremental, incremental_strategy append, append_cursor_inclusive false, cursor id, cursor_type integer);
SELECT id FROM __ref("visits") WHERE id BETWEEN __cursor_start() AND __cursor_end()`,
	}, "CREATE TABLE seen AS SELECT 1 AS id, TIMESTAMP '2030-01-01 09:00' AS ts")
	s.build()
	s.exec("INSERT INTO seen VALUES (2, '2030-01-01 10:00'), (3, '2030-01-02 10:00')")
	s.build()
	s.want("SELECT day::DATE, n FROM daily", "2030-01-01|2", "2030-01-02|1")
	s.want("FROM log", "1", "2", "3")
}
