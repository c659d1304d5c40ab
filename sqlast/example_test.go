package sqlast_test

import (
	"fmt"

	"github.com/interlace-go/interlace/sqlast"
)

func ExampleCanonical() {
	fmt.Println(sqlast.Canonical(sqlast.DuckDB, `
		SELECT SUM(amount) AS Total -- in cents
		FROM Orders WHERE state = 'NY';`))
	// Output: select sum ( amount ) as Total from orders where state = 'NY' <nil>
}

func ExampleParseMacros() {
	macros, err := sqlast.ParseMacros(`CREATE MACRO gross(net, rate := 0.2) AS net * (1 + rate);`)
	fmt.Println(macros[0].Name, macros[0].Params[1].Default, macros[0].Body, err)
	// Output: gross 0.2 net * (1 + rate) <nil>
}

func ExampleDialect_Literal() {
	fmt.Println(sqlast.DuckDB.Literal([]string{"O'Hare", "JFK"}))
	fmt.Println(sqlast.Postgres.Literal(`C:\data`))
	// Output:
	// ['O''Hare', 'JFK'] <nil>
	// E'C:\\data' <nil>
}
