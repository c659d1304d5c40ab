package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/push"
)

// gather leaves a table m that alone holds the key 1.
func gather(w *world) {
	w.set(table("other", `SELECT 1 AS n`), merged("m", `FROM src`))
	w.build(refresh)
	w.source(`(2, 20)`)
	w.build(refresh)
}

func TestAModelThatComesBackHasItsHistory(t *testing.T) {
	for name, leave := range map[string]func(*world){
		"removed": func(w *world) {
			w.must(w.reg.Remove("m"))
			if p := w.plan(refresh); !slices.Equal(p.Breaking(), []string{"m"}) || !strings.Contains(p.Changes[0].Reason, "history") {
				w.Errorf("got %s", p)
			}
			w.build(refresh)
		},
		"prod dropped": func(w *world) { w.must(w.wh.DropEnvironment(w.Context(), "prod")) },
		"made a delivery": func(w *world) {
			w.set(model{Name: "m", SQL: `FROM src`, Materialize: materialize.External{Table: engine.Name{Schema: "outside", Table: "m"}}})
			w.build(refresh)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachHome(t, func(w *world) {
				gather(w)
				leave(w)
				w.gc()
				w.set(merged("m", `SELECT id, v + 1 AS v FROM src`))
				w.fails(refresh, interlace.ErrHistory, "history")
				w.source(`(3, 30)`)
				w.set(merged("m", `FROM src`))
				w.build(refresh)
				w.rows(`SELECT id FROM m`, "1 2 3")
				if kept := w.gc().Kept; len(kept) > 0 {
					w.Errorf("gc still guards %+v", kept)
				}
			})
		})
	}
}

func TestAnAppendThatComesBackAddsNothingTwice(t *testing.T) {
	w := onDuckDB(t)
	log := model{Name: "log", SQL: `FROM base`, Materialize: materialize.Append{}}
	w.set(table("base", `SELECT 1 AS n`), log)
	w.build(refresh)
	w.must(w.reg.Remove("log"))
	w.build(refresh)
	w.set(log)
	w.build(refresh)
	w.rows(`FROM log`, "1")
}

func TestGoingForwardKeepsWhatWasGatheredBeforeARollback(t *testing.T) {
	w := onDuckDB(t)
	gather(w)
	first, second := merged("m", `FROM src`), merged("m", `FROM src WHERE id > 0`)
	second.History = interlace.HistoryForward
	w.set(second)
	w.source(`(3, 30)`)
	w.build(refresh)
	w.rollback(interlace.RollbackOptions{})
	w.rows(`SELECT id FROM m`, "1 2")
	w.gc()
	w.source(`(4, 40)`)
	w.build(refresh)
	w.rows(`SELECT id FROM m`, "1 2 3 4")

	// Once both tables have rows of their own, someone has to choose.
	w.rollback(interlace.RollbackOptions{})
	w.set(first)
	w.source(`(5, 50)`)
	w.build(refresh)
	w.set(second)
	w.fails(refresh, interlace.ErrHistory, "history")
	w.build(options{ForwardOnly: true})
	w.rows(`SELECT id FROM m`, "1 2 5")
	if len(w.gc().Kept) != 1 || len(w.gc("m").Dropped) != 1 {
		t.Error("gc did not keep the other table until it had consent")
	}
}

func TestAnEmptyRegistryUnpublishesNothing(t *testing.T) {
	w := onDuckDB(t)
	gather(w)
	empty := w.replica(interlace.Config{})
	w.must(empty.reg.Set())
	empty.build(refresh)
	w.models("m other")
	w.must(w.reg.Set())
	w.build(refresh)
	w.models("")
}

// refusing takes nothing.
type refusing struct{}

func (refusing) Send(context.Context, *push.Batch) ([]push.Result, error) {
	return nil, errors.New("down")
}

func TestUndeliveredRowsNeedConsent(t *testing.T) {
	w := onDuckDB(t)
	m := table("m", `FROM src`)
	m.Push = &push.Config{Sink: refusing{}}
	w.set(m, table("other", `SELECT 1`))
	w.fails(refresh, nil, "down")
	w.must(w.reg.Remove("m"))
	w.build(refresh)
	if kept := w.gc().Kept; len(kept) != 1 || !strings.Contains(kept[0].Reason, "never delivered") {
		t.Errorf("kept %+v", kept)
	}
	if res := w.gc("m"); len(res.Kept) != 0 || len(res.Dropped) != 1 {
		t.Errorf("got %+v", res)
	}
}

