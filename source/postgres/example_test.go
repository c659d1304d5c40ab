package postgres_test

import (
	"context"
	"fmt"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/source"
	"github.com/interlace-go/interlace/source/postgres"
)

func Example() {
	app := source.New("app", postgres.Source{DSN: "postgres://reader@127.0.0.1/app", Slot: "reports", Tables: []string{"orders"}})
	reg := interlace.NewRegistry()
	if err := reg.Register(app.Model("orders", "orders")); err != nil {
		panic(err)
	}
	wh, err := interlace.Open(context.Background(), interlace.Config{})
	if err != nil {
		panic(err)
	}
	defer wh.Close()
	// A plan does not connect. Applying it, or wh.Build, copies the table.
	plan, err := interlace.NewPlanner(wh, reg).Plan(context.Background(), interlace.PlanOptions{})
	if err != nil {
		panic(err)
	}
	fmt.Println(plan.Changes[0].Model, plan.Changes[0].Kind)
	// Output: orders added
}
