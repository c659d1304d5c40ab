package project_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project"
)

const (
	cursorHeader   = "MODEL (materialized incremental, incremental_strategy delete_insert, cursor ts, "
	snapshotHeader = "MODEL (materialized snapshot, unique_key [id], "
	selectOne      = "\nSELECT 1 AS id"
)

// Each text is models/m.sql; want has the parts of the message, parted by |.
var modelFaults = []struct{ text, want string }{
	{"", "m.sql:1|no SQL"},
	{"-- nothing yet\n;", "m.sql:2|no SQL"},
	{"/* open" + selectOne, "m.sql:1|not closed"},
	{"PK\x03\x04\x14\x00", "m.sql|not text"},
	{"SELECT 'caf\xe9'", "m.sql|set encoding"},
	{"SELECT '" + strings.Repeat("x", 8<<20) + "'", "limit of 8 MiB"},

	{"/* interlace: {strategy: [ */" + selectOne, "m.sql:1|malformed YAML"},
	{"/* interlace:\n\tkey: id */" + selectOne, "m.sql:2|tabs"},
	{"-- interlace: {strategy: merge}" + selectOne, "block comment"},
	{"SELECT *\nFROM __ref('up')", "m.sql:2|MODEL"},
	{"/* interlace: merge */" + selectOne, "map of options"},
	{"/* interlace {key: id} */" + selectOne, "malformed"},
	{"/* interlace:\nkey: id */" + selectOne, "m.sql:2|indent it"},
	{"/* interlace:\n  key: a\n  key: b */" + selectOne, "m.sql:3|twice"},
	{"/* interlace: {} */\n/* interlace: {} */" + selectOne, "m.sql:2|keep one"},
	{"/* interlace: {} */\n-- @kind: merge" + selectOne, "m.sql:2|keep one"},
	{"/* interlace: {tags: " + strings.Repeat("[", 100) + strings.Repeat("]", 100) + "} */" + selectOne, "deeper than 64"},
	{"/* interlace:\n  strategy: marge */" + selectOne, "m.sql:2|did you mean merge"},
	{"/* interlace: {strategy: full} */" + selectOne, "unknown strategy"},
	{"/* interlace: {strategy: scd} */" + selectOne, "needs a key"},
	{"/* interlace: {strategy: append} */" + selectOne, "materialise: table"},
	{"/* interlace: {strategy: incremental} */" + selectOne, "time_column"},
	{"/* interlace: {strategy: incremental, time_column: t, interval: 1x} */" + selectOne, "interval must be a duration"},
	{"/* interlace: {strategy: incremental, time_column: t, backfill: soon} */" + selectOne, "ISO date"},
	{"/* interlace: {cursor: id} */" + selectOne, "use strategy: incremental"},
	{"/* interlace: {materialise: table} */" + selectOne, "needs target"},
	{"/* interlace: {materialise: table, target: log} */" + selectOne, "alias.schema.table"},
	{"/* interlace: {target: a.b} */" + selectOne, "needs materialise: table"},
	{"/* interlace: {materialise: file, path: a.csv, strategy: merge} */" + selectOne, "only strategy: replace"},
	{"/* interlace: {materialise: file, path: a.csv, checks: [{not_null: id}]} */" + selectOne, "m.sql:1|no table to check"},
	{"/* interlace: {dialect: klingon} */" + selectOne, "unknown dialect"},
	{"/* interlace: {columns: {a: DECIMAL(9,2)}} */" + selectOne, "quote the type"},
	{"/* interlace: {schedule: {cron: '* * * * *', every: 1h}} */" + selectOne, "not both"},
	{"/* interlace: {checks: [not_null]} */" + selectOne, "must be a map"},
	{"/* interlace: {checks: [{not_nul: id}]} */" + selectOne, "not_null"},
	{"/* interlace: {checks: [{not_null: id, unique: id}]} */" + selectOne, "one rule"},
	{"/* interlace: {checks: [{range: {column: id, min: 0, max:1}}]} */" + selectOne, `"max:1"|space after a colon`},
	{"/* interlace: {checks: [{type: range, column: id, min: 1,000}]} */" + selectOne, `"000"|at a comma`},
	{"/* interlace: {checks: [{not_null: {columns: id, other}}]} */" + selectOne, `unknown argument "other"`},

	{"/* interlace: {check: [{not_null: id}]} */" + selectOne, "did you mean checks"},
	{"/* interlace:\n  stratgy: merge */" + selectOne, "m.sql:2|did you mean strategy"},
	{"/* interlace: {Materialized: view} */" + selectOne, "did you mean materialise"},
	{"/* interlace: {unique_key: id} */" + selectOne, "did you mean key"},
	{"/* interlace: {strategy:merge} */" + selectOne, "did you mean strategy"},
	{"/* interlace: {columns: {id: {descriptin: x}}} */" + selectOne, "did you mean description"},
	{"{{ config(materialized='view') }}" + selectOne, "m.sql:1|dbt"},
	{"SELECT 1\n{% if x %}, 2{% endif %}", "m.sql:2|Jinja"},
	{"/*\n * Loans.\n * @kind: merge\n */" + selectOne, "m.sql:3|block comment"},
	{"SELECT 1 AS id /* by @ann, @constraint: not_null(id) */", "@constraint is in a block comment"},
	{"-- column: id = Key | redact\n-- @kind: table" + selectOne, "m.sql:1|has no @"},
	{"/* @column: id = Key, hash_pii */" + selectOne, "@column is in a block comment"},
	{"-- @kind: merge\n-- @unique_key: id\n-- @column: id = | redact" + selectOne, "m.sql:3|would make different keys the same"},
	{"MODEL (merge_exclude_columns [a]);" + selectOne, "merge_exclude_columns is not supported"},
	{"MODEL ();\nSELECT __cursor_start()", "m.sql:2|__cursor_start() can only bound"},
	{cursorHeader + "cursor_type integer, cursor_inputs (up (column id, roles [fliter])));\nFROM __ref('up')", "did you mean filter"},

	{"MODEL (materialized table" + selectOne, "m.sql:2"},
	{"MODEL ()" + selectOne, "m.sql:1|expected ;"},
	{"MODEL ();", "no SQL"},
	{"model ();" + selectOne, "upper case"},
	{"MODEL (\n  materialized: table);" + selectOne, "m.sql:2|colon"},
	{"MODEL (description 'open);" + selectOne, "not closed"},
	{"MODEL (description “x”);" + selectOne, "typographic"},
	{"MODEL (tags " + strings.Repeat("[", 100), "deeper than 64"},
	{"MODEL (\n  materialised view);" + selectOne, "m.sql:2|did you mean materialized"},
	{"MODEL (materialized tabel);" + selectOne, "did you mean table"},
	{"MODEL (columns (id (type DECIMAL(9,2))));" + selectOne, `"DECIMAL(9,2)"`},
	{`MODEL (columns (id (type "INT) AS id, (1")));` + selectOne, "not the name of a type"},
	{"MODEL (columns (id (type INT)));\nSELECT 1 AS id; SELECT 2", "one statement"},
	{"MODEL (columns (id (audits [uniqe])));" + selectOne, "did you mean unique"},
	{"MODEL (audits [above (floor 1, flor 2)]);" + selectOne, "needs the argument column|no argument flor"},
	{"MODEL (columns (id (audits [unique (severity fatal)])));" + selectOne, "unknown severity"},
	{"MODEL (contract enforced);" + selectOne, "K006"},
	{snapshotHeader + "snapshot_strategy timestamp, updated_at ts, contract enforced, columns (id ()));" + selectOne, "updated_at names ts"},
	{"MODEL ();\n\nSELECT * FROM __ref(\"rates\")", `m.sql:3|__seed("rates")`},
	{"MODEL ();\nSELECT * FROM __seed('ratez')", "did you mean rates"},
	{"MODEL ();\nSELECT * FROM __source('up')", `__ref("up")`},
	{"MODEL ();\nSELECT * FROM __ref('twin')", "a.twin or b.twin"},
	{"MODEL ();\nSELECT * FROM __ref('off')", "disabled"},
	{"MODEL ();\nSELECT * FROM __ref('m')", "itself"},
	{"MODEL ();\nSELECT * FROM __ref(up)", "one quoted name"},
	{"MODEL ();\nSELECT * FROM __udf('rows')(1)", "table function"},
	{"MODEL ();\nSELECT 1,\n@@regon", "m.sql:3|did you mean region"},
	{"MODEL ();\nSELECT @@list", "list or a map"},
	{"MODEL ();\nSELECT '@@ENV:UNSET'", "UNSET is not set"},
	{"MODEL ();\nSELECT '@@CTX:run.id'", "hooks only"},
	{"MODEL ();\nSELECT @@@part", "custom materialization"},
	{"MODEL ();\nSELECT @ecko('a')", "did you mean echo"},
	{"MODEL ();\nSELECT @echo(a)", "quoted text"},
	{"MODEL ();\nSELECT @echo('@echo(1)')", "calls a macro"},
	{"MODEL ();\nSELECT @echo()", "panic"},
	{"MODEL ();\nSELECT " + strings.Repeat("@echo(", 100), "deeper than 64"},
	{"MODEL ();\nSELECT " + strings.Repeat("@@big ", 20), "larger than 16 MiB"},
	{"MODEL (materialized mine, placeholders (a '1'));" + selectOne, "does not use @@@a"},
	{"MODEL (materialized mine, cursor id);" + selectOne, "needs materialized incremental"},
	{"MODEL (post_hooks [python('notfy')]);" + selectOne, "did you mean notify"},
	{"MODEL (post_hooks [go('notify', rom: 'a')]);" + selectOne, "did you mean room|needs the argument room"},
	{"MODEL (post_hooks ['ANALYZE']);" + selectOne, `sql("statement")`},
	{"MODEL (post_hooks [sql('ANALYZE @@CTX:destination.qualifed')]);" + selectOne, "did you mean destination.qualified"},
	{"MODEL (materialized view, run_despite_unchanged always);" + selectOne, "needs materialized table"},
	{"MODEL (materialized view, database other);" + selectOne, "another database"},
	{"MODEL (unique_key [id], row_diff_exclude_columns [ID]);" + selectOne, "in unique_key"},
	{"MODEL (row_diff_tolerances (by_column [id]));" + selectOne, "by_column must be a map"},
	{"MODEL (materialized incremental);" + selectOne, "S201"},
	{"MODEL (materialized incremental, incremental_strategy upsert);" + selectOne, "S202"},
	{"MODEL (materialized incremental, incremental_strategy merge);" + selectOne, "needs unique_key"},
	{"MODEL (materialized incremental, incremental_strategy append, lookback 1d);" + selectOne, "lookback needs cursor"},
	{cursorHeader + ");" + selectOne, "needs cursor_type"},
	{cursorHeader + "cursor_type timestamp);" + selectOne, "needs cursor_grain"},
	{cursorHeader + "cursor_type integer, cursor_grain day);" + selectOne, "timestamp cursors"},
	{cursorHeader + "cursor_type integer, batch_size 10);" + selectOne, "microbatch"},
	{cursorHeader + "cursor_type integer, replay_on_change bounded-x);" + selectOne, "replay_on_change"},
	{cursorHeader + "cursor_type integer);\nFROM __ref('up'), __ref('a.twin')", "needs cursor_inputs"},
	{cursorHeader + "cursor_type integer, cursor_inputs (upp ts));\nFROM __ref('up')", "does not read"},
	{snapshotHeader + ");" + selectOne, "needs snapshot_strategy"},
	{snapshotHeader + "snapshot_strategy check, check_columns [*, a]);" + selectOne, "not both"},
	{snapshotHeader + "snapshot_strategy timestamp, updated_at u, observed_at o);" + selectOne, "needs historical_input"},
	{snapshotHeader + "snapshot_strategy check, check_columns [a], observed_at o, historical_input changes);" + selectOne, "needs snapshot_strategy timestamp"},
	{snapshotHeader + "snapshot_strategy timestamp, updated_at u, observed_at o, historical_input changes, invalidate_hard_deletes true);" + selectOne, "deletion"},
	{snapshotHeader + "snapshot_strategy check, check_columns [id], valid_from_column valid_to);" + selectOne, "must differ"},
	{snapshotHeader + "snapshot_strategy check, check_columns [id], contract enforced, columns (id ()), snapshot_schema_change append_new_columns);" + selectOne, "K012"},

	{"-- @kind: merge\n-- @uniqe_key: id" + selectOne, "m.sql:2|did you mean unique_key"},
	{"-- @kind merge" + selectOne, "needs a colon"},
	{"-- @kind: table\n-- @kind: merge" + selectOne, "m.sql:2|already"},
	{"-- @kind: view" + selectOne, "unknown kind"},
	{"SELECT 1\n-- @kind: merge\nAS id", "m.sql:2|after the SQL"},
	{"-- @kind: scd2" + selectOne, "needs @unique_key"},
	{"-- @kind: merge\n-- @unique_key: a, b" + selectOne, "exactly one column"},
	{"-- @kind: tracked\n-- @unique_key: id" + selectOne, "needs @group_key|cannot be used"},
	{"-- @group_key: id" + selectOne, "needs @kind: tracked"},
	{"-- @incremental_initial: 0" + selectOne, "needs @incremental"},
	{"-- @kind: append\nSELECT getvariable('incr_last_value')", "m.sql:2|needs the directive"},
	{"-- @incremental: id\nSELECT getvariable('incr_last_valu')", "did you mean incr_last_value"},
	{"-- @kind: table\nWITH a AS (SELECT 1\n LIMIT 1) FROM a", "m.sql:3|LIMIT"},
	{"-- @kind: table\nSELECT 1 OFFSET 1", "OFFSET"},
	{"-- @audit: row_cont(>, 0)" + selectOne, "row_count"},
	{"-- @constraint: compare(id)" + selectOne, "m.sql:1|compare"},
	{"-- @column: id" + selectOne, "name = comment"},
	{"-- @partitioned_by: week(id)" + selectOne, "bucket(N, c)"},
	{"-- @extension: a; b" + selectOne, "FROM repository"},
	{"-- @kind: table\nFROM shop('items')", "@fetch"},
	{"-- @fetch: shop" + selectOne, "no colon"},
	{"-- @fetch\n-- @push: shop" + selectOne, "cannot be combined"},
	{"-- @fetch\nSELECT a::INT AS a FROM shop('x')", "needs a connector"},
	{"-- @fetch\nSELECT * FROM shop('x')", "must have the form"},
	{"-- @fetch\nSELECT (a + 1)::INT AS a FROM shop('x')", "no expression"},
	{"-- @fetch\nSELECT a::INT FROM shop('x')", "AS alias"},
	{"-- @fetch\nSELECT a::INT AS a, b::INT AS A FROM shop('x')", "twice"},
	{"-- @fetch\nSELECT DISTINCT a::INT AS a FROM shop('x')", "DISTINCT"},
	{"-- @fetch\nSELECT a::INT AS a FROM shop('x')\nWHERE a > 1", "m.sql:3|WHERE"},
	{"-- @fetch\nSELECT a::INT AS a FROM shop('x') s LEFT JOIN up ON true", "JOIN"},
	{"-- @fetch\nSELECT a::INT AS a FROM shop('x') UNION SELECT 1", "UNION"},
	{"-- @fetch\nSELECT a::INT AS a FROM up", "lib call"},
	{"-- @fetch\n-- @kind: merge\n-- @unique_key: b\nSELECT a::INT AS a FROM shop()", "does not select"},
	{"-- @fetch\n-- @column: a = x | mask_mine\nSELECT a::TEXT AS a FROM shop()", "supplied masks"},
	{"-- @kind: scd2\n-- @unique_key: id\n-- @push: shop" + selectOne, "is_current"},
	{"-- @push: shop\nSELECT * FROM up", "must have the form"},
	{"-- @push: shop\nSELECT 1 + id::INT AS a FROM up", "whole expression"},
	{"-- @push: shop\nSELECT id::INT AS a FROM up UNION ALL\nSELECT 2", "m.sql:3|must have the form"},
	{"-- @push: shop\nSELECT id::INT AS a FROM shop('x')", "only a @fetch model"},
	{"-- @push: shop(a)\nSELECT id::INT AS a FROM up", "quoted text"},
	{"-- @kind: events\n-- @audit: row_count(>, 0)\nname TEXT", "m.sql:2|cannot be used"},
	{"-- @kind: events" + selectOne, "no query"},
	{"-- @kind: events\na TEXT\nb INT PRIMARY KEY", "m.sql:3|no other constraint"},
	{"-- @kind: events\na TEXT, a INT", "twice"},
}

