package interlace_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

func passThrough(input string) interlace.Func {
	return func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
		return in.Relation(input).Reader(ctx)
	}
}

func goModel(name string, f interlace.Func, inputs ...string) model {
	return model{Name: name, Func: f, Version: "1", DependsOn: inputs}
}

type idRow struct{ ID int64 }

func TestGoModelsKeepTypesAndReadEveryKindOfInput(t *testing.T) {
	const values = `SELECT 1.25::DECIMAL(9,2) AS d, TIMESTAMPTZ '2030-01-01 10:00:00+02' AS tz, '00000000-0000-0000-0000-000000000001'::UUID AS u,
		(2::HUGEINT << 100) AS h, 'b'::ENUM('a','b') AS e, [1, NULL] AS l, {'x': 1} AS s, MAP {'k': 1} AS m, NULL::INT AS nothing`
	for _, up := range []model{sql("up", values), view("up", values), ephemeral("up", values), sql("up", values+" WHERE false")} {
		f := newFixture(t, up, goModel("copy", passThrough("UP"), "up"))
		f.apply(options{})
		f.rows(`FROM copy`, f.query(up.SQL)...)
		f.rows(`SELECT column_name, column_type FROM (DESCRIBE copy)`, f.query(`SELECT column_name, column_type FROM (DESCRIBE `+values+`)`)...)
		f.rows(snapshots+` AND table_name LIKE 'x%'`, "0")
	}
}

func TestAGoModelsFailureIsItsOwn(t *testing.T) {
	stuck := make(chan struct{})
	defer close(stuck)
	for name, c := range map[string]struct {
		f    interlace.Func
		want error
		text string
	}{
		"panic": {func(context.Context, *interlace.Inputs) (array.RecordReader, error) { panic("boom") }, interlace.ErrPanic, "boom"},
		"exit": {func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
			runtime.Goexit()
			return nil, nil
		}, nil, "exited"},
		"nil":     {func(context.Context, *interlace.Inputs) (array.RecordReader, error) { return nil, nil }, interlace.ErrInvalid, "no reader"},
		"stuck":   {func(context.Context, *interlace.Inputs) (array.RecordReader, error) { <-stuck; return nil, nil }, context.DeadlineExceeded, "time-out"},
		"unknown": {passThrough("other"), nil, "DependsOn"},
		"lazy panic": {func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
			return relation.FromSeq(func(func(idRow, error) bool) { panic("late") })
		}, nil, "late"},
		"ignored input error": {func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
			if rows, err := in.Relation("bad").Reader(ctx); err == nil {
				for rows.Next() {
				}
			}
			return relation.FromSlice([]idRow{{1}})
		}, nil, "half way"},
	} {
		t.Run(name, func(t *testing.T) {
			m := goModel("m", c.f, "bad")
			if name == "stuck" {
				m.Timeout = 50 * time.Millisecond
			}
			f := newFixture(t, m, view("bad", `SELECT if(i < 500000, i, error('half way')) AS i FROM range(600000) t(i)`))
			f.statuses(f.fails(options{}, c.want, "model m", c.text), "m failed")
			f.rows(`SELECT count(*) FROM duckdb_tables() WHERE schema_name <> '_interlace'`, "0")
		})
	}
}

func TestCursorAndThis(t *testing.T) {
	m := goModel("m", func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
		last, ok, err := interlace.Cursor[int](in)
		this, built := in.This()
		if err != nil || ok != built {
			return nil, errors.Join(err, errors.New("the cursor and This disagree"))
		}
		if built {
			if rows, err := relation.Collect[idRow](ctx, this); err != nil || len(rows) != last/10 {
				return nil, errors.Join(err, errors.New("This is not the previous build"))
			}
		}
		step, err := interlace.Param[int64](in, "step")
		if err != nil {
			return nil, err
		}
		return relation.FromSlice([]idRow{{int64(last) + step}})
	})
	m.Cursor, m.Materialize, m.Params = "id", materialize.Merge{Key: []string{"id"}}, interlace.Params{"step": 10}
	f := newFixture(t, m)
	f.apply(refresh)
	f.apply(refresh)
	f.rows(`FROM m`, "10", "20")
	m.Version = "2"
	f.set(m)
	f.fails(options{}, interlace.ErrHistory)
	f.apply(options{ForwardOnly: true})
	f.rows(`FROM m`, "10", "20", "30")
}

