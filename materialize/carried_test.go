package materialize_test

import (
	"fmt"
	"testing"

	. "github.com/interlace-go/interlace/materialize"
)

func pair(id, v int) string { return fmt.Sprintf("SELECT %d AS id, %d AS v", id, v) }

func TestHashesSurviveAnotherStrategy(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, effort effort) {
		if effort.sparing {
			t.Skip("many writes")
		}
		for _, m := range []Materializer{HashMerge{Key: byID}, Tracked{Key: byID}} {
			r := db.rig(t)
			r.write(m, pair(1, 1)+" UNION ALL "+pair(2, 1))
			r.write(Merge{Key: byID, OnSchemaChange: SchemaAppend}, pair(1, 2)+" UNION ALL "+pair(2, 2), changed)
			// The second key is not in the source when the strategy comes back.
			r.write(m, pair(1, 1), changed)
			r.write(m, pair(1, 1)+" UNION ALL "+pair(2, 1))
			r.want("id v", "1|1", "2|1")
			wantCounts(t, r.write(m, pair(1, 1)+" UNION ALL "+pair(2, 1), changed), "+0 ~0 -0")
		}

		r, m := db.rig(t), Tracked{Key: byID}
		r.write(m, pair(1, 1))
		r.write(Append{}, pair(1, 2), changed)
		r.write(m, pair(1, 1), changed)
		r.want("id v", "1|1")
	})
}

func TestVersionsSurviveAnotherStrategy(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, effort effort) {
		if effort.sparing {
			t.Skip("many writes")
		}
		row := func(id, at int) string { return fmt.Sprintf("SELECT %d AS id, %s AS ts", id, db.at(at)) }
		r, m := db.rig(t), SCD{Key: byID, UpdatedAt: "ts", IsCurrent: "live"}
		r.write(m, row(1, 1))
		r.write(m, row(2, 2))
		r.write(Append{}, row(1, 3)+" UNION ALL "+row(3, 4), changed)
		r.write(m, row(1, 3)+" UNION ALL "+row(2, 2)+" UNION ALL "+row(3, 4), changed)
		r.want("id _valid_from _valid_to", "1|1|1000", "1|1000|NULL", "2|2|NULL", "3|4|NULL")
		r.exec("DELETE FROM " + r.table() + " WHERE live")
		r.want("id _valid_to", "1|1000")
	})
}
