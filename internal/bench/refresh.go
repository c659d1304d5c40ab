package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/interlace-go/interlace"
)

// refreshes times a service that refreshes 1,000 models, as one unit and as 100
// tenants, when nothing has changed and when every row has.
func refreshes(ctx context.Context, dir string) error {
	n, s := max(scaled(1000), 20), samples{}
	path := filepath.Join(dir, "shift.csv")
	shift := func(by int) error { return os.WriteFile(path, fmt.Appendf(nil, "shift\n%d\n", by), 0o644) }
	shifted := func(n int) []interlace.Model {
		models := asModels(graph(n, 0))
		for i := range max(n/10, 1) {
			models[i].SQL = strings.Replace(models[i].SQL, "+ 11)", "+ shift)", 1) + ", shifts"
		}
		return models
	}
	source := interlace.Model{Name: "shifts", SQL: fmt.Sprintf("FROM read_csv('%s')", path)}
	whole, split := interlace.NewRegistry(), interlace.NewRegistry()
	err := steps(func() error { return whole.Set(append(shifted(n), source)...) }, func() error { return split.Set(source) })
	for i := 0; i < n/10 && err == nil; i++ {
		err = split.Namespace(fmt.Sprint("tenant", i), nil).Set(shifted(10)...)
	}
	if err != nil {
		return err
	}
	for _, shape := range []struct {
		name string
		reg  *interlace.Registry
	}{{"in one unit", whole}, {"in tenants of 10", split}} {
		err := withWarehouse(ctx, interlace.Config{}, func(wh *interlace.Warehouse) error {
			refresh := func(what string, built int) func() error {
				return func() error {
					return s.time(what+shape.name, func() error { return apply(ctx, wh, shape.reg, interlace.PlanOptions{Refresh: true}, built) })
				}
			}
			err := steps(func() error { return shift(0) }, refresh("first", n+1))
			for round := 0; round < *rounds && err == nil; round++ {
				err = steps(refresh("none", 0), func() error { return shift(round + 1) }, refresh("all", n+1), func() error {
					return withDB(filepath.Join(dir, fmt.Sprint(shape.name, round, ".duckdb")), func(db *sql.DB) error {
						return s.time("floor", func() error { return floor(ctx, db, graph(n, 0)) })
					})
				})
			}
			return err
		})
		if err != nil {
			return err
		}
		reportTimes(fmt.Sprintf("%d models %s, first build; against the floor", n, shape.name), s.median("first"+shape.name), s.median("floor"), 0)
		reportTimes("A refresh with nothing to do", s.median("none"+shape.name), s.median("floor"), 0)
		reportTimes("A refresh that rebuilds them all", s.median("all"+shape.name), s.median("floor"), 0)
	}
	return nil
}
