package sqlast_test

import (
	"context"
	"fmt"
	"log"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/sqlast"
)

func Example() {
	ctx := context.Background()
	wh, err := interlace.Open(ctx, interlace.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer wh.Close()
	parser, err := wh.Parser(ctx)
	if err != nil {
		log.Fatal(err)
	}

	macros, err := sqlast.ParseMacros(`CREATE MACRO gross(net, rate := 0.2) AS net * (1 + rate)`)
	if err != nil {
		log.Fatal(err)
	}
	sql, err := sqlast.Expand(ctx, parser, `
		WITH paid AS (SELECT * FROM shop.Orders WHERE state = $state)
		SELECT town, sum(gross(cents)) AS total FROM paid JOIN customers USING (customer) GROUP BY town`, macros...)
	if err != nil {
		log.Fatal(err)
	}
	statement, err := parser.Parse(ctx, sql)
	if err != nil {
		log.Fatal(err)
	}

	summary, err := sqlast.Summarize(statement)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.ReadOnly, summary.Tables[0].Name, summary.Tables[1].Name, summary.Params)

	schema := map[string][]string{"shop.orders": {"customer", "state", "cents", "note"}, "customers": {"customer", "town"}}
	lineage := sqlast.Trace(statement, func(table string) []string { return schema[table] })
	for _, column := range lineage.Columns {
		fmt.Println(column.Name, column.Sources)
	}
	fmt.Println("rows", lineage.Rows)
	// Output:
	// true [shop Orders] [customers] [state]
	// town [customers.town]
	// total [shop.orders.cents]
	// rows [customers.customer customers.town shop.orders.customer shop.orders.state]
}

func ExampleParseMacros() {
	macros, err := sqlast.ParseMacros(`CREATE MACRO gross(net, rate := 0.2) AS net * (1 + rate);`)
	fmt.Println(macros[0].Name, macros[0].Params[1].Default, macros[0].Body, err)
	// Output: gross 0.2 net * (1 + rate) <nil>
}

func ExampleDialect() {
	fmt.Println(sqlast.MySQL.Quote("shop", "order"))
	fmt.Println(sqlast.DuckDB.Literal([]string{"O'Hare", "JFK"}))
	fmt.Println(sqlast.Postgres.Literal(`C:\data`))
	// Output:
	// `shop`.`order`
	// ['O''Hare', 'JFK'] <nil>
	// E'C:\\data' <nil>
}
