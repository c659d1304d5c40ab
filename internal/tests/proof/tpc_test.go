package proof

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

var withTPCDS = flag.Bool("tpcds", false, "also maintain the 99 queries of TPC-DS")

// finalOrder matches the ORDER BY and LIMIT that end a query.
var finalOrder = regexp.MustCompile(`(?is)\bORDER\s+BY\b(?:[^()]|\((?:[^()]|\([^()]*\))*\))*$|\bLIMIT\s+\d+\s*;?\s*$`)

// maintainTPC builds a benchmark's queries as models, with and without their final order, and
// changes every table twice. It returns how many of those without were maintained both times.
func maintainTPC(t *testing.T, generate string, scale float64, queries string) (maintained int) {
	// One thread, so that ties under LIMIT come out one way.
	wh, err := interlace.Open(t.Context(), interlace.Config{Settings: map[string]string{"threads": "1"}})
	s := &shop{T: t, wh: wh, reg: interlace.NewRegistry()}
	s.must(err)
	t.Cleanup(func() { s.must(wh.Close()) })
	s.exec("CREATE SCHEMA raw; CALL %s(sf = %g, schema = 'raw')", generate, scale)
	tables := texts(t, wh, "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'raw' ORDER BY 1")
	s.exec("CREATE SCHEMA src")
	for _, name := range tables {
		s.exec("CREATE TABLE src.%s AS SELECT rowid AS id, * FROM raw.%[1]s WHERE rowid %% 101 <> 7 LIMIT 20000", name)
		s.must(s.reg.Register(
			interlace.Model{Name: "stored_" + name, SQL: "FROM src." + name, Materialize: materialize.FullMerge{Key: []string{"id"}}},
			interlace.Model{Name: name, SQL: "SELECT * EXCLUDE (id) FROM stored_" + name, Materialize: materialize.View{}}))
	}
	all := texts(t, wh, "SELECT query FROM "+queries+"() ORDER BY query_nr")
	for i, sql := range all {
		s.must(s.reg.Register(
			interlace.Model{Name: fmt.Sprint("ordered", i+1), SQL: sql},
			interlace.Model{Name: fmt.Sprint("q", i+1), SQL: finalOrder.ReplaceAllString(sql, "")}))
	}
	executor := interlace.NewExecutor(wh, interlace.ExecutorOptions{MaintainFrom: 1})
	inFull := map[string]string{}
	for round := range 3 {
		res, err := executor.Build(t.Context(), s.reg, interlace.PlanOptions{Refresh: true})
		s.must(err)
		if round > 0 {
			for _, m := range res.Models {
				if strings.HasPrefix(m.Model, "q") && !m.Delta {
					inFull[m.Model] = m.Reason
				}
				if strings.Contains(m.Reason, "changes failed") {
					t.Errorf("%s: %s", m.Model, m.Reason)
				}
			}
			verified, err := wh.Verify(t.Context(), s.reg, interlace.VerifyOptions{})
			if s.must(err); len(verified) != 2*len(all) || strings.Contains(fmt.Sprint(verified), "true") {
				t.Fatalf("not all were compared: %v", verified)
			}
		}
		for _, name := range tables {
			// One row goes, one comes, and one takes the values of its neighbour but for its own key.
			s.exec("DELETE FROM src.%s WHERE id = %d", name, 4*round+1)
			s.exec("INSERT INTO src.%s SELECT rowid, * FROM raw.%[1]s WHERE rowid = %d AND rowid < 20000", name, 101*round+7)
			s.exec("CREATE OR REPLACE TABLE src.moved AS SELECT t.id, t.own, n.* EXCLUDE (id, own) FROM src.%s t (id, own), src.%[1]s n (id, own) WHERE t.id = %d AND n.id = t.id + 1", name, 4*round+2)
			s.exec("DELETE FROM src.%s WHERE id IN (SELECT id FROM src.moved); INSERT INTO src.%[1]s FROM src.moved", name)
		}
	}
	for i := range all {
		if why := inFull[fmt.Sprint("q", i+1)]; why != "" {
			t.Logf("%d: %s", i+1, why)
		}
	}
	t.Logf("%d of %d were maintained", len(all)-len(inFull), len(all))
	return len(all) - len(inFull)
}

func TestTPCHIsMaintained(t *testing.T) {
	if n := maintainTPC(t, "dbgen", 0.002, "tpch_queries"); n < 12 {
		t.Errorf("only %d were maintained", n)
	}
}

func TestTPCDSIsMaintained(t *testing.T) {
	if !*withTPCDS {
		t.Skip("it takes minutes: give -tpcds")
	}
	if n := maintainTPC(t, "dsdgen", 0.01, "tpcds_queries"); n == 0 {
		t.Error("none was maintained")
	}
}
