package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
)

// The two ways to refresh, as ExecutorOptions.MaintainFrom.
var ways = map[string]int64{"maintained": 0, "full": -1}

func (s samples) cpu(name string, f func() error) error {
	before, err := cpuTime()
	if err == nil {
		err = f()
	}
	after, failed := cpuTime()
	if err := errors.Join(err, failed); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s[name] = append(s[name], after-before)
	return nil
}

// feed is a warehouse whose merged table, orders, takes one batch of rows after another.
type feed struct {
	wh  *interlace.Warehouse
	reg *interlace.Registry
	way string
	// rows is the SQL for the batch with ids from one number up to another, and a salt.
	rows string
	s    samples
}

// refresh times the merge of a batch together with all that follows from it.
func (f feed) refresh(ctx context.Context, name string, from, to, salt, wantBuilt int) error {
	if _, err := f.wh.DB().ExecContext(ctx, "CREATE OR REPLACE TABLE batch AS "+fmt.Sprintf(f.rows, from, to, salt)); err != nil {
		return err
	}
	if to-from > 100_000 {
		warmMemory()
	}
	return f.s.cpu(name+f.way, func() error {
		executor := interlace.NewExecutor(f.wh, interlace.ExecutorOptions{MaintainFrom: ways[f.way]})
		res, err := executor.Build(ctx, f.reg, interlace.PlanOptions{Refresh: true})
		if err != nil {
			return err
		}
		return expectBuilt(res, wantBuilt)
	})
}

func (f feed) verify(ctx context.Context) error {
	_, err := f.wh.Verify(ctx, f.reg, interlace.VerifyOptions{})
	return err
}

var mergedOrders = interlace.Model{Name: "orders", SQL: "FROM batch", Materialize: materialize.Merge{Key: []string{"id"}}}

const martRows = `SELECT i AS id, (hash(i) %% 200000)::INT AS customer, (hash(i, 1) %% 5000)::INT AS product,
				TIMESTAMP '2024-01-01' + to_seconds(i * 12) AS placed, (hash(i, %[3]d) %% 10000)::INT AS cents FROM range(%[1]d, %[2]d) t(i)`

var fiveMarts = []interlace.Model{
	{Name: "customers", SQL: "SELECT i::INT AS customer, 'town ' || i % 300 AS town FROM range(190000) t(i)"},
	{Name: "lines", SQL: "SELECT o.*, c.town FROM orders o LEFT JOIN customers c USING (customer)"},
	{Name: "daily", SQL: "SELECT placed::DATE AS day, sum(cents) AS cents FROM orders GROUP BY 1", Checks: []check.Check{check.NotNull("day")}},
	{Name: "variety", SQL: "SELECT customer, count(DISTINCT product) AS products FROM orders GROUP BY 1"},
	{Name: "latest", SQL: "FROM orders QUALIFY row_number() OVER (PARTITION BY customer ORDER BY placed DESC) = 1"},
	{Name: "big", SQL: "SELECT customer, sum(cents) AS cents FROM orders GROUP BY 1 HAVING sum(cents) > 150000"},
}

// marts times five marts over a merged table, when a few rows change and when all do.
func marts(ctx context.Context, _ string) error {
	n, s := scaled(5_000_000), samples{}
	for turn := range 2 * *rounds {
		way := []string{"maintained", "full"}[turn%2]
		err := withWarehouse(ctx, interlace.Config{}, func(wh *interlace.Warehouse) error {
			f := feed{wh, interlace.NewRegistry(), way, martRows, s}
			err := f.reg.Register(append([]interlace.Model{mergedOrders}, fiveMarts...)...)
			if err == nil {
				err = f.refresh(ctx, "first", 0, n, 0, 7)
			}
			for round := 0; round < *rounds && err == nil; round++ {
				end := n + 500*round
				err = f.refresh(ctx, "few", end-500, end+500, round+1, 6)
			}
			if err == nil && turn == 0 {
				err = f.verify(ctx)
			}
			if err != nil {
				return err
			}
			return f.refresh(ctx, "all", 0, n, -1, 6)
		})
		if err != nil {
			return err
		}
	}
	compare := func(work, name string, target float64) {
		reportTimes(work+", in CPU time; against the same in full", s.median(name+"maintained"), s.median(name+"full"), target)
	}
	compare(fmt.Sprintf("Five marts over %d merged rows, of which 500 change and 500 are new", n), "few", 0.15)
	compare("Their first build", "first", 1.25)
	compare("Every row changes", "all", 1.25)
	return nil
}

// routing times a refresh after 20 new rows of one tenant.
func routing(ctx context.Context, _ string) error {
	s := samples{}
	few, many := scaled(200), scaled(2000)
	for _, run := range []struct {
		way     string
		tenants int
	}{{"full", few}, {"maintained", few}, {"maintained", many}} {
		if err := withWarehouse(ctx, interlace.Config{}, func(wh *interlace.Warehouse) error { return route(ctx, wh, run.way, run.tenants, s) }); err != nil {
			return err
		}
	}
	routed := s.median(fmt.Sprint(few, "maintained"))
	reportTimes(fmt.Sprintf("%d tenants × 3 models, 20 new rows of one, in CPU time; against the same in full", few), routed, s.median(fmt.Sprint(few, "full")), 0.05)
	reportTimes(fmt.Sprintf("The same with %d tenants; against %d", many, few), s.median(fmt.Sprint(many, "maintained")), routed, 2)
	return nil
}

func route(ctx context.Context, wh *interlace.Warehouse, way string, tenants int, s samples) error {
	const n = 1_000_000
	f := feed{wh, interlace.NewRegistry(), way, fmt.Sprintf(`SELECT i AS id, 't' || if(%%[3]d > 0, 0, hash(i) %%%% %d) AS tenant,
		TIMESTAMP '2024-01-01' + to_seconds(i * 30) AS placed, i %%%% 997 AS cents FROM range(%%[1]d, %%[2]d) t(i)`, tenants), s}
	orders := mergedOrders
	orders.TenantKey = "tenant"
	err := f.reg.Register(orders)
	for i := 0; i < tenants && err == nil; i++ {
		err = f.reg.Namespace(fmt.Sprint("t", i), nil).Register(
			interlace.Model{Name: "paid", SQL: "FROM orders WHERE cents > 0"},
			interlace.Model{Name: "daily", SQL: "SELECT placed::DATE AS day, sum(cents) AS cents FROM paid GROUP BY 1"},
			interlace.Model{Name: "best", SQL: "FROM daily ORDER BY cents DESC, day LIMIT 10"})
	}
	if err == nil {
		err = f.refresh(ctx, "first", 0, n, 0, 1+3*tenants)
	}
	built := map[string]int{"maintained": 4, "full": 1 + 3*tenants}[way]
	// A round is short, and the first one reads every record.
	for round := 0; round < 5**rounds && err == nil; round++ {
		err = f.refresh(ctx, fmt.Sprint(tenants), n+20*round, n+20*round+20, 1, built)
	}
	return err
}
