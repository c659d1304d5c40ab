package project_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/checks"
	"github.com/interlace-go/interlace/internal/libcall"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project"
)

const rawLoans = `CREATE SCHEMA raw; CREATE TABLE raw.loans AS FROM (VALUES
	(1, 'ada', 10, TIMESTAMP '2030-01-01 09:10:00'), (2, 'bo', 20, TIMESTAMP '2030-01-02 09:20:00')) t(id, reader, days, seen)`

func TestOnePipelineInFourSpellings(t *testing.T) {
	const (
		fees  = "reader;rate\nada;0,5\nbo;1,25\n"
		total = "SELECT reader, sum(%s(days, rate)) AS due FROM %s JOIN %s USING (reader) GROUP BY ALL"
	)
	plain := fmt.Sprintf(total, "fine", "loans", "fees")
	spellings := map[string]files{
		"yaml": {
			"models/loans.sql": "/* interlace: {strategy: merge, key: id, checks: [{not_null: id}]} */ SELECT id, reader, days FROM desk",
			"models/total.sql": plain,
		},
		"block": {
			"models/loans.sql": "MODEL (materialized incremental, incremental_strategy merge, unique_key [id], columns (id (audits [not_null])));\n" +
				"SELECT id, reader, days FROM __source('desk')",
			"models/total.sql": "MODEL ();\n" + fmt.Sprintf(total, `__udf("fine")`, `__ref("loans")`, `__seed("fees")`),
		},
		"directives": {
			"models/loans.sql": "-- @kind: merge\n-- @unique_key: id\n-- @constraint: not_null(id)\nSELECT id, reader, days FROM desk",
			"models/total.sql": "-- @kind: table\n" + plain,
		},
	}
	s := newSite(t, nil, rawLoans)
	reg := interlace.NewRegistry()
	for name, f := range spellings {
		f["seeds/fees.csv"] = fees
		f["sources/raw.yml"] = "sources: [{name: desk, schema: raw, table: loans}]"
		f["functions/sql/fine.sql"] = "FUNCTION (arguments (d INTEGER, r DOUBLE), returns \"DECIMAL(9,2)\");\nd * r;"
		if err := load(t, f, project.Options{}).Register(reg.Namespace(name, nil)); err != nil {
			t.Fatal(err)
		}
	}
	code := reg.Namespace("code", nil)
	fine := project.Function{Name: "fine", Arguments: []project.Argument{{Name: "d", Type: "INTEGER"}, {Name: "r", Type: "DOUBLE"}}, Returns: "DECIMAL(9,2)", Body: "d * r"}
	if err := fine.Define(code); err != nil {
		t.Fatal(err)
	}
	if err := code.Register(
		project.Seed{Name: "fees", CSV: []byte(fees)}.Model(),
		project.Source{Name: "desk", Table: engine.Name{Schema: "raw", Table: "loans"}}.Model(),
		interlace.Model{Name: "loans", SQL: "SELECT id, reader, days FROM desk", Materialize: materialize.Merge{Key: id}, Checks: []check.Check{check.NotNull("id")}},
		interlace.Model{Name: "total", SQL: plain},
	); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if _, err := s.wh.Build(t.Context(), reg); err != nil {
			t.Fatal(err)
		}
		s.exec("DELETE FROM raw.loans", "INSERT INTO raw.loans VALUES (2, 'bo', 4, NULL), (3, 'ada', 1, NULL)")
	}
	for _, namespace := range reg.Namespaces() {
		s.want("FROM "+namespace+".loans", "1|ada|10", "2|bo|4", "3|ada|1")
		s.want("FROM "+namespace+".total", "ada|5.50", "bo|5.00")
	}
}

