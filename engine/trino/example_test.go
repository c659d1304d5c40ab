package trino_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/interlace-go/interlace/engine/trino"
)

func ExampleOpen() {
	ctx := context.Background()
	e, err := trino.Open(ctx, trino.Config{DSN: os.Getenv("TRINO_DSN")})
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
