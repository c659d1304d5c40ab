package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/libcall"
	"github.com/interlace-go/interlace/internal/sqltree"
	mat "github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project"
)

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

var (
	id      = []string{"id"}
	newYear = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
)

var settingCases = []struct {
	header string
	want   mat.Materializer
}{
	{"", mat.Replace{}},
	{"/* Interlace: a note in prose. */", mat.Replace{}},
	{"/* Interlace\n   Copyright: 2030\n   interlace_version: 2 */", mat.Replace{}},
	{"/* Interlace:\n  materialise: view */", mat.View{}},
	{"-- /* interlace: {materialise: view} */", mat.Replace{}},
	{"/* (c) Someone /* nested */ */\n-- @license MIT\n/* interlace: {materialise: view} */", mat.View{}},
	{"/*\n * (c) Someone\n *\n * interlace:\n *   materialise: ephemeral\n */", mat.Ephemeral{}},
	{"/* interlace: {strategy: merge, key: id, schedule: {cron: '*/5 * * * *'}} */", mat.Merge{Key: id}},
	{"/* interlace:\n  strategy: scd\n  key: [id]\n  time_column: at */", mat.SCD{Key: id, EventTime: "at"}},
	{"/* interlace: {strategy: incremental, time_column: at, interval: 6h, backfill: 2030-01-01} */", mat.Windowed{Column: "at", Interval: 6 * time.Hour, Start: newYear}},
	{"/* interlace: {strategy: incremental, time_column: at, key: id, backfill: none} */", mat.Windowed{Column: "at", Key: id, NoBackfill: true}},
	{"/* interlace: {materialise: table, target: ext.log, strategy: append} */", mat.External{Table: engine.Name{Catalog: "ext", Schema: "main", Table: "log"}, Strategy: mat.Append{}}},
	{"/* interlace: {materialise: file, path: out/a.csv, format: CSV} */", mat.File{Path: "out/a.csv", Format: mat.CSV}},

	{"-- (c) Someone\nMODEL (materialized table materialized view);", mat.View{}},
	{"MODEL (database ext);", mat.External{Table: engine.Name{Catalog: "ext", Schema: "main", Table: "m"}, Strategy: mat.Replace{}}},
	{"MODEL (database warehouse);", mat.Replace{}},
	{"MODEL (materialized incremental, incremental_strategy delete_insert, unique_key id, on_schema_change fail);", mat.DeleteInsert{Key: id, OnSchemaChange: mat.SchemaFail}},
	{cursorHeader + "cursor_type timestamp, cursor_grain hour, cursor_start 2030-01-01, lookback 1d6h, incremental_mode microbatch, batch_size 1mo, replay_on_change bounded-2d);", mat.Cursor{
		Column: "ts", Grain: mat.GrainHour, Start: newYear, Inputs: map[string]string{}, OnSchemaChange: mat.SchemaAppend,
		Lookback: mat.Span{Duration: 30 * time.Hour}, Batch: mat.Span{Months: 1}, Replay: mat.Span{Duration: 48 * time.Hour},
	}},
	{"MODEL (materialized incremental, incremental_strategy append, cursor id, cursor_type integer, cursor_start 5, append_cursor_inclusive false);", mat.Cursor{
		Column: "id", Grain: mat.GrainInteger, StartInt: new(int64(5)), Inputs: map[string]string{}, Exclusive: true, Strategy: mat.Append{OnSchemaChange: mat.SchemaAppend},
	}},
	{snapshotHeader + "snapshot_strategy check, check_columns [*], updated_at u, invalidate_hard_deletes true, snapshot_full_refresh allow, valid_to_column until);", mat.SCD{
		Key: id, Ignore: []string{"u"}, ValidFrom: "valid_from", ValidTo: "until", FullRefresh: mat.GuardDeny, OnSchemaChange: mat.SchemaConfirm,
	}},
	{snapshotHeader + "snapshot_strategy timestamp, updated_at u, observed_at o, historical_input snapshot, initial_valid_from observed_at);", mat.SCD{
		Key: id, UpdatedAt: "u", ObservedAt: "o", StartColumn: "o", KeepMissing: true, ValidFrom: "valid_from", ValidTo: "valid_to", OnSchemaChange: mat.SchemaAppend,
	}},

	{"# @kind: merge\n// @unique_key: \"id\"", mat.Merge{Key: id, NullKeys: mat.NullsRefused}},
	{"/* @author: me */\n--@KIND : Tracked\n\n-- why\n-- @group_key: a, b", mat.Tracked{Key: []string{"a", "b"}, NullKeys: mat.NullsRefused}},
	{"-- @kind: scd2\n-- @unique_key: id", mat.SCD{Key: id, NullKeys: mat.NullsRefused, Numbered: true}},
}

