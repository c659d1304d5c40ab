package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

func rowsSQL(from, to, step, salt int) string {
	return fmt.Sprintf(`SELECT i AS id, CAST(hash(i + %d) %% 100000 AS INT) AS n, i * 0.25::DOUBLE AS amount, 'name ' || (i %% 5000) AS name,
  TIMESTAMP '2024-01-01' + to_seconds(i) AS ts FROM range(%d, %d, %d) t(i)`, salt, from, to, step)
}

func execute(ctx context.Context, db *sql.DB, statement string) func() error {
	return func() error { _, err := db.ExecContext(ctx, statement); return err }
}

// passThrough times a Go model that returns its input, and then has a process
// of its own repeat it for each of two sizes, to compare their peaks of memory.
func passThrough(ctx context.Context, dir string) error {
	rows := scaled(20_000_000)
	s := samples{}
	var peak [2]int64
	for i, n := range []int{rows / 4, rows} {
		path := filepath.Join(dir, fmt.Sprint("arrow", i, ".duckdb"))
		err := withWarehouse(ctx, interlace.Config{Path: path}, func(wh *interlace.Warehouse) error {
			err := execute(ctx, wh.DB(), "CREATE TABLE input AS "+rowsSQL(0, n, 1, 0))()
			for round := 0; n == rows && round < *rounds && err == nil; round++ {
				err = steps(
					func() error {
						return s.time("sql", execute(ctx, wh.DB(), fmt.Sprintf("CREATE TABLE copy%d AS FROM input", round)))
					},
					func() error { return s.time("arrow", func() error { return through(ctx, wh, asArrow) }) },
					func() error { return s.time("structs", func() error { return through(ctx, wh, asStructs) }) },
					func() error { return throughInUnit(ctx, wh, s) })
			}
			return err
		})
		if err != nil {
			return err
		}
		out, err := command(ctx, os.Args[0], "arrow", path)
		if err == nil {
			_, err = fmt.Sscan(string(out), &peak[i])
		}
		if err != nil {
			return err
		}
	}
	reportTimes(fmt.Sprintf("Go pass-through of %d rows; against a SQL copy", rows), s.median("arrow"), s.median("sql"), 1.7)
	reportTimes("The same as structs", s.median("structs"), s.median("sql"), 2.5)
	reportTimes("The same as Arrow, inside a unit's transaction", s.median("unit"), s.median("sql"), 2.5)
	if peak[0] > 0 {
		report("Its peak memory, with a DuckDB limit of 128 MB; against a quarter of the rows", megabytes(peak[1]), megabytes(peak[0]), float64(peak[1])/float64(peak[0]), 0)
	}
	return nil
}

func asArrow(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
	return in.Relation("source").Reader(ctx)
}

func asStructs(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
	type row struct {
		ID     int64
		N      int32
		Amount float64
		Name   string
		TS     time.Time `arrow:",timestamp"`
	}
	return relation.FromSeq(relation.Rows[row](ctx, in.Relation("source")))
}

var wholeInput = interlace.Model{Name: "source", SQL: "FROM input", Materialize: materialize.Ephemeral{}}

func through(ctx context.Context, wh *interlace.Warehouse, f interlace.Func) error {
	reg := interlace.NewRegistry()
	if err := reg.Register(wholeInput, interlace.Model{Name: "through", DependsOn: []string{"source"}, Version: rand.Text(), Func: f}); err != nil {
		return err
	}
	return apply(ctx, wh, reg, interlace.PlanOptions{}, 1)
}

// throughInUnit times a refresh in which the Go model is below a table that is written in place.
func throughInUnit(ctx context.Context, wh *interlace.Warehouse, s samples) error {
	reg := interlace.NewRegistry()
	return steps(
		func() error {
			return reg.Register(wholeInput,
				interlace.Model{Name: "tick", SQL: "SELECT random() AS r, '" + rand.Text() + "' AS round"},
				interlace.Model{Name: "through", DependsOn: []string{"source", "tick"}, Version: rand.Text(), Func: asArrow})
		},
		func() error { return apply(ctx, wh, reg, interlace.PlanOptions{}, 2) },
		func() error {
			return s.time("unit", func() error { return apply(ctx, wh, reg, interlace.PlanOptions{Refresh: true}, 2) })
		})
}

// arrowChild takes a warehouse's path.
func arrowChild(ctx context.Context, args []string) error {
	return withWarehouse(ctx, interlace.Config{Path: args[0], Settings: map[string]string{"memory_limit": "128MB"}}, func(wh *interlace.Warehouse) error {
		err := through(ctx, wh, asArrow)
		fmt.Println(peakMemory())
		return err
	})
}

// peakMemory returns the most that the process has had resident, or zero where the system does not say.
func peakMemory() int64 {
	status, err := os.ReadFile("/proc/self/status")
	_, rest, found := strings.Cut(string(status), "VmHWM:")
	var kilobytes int64
	if _, failed := fmt.Sscan(rest, &kilobytes); err != nil || failed != nil || !found {
		return 0
	}
	return kilobytes * 1024
}

// merge times a refresh that changes 1% of a table's rows, half of them new. The
// hand-written form runs the same two checks.
func merge(ctx context.Context, _ string) error {
	rows := max(scaled(10_000_000), 1000)
	return withWarehouse(ctx, interlace.Config{}, func(wh *interlace.Warehouse) error {
		reg, s, db := interlace.NewRegistry(), samples{}, wh.DB()
		err := steps(
			execute(ctx, db, "CREATE TABLE batch AS "+rowsSQL(0, rows, 1, 0)),
			execute(ctx, db, "CREATE TABLE by_hand AS FROM batch"),
			func() error {
				return reg.Register(interlace.Model{Name: "merged", SQL: "FROM batch", Materialize: materialize.Merge{Key: []string{"id"}},
					Checks: []check.Check{check.NotNull("id"), check.Range("n", 0, nil)}})
			},
			func() error { return apply(ctx, wh, reg, interlace.PlanOptions{}, 1) })
		for round := 1; round <= 2**rounds && err == nil; round++ {
			added := rows + round*rows/200
			err = steps(
				execute(ctx, db, "CREATE OR REPLACE TABLE batch AS "+rowsSQL(round, rows, 200, round)+" UNION ALL "+rowsSQL(added, added+rows/200, 1, 0)),
				execute(ctx, db, "CHECKPOINT"),
				func() error {
					return s.time("hand", execute(ctx, db, `BEGIN;
						MERGE INTO by_hand USING batch USING (id) WHEN MATCHED THEN UPDATE SET n = batch.n, amount = batch.amount, name = batch.name, ts = batch.ts WHEN NOT MATCHED THEN INSERT;
						SELECT count(*) FROM by_hand WHERE id IS NULL; SELECT count(*) FROM by_hand WHERE n < 0; COMMIT`))
				},
				execute(ctx, db, "CHECKPOINT"),
				func() error {
					return s.time("model", func() error { return apply(ctx, wh, reg, interlace.PlanOptions{Refresh: true}, 1) })
				})
		}
		if err == nil {
			reportTimes(fmt.Sprintf("Merge of 1%% into %d rows, with two checks; against a hand-written MERGE", rows), s.median("model"), s.median("hand"), 1.3)
		}
		return err
	})
}
