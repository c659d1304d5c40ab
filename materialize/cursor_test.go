package materialize_test

import (
	"testing"

	. "github.com/interlace-go/interlace/materialize"
)

func TestCursorStartWithinAGrain(t *testing.T) {
	db := openDuckDB(t)
	r, m := db.rig(t), Cursor{Column: "ts", Grain: GrainDay, Inputs: inTS}
	r.input = events(1, 1, 20)
	r.write(m, readIn)
	m.Start, r.input = hour(12), events(2, 1, 20)
	r.write(m, readIn, changed)
	r.want("ts v", "1|1", "20|2")

	r = db.rig(t)
	for _, r.input = range []string{events(1, 1, 20), events(1, 1, 20, 21)} {
		r.write(m, "SELECT date_trunc('day', ts) AS ts, count(*) AS n FROM {in} GROUP BY ALL")
	}
	r.want("ts n", "0|2")
}
