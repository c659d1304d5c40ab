package checks

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/internal/rules"
)

func TestRulesDoNotRound(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := duckdb.Open(t.Context(), duckdb.Config{})
	must(err)
	defer db.Close()
	golden := func(value string) string {
		path := filepath.Join(t.TempDir(), "g.csv")
		must(os.WriteFile(path, []byte("c\n"+value+"\n"), 0o600))
		return "golden('" + path + "')"
	}
	for _, c := range []struct{ typ, values, passes, fails string }{
		{"DECIMAL(9,2)", "1.00, 1.01", "median(c, =, 1.005)", "median(c, <=, 1.00)"},
		{"DECIMAL(38,18)", "0.1, 0.2", "median(c, =, 0.15)", "median(c, >, 0.15)"},
		{"DECIMAL(9,0)", "0, 1", "percentile(c, 0.57, =, 0.57)", "percentile(c, 0.29, <, 0.29)"},
		{"INTEGER", "2", "range(c, '-1', '2.4')", "range(c, 0, '1.6')"},
		{"HUGEINT", "2", "sum(c, <, '2.4')", "compare(c, =, '2.4')"},
		{"DECIMAL(2,1)", "1.5", "accepted_values(c, '1.50')", "accepted_values(c, '1.54', 3)"},
		{"TINYINT", "1", "accepted_values(c, True)", "accepted_values(c, False)"},
		{"DATE", "'2030-01-01'", "compare(c, <, '2030-01-01 13:00:00')", "range(c, '2030-01-01T13:00:00')"},
		{"DECIMAL(2,1)", "1.5", golden("1.500"), golden("1.54")},
		{"HUGEINT", "2", golden("2.0"), golden("2.0000000001")},
		{"HUGEINT", "'1e30'", golden("1e30"), golden("2e30")},
		{"INTEGER[]", "[1]", golden("[1]"), golden("[1.4]")},
		{"DATE", "'2030-01-01'", golden("2030-01-01 00:00:00"), golden("2030-01-01 13:00:00")},
		{"TIMESTAMP_S", "'2030-01-01'", golden("2030-01-01"), golden("2030-01-01 00:00:00.2")},
		{"TIMESTAMP", "'9999-12-31'", golden("9999-12-31"), golden("9999-12-30")},
	} {
		_, err := db.Exec(t.Context(), "CREATE OR REPLACE TABLE __this AS SELECT unnest(["+c.values+"])::"+c.typ+" AS c")
		must(err)
		target := Target{
			Columns: []engine.Column{{Name: "c", Type: c.typ}},
			Query:   func(ctx context.Context, sql string) (engine.Rows, error) { return db.Query(ctx, sql) },
		}
		for call, want := range map[string]check.Status{c.passes: check.Passed, c.fails: check.Failed} {
			rule, args, err := rules.ParseCall(call)
			must(err)
			made, err := check.New(rule, args)
			must(err)
			if r := Run(t.Context(), target, []check.Check{made})[0]; r.Status != want || strings.Contains(r.Message, "no sample") {
				t.Errorf("%s on %s %s: want %s, got %s", call, c.typ, c.values, want, r)
			}
		}
	}
}
