package interlace_test

import (
	"context"
	"testing"
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
)

// numbered is a model with an integer cursor on id, in one of its inputs.
func numbered(name, text, input string) model {
	return model{Name: name, SQL: text, Materialize: materialize.Cursor{Column: "id", Grain: materialize.GrainInteger, Inputs: map[string]string{input: "id"}}}
}

func restateIDs(start, end int64, names ...string) options {
	return options{Refresh: true, Restate: true, CursorStart: &start, CursorEnd: &end, Select: names}
}

func TestRestatedIntegersAreRedoneDownstream(t *testing.T) {
	f := newFixture(t, sql("src", `FROM 's.csv'`), numbered("up", `FROM src`, "src"), numbered("near", `FROM up`, "up"),
		sql("mid", `FROM up`), view("v", `FROM mid`), numbered("far", `FROM v`, "v"))
	f.file("s.csv", "id,v", "1,1", "3,1", "5,1")
	f.apply(options{})
	f.file("s.csv", "id,v", "1,1", "3,2")
	f.apply(restateIDs(3, 6, "src", "up"))
	f.apply(refresh)
	f.rows(`FROM near`, "1|1", "3|2")
	f.rows(`FROM far`, "1|1", "3|2")
}

func TestOneTablesIDsDoNotSendAnothersCursorBack(t *testing.T) {
	const join = `SELECT e.id, u.v FROM events e, users u`
	f := newFixture(t, sql("src", `FROM 's.csv'`), numbered("users", `FROM src`, "src"), sql("events", `FROM 'e.csv'`),
		numbered("near", join, "events"), sql("mid", join), numbered("far", `FROM mid`, "mid"))
	f.file("s.csv", "id,v", "1,1")
	f.file("e.csv", "id", "1", "20")
	f.apply(options{})
	f.file("s.csv", "id,v", "1,2")
	f.file("e.csv", "id", "20", "30")
	f.apply(refresh)
	f.rows(`FROM near`, "1|1", "20|2", "30|2")
	f.rows(`FROM far`, "1|1", "20|2", "30|2")
}

func TestFailedBatchDoesNotMakeAllOfAnUpstreamStale(t *testing.T) {
	down := model{Name: "down", SQL: `FROM recent`, Checks: []check.Check{check.Range("v", 0, nil)}, Materialize: materialize.Cursor{
		Column: "id", Grain: materialize.GrainInteger, Inputs: map[string]string{"recent": "id"}, Batch: materialize.Span{Count: 1},
	}}
	f := newFixture(t, sql("src", `FROM 's.csv'`), numbered("up", `FROM src`, "src"),
		sql("recent", `FROM up QUALIFY id > max(id) OVER () - 3`), down)
	f.file("s.csv", "id,v", "1,1")
	f.apply(options{})
	f.file("s.csv", "id,v", "1,1", "2,1")
	f.apply(refresh)
	f.file("s.csv", "id,v", "2,1", "3,1", "4,-1")
	f.fails(refresh, nil, "range_v")
	f.file("s.csv", "id,v", "2,1", "3,1", "4,1")
	f.apply(refresh)
	f.rows(`SELECT id FROM down`, "1", "2", "3", "4")
}

func TestNewInputDoesNotReplayACarriedTable(t *testing.T) {
	m := numbered("m", `SELECT id, 1 AS v FROM src`, "src")
	f := newFixture(t, sql("src", `FROM 's.csv'`), numbered("up", `FROM src`, "src"), m)
	f.file("s.csv", "id", "1", "2", "3")
	f.apply(options{})
	f.set(numbered("m", `SELECT id, 2 AS v FROM up`, "up"))
	f.apply(options{ForwardOnly: true})
	f.rows(`FROM m`, "1|1", "2|1", "3|2")
}

// reporting replaces its table, and says that it wrote these windows.
type reporting struct {
	materialize.Replace
	windows []materialize.Window
}

func (r reporting) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	o, err := r.Replace.Write(ctx, b)
	o.Windows = r.windows
	return o, err
}

func TestWindowsWithNoBoundAreRedoneDownstream(t *testing.T) {
	day := func(d int) time.Time { return time.Date(2020, 1, d, 0, 0, 0, 0, time.UTC) }
	for name, windows := range map[string][]materialize.Window{
		"no bounds":          {{}},
		"no start":           {{End: day(10)}},
		"no end, after one":  {{Start: day(1), End: day(4)}, {Start: day(3)}},
		"no end, before one": {{Start: day(1)}, {Start: day(3), End: day(4)}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, model{Name: "up", SQL: `FROM 's.csv'`, Materialize: reporting{windows: windows}},
				model{Name: "windowed", SQL: `FROM up`, Materialize: materialize.Windowed{Column: "d"}},
				model{Name: "cursored", SQL: `FROM up`, Materialize: materialize.Cursor{Column: "d", Grain: materialize.GrainDay, Inputs: map[string]string{"up": "d"}}})
			f.file("s.csv", "d,v", "2020-01-03,1", "2020-01-07,1", "2020-01-09,1")
			f.apply(options{})
			f.file("s.csv", "d,v", "2020-01-01,2", "2020-01-03,2", "2020-01-07,2", "2020-01-09,2")
			f.apply(refresh)
			f.rows(`SELECT day(d), v FROM windowed`, "1|2", "3|2", "7|2", "9|2")
			f.rows(`SELECT day(d), v FROM cursored`, "1|2", "3|2", "7|2", "9|2")
		})
	}
}
