package duckdb_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/engine/duckdb/internal/chunk"
)

const loadFunctions = `FROM duckdb_functions() WHERE starts_with(function_name, 'interlace_rows_')`

func loadQuery(t *testing.T, from, into engine.Session, table, query string) {
	t.Helper()
	_, err := into.Load(t.Context(), engine.Name{Table: table}, startRead(t, from, query))
	noError(t, err)
}

func TestLoadsKeepTheirOrderAtEverySize(t *testing.T) {
	e := openEngine(t, duckdb.Config{Settings: map[string]string{"threads": "4"}})
	for _, n := range []int{1, 2048, chunk.RowGroup, chunk.RowGroup + 1, chunk.WindowRows, 2*chunk.WindowRows + chunk.RowGroup + 2049} {
		loadQuery(t, e, e, "t", fmt.Sprintf(`SELECT i, if(i %% 3 > 0, -i, NULL) AS negated FROM range(%d) t(i)`, n))
		wantValue(t, e, `SELECT (count(*), count(*) FILTER (i = rowid AND negated IS NOT DISTINCT FROM if(i % 3 > 0, -i, NULL)))::TEXT FROM t`, fmt.Sprintf("(%d, %[1]d)", n))
		execAll(t, e, `DROP TABLE t`)
	}
}

func TestLongAndNestedValuesSurviveSeveralWindows(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	for name, query := range map[string]string{
		"long": `SELECT i, repeat('é', if(i // 3000 % 2 = 1, 1500, i % 20)) AS s FROM range(13000) t(i)`,
		"nested": fmt.Sprintf(`SELECT if(i %% 5 > 0, [{'n': if(i %% 3 > 0, i, NULL), 's': 'a rather long ' || i}], NULL) AS l FROM range(%d) t(i)`,
			chunk.RowGroup+3000),
	} {
		t.Run(name, func(t *testing.T) { wantSurvives(t, e, query) })
	}
}

func TestAStalledReaderHoldsUpNothing(t *testing.T) {
	e := openEngine(t, duckdb.Config{Settings: map[string]string{"threads": "2"}})
	tx := begin(t, e, engine.TxOptions{})
	rows := startRead(t, e, fmt.Sprintf(`FROM range(%d)`, chunk.WindowRows+10000))
	asked := false
	_, err := tx.Load(t.Context(), loadTarget, &hooked{RecordReader: rows, before: func(n int) {
		if n == chunk.WindowRows/2048+1 { // the first window is on its way
			asked = true
			loadQuery(t, e, e, "other", `FROM range(300000)`)
			wantValue(t, tx, `SELECT count(*) FROM range(300000)`, "300000")
		}
	}})
	if noError(t, err); !asked {
		t.Error("the reader never stalled")
	}
	wantValue(t, tx, `SELECT count(*) FROM duckdb_tables() WHERE temporary`, "0")
}

func TestLoadsShareTheirFunctions(t *testing.T) {
	path := filepath.Join(t.TempDir(), "w.duckdb")
	e := openEngine(t, duckdb.Config{Path: path})
	early, undone := begin(t, e, engine.TxOptions{}), begin(t, e, engine.TxOptions{})
	wantValue(t, early, `SELECT abs(-1)`, "1")
	loadQuery(t, e, undone, "undone", `SELECT 1 AS a`)
	noError(t, undone.Rollback())
	for i := range 3 {
		loadQuery(t, e, e, fmt.Sprint("t", i), fmt.Sprintf(`SELECT 1 AS column%d`, i))
	}
	wantValue(t, e, `SELECT count(*) `+loadFunctions, "1")
	loadQuery(t, e, early, "early", `SELECT 1 AS a`)
	noError(t, early.Commit())

	_, err := e.Exec(t.Context(), `SELECT `+valueOf(t, e, `SELECT min(function_name) `+loadFunctions)+`(7, 0)`)
	errorHas(t, err, "no load has these rows")

	noError(t, e.Close())
	e = openEngine(t, duckdb.Config{Path: path, ReadOnly: true})
	_, err = e.Load(t.Context(), engine.Name{Catalog: "temp", Schema: "main", Table: "t"}, startRead(t, e, `FROM early`))
	noError(t, err)
}

func TestLoadsRunSideBySide(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	var loads sync.WaitGroup
	for i := range 6 {
		rows := startRead(t, e, fmt.Sprintf(`SELECT %d AS owner FROM range(130000)`, i))
		loads.Go(func() {
			if _, err := e.Load(t.Context(), engine.Name{Table: fmt.Sprint("t", i)}, rows); err != nil {
				t.Error(err)
			}
		})
	}
	loads.Wait()
	for i := range 6 {
		wantValue(t, e, fmt.Sprintf(`SELECT count(*) FROM t%d WHERE owner = %[1]d`, i), "130000")
	}
}

func TestACharacterSplitBetweenValuesIsRefused(t *testing.T) {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	b.AppendValues([]string{strings.Repeat("a", 20) + "é"[:1], "", "é"[1:]}, nil)
	errorHas(t, loadColumn(t, openEngine(t, duckdb.Config{}), arrow.Field{Name: "s", Type: arrow.BinaryTypes.String}, b.NewArray()), "not UTF-8")
}
