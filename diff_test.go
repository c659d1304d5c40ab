package interlace_test

import (
	"context"
	"fmt"
	"log"

	"github.com/interlace-go/interlace"
)

func ExampleWarehouse_Diff() {
	ctx := context.Background()
	wh, err := interlace.Open(ctx, interlace.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer wh.Close()

	publish := func(env, rows string) {
		reg := interlace.NewRegistry()
		if err := reg.Register(interlace.Model{Name: "prices", SQL: "FROM (VALUES " + rows + ") t(id, price)"}); err != nil {
			log.Fatal(err)
		}
		plan, err := interlace.NewPlanner(wh, reg).Plan(ctx, interlace.PlanOptions{Env: env})
		if err != nil {
			log.Fatal(err)
		}
		if _, err := interlace.NewExecutor(wh, interlace.ExecutorOptions{}).Apply(ctx, plan); err != nil {
			log.Fatal(err)
		}
	}
	publish("prod", "(1, 10.00), (2, 20.00)")
	publish("dev", "(1, 10.01), (2, 25.00), (3, 30.00)")

	diff, err := wh.Diff(ctx, interlace.DiffOptions{From: "prod", To: "dev", Rules: map[string]interlace.DiffRules{
		"prices": {Key: []string{"id"}, ByColumn: map[string]interlace.Tolerance{"price": {Absolute: 0.01}}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	rows := diff.Models[0].Rows
	fmt.Println(diff.Equal(), rows.Equal, rows.Unequal, rows.OnlyFrom, rows.OnlyTo)
	// Output: false 1 1 0 1
}
