package schedule_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/schedule"
)

func Example() {
	ctx := context.Background()
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	wh, err := interlace.Open(ctx, interlace.Config{})
	must(err)
	defer wh.Close()
	reg := interlace.NewRegistry()
	must(reg.Register(
		interlace.Model{Name: "orders", SQL: `SELECT 42 AS amount`, Schedule: interlace.Schedule{Every: time.Hour}},
		interlace.Model{Name: "revenue", SQL: `SELECT sum(amount) AS total FROM orders`},
	))

	s, err := schedule.New(ctx, wh, reg, schedule.Options{})
	must(err)
	must(s.SetTrigger(ctx, "revenue", schedule.Trigger{Models: []string{"orders"}}))
	must(s.Tick(ctx)) // a service would say: go s.Run(ctx)

	statuses, err := s.Statuses(ctx)
	must(err)
	for _, status := range statuses {
		fmt.Printf("%s: %s, %s\n", status.Model, status.Trigger, status.LastRun.Outcome)
	}
	// Output:
	// orders: Every hour, succeeded
	// revenue: After orders, succeeded
}
