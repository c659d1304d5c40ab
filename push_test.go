package interlace_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/push"
)

// receiver keeps a copy of a table, by its first column.
type receiver struct {
	mu   sync.Mutex
	rows map[string]string
	got  []string
	ids  []int64
	// answer, if set, decides about each row, given as "change values".
	answer func(row string) push.Status
	// before, if set, may fail a batch.
	before func(b *push.Batch) error
}

func newReceiver() *receiver { return &receiver{rows: map[string]string{}} }

func (r *receiver) Send(_ context.Context, b *push.Batch) ([]push.Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.before != nil {
		if err := r.before(b); err != nil {
			return nil, err
		}
	}
	results := make([]push.Result, len(b.Rows))
	for i, row := range b.Rows {
		cells := make([]string, len(row.Values))
		for j, v := range row.Values {
			cells[j] = strings.Replace(fmt.Sprint(v), "<nil>", "NULL", 1)
		}
		text := strings.Join(cells, "|")
		if r.answer != nil {
			results[i] = push.Result{Status: r.answer(string(row.Change) + " " + text), Message: "about " + cells[0]}
		}
		if results[i].Status > push.Warn {
			continue
		}
		r.got, r.ids = append(r.got, string(row.Change)+" "+text), append(r.ids, row.ID)
		if r.rows[cells[0]] = text; row.Change == push.Delete || row.Change == push.UpdatePreimage {
			delete(r.rows, cells[0])
		}
	}
	return results, nil
}

func (r *receiver) refuse(status push.Status, rows ...string) {
	r.answer = func(row string) push.Status {
		if slices.Contains(rows, row) {
			return status
		}
		return push.OK
	}
}

// pushed expects the changes, in order, that have been accepted since the last call.
func (f *fixture) pushed(r *receiver, want ...string) {
	f.Helper()
	if !slices.Equal(r.got, want) {
		f.Errorf("pushed %q, want %q", r.got, want)
	}
	r.got = nil
}

// undelivered refreshes, and expects the push to fail.
func (f *fixture) undelivered() *interlace.Result {
	f.Helper()
	res, err := f.try(refresh)
	f.isError(err, push.ErrFailed)
	return res
}

func (f *fixture) inStep(r *receiver, name string) {
	f.Helper()
	if got, want := slices.Sorted(maps.Values(r.rows)), f.dump("SELECT * FROM "+f.viewOf("", name)); !slices.Equal(got, want) {
		f.Fatalf("the receiver of %s has %q, and the table %q", name, got, want)
	}
}

func pushing(m model, sink push.Sink) model {
	m.Push = &push.Config{Sink: sink}
	return m
}

func TestPushSendsEachStrategysChanges(t *testing.T) {
	for name, c := range map[string]struct {
		strategy materialize.Materializer
		want     []string
	}{
		"replace": {materialize.Replace{}, []string{"delete 1|a", "delete 2|b", "delete 3|c", "insert 1|a", "insert 2|B", "insert 4|d"}},
		"append":  {materialize.Append{}, []string{"insert 1|a", "insert 2|B", "insert 4|d"}},
		"merge":   {materialize.Merge{Key: byID}, []string{"update_preimage 2|b", "update_postimage 2|B", "insert 4|d"}},
		"tracked": {materialize.Tracked{Key: byID}, []string{"delete 2|b", "delete 3|c", "insert 2|B", "insert 4|d"}},
		"custom":  {overwriting{}, []string{"delete 2|b", "delete 3|c", "insert 2|B", "insert 4|d"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReceiver()
			f := newFixture(t, pushing(model{Name: "m", SQL: `FROM 's.csv'`, Materialize: c.strategy}, r))
			f.file("s.csv", "id,v", "1,a", "2,b", "3,c")
			f.apply(refresh)
			slices.Sort(r.got)
			f.pushed(r, "insert 1|a", "insert 2|b", "insert 3|c")
			if m, _ := f.apply(refresh, "m skipped").Model("m"); m.Push != nil {
				t.Errorf("pushed again: %+v", m.Push)
			}
			f.file("s.csv", "id,v", "1,a", "2,B", "4,d")
			f.apply(refresh)
			if name == "merge" && (r.ids[3] != r.ids[1] || r.ids[4] != r.ids[1] || slices.Contains(r.ids[:5], r.ids[5])) {
				t.Errorf("the rows' IDs are %v", r.ids)
			}
			if name == "tracked" { // its groups come in no order
				slices.Sort(r.got)
			}
			f.pushed(r, c.want...)
			f.wantLogs(0)
		})
	}
}

