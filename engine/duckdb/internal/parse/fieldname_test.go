package parse_test

import (
	"testing"

	"github.com/interlace-go/interlace/internal/sqltree"
)

func TestProofsFollowFieldNames(t *testing.T) {
	d := open(t)
	for text, same := range map[string]bool{
		"SELECT struct_pack(#1) AS v FROM (SELECT 1 AS {p|q})":                            false,
		"SELECT (SELECT struct_pack(p)) AS v FROM (SELECT 1 AS {p|P})":                    false,
		"SELECT (SELECT p.struct_pack()) AS v FROM (SELECT 1 AS {p|P})":                   false,
		"SELECT struct_pack(b.p) AS v FROM (SELECT 1 AS p) a, (SELECT 1 AS {p|P}) b":      false,
		"SELECT struct_pack(p::INT) AS v FROM (SELECT 1 AS {p|P})":                        false,
		"SELECT struct_pack(max(p)) AS v FROM (SELECT 1 AS {p|P})":                        false,
		"SELECT v FROM (SELECT #1 AS x, struct_pack(x) AS v FROM (SELECT 1 AS {p|q}))":    false,
		"SELECT t AS v FROM (SELECT #1 FROM (SELECT 1 AS {p|q})) t":                       false,
		"SELECT t AS v FROM (SELECT b.p FROM (SELECT 1 AS p) a, (SELECT 1 AS {p|P}) b) t": false,
		"SELECT struct_pack(#1) AS v FROM (SELECT 1 AS p, {1|2} AS q)":                    true,
		"SELECT (SELECT struct_pack(p)) AS v FROM (SELECT 1 AS p, {1|2} AS q)":            true,
		"SELECT struct_pack(a := p + 1) AS v FROM (SELECT 1 AS {p|P})":                    true,
		"SELECT struct_pack(*COLUMNS('p')) AS v FROM (SELECT 1 AS p, {1|2} AS q)":         true,
	} {
		old, edited := sides(text)
		if got := d.rows(t, old) == d.rows(t, edited); got != same {
			t.Errorf("%s: DuckDB gives the same rows: %t", text, got)
		}
		diff := sqltree.Compare(sqltree.Version{Statement: d.parse(t, old)}, sqltree.Version{Statement: d.parse(t, edited)})
		if proved := diff.Reason == ""; proved != same {
			t.Errorf("%s: got %q", text, diff.Reason)
		}
	}
}