func TestSettings(t *testing.T) {
	for _, c := range settingCases {
		t.Run(c.header, func(t *testing.T) {
			m := modelOf(t, load(t, files{"models/m.sql": c.header + selectOne}, project.Options{}), "m")
			equal(t, m.Materialize, c.want)
			equal(t, m.Line, 2+strings.Count(c.header, "\n"))
		})
	}
}

func TestYAMLMetadata(t *testing.T) {
	p := load(t, files{"models/a/m.sql": `/* interlace:
  name: shop.renamed
  descriptio: misspelt
  owner: data
  tags: nightly
  depends_on: [x, y]
  columns: {id: BIGINT, note: null}
  schedule: {every: 2w}
  timeout: 5m
  checks:
    - unique: [id, note]
    - {range: {column: id, min: 0, severity: warn}}
    - {type: pattern, columns: note, regex: "^a", severity: info}
*/ SELECT 1`}, project.Options{})
	m := modelOf(t, p, "shop.renamed")
	equal(t, fmt.Sprint(m.Owner, m.Tags, m.DependsOn, m.Columns, m.Schedule.Every, m.Timeout), "data[nightly] [x y] [{id BIGINT } {note  }] 336h0m0s 5m0s")
	var checks []string
	for _, c := range m.Checks {
		checks = append(checks, c.Label()+" "+c.Severity.String())
	}
	equal(t, checks, []string{"unique_id_note error", "range_id warn", "pattern_note info"})
	equal(t, fmt.Sprint(p.Warnings), `[models/a/m.sql:3: unknown key "descriptio" is ignored (did you mean description?)]`)
}

func TestDiscovery(t *testing.T) {
	const text = "/* interlace:\r\n  materialise: view\r\n*/\r\nSELECT 'Zoë';\r\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	p := load(t, files{
		"models/A.SQL": "\ufeff" + text, "models/my shop/cafe\u0301.sql": string(wide), "models/x/y/z.sql": strings.ReplaceAll(text, "ë", "\xeb"),
		"models/.hidden.sql": "", "models/._A.SQL": "", "models/A.sql~": "", "models/A.sql.bak": "", "models/#A.sql#": "", "models/~$A.sql": "",
		"interlace.yaml": "encoding: windows-1252", "models/.git/a.sql": "", "models/__MACOSX/a.sql": "", "models/notes.txt": "",
	}, project.Options{})
	equal(t, names(p.Models), []string{"A", "my shop.café", "x.y.z"})
	for _, m := range p.Models {
		equal(t, fmt.Sprintf("%T %d %s", m.Materialize, m.Line, m.SQL), "materialize.View 4 SELECT 'Zoë';\n")
	}
}

func TestSymbolicLinks(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, files{"common/a.sql": selectOne, "models/b.sql": selectOne}.fs()); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("../common", filepath.Join(dir, "models", "linked")); err != nil {
		t.Skip(err)
	}
	p, err := project.Load(os.DirFS(dir), project.Options{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, names(p.Models), []string{"b", "linked.a"})
	if err := os.Symlink(".", filepath.Join(dir, "models", "loop")); err != nil {
		t.Fatal(err)
	}
	_, err = project.Load(os.DirFS(dir), project.Options{})
	wantError(t, err, "deeper than 32")
}

func environment(values map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) { v, ok := values[name]; return v, ok }
}

