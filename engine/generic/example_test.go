package generic_test

import (
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/generic"
)

func ExampleProduct() {
	view := engine.Name{Schema: "sales", Table: "orders"}
	for _, p := range []generic.Product{generic.Snowflake(), generic.BigQuery("eu"), generic.Oracle()} {
		fmt.Println(p.SQL, p.Table(view))
	}
	// Output:
	// snowflake "SALES"."ORDERS"
	// bigquery `sales`.`orders`
	// oracle "SALES.ORDERS"
}