func TestModelFaults(t *testing.T) {
	opts := project.Options{
		Vars:   map[string]any{"region": "eu", "list": []string{"a"}, "big": strings.Repeat("x", 1<<20)},
		Macros: map[string]project.TextMacro{"echo": func(c project.MacroCall) (string, error) { return c.Args[0].(string), nil }},
		Hooks: map[string]project.Hook{"notify": {
			Required: []string{"room"}, Func: func(context.Context, *interlace.HookContext, project.HookCall) error { return nil },
		}},
		Materializers: map[string]project.Materializer{
			"mine": func(project.MaterializerCall) (materialize.Materializer, error) { return materialize.Replace{}, nil },
		},
	}
	f := files{
		"models/up.sql": selectOne, "models/a/twin.sql": selectOne, "models/b/twin.sql": selectOne,
		"models/off.sql": "MODEL (enabled false);" + selectOne, "seeds/rates.csv": "id\n1\n", "lib/shop.star": "",
		"audits/generic/above.sql": "AUDIT ();\nSELECT 1 FROM @relation WHERE @column <= @floor",
		"functions/sql/rows.sql":   "FUNCTION (arguments (n INT), returns table (id INT));\nSELECT n",
	}
	for _, c := range modelFaults {
		t.Run(c.want, func(t *testing.T) {
			f["models/m.sql"] = c.text
			p, err := project.Load(f.fs(), opts)
			if err != nil {
				t.Fatal(err)
			}
			wantError(t, p.Err(), strings.Split(c.want, "|")...)
			if broken := interlace.ModelErrors(p.Err()); len(broken) != 1 || !errors.Is(p.Err(), interlace.ErrInvalid) {
				t.Errorf("want one invalid model, got %v", p.Err())
			}
			if err := p.Register(interlace.NewRegistry().Scope); err != nil {
				t.Errorf("a broken file must still register: %v", err)
			}
		})
	}
}

