package materialize_test

import (
	"testing"

	. "github.com/interlace-go/interlace/materialize"
)

func TestUpdatesStoreValuesThatEqualTheOldOnes(t *testing.T) {
	db := openDuckDB(t)
	// No list: DuckDB updates a row that has one by deleting and inserting it.
	source := func(span, zero string) string {
		return "SELECT 1 AS id, INTERVAL " + span + " AS p, {'a': p, 'b': 7} AS s, {'z': '" + zero + "'::DOUBLE} AS z"
	}
	for _, m := range []Materializer{Merge{Key: byID}, FullMerge{Key: byID}, HashMerge{Key: byID}} {
		for _, logged := range []bool{false, true} {
			r := db.rig(t)
			if logged {
				r.changeLog = db.name("log")
			}
			r.write(m, source("30 DAY", "0.0"))
			wantCounts(t, r.write(m, source("1 MONTH", "-0.0")), "+0 ~1 -0")
			r.want("p s z", "1 month|{'a': 1 month, 'b': 7}|{'z': -0.0}")
			wantCounts(t, r.write(m, source("1 MONTH", "-0.0")), "+0 ~0 -0")
			if logged {
				r.target = r.changeLog
				r.want("_change_type p", "insert|30 days", "update_preimage|30 days", "update_postimage|1 month")
			}
		}
	}
}

func TestLatestObservationMayBeCompletedLater(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, effort effort) {
		if effort.sparing {
			t.Skip("many writes")
		}
		row := func(id, v string, seen int) string {
			return "SELECT " + id + " AS id, " + v + " AS v, " + db.at(seen) + " AS ts"
		}
		r, m := db.rig(t), SCD{Key: byID, ObservedAt: "ts"}
		first := row("1", "1", 0) + " UNION ALL " + row("2", "1", 0) + " UNION ALL "
		r.write(m, first+row("2", "2", 5))
		whole := first + row("1", "1", 5) + " UNION ALL " + row("2", "3", 5)
		r.write(m, whole)
		r.want("id v _valid_from _valid_to", "1|1|0|5", "1|1|5|NULL", "2|1|0|5", "2|2|5|5", "2|3|5|NULL")
		wantCounts(t, r.write(m, whole), "+0 ~0 -0")
	})
}

func TestStoringAnEqualValueKeepsAnothersColumns(t *testing.T) {
	r := openDuckDB(t).rig(t)
	r.exec("CREATE TABLE " + r.table() + " (note VARCHAR, id INTEGER PRIMARY KEY, p INTERVAL NOT NULL)")
	r.exec("INSERT INTO " + r.table() + " VALUES ('a', 1, INTERVAL 30 DAY), ('b', 2, INTERVAL 30 DAY)")
	r.write(External{Table: r.target, Strategy: Merge{Key: byID}}, "SELECT 1 AS id, INTERVAL 1 MONTH AS p")
	r.want("note id p", "a|1|1 month", "b|2|30 days")
}
