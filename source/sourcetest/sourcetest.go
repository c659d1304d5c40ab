// Package sourcetest is the suite that a [source.Source] must pass.
package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/source"
)

// System is a source, with a way to change one of its tables.
type System struct {
	Source source.Source
	// Table starts empty. It has an integer key called id, and a text column called note.
	Table string
	// Put inserts or updates a row, and Remove deletes one that exists. The
	// change must be one that a Read which starts afterwards gives.
	Put    func(ctx context.Context, id int64, note string) error
	Remove func(ctx context.Context, id int64) error
}

// Run tests a source, on a new system for each subtest.
func Run(t *testing.T, open func(t *testing.T) System) {
	for name, test := range map[string]func(*trial){
		"copies, then gives changes":     (*trial).changes,
		"gives every row again":          (*trial).fullRefresh,
		"goes on from an older position": (*trial).restore,
		"follows until it is stopped":    (*trial).follow,
	} {
		t.Run(name, func(t *testing.T) {
			r := &trial{T: t, System: open(t), path: filepath.Join(t.TempDir(), "warehouse.duckdb"), rows: map[int64]string{}, random: rand.New(rand.NewPCG(1, 2))}
			r.open()
			defer func() { r.must(r.wh.Close()) }()
			r.change(20)
			r.refresh(interlace.PlanOptions{})
			test(r)
		})
	}
}

type trial struct {
	*testing.T
	System
	path   string
	wh     *interlace.Warehouse
	mirror interlace.Model
	rows   map[int64]string
	random *rand.Rand
}

func (r *trial) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *trial) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(r.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}

func (r *trial) open() {
	var err error
	r.wh, err = interlace.Open(r.Context(), interlace.Config{Path: r.path, Logger: r.logger()})
	r.must(err)
	r.mirror = source.New("under_test", r.Source).Model("mirror", r.Table)
}

// whileClosed stands for a restart of the host.
func (r *trial) whileClosed(f func() error) {
	r.must(r.wh.Close())
	r.must(f())
	r.open()
}

func (r *trial) change(times int) {
	for range times {
		id := r.random.Int64N(12)
		if _, exists := r.rows[id]; exists && r.random.IntN(3) == 0 {
			delete(r.rows, id)
			r.must(r.Remove(r.Context(), id))
			continue
		}
		r.rows[id] = fmt.Sprintf("é \"%d\"\n\\", r.random.Int())
		r.must(r.Put(r.Context(), id, r.rows[id]))
	}
}

// build refreshes the table, and returns its rows.
func (r *trial) build(opts interlace.PlanOptions) (interlace.ModelResult, map[int64]string) {
	r.Helper()
	reg := interlace.NewRegistry()
	r.must(reg.Register(r.mirror))
	opts.Refresh = true
	plan, err := interlace.NewPlanner(r.wh, reg).Plan(r.Context(), opts)
	r.must(err)
	res, err := interlace.NewExecutor(r.wh, interlace.ExecutorOptions{}).Apply(r.Context(), plan)
	r.must(err)
	rows, err := r.wh.DB().QueryContext(r.Context(), "SELECT id, note FROM mirror")
	r.must(err)
	defer rows.Close()
	got := map[int64]string{}
	for rows.Next() {
		var id int64
		var note string
		r.must(rows.Scan(&id, &note))
		got[id] += note // so that a repeated row shows
	}
	r.must(rows.Err())
	result, _ := res.Model("mirror")
	return result, got
}

func (r *trial) refresh(opts interlace.PlanOptions) interlace.ModelResult {
	r.Helper()
	result, got := r.build(opts)
	if !maps.Equal(got, r.rows) {
		r.Fatalf("the table has %#v, and the source %#v", got, r.rows)
	}
	return result
}

func (r *trial) changes() {
	for range 3 {
		r.change(10)
		r.refresh(interlace.PlanOptions{})
		r.whileClosed(func() error { return nil })
	}
	if result := r.refresh(interlace.PlanOptions{}); result.Inserted+result.Updated+result.Deleted > 0 {
		r.Errorf("with no change at the source, a refresh wrote rows: %+v", result)
	}
}

func (r *trial) fullRefresh() {
	r.change(5)
	r.refresh(interlace.PlanOptions{})
	r.change(5)
	r.refresh(interlace.PlanOptions{FullRefresh: true})
	r.change(5)
	r.refresh(interlace.PlanOptions{})
}

func (r *trial) restore() {
	var backup []byte
	r.whileClosed(func() (err error) {
		backup, err = os.ReadFile(r.path)
		return err
	})
	for range 2 {
		r.change(5)
		r.refresh(interlace.PlanOptions{})
	}
	r.whileClosed(func() error { return os.WriteFile(r.path, backup, 0o600) })
	r.refresh(interlace.PlanOptions{})
}

func (r *trial) follow() {
	const patience = time.Minute
	ctx, stop := context.WithCancel(r.Context())
	changed, ended := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		ended <- model.FeedOf(r.mirror.Materialize).Watch(ctx, model.EnginesOf(r.wh).Home, r.logger(), func() {
			select {
			case changed <- struct{}{}:
			default:
			}
		})
	}()
	defer func() {
		stop()
		select {
		case err := <-ended:
			if !errors.Is(err, context.Canceled) {
				r.Errorf("following ended with %v", err)
			}
		case <-time.After(patience):
			r.Error("Read goes on after its context has ended")
		}
	}()
	for _, opts := range []interlace.PlanOptions{{}, {}, {FullRefresh: true}, {}} {
		r.change(5)
		for got := map[int64]string(nil); !maps.Equal(got, r.rows); {
			select {
			case <-changed:
			case <-time.After(patience):
				r.Fatalf("no more changes came: the table has %#v, and the source %#v", got, r.rows)
			}
			_, got = r.build(opts)
		}
	}
}
