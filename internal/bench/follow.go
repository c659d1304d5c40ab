package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/source"
	"github.com/interlace-go/interlace/source/postgres"
)

var quietLog = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))

// fedTenants has a source's table of orders, and three models over it for each tenant.
func fedTenants(src source.Source, table string, tenants int) (*interlace.Registry, error) {
	orders := source.New("app", src).Model("orders", table)
	orders.TenantKey = "tenant"
	reg := interlace.NewRegistry()
	err := reg.Register(orders)
	for i := 0; i < tenants && err == nil; i++ {
		err = reg.Namespace(fmt.Sprint("t", i), nil).Set(
			interlace.Model{Name: "paid", SQL: "SELECT id, day, cents FROM orders WHERE cents > 0"},
			interlace.Model{Name: "daily", SQL: "SELECT day, sum(cents) AS cents, max(id) AS latest FROM paid GROUP BY day"},
			interlace.Model{Name: "total", SQL: "SELECT sum(cents) AS cents, max(latest) AS latest FROM daily"})
	}
	return reg, err
}

// follow times a row from its commit in PostgreSQL to a tenant's aggregate.
func follow(ctx context.Context, dir string) (err error) {
	dsn := os.Getenv("INTERLACE_TEST_POSTGRES")
	if dsn == "" {
		fmt.Println("| From PostgreSQL to a tenant's aggregate | not run: INTERLACE_TEST_POSTGRES is not set | | | |")
		return nil
	}
	db, err := pgx.Connect(ctx, dsn)
	if err != nil {
		return err
	}
	tenants, rows, table := scaled(1000), scaled(2_000_000), fmt.Sprint("bench_", os.Getpid())
	src := postgres.Source{DSN: dsn, Slot: table, Tables: []string{table}}
	defer func() {
		_, dropped := db.Exec(ctx, "DROP TABLE IF EXISTS "+table)
		err = errors.Join(err, src.Drop(ctx), dropped, db.Close(ctx))
	}()
	_, err = db.Exec(ctx, fmt.Sprintf(`CREATE TABLE %s (id bigint PRIMARY KEY, tenant text, day date, cents int);
		INSERT INTO %[1]s SELECT i, 't' || i %% %d, DATE '2024-01-01' + i %% 367, i %% 997 FROM generate_series(1, %d) i`, table, tenants, rows))
	if err != nil {
		return err
	}
	reg, err := fedTenants(src, table, tenants)
	if err != nil {
		return err
	}
	return withWarehouse(ctx, interlace.Config{Path: filepath.Join(dir, "follow.duckdb"), Logger: quietLog}, func(wh *interlace.Warehouse) error {
		s := samples{}
		everything := interlace.PlanOptions{FullRefresh: true, Exclude: []string{"orders"}}
		err := steps(
			func() error { return apply(ctx, wh, reg, interlace.PlanOptions{}, 1+3*tenants) },
			func() error {
				return s.time("rebuild", func() error { return apply(ctx, wh, reg, everything, 3*tenants) })
			})
		if err != nil {
			return err
		}
		delays, err := writeAndWait(ctx, wh, reg, tenants, func(n int, tenant string) (int, error) {
			_, err := db.Exec(ctx, "INSERT INTO "+table+" VALUES ($1, $2, '2024-06-01', 5)", rows+n, tenant)
			return rows + n, err
		})
		if err == nil {
			work := fmt.Sprintf("From a commit in PostgreSQL to the aggregate of one of %d tenants, over %d rows, at 10 writes a second: 95th percentile; against rebuilding the tenants", tenants, rows)
			reportTimes(work, delays[len(delays)*95/100], s.median("rebuild"), 0.1)
			reportTimes("The median", delays[len(delays)/2], s.median("rebuild"), 0)
		}
		return err
	})
}