func TestPushGivesTypedValues(t *testing.T) {
	var got *push.Batch
	f := newFixture(t, pushing(sql("m", `SELECT 1 AS seq, 1.50 AS lane, DATE '2020-01-02' AS "a""b", [1, NULL] AS c0, {a: true} AS row_hash, 'x'::ENUM('x') AS n, NULL AS was, MAP {1: 'y'} AS m`),
		push.SinkFunc(func(_ context.Context, b *push.Batch) ([]push.Result, error) { got = b; return nil, nil })))
	f.apply(refresh)
	want := []any{int64(1), "1.50", time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC), []any{int64(1), nil}, map[string]any{"a": true}, "x", nil, map[string]any{"1": "y"}}
	if !reflect.DeepEqual(got.Rows[0].Values, want) || got.Number != 1 || got.Model != "m" || got.Columns[2].Name != `a"b` {
		t.Errorf("got %#v", got)
	}
}

func TestTheReceiverEndsEqualToTheTable(t *testing.T) {
	onEachHome(t, func(f *fixture) {
		f.exec(`CREATE TABLE src (id INTEGER, g INTEGER, v TEXT)`)
		random := rand.New(rand.NewPCG(4, 2))
		receivers, failing := map[string]*receiver{}, true
		for i, name := range []string{"keyed", "whole", "tracked"} {
			r, luck := newReceiver(), rand.New(rand.NewPCG(uint64(i), 0))
			r.answer = func(string) push.Status {
				if failing && luck.IntN(8) == 0 {
					return push.Error
				}
				return push.OK
			}
			r.before = func(*push.Batch) error {
				if failing && luck.IntN(15) == 0 {
					return errors.New("the receiver is down")
				}
				return nil
			}
			receivers[name] = r
		}
		define := func(text string) {
			f.set(
				model{Name: "keyed", SQL: text, Materialize: materialize.FullMerge{Key: byID}, Push: &push.Config{Sink: receivers["keyed"], BatchSize: 1, Concurrency: 3}},
				model{Name: "whole", SQL: text, Push: &push.Config{Sink: receivers["whole"], BatchSize: 4}},
				model{Name: "tracked", SQL: `SELECT id FROM (` + text + `) AS q`, Materialize: materialize.Tracked{Key: byID}, History: interlace.HistoryDiscard,
					Push: &push.Config{Sink: receivers["tracked"], BatchSize: 3}},
			)
		}
		texts := []string{`SELECT * FROM src`, `SELECT id, v FROM src WHERE g > 0`, `SELECT id, g + 1 AS g, v FROM src`}
		define(texts[0])
		for round := range 12 {
			f.mutate(random)
			f.mutate(random)
			switch round % 6 {
			case 2:
				define(texts[(round/6+1)%3])
			case 3:
				f.gc(interlace.GCOptions{})
			case 4:
				f.apply(options{Env: "dev", Refresh: true})
			}
			failing = round%6 != 5
			if _, err := f.try(refresh); !errors.Is(err, push.ErrFailed) {
				f.must(err)
			}
			if failing {
				continue
			}
			for name, r := range receivers {
				if name != "tracked" {
					f.inStep(r, name)
				} else if got, want := slices.Sorted(maps.Keys(r.rows)), f.dump("SELECT id FROM "+f.viewOf("", name)); !slices.Equal(got, want) {
					f.Fatalf("got %q, want %q", got, want)
				}
			}
		}
		if queues := f.tablesLike("outbox_queue%"); len(queues) > 0 {
			f.Errorf("the queues %q are left", queues)
		}
	})
}

func TestALaterChangeNeverOvertakesAFailedOne(t *testing.T) {
	r := newReceiver()
	f := newDeltaFixture(t, pushing(mirrored("m", "up"), r))
	r.refuse(push.Error, "insert 1|a")
	f.undelivered()
	f.exec(`UPDATE src SET v = upper(v)`)
	res := f.undelivered()
	f.pushed(r, "insert 2|b", "update_preimage 2|b", "update_postimage 2|B")
	if m, _ := res.Model("m"); m.Push.Delivered != 2 || m.Push.Errored != 1 || m.Push.Queued != 3 {
		t.Errorf("got %+v", m.Push)
	}
	r.answer = nil
	f.reopen()
	f.apply(refresh, "m skipped")
	f.pushed(r, "insert 1|a", "update_preimage 1|a", "update_postimage 1|A")
}

