package push_test

import (
	"context"
	"fmt"
	"log"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/push"
)

func Example() {
	ctx := context.Background()
	wh, err := interlace.Open(ctx, interlace.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer wh.Close()

	crm := push.SinkFunc(func(_ context.Context, b *push.Batch) ([]push.Result, error) {
		for _, row := range b.Rows {
			fmt.Println(row.ID, row.Change, row.Values)
		}
		return nil, nil // all are delivered
	})
	reg := interlace.NewRegistry()
	err = reg.Register(interlace.Model{
		Name:        "customers",
		SQL:         `SELECT email, plan FROM signups`,
		Materialize: materialize.Merge{Key: []string{"email"}},
		Push:        &push.Config{Sink: crm},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range []string{
		`CREATE TABLE signups AS SELECT 'ada@example.org' AS email, 'free' AS plan`,
		`UPDATE signups SET plan = 'team'`,
	} {
		if _, err := wh.DB().ExecContext(ctx, change); err != nil {
			log.Fatal(err)
		}
		if _, err := wh.Build(ctx, reg); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// 1 insert [ada@example.org free]
	// 1 update_preimage [ada@example.org free]
	// 1 update_postimage [ada@example.org team]
}
