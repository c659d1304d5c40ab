package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project"
	"github.com/interlace-go/interlace/relation"
)

// says runs a verb, and wants its exit code and some words in what it prints.
func says(t *testing.T, opts Options, line string, code int, words ...string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	opts.Stdout, opts.Stderr = &stdout, &stderr
	got := Run(t.Context(), strings.Fields(line), opts)
	said := stdout.String() + stderr.String()
	if got != code || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(said, w) }) {
		t.Fatalf("%s: exit %d, want %d and %q in:\n%s", line, got, code, words, said)
	}
}

type fee struct{ ID, Cents int64 }

// fees registers a Go model of one row.
func fees(cents int64) func(context.Context, *interlace.Registry) error {
	return func(_ context.Context, reg *interlace.Registry) error {
		return reg.Register(interlace.Model{
			Name: "fees", Version: fmt.Sprint(cents), Materialize: materialize.Merge{Key: []string{"id"}},
			Func: func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
				return relation.FromSlice([]fee{{1, cents}})
			},
		})
	}
}

func TestAHostAddsToAProject(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := writeFile("models/total.sql", "MODEL ();\nSELECT @twice('sum(cents)') AS cents FROM fees"); err != nil {
		t.Fatal(err)
	}
	opts := Options{Register: fees(3), Project: project.Options{Macros: map[string]project.TextMacro{
		"twice": func(c project.MacroCall) (string, error) { return fmt.Sprint("2 * ", c.Args[0]), nil },
	}}}
	says(t, opts, "lineage", exitOK, "total <- fees")
	says(t, opts, "apply", exitOK, "2 built")
	opts.Register = fees(4)
	says(t, opts, "apply -e dev", exitOK)
	says(t, opts, "diff prod:dev", exitFailure, "paired on id", "3 -> 4")
}

func TestAHostWithNoProject(t *testing.T) {
	t.Chdir(t.TempDir())
	opts := Options{Name: "shop data", Register: fees(3), Config: func(context.Context) (interlace.Config, error) {
		return interlace.Config{Path: "shop.duckdb"}, nil
	}}
	says(t, opts, "plan", exitOK, "+ fees")
	if entries, err := os.ReadDir("."); err != nil || len(entries) > 0 {
		t.Errorf("a plan wrote %v, %v", entries, err)
	}
	says(t, opts, "apply --target dev", exitUsage, "See 'shop data apply --help'")
	says(t, opts, "apply", exitOK)
	says(t, opts, "plan", exitOK, "no definition has changed")

	opts.Register = func(context.Context, *interlace.Registry) error { return errors.New("no tenants today") }
	says(t, opts, "apply --force", exitFailure, "no tenants today")
}

func TestQueryAsATenant(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(
		writeFile("models/orders.sql", "/* interlace: {tenant_key: shop} */ FROM (VALUES ('acme', 1), ('zeta', 20)) t(shop, n)"),
		writeFile("models/rates.sql", "MODEL (shared true);\nSELECT 300 AS rate"),
		writeFile("models/private.sql", "SELECT 1 AS n"),
	)
	if err != nil {
		t.Fatal(err)
	}
	opts := Options{Register: func(_ context.Context, reg *interlace.Registry) error {
		return reg.Namespace("acme", nil).Register(interlace.Model{Name: "total", SQL: "SELECT sum(n) + max(rate) AS n FROM orders, rates"})
	}}
	says(t, opts, "apply", exitOK)
	says(t, opts, `query --namespace acme --json FROM"total"`, exitOK, `"n": 301`)
	says(t, opts, `query --namespace acme -f csv SELECT(count(*))FROM"orders"`, exitOK, "\n1\n")
	says(t, opts, `query --namespace acme FROM"private"`, exitFailure, "private")
	says(t, opts, `query --namespace= FROM"private"`, exitUsage)
}