// writeAndWait writes rows while KeepFresh runs, and returns how long each took to show, sorted.
func writeAndWait(ctx context.Context, wh *interlace.Warehouse, reg *interlace.Registry, tenants int, insert func(n int, tenant string) (id int, err error)) ([]time.Duration, error) {
	const writes = 200
	type write struct {
		id int
		at time.Time
	}
	ctx, stop := context.WithTimeout(ctx, 10*time.Minute)
	defer stop()
	var mu sync.Mutex
	var delays []time.Duration
	var failed error
	waiting := map[string][]write{}
	onUnit := func(u interlace.UnitResult) {
		mu.Lock()
		defer mu.Unlock()
		if len(waiting[u.Namespace]) == 0 {
			return
		}
		var latest int
		failed = errors.Join(failed, wh.DB().QueryRowContext(ctx, "SELECT latest FROM "+u.Namespace+".total").Scan(&latest))
		for len(waiting[u.Namespace]) > 0 && waiting[u.Namespace][0].id <= latest {
			delays = append(delays, time.Since(waiting[u.Namespace][0].at))
			waiting[u.Namespace] = waiting[u.Namespace][1:]
		}
		if len(delays) == writes || failed != nil {
			stop()
		}
	}
	ready := make(chan struct{})
	markReady := sync.OnceFunc(func() { close(ready) })
	ended := make(chan error, 1)
	go func() {
		defer markReady()
		ended <- wh.KeepFresh(ctx, reg, interlace.KeepFreshOptions{Executor: interlace.ExecutorOptions{OnUnit: onUnit}, OnStatus: func([]interlace.UnitStatus) { markReady() }})
	}()
	<-ready
	random, tick := rand.New(rand.NewPCG(1, 1)), time.Tick(100*time.Millisecond)
	for n := 1; n <= writes && ctx.Err() == nil; n++ {
		<-tick
		tenant := fmt.Sprint("t", random.IntN(tenants))
		mu.Lock()
		id, err := insert(n, tenant)
		waiting[tenant] = append(waiting[tenant], write{id, time.Now()})
		if failed = errors.Join(failed, err); err != nil {
			stop()
		}
		mu.Unlock()
	}
	if err := errors.Join(<-ended, failed); err != nil || len(delays) < writes {
		return nil, errors.Join(err, fmt.Errorf("only %d of %d writes showed", len(delays), writes))
	}
	slices.Sort(delays)
	return delays, nil
}

// endure compares the last fifth of many refreshes from a source with the second.
func endure(ctx context.Context, dir string) error {
	const tenants, rows = 5, 10_000
	random := rand.New(rand.NewPCG(2, 2))
	src := source.Func(func(_ context.Context, position string, w *source.Writer) error {
		put := func(id int) { w.Insert("orders", id, fmt.Sprint("t", id%tenants), "2024-06-01", 1+random.IntN(1<<20)) }
		if position == "" {
			w.Reset("orders", []interlace.Column{{Name: "id", Type: "BIGINT"}, {Name: "tenant", Type: "VARCHAR"}, {Name: "day", Type: "DATE"}, {Name: "cents", Type: "INTEGER"}}, "id")
			for id := range rows {
				put(id)
			}
		}
		put(random.IntN(rows))
		return w.Commit("started")
	})
	reg, err := fedTenants(src, "orders", tenants)
	if err != nil {
		return err
	}
	path, fifth := filepath.Join(dir, "endure.duckdb"), scaled(1000)
	return withWarehouse(ctx, interlace.Config{Path: path, Logger: quietLog}, func(wh *interlace.Warehouse) error {
		s := samples{}
		var disk, heap [5]int64
		for i := range 5 * fifth {
			if err := s.cpu(strconv.Itoa(i/fifth), func() error { _, err := wh.Build(ctx, reg); return err }); err != nil {
				return err
			}
			size := int64(0)
			for _, file := range []string{path, path + ".wal"} {
				if info, err := os.Stat(file); err == nil { // the log comes and goes
					size += info.Size()
				}
			}
			disk[i/fifth] = max(disk[i/fifth], size)
			if (i+1)%fifth == 0 {
				var m runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&m)
				heap[i/fifth] = int64(m.HeapAlloc)
			}
		}
		reportTimes(fmt.Sprintf("A refresh from a source, in the last fifth of %d, in CPU time; against the second fifth", 5*fifth), s.median("4"), s.median("1"), 0)
		report("The file and its log at their largest", megabytes(disk[4]), megabytes(disk[1]), float64(disk[4])/float64(disk[1]), 0)
		report("Go's heap", megabytes(heap[4]), megabytes(heap[1]), float64(heap[4])/float64(heap[1]), 0)
		return nil
	})
}
