package engine_test

import (
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// SQL that is put together through a session's Dialect works on every engine.
func ExampleDialect() {
	for _, d := range []*engine.Dialect{{SQL: sqltree.Postgres}, {SQL: sqltree.MySQL}} {
		fmt.Println("SELECT", d.Quote("unit price"), "FROM", d.Table(engine.Name{Schema: "shop", Table: "order"}))
	}
	// Output:
	// SELECT "unit price" FROM "shop"."order"
	// SELECT `unit price` FROM `shop`.`order`
}
