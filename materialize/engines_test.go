package materialize_test

import (
	"cmp"
	"flag"
	"testing"

	"github.com/interlace-go/interlace/internal/testserver"
)

var seeds = flag.Int("seeds", 0, "run this many random histories of every strategy on every engine")

// effort is how much testing an engine gets.
type effort struct {
	seeds, runs int
	// sparing engines get each strategy in one configuration, and the first entry of a table of tests.
	sparing bool
}

// cases returns how many of a table's entries to take.
func (e effort) cases(all int) int {
	if e.sparing {
		return 1
	}
	return all
}

func eachEngine(t *testing.T, test func(*testing.T, *database, effort)) {
	t.Run("duckdb", func(t *testing.T) { test(t, openDuckDB(t), effort{seeds: cmp.Or(*seeds, 2), runs: 5}) })
	for _, s := range testserver.All {
		e := effort{seeds: cmp.Or(*seeds, 1), runs: 5, sparing: s.Sparing()}
		if s == testserver.Trino {
			e.runs = 2
		}
		t.Run(s.Name, func(t *testing.T) { test(t, newDatabase(t, s.Open(t), s.Schema(t)), e) })
	}
}