func TestConfig(t *testing.T) {
	t.Setenv("HIDDEN", "leak")
	p := load(t, files{
		".env": "NAME=from-file\nN=3\n",
		"interlace.yaml": `
name: ${NAME}
parallelism: ${N}
database: data/w.duckdb
model_paths: ./sql/
vars: {salt: "x${NAME}"}
attach: {ext: "${HIDDEN:-unseen}.duckdb"}
engines:
  pg: {database: "postgresql://db.example/x", dialect: postgres}
`,
		"sql/c.sql": "MODEL ();\nSELECT '@@salt' AS s", "sql/a.sql": selectOne, "sql/b.sql": "/* interlace: {engine: pg} */" + selectOne,
	}, project.Options{LookupEnv: environment(map[string]string{"NAME": "from-host"})})
	equal(t, p.Config.Parallelism, 3)
	equal(t, p.Config.Engines["pg"].Type, "postgres")
	equal(t, p.Config.Warehouse("dir"), interlace.Config{
		Project: "from-host", Dir: "dir", Path: filepath.Join("dir", "data", "w.duckdb"),
		Attach: map[string]string{"ext": filepath.Join("dir", "unseen.duckdb")},
	})
	equal(t, fmt.Sprintf("%q %s", modelOf(t, p, "a").Engine, modelOf(t, p, "a").Dialect), `"" duckdb`)
	equal(t, modelOf(t, p, "c").Secrets, []string{"from-host"})
	equal(t, modelOf(t, p, "b").Dialect, sqltree.Postgres)
}

func TestConfigCopiedFromAWebPage(t *testing.T) {
	c, err := project.LoadConfig(files{
		"interlace.yaml": "attach:\n\u00a0\u00a0ext:\u00a0a\u00a0b", "sqlbuild_project.toml": "name =\u00a0'shop'",
	}.fs(), project.Options{})
	equal(t, fmt.Sprint(c.Name, c.Attach, err), "shopmap[ext:a\u00a0b] <nil>")
}

func TestSQLBuildLayers(t *testing.T) {
	f := files{
		"sqlbuild_project.toml": `
name = "shop"
adapter = "postgres"
default_target = "dev"
[connection]
host = "db.example"
user = "me"
password = "${ENV:PASSWORD}"
dbname = "main_db"
[vars]
a = "project"
b = "project"
c = "project"
d = "project"
[targets.dev]
schema = "unused"
[targets.live]
schema = "live"
vars = {b = "target", c = "target", d = "target"}
[settings]
sql_validation = false
[defaults]
materialized = "view"
tags = ["all"]
row_diff_tolerances = {by_type = {float = {relative = 0.5}}}
[path_defaults."models/marts"]
materialized = "table"
tags = ["marts"]
post_hooks = ['sql("ANALYZE")']
`,
		"sqlbuild_local.toml":    "target = 'live'\n[vars]\nc = 'local'\nd = 'local'",
		"models/marts_not/a.sql": "MODEL ();\nSELECT '@@a @@b @@c @@d'",
		"models/marts/b.sql":     "MODEL (tags [all, own], alias renamed, sql_validation true, row_diff_tolerances (by_column (n (absolute 2))));\nFROM __ref('a')",
	}
	opts := project.Options{Vars: map[string]any{"d": "it's"}, LookupEnv: environment(map[string]string{"PASSWORD": "p@ss"})}
	p := load(t, f, opts)
	a, b := modelOf(t, p, "live.a"), modelOf(t, p, "live.renamed")
	equal(t, p.Config.Engines[p.Config.Home].Database, "postgres://me:p%40ss@db.example:5432/main_db")
	equal(t, a.SQL, "SELECT 'project target local it''s'")
	equal(t, fmt.Sprintf("%T %v %v", a.Materialize, a.Tags, a.SkipBinding), "materialize.View [all] true")
	equal(t, fmt.Sprintf("%T %v %v %s", b.Materialize, b.Tags, b.SkipBinding, b.Hooks[0].SQL), "materialize.Replace [all marts own] false ANALYZE")
	equal(t, fmt.Sprint(p.Diffs[b.Name].ByType, p.Diffs[b.Name].ByColumn), "map[float:{0 0.5}] map[n:{2 0}]")

	opts.NoSQLValidation = true
	equal(t, modelOf(t, load(t, f, opts), b.Name).SkipBinding, true)
}

