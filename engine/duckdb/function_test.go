package duckdb_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
)

func TestDefine(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	define := func(name string, fn any) error { return e.Define(t.Context(), engine.Function{Name: name, Func: fn}) }
	noError(t, define("times", strings.Repeat))
	noError(t, define("next_day", func(t time.Time) time.Time { return t.AddDate(0, 0, 1) }))
	noError(t, define("flip", func(n *int) (*int, error) {
		switch {
		case n == nil:
			return new(0), nil
		case *n < 0:
			return nil, errors.New("negative")
		}
		return nil, nil
	}))
	wantValue(t, e, `SELECT [times('ab', 2), times(NULL, 2), flip(NULL)::TEXT, flip(1)::TEXT, next_day(DATE '2024-02-28')::TEXT]::TEXT`,
		`[abab, NULL, 0, NULL, '2024-02-29 00:00:00+00']`)

	_, err := e.Exec(t.Context(), `SELECT flip(-range) FROM range(3)`)
	errorHas(t, err, "function flip: negative")
	_, err = e.Exec(t.Context(), `SELECT times('a', -range) FROM range(3)`)
	errorHas(t, err, "function times panicked")

	noError(t, define("TIMES", func(string, int) string { return "replaced" }))
	wantValue(t, e, `SELECT times('a', 1)`, "replaced")
	errorHas(t, define("times", strings.ToUpper), "other types")
	errorHas(t, define("upper", strings.ToUpper), "already has")
	errorHas(t, define("words", strings.Fields), "cannot pass []string")
	errorHas(t, define("nothing", nil), "needs")
}
