package interlace_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
)

func Example_readme() {
	ctx := context.Background()
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}

	wh, err := interlace.Open(ctx, interlace.Config{})
	must(err)
	defer wh.Close()
	_, err = wh.DB().ExecContext(ctx, `CREATE TABLE app_orders AS FROM (VALUES ('acme', 'tea', 40), ('globex', 'tea', 7)) t(tenant, product, cents)`)
	must(err)

	reg := interlace.NewRegistry()
	must(reg.Register(interlace.Model{Name: "orders", SQL: `FROM app_orders`, TenantKey: "tenant"}))
	for _, tenant := range []string{"acme", "globex"} {
		must(reg.Namespace(tenant, nil).Register(interlace.Model{
			Name:   "revenue",
			SQL:    `SELECT product, sum(cents) AS cents FROM orders GROUP BY product`,
			Checks: []check.Check{check.Range("cents", 0, nil)},
		}))
	}
	_, err = wh.Build(ctx, reg)
	must(err)

	_, err = wh.DB().ExecContext(ctx, `INSERT INTO app_orders VALUES ('acme', 'tea', 2)`)
	must(err)
	res, err := wh.Build(ctx, reg) // or wh.KeepFresh, to go on
	must(err)
	for _, m := range res.Models {
		fmt.Println(m.Model, m.Status) // orders built, acme.revenue built, globex.revenue skipped
	}
	// Output:
	// orders built
	// acme.revenue built
	// globex.revenue skipped
}

func TestTheReadmeShowsTheExampleThatRuns(t *testing.T) {
	readme, readmeErr := os.ReadFile("README.md")
	source, err := os.ReadFile("readme_test.go")
	if err := errors.Join(readmeErr, err); err != nil {
		t.Fatal(err)
	}
	_, code, _ := strings.Cut(string(readme), "```go")
	code, _, found := strings.Cut(code, "```")
	flat := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	if !found || !strings.Contains(flat(string(source)), flat(code)) {
		t.Error("the README's Go code is not Example_readme")
	}
}