func TestInterpolation(t *testing.T) {
	opts := project.Options{
		Vars: map[string]any{"n": -2, "none": nil, "col": "amount"},
		Macros: map[string]project.TextMacro{
			"show":  func(c project.MacroCall) (string, error) { return fmt.Sprintf("f(%v %v)", c.Args, c.Named), nil },
			"lines": func(project.MacroCall) (string, error) { return "a -- note\nFROM __ref('up')", nil },
		},
	}
	for _, c := range [][2]string{
		{`SELECT 1-@@n, 'x@@none.', 'a@@b', @ -1`, `SELECT 1- -2, 'x.', 'a@@b', @ -1`},
		{"SELECT 1 -- @@no @no() __ref('no')\n/* @@ENV:NO */", "SELECT 1 -- @@no @no() __ref('no')\n/* @@ENV:NO */"},
		{`SELECT '__ref("no") @no(1)', $$__ref("no")$$`, `SELECT '__ref("no") @no(1)', $$__ref("no")$$`},
		{`SELECT @show('it\'s', [1, 2.5], k={"a": None}), @show("@@col", @show(True))`, `SELECT f([it's [1 2.5]] map[k:map[a:<nil>]]), f([amount f([true] map[])] map[])`},
		{"SELECT @lines(\n)\nWHERE @half(1)", "SELECT a FROM \"main\".\"up\"\n\nWHERE half(1)"},
	} {
		f := files{"models/m.sql": "MODEL ();\n" + c[0], "models/up.sql": selectOne, "macros/m.sql": "CREATE MACRO half(x) AS x / 2"}
		equal(t, modelOf(t, load(t, f, opts), "m").SQL, c[1])
	}
}

func TestReplayIsInherited(t *testing.T) {
	hourly := cursorHeader + "cursor_type timestamp, cursor_grain hour"
	p := load(t, files{
		"models/daily.sql":   cursorHeader + "cursor_type timestamp, cursor_grain day, replay_on_change bounded-7d);" + selectOne,
		"models/heir.sql":    hourly + ");\nFROM __ref('daily')",
		"models/counter.sql": cursorHeader + "cursor_type integer);\nFROM __ref('daily')",
		"models/full.sql":    hourly + ", replay_on_change full);" + selectOne,
		"models/between.sql": "MODEL ();\nFROM __ref('full')",
		"models/below.sql":   hourly + ");\nFROM __ref('between')",
		"models/own.sql":     hourly + ", replay_on_change forward);\nFROM __ref('full')",
	}, project.Options{})
	heir := modelOf(t, p, "heir").Materialize.(mat.Cursor)
	equal(t, heir.Replay, mat.Span{Duration: 7 * 24 * time.Hour})
	equal(t, heir.Grain, mat.GrainDay)
	equal(t, modelOf(t, p, "counter").Materialize.(mat.Cursor).Replay, mat.Span{})
	equal(t, modelOf(t, p, "below").History, interlace.HistoryFollow)
	equal(t, modelOf(t, p, "own").History, interlace.HistoryForward)
}

// recorder is a connector that notes what it is handed.
type recorder map[string]any

func (r recorder) note(m *interlace.Model, what any) error {
	r[m.Name] = what
	m.SQL, m.Cursor = selectOne, ""
	return nil
}
func (r recorder) Fetch(m *interlace.Model, f libcall.Fetch) error   { return r.note(m, f) }
func (r recorder) Push(m *interlace.Model, p libcall.Push) error     { return r.note(m, p) }
func (r recorder) Events(m *interlace.Model, e libcall.Events) error { return r.note(m, e) }

func TestConnector(t *testing.T) {
	got := recorder{}
	load(t, files{
		"models/in.sql": "-- @fetch\n-- @kind: append\n-- @incremental: seenAt\n" +
			"SELECT s.itemCode::DECIMAL(9, 2)[] AS sku, CAST(\"seenAt\" AS TIMESTAMP WITH TIME ZONE) AS seen FROM shop('it''s', 'b') AS s;",
		"models/out.sql": "-- @kind: merge\n-- @unique_key: id\n-- @push: crm('people')\nWITH a AS (SELECT * FROM \"in\")\n" +
			"SELECT DISTINCT (n + 1)::BIGINT AS id, CASE WHEN n > 1 THEN 'a' END::TEXT AS \"Plan\" FROM a WHERE n IS DISTINCT FROM 2",
		"models/taps.sql": "-- @kind: events\n\nbutton VARCHAR NOT NULL, -- which\nat TIMESTAMP\nplace STRUCT(x INT,\n y INT),\n",
	}, project.Options{Connector: got})
	equal(t, got, recorder{
		"in": libcall.Fetch{
			LibCall: libcall.LibCall{Lib: "shop", Args: []string{"it's", "b"}}, Kind: "append", Cursor: "seen", Initial: "1970-01-01T00:00:00Z",
			Fields: []libcall.Field{{Source: "itemCode", Name: "sku", Type: "DECIMAL(9, 2)[]"}, {Source: "seenAt", Name: "seen", Type: "TIMESTAMP WITH TIME ZONE"}},
		},
		"out": libcall.Push{
			LibCall: libcall.LibCall{Lib: "crm", Args: []string{"people"}}, Kind: "merge", Keys: id,
			Fields: []libcall.Field{{Name: "id", Type: "BIGINT"}, {Name: "Plan", Type: "TEXT"}},
		},
		"taps": libcall.Events{Fields: []libcall.Field{
			{Name: "button", Type: "VARCHAR", NotNull: true}, {Name: "at", Type: "TIMESTAMP"}, {Name: "place", Type: "STRUCT(x INT,\n y INT)"},
		}},
	})
}

