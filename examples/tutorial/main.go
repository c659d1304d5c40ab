// Tutorial is the program that docs/tutorial.md builds up.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/relation"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type order struct {
	Tenant string
	Cents  int64
}

type sizedOrder struct {
	order
	Size string
}

func size(_ context.Context, o order) (sizedOrder, error) {
	if o.Cents >= 1000 {
		return sizedOrder{o, "large"}, nil
	}
	return sizedOrder{o, "small"}, nil
}

var sized = interlace.Map(interlace.Model{
	Name: "sized", DependsOn: []string{"orders"}, Version: "1", Pure: true, TenantKey: "tenant",
}, size)

type total struct {
	Size  string
	Cents int64
}

func show(ctx context.Context, tenant interlace.Namespace) {
	result, err := tenant.QueryRelation(ctx, `FROM revenue ORDER BY size`)
	must(err)
	totals, err := relation.Collect[total](ctx, result)
	must(err)
	fmt.Println(totals)
}

func main() {
	ctx := context.Background()
	wh, err := interlace.Open(ctx, interlace.Config{}) // set Path to keep the file
	must(err)
	defer wh.Close()
	_, err = wh.DB().ExecContext(ctx, `CREATE TABLE app_orders AS
		FROM (VALUES (1, 'acme', 2500), (2, 'acme', 400), (3, 'globex', 150)) t(id, tenant, cents)`)
	must(err)

	reg := interlace.NewRegistry()
	must(reg.Register(interlace.Model{Name: "orders", SQL: `SELECT id, tenant, cents FROM app_orders`}))
	res, err := wh.Build(ctx, reg)
	must(err)
	fmt.Print(res)

	must(reg.Register(sized))

	revenue := interlace.Model{
		Name:   "revenue",
		SQL:    `SELECT size, sum(cents)::BIGINT AS cents FROM sized GROUP BY size`,
		Checks: []check.Check{check.Range("cents", 0, nil)},
	}
	for _, tenant := range []string{"acme", "globex"} {
		must(reg.Namespace(tenant, nil).Register(revenue))
	}
	_, err = wh.Build(ctx, reg)
	must(err)
	show(ctx, wh.Namespace("acme")) // [{large 2500} {small 400}]

	_, err = wh.DB().ExecContext(ctx, `INSERT INTO app_orders VALUES (4, 'acme', 100), (5, 'globex', -900)`)
	must(err)
	_, err = wh.Build(ctx, reg)
	fmt.Println(interlace.ModelErrors(err)[0].Model) // globex.revenue
	show(ctx, wh.Namespace("acme"))                  // [{large 2500} {small 500}]
	show(ctx, wh.Namespace("globex"))                // [{small 150}]

	_, err = wh.DB().ExecContext(ctx, `UPDATE app_orders SET cents = 900 WHERE id = 5`)
	must(err)
	res, err = wh.Build(ctx, reg)
	must(err)
	acme, _ := res.Model("acme.revenue")
	fmt.Println(acme.Status)          // skipped
	show(ctx, wh.Namespace("globex")) // [{small 1050}]

	revenue.SQL = `SELECT 'all' AS size, sum(cents)::BIGINT AS cents FROM sized`
	must(reg.Namespace("acme", nil).Replace(revenue))
	executor := interlace.NewExecutor(wh, interlace.ExecutorOptions{})
	_, err = executor.Build(ctx, reg, interlace.PlanOptions{Env: "dev"})
	must(err)
	show(ctx, wh.Namespace("acme").In("dev")) // [{all 3000}]

	plan, err := interlace.NewPlanner(wh, reg).Plan(ctx, interlace.PlanOptions{})
	must(err)
	fmt.Println(plan.Breaking()) // [acme.revenue]
	_, err = executor.Apply(ctx, plan)
	must(err)

	_, err = wh.Rollback(ctx, interlace.RollbackOptions{})
	must(err)
	show(ctx, wh.Namespace("acme")) // [{large 2500} {small 500}]

	revenue.SQL = `SELECT size, sum(cents)::BIGINT AS cents FROM sized GROUP BY size`
	must(reg.Namespace("acme", nil).Replace(revenue))

	ctx, stop := context.WithTimeout(ctx, time.Second) // a service stops at shutdown
	defer stop()
	must(wh.KeepFresh(ctx, reg, interlace.KeepFreshOptions{Interval: 10 * time.Second}))
}
