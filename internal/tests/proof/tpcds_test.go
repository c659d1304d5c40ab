package proof

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
)

var columnsToEdit = flag.Int("columns", 3, "how many TPC-DS columns to edit, one at a time")

func texts(t *testing.T, wh *interlace.Warehouse, query string) []string {
	t.Helper()
	rows, err := wh.DB().QueryContext(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	var all []string
	for rows.Next() {
		var s string
		if err := rows.Scan(&s); err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return all
}

// TestTPCDS builds the 99 queries as models over 24 upstream models, and then
// edits upstream columns.
func TestTPCDS(t *testing.T) {
	ctx := t.Context()
	// One thread, so that sums of floats and ties under LIMIT come out one way.
	wh, err := interlace.Open(ctx, interlace.Config{Settings: map[string]string{"threads": "1"}})
	if err != nil {
		t.Fatal(err)
	}
	defer wh.Close()
	if _, err := wh.DB().ExecContext(ctx, `CREATE SCHEMA raw; CALL dsdgen(sf = 0.01, schema = 'raw')`); err != nil {
		t.Fatal(err)
	}
	var models []interlace.Model
	for _, table := range texts(t, wh, `SELECT table_name FROM duckdb_tables() WHERE schema_name = 'raw'`) {
		models = append(models, interlace.Model{Name: table, SQL: "SELECT * FROM raw." + table})
	}
	queries := map[string]string{}
	for i, query := range texts(t, wh, `SELECT rtrim(query, E'; \n') FROM tpcds_queries() ORDER BY query_nr`) {
		name := fmt.Sprint("q", i+1)
		queries[name], models = query, append(models, interlace.Model{Name: name, SQL: query})
	}
	reg := interlace.NewRegistry()
	if err := reg.Register(models...); err != nil || len(queries) != 99 || len(models) != 99+24 {
		t.Fatalf("%d models: %v", len(models), err)
	}
	if _, err := wh.Build(ctx, reg); err != nil {
		t.Fatal(err)
	}
	rows := 0
	for name, query := range queries {
		got, want := texts(t, wh, "SELECT t::VARCHAR FROM "+name+" t ORDER BY 1"), texts(t, wh, "SELECT t::VARCHAR FROM (\n"+query+"\n) t ORDER BY 1")
		if rows += len(got); !slices.Equal(got, want) {
			t.Errorf("%s differs from its query", name)
		}
	}
	if rows < 1000 {
		t.Errorf("only %d rows were compared", rows)
	}
	editColumns(t, wh, reg, queries)
}

func editColumns(t *testing.T, wh *interlace.Warehouse, reg *interlace.Registry, queries map[string]string) {
	columns := texts(t, wh, `SELECT concat_ws(' ', table_name, column_name, data_type) FROM duckdb_columns() WHERE schema_name = 'raw' ORDER BY 1`)
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	columns = columns[:min(*columnsToEdit, len(columns))]
	var below, built int
	for _, c := range columns {
		parts := strings.Fields(c)
		table, column := parts[0], parts[1]
		if err := reg.Replace(interlace.Model{Name: table, SQL: fmt.Sprintf("SELECT * REPLACE (NULL::%s AS %s) FROM raw.%s", parts[2], column, table)}); err != nil {
			t.Fatal(err)
		}
		plan, err := interlace.NewPlanner(wh, reg).Plan(t.Context(), interlace.PlanOptions{})
		if err != nil {
			t.Fatal(err)
		}
		// TPC-DS gives each column a name of its own, so the text shows who could read it.
		named := regexp.MustCompile(`(?i)\b` + column + `\b`)
		for _, change := range plan.Changes[1:] {
			if below++; change.Build {
				built++
			}
			if change.Build && !named.MatchString(queries[change.Model]) {
				t.Errorf("%s is rebuilt for %s, which it does not read: %s", change.Model, column, change.Reason)
			}
			if !change.Build && named.MatchString(queries[change.Model]) {
				t.Logf("%s names %s, and is proved not to depend on it", change.Model, column)
			}
		}
		if err := reg.Replace(interlace.Model{Name: table, SQL: "SELECT * FROM raw." + table}); err != nil {
			t.Fatal(err)
		}
	}
	all := float64(len(columns) * len(queries))
	t.Logf("%d edits: of %.0f query builds, table-level dependencies need %d (%.1f%% avoided) and column proofs %d (%.1f%% avoided)",
		len(columns), all, below, 100-100*float64(below)/all, built, 100-100*float64(built)/all)
	if built*2 > below {
		t.Errorf("%d of %d were rebuilt", built, below)
	}
}
