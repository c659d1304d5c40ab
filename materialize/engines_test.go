package materialize_test

import (
	"flag"
	"testing"

	"github.com/interlace-go/interlace/internal/testserver"
)

var seeds = flag.Int("seeds", 0, "run this many random histories of every strategy on every engine")

// effort is how much testing an engine gets.
type effort struct {
	seeds, runs int
	// cases limits the entries that are taken from a table of tests.
	cases int
	// only, if set, names the strategies that get random histories.
	only []string
}

func effortFor(engine string) effort {
	e := effort{seeds: 1, runs: 5, cases: 100}
	switch engine {
	case "duckdb":
		e.seeds = 2
	case "trino":
		// A write takes a second or more.
		e = effort{seeds: 1, runs: 2, cases: 3, only: []string{"full merge", "tracked", "windowed", "scd", "scd observed"}}
	}
	if *seeds > 0 {
		e.seeds, e.only = *seeds, nil
	}
	return e
}

func eachEngine(t *testing.T, test func(*testing.T, *database, effort)) {
	t.Run("duckdb", func(t *testing.T) { test(t, openDuckDB(t), effortFor("duckdb")) })
	for _, s := range testserver.All {
		t.Run(s.Name, func(t *testing.T) { test(t, newDatabase(t, s.Open(t), s.Schema(t)), effortFor(s.Name)) })
	}
}