func TestOtherFaults(t *testing.T) {
	const toml = "sqlbuild_project.toml"
	for _, c := range []struct {
		files files
		want  string
	}{
		{files{"README.md": ""}, "project's root"},
		{files{"interlace.yaml": "name: a\n attach: [\n"}, "interlace.yaml:2|malformed YAML"},
		{files{"interlace.yaml": "```yaml\nname: a\n```"}, "Markdown"},
		{files{"interlace.yaml": "- a"}, "map of names"},
		{files{"interlace.yaml": "name: a\n---\nname: b"}, "second YAML document"},
		{files{"interlace.yaml": "\nparallelism: 0"}, "interlace.yaml:2|from 1 up"},
		{files{"interlace.yaml": "database: ducklake:a.ducklake", "a.ducklake": "x"}, "a.ducklake is a DuckLake"},
		{files{"interlace.yaml": "database: ducklake:postgres:dbname=lake"}, "cannot open a DuckLake"},
		{files{"interlace.yaml": "databse: w.duckdb"}, "interlace.yaml:1|did you mean database"},
		{files{"interlace.yaml": "engines: {e: {database: x, setings: {}}}"}, "did you mean settings"},
		{files{"interlace.yaml": "\nvars: {region: '${REGION}'}"}, "interlace.yaml:2|REGION is not set"},
		{files{"sqlbuild_project.yml": "name: a", "models/m.sql": selectOne}, "older form"},
		{files{toml: "[connection]\ndatabase = '${FILE}'"}, toml + ":2|write ${ENV:NAME}"},
		{files{toml: "[setings]\nconcurrency = 2"}, "did you mean settings"},
		{files{toml: "default_target = 'a'\n[connections.disk]\n[targets.a]\nconnection = 'dsik'"}, toml + ":4|did you mean disk"},
		{files{toml: "[connections.a]\n[connections.b]"}, "several connections"},
		{files{"schemas/a.sql": "SCHEMA (extends a);", "models/m.sql": "MODEL (model_schema a);" + selectOne}, "extends itself"},
		{files{"macros/time.py": "def floor_day(c):\n  pass", "models/m.sql": "MODEL ();\nSELECT @py.floor_day('a')"}, "it is Python (macros/time.py)"},
		{files{"dbt_project.yml": "", "models/m.sql": "SELECT '{{ var(\"a\") }}'"}, "Jinja"},
		{files{"interlace.yaml": "model_paths: [../up]"}, "within the project"},
		{files{"interlace.yaml": "model_paths: [sql]"}, `no folder "sql"`},
		{files{"interlace.yaml": "engines: {pg: {type: postgress, database: x}}"}, "did you mean postgres"},
		{files{"interlace.yaml": "engines: {pg: {type: postgres}}"}, "needs database"},
		{files{"interlace.yaml": "default_engine: pgg\nengines: {pg: {type: postgres, database: x}}"}, "interlace.yaml:1|did you mean pg"},
		{files{"interlace.yaml": "name: ${N}", ".env": "N='open"}, ".env|malformed"},
		{files{"interlace.yaml": "a: &a [1,1,1,1,1,1,1,1]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a]\nc: &c [*b,*b,*b,*b,*b,*b,*b,*b]\n" +
			"d: &d [*c,*c,*c,*c,*c,*c,*c,*c]\ne: &e [*d,*d,*d,*d,*d,*d,*d,*d]\nf: [*e,*e,*e,*e,*e,*e,*e,*e]"}, "200000 values"},
		{files{toml: "name = 'a'\nadapter = duckdb"}, toml + ":2|malformed TOML"},
		{files{toml: "adapter = 'snowflake'"}, "unknown adapter"},
		{files{toml: "default_target = 'devv'\n[targets.dev]"}, toml + ":1|did you mean dev"},
		{files{toml: "[defaults]\n\nmaterialised = 'view'"}, toml + ":3|did you mean materialized"},
		{files{toml: "[vars]\nkey = '${ENV:UNSET}'"}, toml + ":2|UNSET"},
		{files{"macros/a.sql": "CREATE MACRO f(x) AS x;", "macros/b.sql": "\nCREATE MACRO F(x) AS x;"}, "b.sql:2|a.sql:1|duplicate"},
		{files{"macros/a.sql": "\n\nSELECT 1"}, "a.sql:3"},
		{files{"functions/sql/f.sql": "1 + 1"}, "f.sql:1|FUNCTION"},
		{files{"functions/sql/f.sql": "FUNCTION (return INT);\n1"}, "did you mean returns"},
		{files{"audits/a.sql": "SELECT 1"}, "a.sql:1|AUDIT"},
		{files{"seeds/s.yml": "seeds: [{name: rate}]", "seeds/rates.csv": "a\n1"}, "s.yml:1|did you mean rates"},
		{files{"seeds/a.csv": "day\n01/02/2030\n"}, "a.csv:2|date_order"},
		{files{"seeds/a.csv": "a\n1", "seeds/a.yml": "seeds:\n- name: a\n  csv_settings: {delimeter: ';'}"}, "a.yml:3|delimiter"},
		{files{"sources/s.yml": "sources:\n- name: a\n  tabel: b"}, "s.yml:3|did you mean table"},
		{files{"sources/s.yml": "sources: [{name: a, table: b, expression: c}]"}, "not both"},
		{files{"sources/s.yml": "sources: [{name: a, freshness: {strategy: column}}]"}, "needs column"},
		{files{"models/a/b/c.sql": selectOne, "models/a/B__c.sql": selectOne}, "a/b/c.sql|a/B__c.sql|duplicate"},
		{files{"models/_old/a.sql": selectOne}, "_old/a.sql|reserved"},
	} {
		t.Run(c.want, func(t *testing.T) {
			p, err := project.Load(c.files.fs(), project.Options{})
			if err == nil {
				err = p.Err()
			}
			wantError(t, err, strings.Split(c.want, "|")...)
			if !errors.Is(err, interlace.ErrInvalid) {
				t.Errorf("not ErrInvalid: %v", err)
			}
		})
	}
}

