package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

// passThrough times a Go model that returns its input, and then has a process
// of its own repeat it for each of two sizes, to compare their peaks of memory.
func passThrough(ctx context.Context, dir string) error {
	rows := scaled(5_000_000)
	s := samples{}
	var peak [2]int64
	for i, n := range []int{rows, 4 * rows} {
		path := filepath.Join(dir, fmt.Sprint("arrow", i, ".duckdb"))
		err := withWarehouse(ctx, interlace.Config{Path: path}, func(wh *interlace.Warehouse) error {
			err := execute(ctx, wh.DB(), "CREATE TABLE input AS "+rowsSQL(0, n, 1, 0))()
			for round := 0; n == rows && round < *rounds && err == nil; round++ {
				err = steps(
					func() error {
						return s.timeWarm("sql", execute(ctx, wh.DB(), fmt.Sprintf("CREATE TABLE copy%d AS FROM input", round)))
					},
					func() error { return s.timeWarm("arrow", func() error { return through(ctx, wh, asArrow) }) },
					func() error { return s.timeWarm("structs", func() error { return through(ctx, wh, asStructs) }) },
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
		report("Its peak memory for four times the rows, with a DuckDB limit of 128 MB", megabytes(peak[1]), megabytes(peak[0]), float64(peak[1])/float64(peak[0]), 0)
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
			return s.timeWarm("unit", func() error { return apply(ctx, wh, reg, interlace.PlanOptions{Refresh: true}, 2) })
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
