package main

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

// tpc is one of the benchmarks that DuckDB has built in.
type tpc struct {
	name, generate, queries string
	// facts are the tables that change.
	facts []string
}

var (
	tpch  = tpc{"TPC-H", "dbgen", "tpch_queries", []string{"orders", "lineitem"}}
	tpcds = tpc{"TPC-DS", "dsdgen", "tpcds_queries", []string{"store_sales", "catalog_sales", "web_sales"}}
)

// finalOrder matches the ORDER BY and LIMIT that end a query.
var finalOrder = regexp.MustCompile(`(?is)\bORDER\s+BY\b(?:[^()]|\((?:[^()]|\([^()]*\))*\))*$|\bLIMIT\s+\d+\s*;?\s*$`)

// run times a refresh of each query, without its final order, after 100 rows have come to each fact table and 100 have gone.
func (t tpc) run(ctx context.Context, _ string) error {
	return withWarehouse(ctx, interlace.Config{}, func(wh *interlace.Warehouse) error {
		reg, names, err := t.load(ctx, wh)
		if err != nil {
			return err
		}
		s, followed := samples{}, map[string]bool{}
		// The first round fills the caches.
		for round, way := range []string{"first", "maintained", "full"} {
			for _, fact := range t.facts {
				if _, err := wh.DB().ExecContext(ctx, fmt.Sprintf("CREATE OR REPLACE VIEW src.%s AS %s", fact, sliding(fact, round+1))); err != nil {
					return err
				}
			}
			executor := interlace.NewExecutor(wh, interlace.ExecutorOptions{MaintainFrom: ways[way]})
			for _, name := range slices.Concat(t.facts, names) {
				if err := s.cpu(name+way, func() error {
					res, err := executor.Build(ctx, reg, interlace.PlanOptions{Refresh: true, Select: []string{name}})
					if err == nil {
						m, _ := res.Model(name)
						followed[name] = followed[name] || m.Delta && way == "maintained"
					}
					return err
				}); err != nil {
					return err
				}
			}
		}
		total := func(names []string, way string) (sum time.Duration) {
			for _, name := range names {
				sum += s.median(name + way)
			}
			return sum
		}
		some := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !followed[name] })
		reportTimes(fmt.Sprintf("%s, all %d queries, in CPU time; against the same in full", t.name, len(names)), total(names, "maintained"), total(names, "full"), 0)
		reportTimes(fmt.Sprintf("The %d that followed those changes", len(some)), total(some, "maintained"), total(some, "full"), 0)
		return nil
	})
}

// sliding selects a table's rows as they are after some rounds.
func sliding(table string, round int) string {
	return fmt.Sprintf("SELECT rowid AS id, * FROM raw.%s WHERE rowid >= %d AND rowid < (SELECT count(*) FROM raw.%[1]s) - 300 + %[2]d", table, 100*round)
}

// load builds the tables and the queries, and returns the queries' names.
func (t tpc) load(ctx context.Context, wh *interlace.Warehouse) (reg *interlace.Registry, names []string, err error) {
	if _, err := wh.DB().ExecContext(ctx, fmt.Sprintf("CREATE SCHEMA raw; CREATE SCHEMA src; CALL %s(sf = %g, schema = 'raw')", t.generate, *scale)); err != nil {
		return nil, nil, err
	}
	tables, err := texts(ctx, wh, "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'raw'")
	if err != nil {
		return nil, nil, err
	}
	var models []interlace.Model
	for _, name := range tables {
		m := interlace.Model{Name: name, SQL: "FROM raw." + name}
		if slices.Contains(t.facts, name) {
			m = interlace.Model{Name: name, SQL: "FROM src." + name, Materialize: materialize.FullMerge{Key: []string{"id"}}}
			if _, err := wh.DB().ExecContext(ctx, fmt.Sprintf("CREATE VIEW src.%s AS %s", name, sliding(name, 0))); err != nil {
				return nil, nil, err
			}
		}
		models = append(models, m)
	}
	queries, err := texts(ctx, wh, "SELECT query FROM "+t.queries+"() ORDER BY query_nr")
	if err != nil {
		return nil, nil, err
	}
	for i, sql := range queries {
		names = append(names, fmt.Sprint("q", i+1))
		models = append(models, interlace.Model{Name: names[i], SQL: finalOrder.ReplaceAllString(sql, "")})
	}
	reg = interlace.NewRegistry()
	if err := reg.Register(models...); err != nil {
		return nil, nil, err
	}
	_, err = wh.Build(ctx, reg)
	return reg, names, err
}

func texts(ctx context.Context, wh *interlace.Warehouse, query string) (all []string, err error) {
	rows, err := wh.DB().QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var text string
		if err := rows.Scan(&text); err != nil {
			return nil, err
		}
		all = append(all, text)
	}
	return all, rows.Err()
}
