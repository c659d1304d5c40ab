package project_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project"
)

// One load serves every tenant. A host would pass os.DirFS or an embed.FS.
func Example() {
	p, err := project.Load(fstest.MapFS{
		"seeds/orders.csv": {Data: []byte("tenant,amount\nacme,10\nacme,5\nglobex,7\n")},
		"models/total.sql": {Data: []byte(`
			/* interlace: {checks: [{not_null: amount}]} */
			SELECT sum(amount)::INTEGER AS amount FROM orders WHERE tenant = $tenant`)},
	}, project.Options{})
	if err != nil {
		log.Fatal(err)
	}
	reg := interlace.NewRegistry()
	for _, tenant := range []string{"acme", "globex"} {
		if err := p.Register(reg.Namespace(tenant, interlace.Params{"tenant": tenant})); err != nil {
			log.Fatal(err)
		}
	}

	ctx := context.Background()
	wh, err := interlace.Open(ctx, interlace.Config{})
	if err != nil {
		log.Fatal(err)
	}
	defer wh.Close()
	if _, err := wh.Build(ctx, reg); err != nil {
		log.Fatal(err)
	}
	var acme, globex int
	if err := wh.DB().QueryRowContext(ctx, `FROM acme.total a, globex.total g`).Scan(&acme, &globex); err != nil {
		log.Fatal(err)
	}
	fmt.Println(acme, globex)
	// Output: 15 7
}

func ExampleProject_Err() {
	p, err := project.Load(fstest.MapFS{
		"models/orders.sql": {Data: []byte("-- @kind: merge\n-- @uniqe_key: id\nSELECT 1 AS id")},
	}, project.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Err())
	// Output: models/orders.sql:2: model orders: unknown directive @uniqe_key (did you mean unique_key?)
}