func TestASandboxsHooksStayInside(t *testing.T) {
	onEachHome(t, func(w *world) {
		dev := options{Env: "dev"}
		with := func(hooks ...interlace.Hook) { w.set(model{Name: "m", SQL: `SELECT 1 AS id`, Hooks: hooks}) }
		for _, sql := range []string{
			`DELETE FROM src`, `COPY src TO 'export.csv'`, `DROP TABLE {{this}}, src`, `TRUNCATE src`, `CREATE OR REPLACE VIEW elsewhere AS SELECT 1`,
			`WITH gone AS (DELETE FROM src RETURNING id) INSERT INTO {{this}} SELECT id FROM gone`, `UPDATE src SET v = 0`,
		} {
			w.set(model{Name: "m", SQL: `SELECT 1 AS id`, SkipBinding: true, Hooks: []interlace.Hook{{SQL: sql}}})
			w.fails(dev, interlace.ErrInvalid, "sandbox")
		}
		with(interlace.Hook{Version: "1", Func: func(ctx context.Context, hc *interlace.HookContext) error {
			_, err := hc.Tx.Exec(ctx, `DELETE FROM src`)
			return err
		}})
		w.fails(dev, interlace.ErrInvalid, "sandbox")
		with(interlace.Hook{SQL: `CREATE TEMPORARY TABLE extra AS SELECT id FROM src`}, interlace.Hook{SQL: `UPDATE extra SET id = 2`},
			interlace.Hook{SQL: `INSERT INTO {{this}} SELECT id FROM extra`}, interlace.Hook{SQL: `DELETE FROM src`, Environments: []string{"prod"}})
		w.build(dev)
		w.rows(`SELECT m.id, s.id FROM dev__main.m m, src s`, "1|1 2|1")
		w.build(options{})
		w.rows(`SELECT count(*) FROM src`, "0")
	})
}

func TestASandboxsHookWritesThroughNoView(t *testing.T) {
	for name, hooks := range map[string][]interlace.Hook{
		"sandbox view": {{SQL: `DELETE FROM dev__main.kept`}},
		"temp view":    {{SQL: `CREATE TEMP VIEW x AS SELECT * FROM main.kept`}, {SQL: `DELETE FROM x`}},
		"this":         nil,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, testserver.Postgres.DSN(t))
			w.set(merged("kept", `FROM src`))
			w.build(refresh)
			m := table("m", `SELECT 1 AS n`)
			if m.Hooks = hooks; hooks == nil {
				m = merged("kept", `FROM src`)
				m.Hooks = []interlace.Hook{{Phase: interlace.OnPublish, SQL: `DELETE FROM {{this}} WHERE v = 10`}}
			} else {
				w.build(options{Env: "dev"})
			}
			w.set(m)
			w.fails(options{Env: "dev"}, interlace.ErrInvalid, "sandbox")
			w.rows(`SELECT * FROM main.kept`, "1|10")
		})
	}
}

func TestASandboxsTemporaryNamesHideNothing(t *testing.T) {
	w := onDuckDB(t)
	m := table("m", `SELECT 1 AS n`)
	m.Hooks = []interlace.Hook{{SQL: `CREATE TEMP TABLE src AS SELECT 1`}, {SQL: `DROP TABLE src`}, {SQL: `DELETE FROM src`}}
	w.set(m)
	w.fails(options{Env: "dev"}, interlace.ErrInvalid, "sandbox")
	w.rows(`FROM src`, "1|10")
	m.Hooks = []interlace.Hook{{SQL: `UPDATE {{this}} SET n = 2`, Environments: []string{"prod"}}}
	w.set(m)
	w.build(options{Env: "dev"})
	w.build(options{})
	w.rows(`FROM m`, "2")
}

func TestGoingForwardAfterACleanChangeKeepsHistory(t *testing.T) {
	w := onDuckDB(t)
	add := func(id int) { w.source(fmt.Sprintf(`(%d, 0)`, id)); w.build(refresh) }
	w.set(table("up", `FROM src`), merged("m", `SELECT id, v FROM up`))
	add(1)
	w.set(table("up", `SELECT *, 2 AS x FROM src`))
	add(2)
	add(3)
	w.rollback(interlace.RollbackOptions{})
	add(4)
	w.rows(`SELECT id FROM m`, "1 2 3 4")
}
