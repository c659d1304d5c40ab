package materialize_test

import (
	"fmt"
	"strings"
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

func TestCarriedRowsNeedTheNewTimeColumn(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, effort effort) {
		if effort.sparing {
			t.Skip("many writes")
		}
		old := "SELECT 1 AS id, " + db.at(1) + " AS ts, " + db.at(2) + " AS other"
		renamed := "SELECT 1 AS id, " + db.at(1) + " AS moment, " + db.at(2) + " AS other"
		for _, by := range []func(string) Materializer{
			func(c string) Materializer { return Windowed{Column: c} },
			func(c string) Materializer { return Cursor{Column: c, Grain: GrainDay} },
			func(c string) Materializer {
				return Cursor{Column: c, Grain: GrainDay, Strategy: Append{}, Exclusive: true}
			},
			func(c string) Materializer { return Watermark{Column: c, Strategy: Append{}} },
		} {
			r := db.rig(t)
			r.write(by("ts"), old)
			if _, err := r.try(by("moment"), renamed, changed); err == nil || !strings.Contains(err.Error(), "written twice") {
				t.Fatalf("%T: got %v", by(""), err)
			}
			r.write(by("other"), "SELECT * FROM ("+old+") AS s WHERE id > 1", changed)
			r.want("id", "1")
		}
		r := db.rig(t)
		r.write(Cursor{Column: "ts", Grain: GrainDay, Strategy: Merge{Key: byID}}, old)
		r.write(Cursor{Column: "moment", Grain: GrainDay, Strategy: Merge{Key: byID}}, renamed, changed)
		r.want("id moment", "1|1")
	})
}
