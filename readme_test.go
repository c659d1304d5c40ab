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

	reg := interlace.NewRegistry()
	err := reg.Register(interlace.Model{
		Name:      "orders",
		SQL:       `FROM (VALUES (1, 'acme', 40), (2, 'acme', 2), (3, 'globex', 7)) t(id, tenant, amount)`,
		TenantKey: "tenant",
	})
	for _, tenant := range []string{"acme", "globex"} {
		err = errors.Join(err, reg.Namespace(tenant, nil).Register(interlace.Model{
			Name:   "sales",
			SQL:    `SELECT id, amount FROM orders`,
			Checks: []check.Check{check.NotNull("amount")},
		}))
	}
	must(err)
	wh, err := interlace.Open(ctx, interlace.Config{}) // set Path to keep the file
	must(err)
	defer wh.Close()
	_, err = wh.Build(ctx, reg)
	must(err)
	var total int
	must(wh.DB().QueryRowContext(ctx, `SELECT sum(amount)::INT FROM acme.sales`).Scan(&total))
	fmt.Println(total) // 42
	// Output: 42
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