func TestTypedReferences(t *testing.T) {
	s := newSite(t, files{
		"sources/s.yml": `sources:
  - name: loans
    schema: raw
    columns: [{name: days, type: VARCHAR, audits: [{not_null: {severity: error}}]}]
    freshness: {strategy: column, column: seen}`,
		"seeds/cards.csv":         "id,card\n1,00000000-0000-0000-0000-00000000002a\n",
		"seeds/cards.yml":         "seeds: [{name: cards, columns: [{name: card, type: UUID}]}]",
		"functions/sql/twice.sql": "FUNCTION (arguments (n INTEGER), returns BIGINT);\nn + n",
		"models/loans.sql":        "MODEL (materialized view, columns (id (type SMALLINT)));\nSELECT id, days FROM __source('loans'); -- all",
		"models/m.sql": `MODEL (schema mart, alias shown);
WITH loans AS (SELECT 0 AS id)
SELECT typeof(id) AS a, typeof(days) AS b, typeof(card) AS c, __udf("twice")(days) AS d
FROM __ref("loans") JOIN __seed("cards") USING (id)`,
	}, rawLoans)
	s.build()
	s.want("FROM mart.shown", "SMALLINT|VARCHAR|UUID|20")
	s.status(s.build(), "mart.shown", "skipped")

	s.files["functions/sql/twice.sql"] = "FUNCTION (arguments (n INTEGER), returns BIGINT);\nn * n"
	s.build()
	s.want("SELECT d FROM mart.shown", "100")

	s.exec("INSERT INTO raw.loans VALUES (3, 'cy', NULL, '2031-01-01')")
	s.fails("not_null")
}

func TestReferenceToAModelFromCode(t *testing.T) {
	s := newSite(t, files{"models/a.sql": "SELECT 7 AS n", "models/m.sql": "MODEL ();\nFROM __ref('copy')"}, "CREATE TABLE other (n INT)")
	reg := s.registry()
	if err := reg.Register(interlace.Model{Name: "copy", DependsOn: []string{"a"}, Version: "1",
		Func: func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
			return in.Relation("a").Reader(ctx)
		},
	}); err != nil {
		t.Fatal(err)
	}
	if _, err := s.wh.Build(t.Context(), reg); err != nil {
		t.Fatal(err)
	}
	s.want("FROM m", "7")
	s.files["models/m.sql"] = "MODEL ();\nFROM __ref('other')"
	s.fails("m.sql", "other")
}

func TestErrorsKeepTheirLines(t *testing.T) {
	s := newSite(t, files{
		"models/a.sql": "MODEL (\n  columns (id (type INT)),\n);\nSELECT @one(\n) AS id\nFROM WHERE",
		"models/b.sql": "-- @column: id = x | hash_pii\n-- @sorted_by: id\nSELECT 1 AS id\nFROM WHERE",
		"models/c.sql": "MODEL (nonsense 1);" + selectOne,
	})
	s.opts.Macros = map[string]project.TextMacro{"one": func(project.MacroCall) (string, error) { return "\n\n\n\n1", nil }}
	p, err := project.Load(s.files.fs(), s.opts)
	reg := interlace.NewRegistry()
	if err == nil {
		err = p.Register(reg.Scope)
	}
	if err == nil {
		_, err = s.wh.Build(t.Context(), reg)
	}
	wantError(t, err, "a.sql:6", "b.sql:4", "c.sql:1")
}

func TestEnforcedContract(t *testing.T) {
	const header = "MODEL (contract enforced, columns (id (type INT), name (type TEXT)));\n"
	s := newSite(t, files{"models/m.sql": header + "SELECT 'a' AS NAME, 1 AS id"})
	s.build()
	for code, query := range map[string]string{"K010": "2 AS id", "K011": "2 AS id, 'b' AS name, 0 AS more", "K013": "'2' AS id, 'b' AS name"} {
		s.files["models/m.sql"] = header + "SELECT " + query
		s.fails(code)
	}
	s.want("FROM m", "a|1")
}

