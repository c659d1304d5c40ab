package mysql_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/interlace-go/interlace/engine/mysql"
)

func ExampleOpen() {
	ctx := context.Background()
	e, err := mysql.Open(ctx, mysql.Config{DSN: os.Getenv("MYSQL_DSN")})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()

	columns, err := e.Describe(ctx, "SELECT * FROM shop.orders")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(columns)
}
