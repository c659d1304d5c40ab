// Shop builds a tea shop's reports from the project embedded in shop/: a seed,
// two sources, a function, an incremental model, a snapshot, hooks and audits.
// It plays three days of orders, the last of which an audit stops.
//
//	go run ./examples/shop
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/project"
)

//go:embed shop
var embedded embed.FS

// days is what the shop's application writes before each build.
var days = []string{
	`CREATE SCHEMA app;
	 CREATE TABLE app.customers (id INTEGER, name VARCHAR, tier VARCHAR, updated_at TIMESTAMP);
	 CREATE TABLE app.orders (id INTEGER, sku VARCHAR, quantity INTEGER, placed_at TIMESTAMP);
	 INSERT INTO app.customers VALUES (1, 'Imani', 'new', '2030-03-01 09:00');
	 INSERT INTO app.orders VALUES (1, '001', 2, '2030-03-01 09:05'), (2, '003', 1, '2030-03-01 16:40')`,

	`UPDATE app.customers SET tier = 'regular', updated_at = '2030-03-02 11:00';
	 INSERT INTO app.orders VALUES (3, '002', 10, '2030-03-02 11:02')`,

	`INSERT INTO app.orders VALUES (4, '002', 5000, '2030-03-03 08:00')`,
}

const report = `
	SELECT format('{}: {} sold for {} cents', day::DATE, orders, cents) FROM daily_sales
	UNION ALL
	SELECT format('{} is {} from {}', name, tier, valid_from::DATE) FROM customer_history
	ORDER BY 1`

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	p, err := load(out)
	if err != nil {
		return err
	}
	reg := interlace.NewRegistry()
	if err := p.Register(reg.Scope); err != nil {
		return err
	}
	wh, err := interlace.Open(ctx, interlace.Config{Project: p.Config.Name})
	if err != nil {
		return err
	}
	defer wh.Close()

	for i, writes := range days {
		fmt.Fprintf(out, "day %d\n", i+1)
		if _, err := wh.DB().ExecContext(ctx, writes); err != nil {
			return err
		}
		_, err := wh.Build(ctx, reg)
		if failed, ok := errors.AsType[*check.FailedError](err); ok {
			fmt.Fprintf(out, "  stopped by the audit %s\n", failed.Results[0].Name)
		} else if err != nil {
			return err
		}
	}
	return printReport(ctx, wh, out)
}

// load reads the project, and gives it the Go hook that daily_sales calls.
func load(out io.Writer) (*project.Project, error) {
	root, err := fs.Sub(embedded, "shop")
	if err != nil {
		return nil, err
	}
	announce := project.Hook{
		Required: []string{"room"},
		Func: func(_ context.Context, hc *interlace.HookContext, call project.HookCall) error {
			_, err := fmt.Fprintf(out, "  to #%s: %s is written\n", call.Args["room"], hc.Model)
			return err
		},
	}
	return project.Load(root, project.Options{Hooks: map[string]project.Hook{"announce": announce}})
}

func printReport(ctx context.Context, wh *interlace.Warehouse, out io.Writer) error {
	rows, err := wh.DB().QueryContext(ctx, report)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var line string
		if err := rows.Scan(&line); err != nil {
			return err
		}
		fmt.Fprintln(out, line)
	}
	return rows.Err()
}
