package postgres_test

import (
	"context"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/interlace-go/interlace/engine/postgres"
)

// A service lends the engine the pool that it already has.
func ExampleOpen() {
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	e, err := postgres.Open(ctx, postgres.Config{Pool: pool})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close() // leaves the pool open
}
