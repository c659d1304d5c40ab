// Quickstart builds SQL → Go → SQL for two tenants in a temporary warehouse,
// changes one order, and prints what a refresh builds and what it skips.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
)

var tenants = []string{"acme", "globex"}

type order struct {
	ID     int64
	Tenant string
	Amount float64
}

type gradedOrder struct {
	order
	Grade string
}

// grade is a Go model: an ordinary function that a unit test can call.
func grade(_ context.Context, o order) (gradedOrder, error) {
	if o.Amount >= 100 {
		return gradedOrder{o, "large"}, nil
	}
	return gradedOrder{o, "small"}, nil
}

func models() (*interlace.Registry, error) {
	reg := interlace.NewRegistry()
	err := reg.Register(
		interlace.Model{Name: "orders", SQL: `SELECT id, tenant, amount::DOUBLE AS amount FROM app_orders`},
		interlace.Map(interlace.Model{Name: "graded", DependsOn: []string{"orders"}, Version: "1", Pure: true, TenantKey: "tenant"}, grade),
	)
	for _, tenant := range tenants {
		if err != nil {
			return nil, err
		}
		err = reg.Namespace(tenant, nil).Register(interlace.Model{
			Name:   "revenue",
			SQL:    `SELECT grade, sum(amount) AS total FROM graded GROUP BY grade`,
			Checks: []check.Check{check.NotNull("grade")},
		})
	}
	return reg, err
}

func run(ctx context.Context, out io.Writer) error {
	reg, err := models()
	if err != nil {
		return err
	}
	wh, err := interlace.Open(ctx, interlace.Config{})
	if err != nil {
		return err
	}
	defer wh.Close()
	if _, err := wh.DB().ExecContext(ctx, `CREATE TABLE app_orders AS
		FROM (VALUES (1, 'acme', 250), (2, 'acme', 40), (3, 'acme', 120), (4, 'globex', 15)) t(id, tenant, amount)`); err != nil {
		return err
	}

	plan, err := interlace.NewPlanner(wh, reg).Plan(ctx, interlace.PlanOptions{})
	if err != nil {
		return err
	}
	fmt.Fprintln(out, plan)
	res, err := interlace.NewExecutor(wh, interlace.ExecutorOptions{}).Apply(ctx, plan)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, res)

	fmt.Fprintln(out, "One of acme's orders changes.")
	if _, err := wh.DB().ExecContext(ctx, `UPDATE app_orders SET amount = 60 WHERE id = 2`); err != nil {
		return err
	}
	if res, err = wh.Build(ctx, reg); err != nil {
		return err
	}
	fmt.Fprintln(out, res)

	for _, tenant := range tenants {
		view, err := wh.Name(ctx, interlace.Prod, tenant+".revenue")
		if err != nil {
			return err
		}
		var totals string
		query := `SELECT string_agg(grade || ' ' || total, ', ' ORDER BY grade) FROM ` + view
		if err := wh.DB().QueryRowContext(ctx, query).Scan(&totals); err != nil {
			return err
		}
		fmt.Fprintf(out, "%s: %s\n", tenant, totals)
	}
	return nil
}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}
