package proof

import (
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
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
	models := map[string]string{}
	for i, sql := range all {
		models[fmt.Sprint("ordered", i+1)], models[fmt.Sprint("q", i+1)] = sql, finalOrder.ReplaceAllString(sql, "")
	}
	for name, sql := range models {
		s.must(s.reg.Register(interlace.Model{Name: name, SQL: sql}))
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
			s.wantEqual(models)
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

// wantEqual compares each model with its query: by Verify, which allows for float sums, or else exactly.
func (s *shop) wantEqual(models map[string]string) {
	verified, err := s.wh.Verify(s.Context(), s.reg, interlace.VerifyOptions{})
	s.must(err)
	left := maps.Clone(models)
	for _, v := range verified {
		if v.Pending {
			s.Errorf("%s is behind its inputs", v.Model)
		}
		delete(left, v.Model)
	}
	rows := func(query string) []string {
		return texts(s.T, s.wh, "SELECT whole_row::TEXT FROM ("+strings.TrimRight(query, "; \n")+") AS whole_row ORDER BY 1")
	}
	for name, sql := range left {
		if got, want := rows("FROM "+name), rows(sql); !slices.Equal(got, want) {
			s.Errorf("%s is not its query\ngot  %q\nwant %q", name, got, want)
		}
	}
	s.Logf("Verify left out %v", slices.Sorted(maps.Keys(left)))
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