func TestAGoModelIsGivenOnlyWhatItDeclares(t *testing.T) {
	narrow, wide := goModel("narrow", passThrough("up"), "up"), goModel("wide", passThrough("up"), "up")
	narrow.Reads, narrow.Pure = map[string][]string{"up": {"A"}}, true
	f := newFixture(t, sql("up", `SELECT 1 AS a, 2 AS b`), narrow, wide, sql("below", `SELECT a FROM wide`))
	f.apply(options{})
	f.rows(`FROM narrow`, "1")
	f.apply(refresh, "narrow skipped", "wide built")
	f.set(sql("up", `SELECT 1 AS a, 2 AS b, 3 AS c`))
	f.changes(options{}, "up build additive", "narrow reuse clean", "wide build additive", "below build additive")
	f.set(sql("up", `SELECT 1 AS a, 9 AS b`))
	f.apply(options{}, "narrow reused", "wide built")
	f.set(sql("up", `SELECT 9 AS b`))
	f.fails(options{}, interlace.ErrInvalid, "Reads")
}

func TestRetries(t *testing.T) {
	var calls atomic.Int32
	m := goModel("m", func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
		if calls.Add(1)%2 == 1 {
			return nil, errors.New("flaky")
		}
		return relation.FromSlice([]idRow{{1}})
	})
	m.Retries, m.Materialize = 1, materialize.Append{}
	f := newFixture(t, m)
	f.apply(refresh)
	f.apply(refresh)
	f.rows(`FROM m`, "1", "1")
}

func TestHooks(t *testing.T) {
	var log []string
	note := func(phase interlace.Phase) interlace.Hook {
		return interlace.Hook{Name: "note", Phase: phase, Func: func(ctx context.Context, hc *interlace.HookContext) error {
			service, err := hc.Provider(ctx, "log")
			if err == nil {
				*service.(*[]string) = append(log, hc.Target.Schema)
			}
			return err
		}}
	}
	f := newFixture(t,
		model{Name: "m", SQL: `SELECT getvariable('v') AS v`, Hooks: []interlace.Hook{
			{Phase: interlace.BeforeWrite, SQL: `SET VARIABLE v = 'set'`}, {SQL: `INSERT INTO {{this}} VALUES ('after')`},
			note(interlace.BeforeWrite), note(interlace.OnPublish),
		}},
		sql("next", `SELECT count(*) AS n, getvariable('v')::VARCHAR AS leaked FROM m`))
	_, err := interlace.NewExecutor(f.wh, interlace.ExecutorOptions{Workers: 1, Providers: map[string]interlace.Provider{
		"log": func(context.Context) (any, func() error, error) {
			log = append(log, "up")
			return &log, func() error { log = append(log, "down"); return nil }, nil
		},
	}}).Apply(t.Context(), f.plan(options{}))
	f.must(err)
	f.rows(`FROM m, next`, "set|2|NULL", "after|2|NULL")
	if got := strings.Join(log, " "); got != "up interlace__main main down" {
		t.Errorf("got %s", got)
	}
}

func TestSkipsLeaveNothingStale(t *testing.T) {
	var verdict error
	gated := func(text string) model {
		return model{Name: "m", SQL: text, Hooks: []interlace.Hook{{Phase: interlace.BeforeWrite, Func: func(context.Context, *interlace.HookContext) error { return verdict }}}}
	}
	f := newFixture(t, gated(`SELECT 1 AS n`), sql("below", `FROM m`))
	verdict = interlace.Skip("not yet")
	f.apply(options{}, "m skipped", "below blocked")
	verdict = nil
	f.apply(options{})
	f.set(gated(`SELECT 2 AS n`))
	verdict = interlace.SkipHard("no")
	f.apply(options{}, "m skipped", "below blocked")
	verdict = interlace.Skip("later")
	f.apply(options{}, "m skipped")
	f.rows(`FROM m, below`, "1|1")
	verdict = nil
	f.apply(options{}, "m built", "below built")
	f.rows(`FROM m, below`, "2|2")
}
