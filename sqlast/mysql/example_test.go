package mysql_test

import (
	"context"
	"fmt"
	"log"

	"github.com/interlace-go/interlace/sqlast"
	"github.com/interlace-go/interlace/sqlast/mysql"
)

func ExampleParser() {
	statement, err := mysql.Parser{}.Parse(context.Background(), "SELECT id FROM shop.`order` WHERE tenant = $tenant")
	if err != nil {
		log.Fatal(err)
	}
	summary, err := sqlast.Summarize(statement)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Tables[0].Name, summary.Params)
	// Output: [shop order] [tenant]
}