func TestAudits(t *testing.T) {
	s := newSite(t, files{
		"sqlbuild_project.toml":     "[settings]\ndefault_audit_severity = 'warn'",
		"audits/generic/within.sql": "AUDIT ();\n-- @unused\nSELECT 1 FROM @relation WHERE @column > @cap OR reader NOT IN (@'readers')",
		"audits/same_count.sql":     "AUDIT ();\nFROM __ref('m') ANTI JOIN __ref('up') USING (id)",
		"audits/alone.sql":          "AUDIT ();\nFROM raw.loans WHERE days > 15",
		"models/shop/up.sql":        "SELECT * FROM raw.loans",
		"models/m.sql": `MODEL (
  columns (
    id (audits [unique, relationships (to __ref("up"), field id)]),
    reader (audits [accepted_values (values ["ada"])]),
    days (audits [within (cap 20, readers [ada, "o'b", bo], severity error)]),
  ),
  audits [expression_is_true (name "short", expression "days < 15")],
);
FROM __ref("up")`,
	}, rawLoans)
	var got []string
	for _, m := range s.build().Models {
		for _, c := range m.Checks {
			got = append(got, fmt.Sprint(m.Model, " ", c.Name, " ", c.Status))
		}
	}
	slices.Sort(got)
	equal(t, got, []string{
		"audits.alone alone failed", "m accepted_values_reader failed", "m relationships_id passed", "m same_count passed",
		"m short failed", "m unique_id passed", "m within_days passed",
	})
	s.exec("UPDATE raw.loans SET days = 21")
	s.fails("within_days")
	s.want("SELECT max(days) FROM m", "20")
}

func TestHooks(t *testing.T) {
	s := newSite(t, files{"models/m.sql": `MODEL (
  pre_hooks [sql('SET search_path TO raw')],
  post_hooks [
    sql("ANALYZE @@CTX:destination.qualified; INSERT INTO main.log SELECT '@@CTX:model.name', count(*) FROM @@CTX:destination.qualified"),
    sql("INSERT INTO main.log SELECT '@@CTX:run.target', count(*) FROM @@CTX:destination.schema.@@CTX:destination.table"),
    python("note", text: "@@kept", times: 3),
  ],
);
SELECT id FROM raw.loans`}, rawLoans, "CREATE TABLE log (what TEXT, n INT)")
	s.opts.Hooks = map[string]project.Hook{"note": {
		Required: []string{"text"}, Optional: []string{"times"}, OnPublish: true,
		Func: func(ctx context.Context, hc *interlace.HookContext, call project.HookCall) error {
			_, err := hc.Tx.Exec(ctx, "INSERT INTO main.log VALUES (?, ?)", fmt.Sprint(hc.Target.Table, call.Args["text"]), call.Args["times"])
			return err
		},
	}}
	s.build()
	s.want("FROM log", "m@@kept|3", "m|2", "prod|2")

	s.files["models/m.sql"] = "MODEL (post_hooks [sql('GRANT SELECT ON @@CTX:destination.qualified TO r')]);" + selectOne
	h := modelOf(t, load(t, s.files, s.opts), "m").Hooks[0]
	equal(t, fmt.Sprint(h.Phase == interlace.OnPublish, h.SQL), "trueGRANT SELECT ON {{this}} TO r")
}

func TestEnvironmentValuesStayHidden(t *testing.T) {
	const secret = "hunter'2"
	s := newSite(t, files{
		"sqlbuild_project.toml": "[vars]\nsalt = 'x${ENV:TOKEN}'",
		"models/a.sql":          "MODEL ();\nSELECT length('@@ENV:TOKEN') AS n",
		"models/b.sql":          "MODEL ();\nSELECT length('@@salt') AS n",
	})
	s.opts.LookupEnv = environment(map[string]string{"TOKEN": secret})
	s.build()
	s.want("SELECT a.n, b.n FROM a, b", "8|9")
	for _, table := range s.rows("SELECT table_name FROM duckdb_tables() WHERE schema_name = '_interlace'") {
		if stored := strings.Join(s.rows("FROM _interlace."+table), "\n"); strings.Contains(stored, "hunter") {
			t.Errorf("%s holds the secret: %s", table, stored)
		}
	}
	s.files["models/b.sql"] = "MODEL ();\nSELECT CAST('@@salt' AS INT) AS n"
	if _, err := s.try(); err == nil || strings.Contains(err.Error(), "hunter") {
		t.Errorf("want an error without the secret, got %v", err)
	}
}

// bounded is a custom materialization that fills the placeholder from its config.
type bounded struct{ limit string }

