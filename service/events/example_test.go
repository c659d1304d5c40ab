package events_test

import (
	"context"
	"fmt"
	"log"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/events"
)

func Example() {
	ctx := context.Background()
	wh, err := interlace.Open(ctx, interlace.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer wh.Close()
	reg := interlace.NewRegistry()
	err = reg.Register(events.Model("raw.clicks",
		events.Field{Name: "page", Type: "VARCHAR", NotNull: true},
		events.Field{Name: "received_at", Type: "TIMESTAMPTZ"},
	))
	if err != nil {
		log.Fatal(err)
	}

	collector := events.NewCollector(wh, reg, events.Options{}) // also an http.Handler
	defer collector.Close()
	fmt.Println(collector.Collect(ctx, "raw.clicks", map[string]any{"page": "/"}, map[string]any{"page": "/pricing"}))
	fmt.Println(collector.Collect(ctx, "raw.clicks", map[string]any{"page": 404}))

	res, err := wh.Build(ctx, reg)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(res.Models[0].Inserted, "rows")
	// Output:
	// <nil>
	// bad event: field "page" must be VARCHAR, but is a number
	// 2 rows
}
