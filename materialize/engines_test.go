package materialize_test

import "testing"

// effort is how much random testing an engine gets.
type effort struct{ seeds, runs, cases int }

func eachEngine(t *testing.T, test func(*testing.T, *database, effort)) {
	t.Run("duckdb", func(t *testing.T) { test(t, openDuckDB(t), effort{2, 6, 100}) })
}
