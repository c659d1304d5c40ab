package interlace_test

import (
	"testing"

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
	f.file("s.csv", "id,v", "4,1")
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
