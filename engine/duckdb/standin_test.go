package duckdb_test

import (
	"database/sql"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
)

func TestAStandInHasTheColumnsAskedFor(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	all, err := e.Describe(t.Context(), `SELECT * EXCLUDE (empty_struct) FROM test_all_types()`)
	noError(t, err)
	quick := 0
	for _, c := range all {
		want := []engine.Column{{Name: `it's "É" \ <`, Type: "BIGINT"}, c}
		standIn := e.Dialect().NoRows(want)
		if !strings.Contains(standIn, "CAST") {
			quick++
		}
		if got, err := e.Describe(t.Context(), `FROM `+standIn); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v and %v, want %v", got, err, want)
		}
		wantValue(t, e, `SELECT count(*) FROM `+standIn, "0")
	}
	if quick < 20 {
		t.Errorf("only %d types do without a cast", quick)
	}
	for _, argument := range []string{`NULL`, `''`, `'[]'`, `'[["a", "DECIMAL(99,1)"]]'`} {
		_, err := e.Describe(t.Context(), `FROM interlace_no_rows(`+argument+`)`)
		errorHas(t, err, "names and types")
	}
}

func TestFunctionsOutliveAnEngineWhileTheHostHasTheFileOpen(t *testing.T) {
	path := filepath.Join(t.TempDir(), "w.duckdb")
	noError(t, openEngine(t, duckdb.Config{Path: path}).Close())
	host, err := sql.Open("duckdb", path)
	noError(t, err)
	defer host.Close()
	for _, table := range []string{"first", "second"} {
		e := openEngine(t, duckdb.Config{Path: path})
		loadQuery(t, e, e, table, `FROM `+e.Dialect().NoRows([]engine.Column{{Name: "n", Type: "DATE"}}))
		noError(t, e.Close())
	}
}