// FuzzLoad feeds each header parser, and the configuration, through Load. A
// model that loads must register, and a fault must have its file.
func FuzzLoad(f *testing.F) {
	for _, c := range modelFaults {
		if len(c.text) < 1000 {
			f.Add(c.text)
		}
	}
	for _, c := range settingCases {
		f.Add(c.header + selectOne)
	}
	f.Add("[defaults]\ntags = ['a']\n[path_defaults.models]\npre_hooks = ['sql(\"SELECT 1\")']")
	f.Add("sources:\n- name: a\n  columns: [{name: b, type: INT, audits: [unique]}]")
	f.Add("CREATE MACRO ondatra_audit_x(t, n := 1) AS TABLE FROM query_table(t); SET VARIABLE a = 1")
	f.Add("FUNCTION (arguments (a INT), returns INT); a")
	f.Fuzz(func(t *testing.T, text string) {
		for _, file := range []string{"models/m.sql", "interlace.yaml", "sqlbuild_project.toml", "sources/s.yml", "config/c.sql", "functions/f.sql"} {
			p, err := project.Load(files{"models/up.sql": "MODEL ();" + selectOne, file: text}.fs(), project.Options{})
			if err != nil {
				continue
			}
			if err := p.Register(interlace.NewRegistry().Scope); err != nil {
				t.Errorf("%s loads but does not register: %v", file, err)
			}
			for _, e := range interlace.ModelErrors(p.Err()) {
				if e.File == "" {
					t.Errorf("a fault in %s has no file: %v", file, e)
				}
			}
		}
	})
}
