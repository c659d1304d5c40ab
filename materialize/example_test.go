package materialize_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

func ExampleMerge() {
	ctx := context.Background()
	wh, err := interlace.Open(ctx, interlace.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer wh.Close()

	reg := interlace.NewRegistry()
	err = reg.Register(interlace.Model{
		Name:        "stock",
		SQL:         `SELECT sku, qty FROM delivery`,
		Materialize: materialize.Merge{Key: []string{"sku"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, rows := range []string{`('bolt', 5), ('nut', 2)`, `('nut', 9), ('washer', 1)`} {
		if _, err := wh.DB().ExecContext(ctx, `CREATE OR REPLACE TABLE delivery AS FROM (VALUES `+rows+`) t(sku, qty)`); err != nil {
			log.Fatal(err)
		}
		res, err := wh.Build(ctx, reg)
		if err != nil {
			log.Fatal(err)
		}
		stock, _ := res.Model("stock")
		fmt.Println(stock.Inserted, "inserted,", stock.Updated, "updated")
	}
	// Output:
	// 2 inserted, 0 updated
	// 1 inserted, 1 updated
}

func ExampleParseSpan() {
	span, err := materialize.ParseSpan("1d6h")
	fmt.Println(span == materialize.Span{Duration: 30 * time.Hour}, err)
	// Output: true <nil>
}
