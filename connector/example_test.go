package connector_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/connector"
	"github.com/interlace-go/interlace/project"
)

func Example() {
	files := fstest.MapFS{
		"models/squares.sql": {Data: []byte("-- @fetch\nSELECT value::BIGINT AS n FROM counter()")},
		"lib/counter.star": {Data: []byte(`
def fetch(page):
    n = page.cursor or 1
    return {"rows": [{"value": n * n}], "next": n + 1 if n < 3 else None}
`)},
	}
	proj, err := project.Load(files, project.Options{Connector: connector.New(files, connector.Options{})})
	if err != nil {
		log.Fatal(err)
	}
	reg := interlace.NewRegistry()
	if err := proj.Register(reg.Scope); err != nil {
		log.Fatal(err)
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
	var squares string
	if err := wh.DB().QueryRow(`SELECT list(n)::TEXT FROM squares`).Scan(&squares); err != nil {
		log.Fatal(err)
	}
	fmt.Println(squares)
	// Output: [1, 4, 9]
}