func TestDeadLetters(t *testing.T) {
	onEachHome(t, func(f *fixture) {
		r, ctx := newReceiver(), f.Context()
		f.exec(`CREATE TABLE src (id INTEGER, v TEXT)`, `INSERT INTO src VALUES (1, 'a'), (2, 'b'), (3, 'c')`)
		f.set(pushing(mirrored("m", "src"), r))
		r.refuse(push.Reject, "insert 1|a", "insert 2|b", "delete 3|c")
		f.undelivered()
		f.exec(`UPDATE src SET v = 'A' WHERE id = 1`, `DELETE FROM src WHERE id = 3`)
		f.undelivered()
		r.answer, r.got = nil, nil
		f.apply(refresh)
		f.pushed(r)

		letters, err := f.wh.DeadLetters(ctx, "", "m")
		f.must(err)
		var got []string
		for _, l := range letters {
			got = append(got, fmt.Sprintln(l.Change, l.Values, l.Message, l.Superseded))
		}
		if want := "insert [1 a] about 1 true\ninsert [2 b] about 2 false\ndelete [3 c] about 3 false\n"; strings.Join(got, "") != want {
			f.Fatalf("got %q", got)
		}
		count := func(n int64, err error) int64 { f.must(err); return n }
		if count(f.wh.RetryDeadLetters(ctx, "", "m", letters[0].Seq)) != 0 || count(f.wh.RetryDeadLetters(ctx, "", "m")) != 2 {
			f.Error("just the two that are not superseded should be retried")
		}
		f.apply(options{}, "m skipped")
		f.pushed(r, "insert 2|b", "delete 3|c")
		f.inStep(r, "m")
		if count(f.wh.DiscardDeadLetters(ctx, "", "m")) != 1 {
			f.Error("the superseded one should be left to discard")
		}
		_, err = f.wh.DeadLetters(ctx, "", "absent")
		f.isError(err, interlace.ErrNotFound)
	})
}

func TestOnlyPublishedRowsArePushed(t *testing.T) {
	r := newReceiver()
	define := func(v string) model { return pushing(sql("m", `SELECT 1 AS id, '`+v+`' AS v`), r) }
	f := newFixture(t, sql("m", define("a").SQL))
	f.apply(refresh)
	f.set(define("a"))
	f.apply(options{}, "m reused")
	f.pushed(r, "insert 1|a")

	f.set(define("b"), model{Name: "after", SQL: `FROM m`, Checks: []check.Check{check.Range("id", 5, nil)}})
	f.fails(refresh, nil, "after")
	f.must(f.reg.Remove("after"))
	f.apply(options{Env: "dev", Refresh: true})
	f.pushed(r)
	f.apply(options{})
	f.pushed(r, "delete 1|a", "insert 1|b")

	_, err := f.wh.Rollback(f.Context(), interlace.RollbackOptions{})
	f.must(err)
	f.gc(interlace.GCOptions{})
	f.set(define("a"))
	f.apply(options{})
	f.pushed(r, "delete 1|b", "insert 1|a")

	m := define("a")
	m.Push.Environments = []string{"dev"}
	f.set(m)
	f.apply(options{Env: "dev"})
	f.pushed(r, "insert 1|a")
}

// A copy of the database's files, made while the sink has a batch, is what a kill would leave.
func TestPushSurvivesAKill(t *testing.T) {
	r := newReceiver()
	m := pushing(mirrored("m", "src"), r)
	m.Push.BatchSize = 2
	f := newFixture(t, m)
	f.exec(`CREATE TABLE src AS SELECT range AS id, 'a' AS v FROM range(4)`)
	f.apply(refresh)
	type kill struct {
		dir  string
		rows map[string]string
	}
	var kills []kill
	snapshot := func() {
		kills = append(kills, kill{t.TempDir(), maps.Clone(r.rows)})
		if err := os.CopyFS(kills[len(kills)-1].dir, os.DirFS(f.dir)); err != nil {
			t.Error(err)
		}
	}
	r.before = func(*push.Batch) error { snapshot(); return nil }
	f.exec(`UPDATE src SET v = 'b' WHERE id < 2`, `DELETE FROM src WHERE id = 3`)
	_, err := interlace.NewExecutor(f.wh, interlace.ExecutorOptions{OnEvent: func(e interlace.Event) {
		if e.Kind == interlace.EventFinished { // committed, and not yet queued
			snapshot()
		}
	}}).Apply(f.Context(), f.plan(refresh))
	f.must(err)
	if r.before = nil; len(kills) != 4 {
		t.Fatalf("got %d points", len(kills))
	}
	for _, k := range kills {
		f.cfg.Path, r.rows = filepath.Join(k.dir, "wh.duckdb"), k.rows
		f.reopen()
		f.apply(options{})
		f.inStep(r, "m")
	}
	f.cfg.Path = filepath.Join(f.dir, "wh.duckdb")
	f.reopen()
}

