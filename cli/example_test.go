package cli_test

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/cli"
)

// A host whose models are Go values gets every verb for them.
func ExampleRun() {
	dir, err := os.MkdirTemp("", "shop")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)

	opts := cli.Options{
		Name: "shop data",
		Config: func(context.Context) (interlace.Config, error) {
			return interlace.Config{Path: filepath.Join(dir, "shop.duckdb")}, nil
		},
		Register: func(_ context.Context, reg *interlace.Registry) error {
			return reg.Register(
				interlace.Model{Name: "orders", SQL: "SELECT 1 AS id, 250 AS cents"},
				interlace.Model{Name: "revenue", SQL: "SELECT sum(cents) AS cents FROM orders"},
			)
		},
		Stderr: io.Discard,
	}
	ctx := context.Background()
	cli.Run(ctx, []string{"lineage"}, opts)
	cli.Run(ctx, []string{"apply"}, opts)
	cli.Run(ctx, []string{"query", "FROM revenue"}, opts)
	// Output:
	// orders
	// revenue <- orders
	// Result for prod: 2 built
	//   orders   built  +1 ~0 -0
	//   revenue  built  +1 ~0 -0
	// cents
	// 250
}
