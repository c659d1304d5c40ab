// Partitions shows a custom materialization, written on the public API alone,
// that computes only the partitions whose input has changed.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/interlace-go/interlace"
)

// edits are what happens to the shop's own table between builds.
var edits = []string{
	`CREATE TABLE sales AS FROM (VALUES ('east', 10), ('north', 5), ('west', 7)) t(region, amount)`,
	`INSERT INTO sales VALUES ('north', 1)`,
	`DELETE FROM sales WHERE region = 'west'`,
}

func run(ctx context.Context, out io.Writer) error {
	reg := interlace.NewRegistry()
	err := reg.Register(
		interlace.Model{Name: "raw.sales", SQL: `SELECT region, amount FROM main.sales`},
		interlace.Model{
			Name:        "totals",
			SQL:         `SELECT region, sum(amount) AS total FROM raw.sales GROUP BY region`,
			Materialize: partitioned{Input: "raw.sales", Column: "region"},
		},
	)
	if err != nil {
		return err
	}
	wh, err := interlace.Open(ctx, interlace.Config{})
	if err != nil {
		return err
	}
	defer wh.Close()

	executor := interlace.NewExecutor(wh, interlace.ExecutorOptions{OnEvent: func(e interlace.Event) {
		if e.Kind == interlace.EventProgress {
			fmt.Fprintf(out, "  computed %s (%d of %d)\n", e.Message, e.Done, e.Total)
		}
	}})
	for _, edit := range edits {
		if _, err := wh.DB().ExecContext(ctx, edit); err != nil {
			return err
		}
		plan, err := interlace.NewPlanner(wh, reg).Plan(ctx, interlace.PlanOptions{Refresh: true})
		if err != nil {
			return err
		}
		if _, err := executor.Apply(ctx, plan); err != nil {
			return err
		}
		var totals string
		if err := wh.DB().QueryRowContext(ctx, `SELECT string_agg(region || ' ' || total, ', ' ORDER BY region) FROM totals`).Scan(&totals); err != nil {
			return err
		}
		fmt.Fprintln(out, totals)
	}
	return nil
}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}
