package server

import (
	"fmt"
	"os"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/testserver"
)

// With its default settings, PostgreSQL cannot lock this many tables in one transaction.
func TestGCOfThousandsOfTables(t *testing.T) {
	if os.Getenv("INTERLACE_TEST_THOROUGH") == "" {
		t.Skip("takes minutes; set INTERLACE_TEST_THOROUGH=1")
	}
	const tenants, each = 45, 100
	w := newWorld(t, testserver.Postgres, true, nil)
	reg := interlace.NewRegistry()
	for tenant := range tenants {
		for i := range each {
			// Text gives each table a TOAST table and its index, which are locked too.
			m := interlace.Model{Name: fmt.Sprint("m", i), SQL: "SELECT 'a' AS label"}
			if i > 0 {
				m.SQL = "SELECT label FROM m0"
			}
			must(t, reg.Namespace(fmt.Sprint("tenant", tenant), nil).Register(m))
		}
	}
	_, err := w.wh.Build(t.Context(), reg)
	must(t, err)
	for tenant := range tenants {
		must(t, w.wh.DropNamespace(t.Context(), fmt.Sprint("tenant", tenant)))
	}
	const stored = "SELECT count(*) FROM pg_tables WHERE schemaname LIKE 'interlace%tenant%'"
	w.want(stored, fmt.Sprint(tenants*each))
	_, err = w.wh.GC(t.Context(), interlace.GCOptions{})
	must(t, err)
	w.want(stored, "0")
}
