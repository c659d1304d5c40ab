package interlace_test

import (
	"context"
	"fmt"
	"log"

	"github.com/interlace-go/interlace"
)

func ExampleWarehouse_KeepFresh() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	wh, err := interlace.Open(ctx, interlace.Config{})
	must(err)
	defer wh.Close()
	reg := interlace.NewRegistry()
	must(reg.Namespace("acme", nil).Register(interlace.Model{Name: "orders", SQL: `SELECT 1 AS id`}))

	must(wh.KeepFresh(ctx, reg, interlace.KeepFreshOptions{OnStatus: func(units []interlace.UnitStatus) {
		fmt.Println(units[0].Models, "fresh:", !units[0].FreshAt.IsZero())
		stop() // a service would go on
	}}))
	// Output: [acme.orders] fresh: true
}