func (bounded) Settings() (materialize.Settings, error) {
	return materialize.Settings{Kind: "bounded"}, nil
}
func (bounded) Traits() materialize.Traits { return materialize.TraitsOf(materialize.Replace{}) }

func (m bounded) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	var err error
	if b.Source, err = b.Render(ctx, materialize.RenderOptions{Placeholders: map[string]string{"top": m.limit}}); err != nil {
		return materialize.Outcome{}, err
	}
	return materialize.Replace{}.Write(ctx, b)
}

func TestCustomMaterialization(t *testing.T) {
	const text = `MODEL (materialized bounded, placeholders (top "0"), config (limit %d));
SELECT count(*) AS n FROM range(9) t(i) WHERE i < @@@top`
	s := newSite(t, files{})
	s.opts.Materializers = map[string]project.Materializer{"bounded": func(c project.MaterializerCall) (materialize.Materializer, error) {
		return bounded{fmt.Sprint(c.Config["limit"])}, nil
	}}
	for _, limit := range []int{2, 5} {
		s.files["models/m.sql"] = fmt.Sprintf(text, limit)
		s.build()
		s.want("FROM m", fmt.Sprint(limit))
	}
}

func TestIncrementalAndSnapshot(t *testing.T) {
	s := newSite(t, files{
		"sources/s.yml": "sources: [{name: desk, schema: raw, table: loans}]",
		"models/hourly.sql": `MODEL (
  materialized incremental, incremental_strategy delete_insert,
  cursor hour, cursor_type timestamp, cursor_grain hour, cursor_inputs (desk seen),
  incremental_mode microbatch, batch_size 1d,
  columns (hour (audits [not_null (run_scope delta_and_final)])),
);
SELECT date_trunc('hour', d.seen) AS hour, sum(days) AS days FROM __source("desk") d GROUP BY 1`,
		"models/history.sql": snapshotHeader + `snapshot_strategy timestamp, updated_at seen,
  contract enforced, columns (id (type INT), days (type INT), seen (type TIMESTAMP)));
SELECT id, days, seen FROM __source("desk")`,
	}, rawLoans)
	s.build()
	s.exec("UPDATE raw.loans SET days = days + 1", "UPDATE raw.loans SET seen = '2030-01-02 09:40:00' WHERE id = 2")
	s.build()
	s.want("FROM hourly", "2030-01-01 09:00:00|11", "2030-01-02 09:00:00|21")
	s.want("SELECT id, days, valid_to IS NULL FROM history", "1|10|true", "2|20|false", "2|21|true")
}

func TestInheritedFullReplayKeepsRowsOnOwnEdits(t *testing.T) {
	const merge = "MODEL (materialized incremental, incremental_strategy merge, unique_key [id]"
	s := newSite(t, files{"models/between.sql": "MODEL (materialized view);\nFROM __ref('up')"})
	edit := func(up, other, own int, want ...string) {
		t.Helper()
		s.files["models/up.sql"] = fmt.Sprintf("%s, replay_on_change full);\nSELECT %d AS id", merge, up)
		s.files["models/other.sql"] = fmt.Sprintf("SELECT %d AS n", other)
		s.files["models/m.sql"] = fmt.Sprintf("%s);\nSELECT id + n + %d AS id FROM __ref('between'), __ref('other')", merge, own)
		s.build()
		s.want("FROM m", want...)
	}
	edit(1, 10, 100, "111")
	edit(1, 10, 200, "111", "211")
	edit(1, 20, 200, "111", "211", "221")
	edit(2, 20, 200, "222")
}

func TestIncrementalVariables(t *testing.T) {
	s := newSite(t, files{"models/m.sql": `-- @kind: append
-- @incremental: seen
-- @incremental_initial: 2030-01-02
SELECT id, seen, getvariable('incr_is_backfill') AS first, getvariable('incr_cursor') AS name
FROM raw.loans WHERE seen>getvariable('incr_last_value')::TIMESTAMP`}, rawLoans)
	s.build()
	s.exec("INSERT INTO raw.loans VALUES (3, 'cy', 1, '2030-01-03')")
	s.build()
	s.want("SELECT id, first, name FROM m", "2|true|seen", "3|false|seen")
}