type finalizing struct {
	*receiver
	calls []int64
	err   error
}

func (s *finalizing) Finalize(_ context.Context, sum push.Summary) error {
	s.calls = append(s.calls, sum.Delivered)
	return s.err
}

func TestAFailedBatchOrFinalizerIsTriedAgain(t *testing.T) {
	s := &finalizing{receiver: newReceiver(), err: errors.New("not now")}
	m := pushing(sql("m", `FROM range(5)`), s)
	m.Push.BatchSize, m.Secrets = 2, []string{"hunter2"}
	f := newFixture(t, m)
	s.before = func(b *push.Batch) error {
		if b.Number == 2 {
			panic("bad password hunter2")
		}
		return nil
	}
	res := f.fails(refresh, push.ErrFailed, "batch 2", "password ***")
	if m, _ := res.Model("m"); m.Status != interlace.Built || !m.Published || !errors.Is(m.Err, interlace.ErrPanic) || m.Push.Queued != 3 {
		t.Errorf("got %+v", m)
	}
	f.pushed(s.receiver, "insert 0", "insert 1")
	s.before = nil
	f.fails(refresh, push.ErrFailed, "finalizer", "not now")
	s.err = nil
	f.apply(refresh)
	f.apply(refresh)
	f.pushed(s.receiver, "insert 2", "insert 3", "insert 4")
	if !slices.Equal(s.calls, []int64{3, 0}) {
		t.Errorf("finalized with %v", s.calls)
	}
}

func TestBatchesOverlapAndAreLimited(t *testing.T) {
	var together sync.WaitGroup
	together.Add(3)
	limiter := rate.NewLimiter(rate.Every(time.Hour), 5)
	f := newFixture(t, model{Name: "m", SQL: `FROM range(15000)`, Push: &push.Config{
		BatchSize: 5000, Concurrency: 3, Limiter: limiter,
		Sink: push.SinkFunc(func(context.Context, *push.Batch) ([]push.Result, error) {
			together.Done()
			together.Wait()
			return nil, nil
		}),
	}})
	if m, _ := f.apply(refresh).Model("m"); m.Push.Delivered != 15000 || m.Push.Queued != 0 || int(limiter.Tokens()) != 2 {
		t.Errorf("got %+v, with %v tokens left", m.Push, limiter.Tokens())
	}
}

func TestADroppedTenantLeavesNothingInTheOutbox(t *testing.T) {
	r := newReceiver()
	r.refuse(push.Reject, "insert acme")
	f := newFixture(t)
	for _, name := range []string{"acme", "other"} {
		f.tenant(name, pushing(model{Name: "m", SQL: `SELECT $tenant AS id`, Materialize: materialize.Merge{Key: byID}}, r))
	}
	f.undelivered()
	if f.gc(interlace.GCOptions{}); len(f.tablesLike("outbox%")) != 3 {
		t.Fatalf("got %q", f.tablesLike("outbox%"))
	}
	f.must(f.wh.DropNamespace(f.Context(), "acme"))
	f.gc(interlace.GCOptions{})
	if left := f.tablesLike("outbox%"); len(left) != 1 {
		t.Fatalf("got %q", left)
	} else {
		f.rows("SELECT c0 FROM "+left[0], "other")
	}
}

func TestWhatCannotBePushedIsRefused(t *testing.T) {
	f, r := newFixture(t), newReceiver()
	for words, m := range map[string]model{
		"SCD":          pushing(model{Name: "m", SQL: `SELECT 1 AS id`, Materialize: materialize.SCD{Key: byID}}, r),
		"no table":     pushing(view("m", `SELECT 1`), r),
		"needs a Sink": pushing(sql("m", `SELECT 1`), nil),
		"negative":     {Name: "m", SQL: `SELECT 1`, Push: &push.Config{Sink: r, BatchSize: -1}},
	} {
		f.isError(f.reg.Register(m), interlace.ErrInvalid, words)
	}
	f.set(model{Name: "m", SQL: `SELECT 1 AS id`, Push: &push.Config{Sink: r, Key: []string{"absent"}}})
	_, err := interlace.NewPlanner(f.wh, f.reg).Plan(f.Context(), refresh)
	f.isError(err, interlace.ErrInvalid, `"absent"`)
}
