package bigquery_test

import (
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/bigquery"
)

func ExampleDialect() {
	d := bigquery.Dialect()
	d.MaxName = 300
	fmt.Println(d.Table(engine.Name{Schema: "sales", Table: "orders"}), d.ParseType("TIMESTAMP").Zoned)
	// Output: `sales`.`orders` true
}