func TestMaskingAndHints(t *testing.T) {
	s := newSite(t, files{
		"config/macros/masks.sql": "CREATE MACRO mask_town(v) AS upper(v[1]);",
		"models/m.sql": `-- @unique_key: id
-- @column: id = The key
-- @column: mail = Work | home address | PII | mask_email | redact
-- @column: ssn = | mask_ssn
-- @column: name = | hash_pii
-- @column: note = | redact
-- @column: town = | mask_town
-- @sorted_by: id DESC
-- @partitioned_by: bucket(4, id), town
-- @extension: json
SELECT id, 'jo@x.org' AS mail, '123-45-6789' AS ssn, 'a' AS name, 'n' AS note, 'oslo' AS town, {'limit': 1}.limit AS one FROM range(2) t(id);`,
	})
	s.build()
	s.want("SELECT list(id), min(mail), min(ssn), min(name) = sha256('a'), min(note), min(town) FROM m", "[1, 0]|j***@x.org|***-**-6789|true|[REDACTED]|O")
	p := load(t, s.files, s.opts)
	equal(t, modelOf(t, p, "m").Columns[1].Description, "Work | home address")
	wantError(t, fmt.Errorf("%v", p.Warnings), "m.sql:9: @partitioned_by")
}

// copier is a connector whose every lib gives the rows of the model "remote".
type copier struct{ libcall.Connector }

func (copier) Fetch(m *interlace.Model, _ libcall.Fetch) error {
	m.DependsOn, m.Version = []string{"remote"}, "1"
	m.Func = func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
		return in.Relation("remote").Reader(ctx)
	}
	return nil
}

func TestFetchedRowsAreMasked(t *testing.T) {
	s := newSite(t, files{
		"models/remote.sql": "SELECT 1 AS id, 'jo@x.org' AS mail",
		"models/a.sql":      "-- @fetch\n-- @column: Mail = | mask_email\nSELECT id::INT AS id, mail::TEXT AS mail FROM crm()",
		"models/b.sql":      "-- @fetch\n-- @kind: merge\n-- @unique_key: id\n-- @column: mail = | redact\nSELECT id::INT AS id, mail::TEXT AS mail FROM crm()",
	})
	s.opts.Connector = copier{}
	for range 2 {
		s.build()
		s.want("SELECT a.mail, b.mail FROM a, b", "j***@x.org|[REDACTED]")
	}
}

func TestDirectiveRules(t *testing.T) {
	s := newSite(t, files{
		"config/variables.sql": "SET VARIABLE alert_amount_threshold = 21;",
		"config/macros/rules.sql": `CREATE OR REPLACE MACRO ondatra_audit_at_most(t, who, cap := 1) AS TABLE
  SELECT 'too long: ' || reader FROM query_table(t) WHERE reader = who AND days > cap;
CREATE MACRO ondatra_constraint_positive(t, col) AS TABLE FROM query(printf('FROM %s WHERE %s <= 0', t, col));`,
		"models/m.sql": `-- @kind: merge
-- @unique_key: id
-- @constraint: unique(reader)
-- @audit: at_most(bo, 20)
-- @constraint: positive(days)
-- @warning: approaching_limit(days)
SELECT id, reader, days FROM raw.loans`,
	}, rawLoans)
	if m, _ := s.build().Model("m"); !strings.Contains(fmt.Sprint(m.Checks), "approaching_limit_days") || checks.Blocking(m.Checks) != nil {
		t.Errorf("want a warning alone, got %v", m.Checks)
	}
	s.exec("UPDATE raw.loans SET days = 21")
	s.fails("at_most", "too long: bo")
	s.exec("UPDATE raw.loans SET days = 0")
	s.fails("positive")
	s.exec("UPDATE raw.loans SET days = 1, reader = NULL")
	s.fails("unique_reader")
	s.exec("UPDATE raw.loans SET reader = id, id = nullif(id, 1)")
	s.fails("NULL")
	s.want("FROM m", "1|ada|10", "2|bo|20")
}
