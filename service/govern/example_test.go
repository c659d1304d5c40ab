package govern_test

import (
	"context"
	"fmt"
	"log"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/schedule"
)

func Example() {
	ctx := context.Background()
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	wh, err := interlace.Open(ctx, interlace.Config{})
	must(err)
	defer wh.Close()
	reg := interlace.NewRegistry()
	sched, err := schedule.New(ctx, wh, reg, schedule.Options{})
	must(err)
	roles := map[string]govern.Role{"mia": govern.Member, "ada": govern.Admin}
	g, err := govern.New(ctx, wh, reg, sched, govern.Options{
		Namespace: "acme",
		Role:      func(_ context.Context, user string) (govern.Role, error) { return roles[user], nil },
	})
	must(err)

	s, err := g.Create(ctx, "mia", govern.Definition{Name: "Target", Shared: true, Mode: govern.ModeTable, Table: "target", SQL: `SELECT 100 AS sales`})
	must(err)
	must(g.Schedule(ctx, "ada", s.ID, s.Version, schedule.Trigger{Cron: "0 3 * * *"}))

	s.SQL = `SELECT 120 AS sales`
	proposal, err := g.Edit(ctx, "mia", s.ID, s.Version, s.Definition)
	must(err)
	fmt.Print(proposal.Diff)
	fmt.Println(g.Approve(ctx, "mia", proposal.ID, ""))
	fmt.Println(g.Approve(ctx, "ada", proposal.ID, ""))
	// Output:
	// --- version 1
	// +++ proposed
	// @@ -1 +1 @@
	// -SELECT 100 AS sales
	// +SELECT 120 AS sales
	// approving needs the role admin, and mia has the role member
	// <nil>
}