func TestReloadLeavesOtherModels(t *testing.T) {
	reg := interlace.NewRegistry()
	first := load(t, files{"models/a.sql": selectOne, "models/b.sql": selectOne}, project.Options{})
	second := load(t, files{"models/A.sql": selectOne, "models/c.sql": selectOne}, project.Options{})
	for _, err := range []error{reg.Register(interlace.Model{Name: "host", SQL: selectOne}), first.Register(reg.Scope), second.Reload(reg.Scope, first)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	equal(t, slices.Sorted(slices.Values(names(reg.Models()))), []string{"A", "c", "host"})
}

func TestReloadRemovesMacros(t *testing.T) {
	s := newSite(t, files{"models/m.sql": "SELECT abs(-2) AS n", "macros/m.sql": "CREATE MACRO abs(x) AS 7"})
	reg, first := s.registry(), load(t, s.files, s.opts)
	delete(s.files, "macros/m.sql")
	if err := load(t, s.files, s.opts).Reload(reg.Scope, first); err != nil {
		t.Fatal(err)
	}
	if _, err := s.wh.Build(t.Context(), reg); err != nil {
		t.Fatal(err)
	}
	s.want("FROM m", "2")
}

func TestTargetsShareADatabase(t *testing.T) {
	s := newSite(t, files{
		"sqlbuild_project.toml": "[targets.a]\nschema = 'Dev'\nvars = {n = 1}\n[targets.b]\nvars = {n = 2}",
		"models/m.sql":          "MODEL ();\nSELECT @@n AS n",
		"models/old.sql":        "MODEL ();" + selectOne,
	})
	for _, s.opts.Target = range []string{"a", "b", "a"} {
		s.build()
	}
	s.want("FROM dev.m, main.m", "1|2")
	delete(s.files, "models/old.sql")
	s.build()
	s.want("SELECT schema_name FROM duckdb_views() WHERE view_name = 'old'", "main")
}

func TestWarnsOfWhatHasNoEffect(t *testing.T) {
	p := load(t, files{
		"models/a.sql": "/* interlace: {key: id, interval: 1h, environments: [dev]} */" + selectOne,
		"models/b.sql": "/* interlace: {strategy: merge, key: id, on_schema_change: fail} */" + selectOne,
		"seeds/s.csv":  "price\n$1\n",
	}, project.Options{})
	equal(t, len(p.Warnings), 4)
	wantError(t, fmt.Errorf("%v", p.Warnings), "a.sql:1: key has no effect", "interval has no", "environments has no", `s.csv:2: "$1"`)
}

func BenchmarkLoad(b *testing.B) {
	headers := []string{
		"/* interlace: {strategy: merge, key: id, checks: [{not_null: id}]} */\nSELECT id FROM m%d",
		"MODEL (tags [a], columns (id (type INT, audits [not_null])));\nSELECT id FROM __ref('m%d')",
		"-- @kind: merge\n-- @unique_key: id\n-- @constraint: not_null(id)\nSELECT id FROM m%d",
	}
	f := files{"models/m0.sql": selectOne}
	for i := 1; i < 1000; i++ {
		f[fmt.Sprintf("models/m%d.sql", i)] = fmt.Sprintf(headers[i%3], i-1)
	}
	dir := b.TempDir()
	if err := os.CopyFS(dir, f.fs()); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if p, err := project.Load(os.DirFS(dir), project.Options{}); err != nil || p.Err() != nil {
			b.Fatal(err, p.Err())
		}
	}
}
