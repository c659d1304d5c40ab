package main

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"

	"github.com/interlace-go/interlace"
)

// tenants times a live service with 1,000 tenants of 10 models each.
func tenants(ctx context.Context, dir string) error {
	many := max(scaled(1000), 11)
	s := samples{}
	for round := range *rounds {
		err := withDB(filepath.Join(dir, fmt.Sprint("fifteen", round, ".duckdb")), func(db *sql.DB) error {
			return s.time("floor", func() error { return floor(ctx, db, graph(15, 0)) })
		})
		if err != nil {
			return err
		}
	}
	for _, n := range []int{10, many} {
		if err := withWarehouse(ctx, interlace.Config{}, func(wh *interlace.Warehouse) error { return serve(ctx, wh, n, s) }); err != nil {
			return err
		}
	}
	reportTimes(fmt.Sprintf("%d tenants × 10 models, plan with nothing to do; against the floor of 15 models", many), s.median(fmt.Sprint("plan", many)), s.median("floor"), 1)
	reportTimes("Add a tenant, plan and apply; against the same with 10 tenants", s.median(fmt.Sprint("add", many)), s.median("add10"), 2)
	return nil
}

func serve(ctx context.Context, wh *interlace.Warehouse, n int, s samples) error {
	reg, models := interlace.NewRegistry(), asModels(graph(10, 0))
	models[0].SQL += " WHERE $tenant <> ''"
	add := func(i int) error {
		name := fmt.Sprint("tenant", i)
		return reg.Namespace(name, interlace.Params{"tenant": name}).Set(models...)
	}
	for i := range n {
		if err := add(i); err != nil {
			return err
		}
	}
	if err := apply(ctx, wh, reg, interlace.PlanOptions{}, n*len(models)); err != nil {
		return err
	}
	plan := func() error {
		p, err := interlace.NewPlanner(wh, reg).Plan(ctx, interlace.PlanOptions{})
		if err == nil && len(p.Changes) > 0 {
			return fmt.Errorf("%d changes are left", len(p.Changes))
		}
		return err
	}
	for i := range 3 * *rounds {
		err := steps(
			func() error { return s.time(fmt.Sprint("plan", n), plan) },
			func() error {
				return s.time(fmt.Sprint("add", n), func() error {
					return steps(func() error { return add(n + i) }, func() error { return apply(ctx, wh, reg, interlace.PlanOptions{}, len(models)) })
				})
			})
		if err != nil {
			return err
		}
	}
	return nil
}
