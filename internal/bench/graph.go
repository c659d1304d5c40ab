package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
)

// node is one model of the synthetic graph: ten layers of 1,000-row tables, in
// which each joins two of the layer above. Every fifth has two checks.
type node struct {
	name, sql string
	checked   bool
}

// graph returns n models, parents first. Salt changes the column spare, which
// nothing reads, of the second layer's first model.
func graph(n, salt int) []node {
	width := max(n/10, 1)
	nodes := make([]node, n)
	name := func(i int) string { return fmt.Sprintf("t%d_%d", i/width, i%width) }
	for i := range nodes {
		nodes[i] = node{name: name(i), checked: i%5 == 4}
		if i < width {
			nodes[i].sql = fmt.Sprintf(`SELECT s.i AS id, s.i %% 25 AS bucket, (s.i * %[1]d + 11) %% 9973 AS x, (s.i * 17 + %[1]d) %% 997 AS y,
  (s.i + %[1]d) %% 89 AS z, 'tag' || CAST(s.i %% 40 AS TEXT) AS tag, CAST('2024-03-01' AS DATE) + CAST(s.i %% 60 AS INT) AS day, s.i + %[1]d AS spare
FROM range(1000) AS s(i)`, i+1)
			continue
		}
		spare := i
		if i == width {
			spare += salt
		}
		left, right := i-width, (i/width-1)*width+(i+1)%width
		nodes[i].sql = fmt.Sprintf(`WITH pair AS (
  SELECT l.id, l.bucket, l.x AS lx, r.x AS rx, l.y AS ly, r.y AS ry, r.z, l.tag, r.day
  FROM %s AS l JOIN %s AS r ON l.id = r.id
)
`+bodies[i%len(bodies)], name(left), name(right), i, spare)
	}
	return nodes
}

var bodies = []string{
	`SELECT p.id, p.bucket, (p.lx + p.rx * 5 + %d) %% 9973 AS x, (p.ly + p.ry) %% 997 AS y,
  CASE WHEN p.ly > p.ry THEN p.z ELSE (p.z + 1) %% 89 END AS z, p.tag, p.day, p.id + %d AS spare
FROM pair AS p`,
	`SELECT p.id, min(p.bucket) AS bucket, CAST(sum(p.lx + p.rx * 5 + %d) %% 9973 AS BIGINT) AS x, max(p.ly + p.ry) %% 997 AS y,
  (count(*) + max(p.z)) %% 89 AS z, max(p.tag) AS tag, max(p.day) AS day, p.id + %d AS spare
FROM pair AS p GROUP BY p.id`,
	`SELECT p.id, p.bucket, (p.lx + p.rx * 5 + %d) %% 9973 AS x, CAST((p.ly + sum(p.ry) OVER (PARTITION BY p.bucket)) %% 997 AS BIGINT) AS y,
  coalesce(p.z, 0) AS z, p.tag, p.day, p.id + %d AS spare
FROM pair AS p`,
}

func asModels(nodes []node) []interlace.Model {
	models := make([]interlace.Model, len(nodes))
	for i, n := range nodes {
		models[i] = interlace.Model{Name: n.name, SQL: n.sql}
		if n.checked {
			models[i].Checks = []check.Check{check.NotNull("id"), check.Unique("id")}
		}
	}
	return models
}

// floor runs the same queries and checks as a plain script, one after another.
func floor(ctx context.Context, db *sql.DB, nodes []node) error {
	for _, n := range nodes {
		if _, err := db.ExecContext(ctx, "CREATE TABLE "+n.name+" AS "+n.sql); err != nil {
			return err
		}
		if !n.checked {
			continue
		}
		for _, bad := range []string{n.name + " WHERE id IS NULL", "(SELECT id FROM " + n.name + " GROUP BY id HAVING count(*) > 1)"} {
			var count int
			if err := db.QueryRowContext(ctx, "SELECT count(*) FROM "+bad).Scan(&count); err != nil || count > 0 {
				return errors.Join(err, fmt.Errorf("%d rows in %s", count, bad))
			}
		}
	}
	return nil
}

func withDB(path string, f func(*sql.DB) error) error {
	db, err := sql.Open("duckdb", path)
	if err != nil {
		return err
	}
	return errors.Join(f(db), db.Close())
}

// floorChild takes a number of models and a folder.
func floorChild(ctx context.Context, args []string) error {
	n, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	return withDB(filepath.Join(args[1], "floor.duckdb"), func(db *sql.DB) error { return floor(ctx, db, graph(n, 0)) })
}

func withWarehouse(ctx context.Context, cfg interlace.Config, f func(*interlace.Warehouse) error) error {
	wh, err := interlace.Open(ctx, cfg)
	if err != nil {
		return err
	}
	return errors.Join(f(wh), wh.Close())
}

// apply plans and applies, and makes sure that the expected number of models were built.
func apply(ctx context.Context, wh *interlace.Warehouse, reg *interlace.Registry, opts interlace.PlanOptions, want int) error {
	plan, err := interlace.NewPlanner(wh, reg).Plan(ctx, opts)
	if err != nil {
		return err
	}
	res, err := interlace.NewExecutor(wh, interlace.ExecutorOptions{}).Apply(ctx, plan)
	if err != nil {
		return err
	}
	return expectBuilt(res, want)
}

func expectBuilt(res *interlace.Result, want int) error {
	built := 0
	for _, m := range res.Models {
		if m.Status == interlace.Built {
			built++
		}
	}
	if built != want {
		return fmt.Errorf("%d models were built, not %d", built, want)
	}
	return nil
}
