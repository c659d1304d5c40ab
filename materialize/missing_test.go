package materialize_test

import (
	"testing"

	. "github.com/interlace-go/interlace/materialize"
)

func TestColumnThatTheSourceStopsGivingKeepsItsValues(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, effort effort) {
		row := func(values string) string { return "SELECT " + db.at(1) + " AS ts, " + values }
		all := []Materializer{
			Tracked{Key: byID}, Merge{Key: byID}, HashMerge{Key: byID}, FullMerge{Key: byID}, DeleteInsert{Key: byID},
			Cursor{Column: "ts", Grain: GrainDay, Key: byID}, Cursor{Column: "id", Grain: GrainInteger, Lookback: Span{Count: 9}},
		}
		for _, m := range all[:effort.cases(len(all))] {
			r := db.rig(t)
			r.write(m, row("1 AS id, 5 AS n, 'p' AS note")+" UNION ALL "+row("2, 5, 'q'"))
			r.write(m, row("1 AS id, 5 AS n")+" UNION ALL "+row("2, 6")+" UNION ALL "+row("3, 7"))
			r.want("id n note", "1|5|p", "2|6|q", "3|7|NULL")
		}

		r, m := db.rig(t), SCD{Key: byID}
		r.write(m, "SELECT 1 AS id, 5 AS n, 'p' AS note")
		wantCounts(t, r.write(m, "SELECT 1 AS id, 5 AS n"), "+0 ~0 -0")
		r.now = hour(1001)
		r.write(m, "SELECT 1 AS id, 6 AS n")
		r.want("n note _valid_to", "5|p|1001", "6|p|NULL")
	})
}

func TestColumnThatTheDefinitionDropsLeavesTheTable(t *testing.T) {
	db := openDuckDB(t)
	for policy, want := range map[SchemaPolicy]int{SchemaEvolve: 2, SchemaAppend: 2, SchemaIgnore: 3} {
		r, m := db.rig(t), Merge{Key: byID, OnSchemaChange: policy}
		r.write(m, "SELECT 1 AS id, 2 AS dropped, 3 AS absent")
		r.write(m, "SELECT 1 AS id", changed, func(b *Build) { b.Dropped = []string{"dropped"} })
		if got := r.columns(r.target); len(got) != want {
			t.Errorf("%s leaves %v", policy, got)
		}
		r.want("id absent", "1|3")
	}
}

func TestStructGainsAFieldWhereNewColumnsAreAllowed(t *testing.T) {
	r, m := openDuckDB(t).rig(t), Merge{Key: byID, OnSchemaChange: SchemaAppend}
	r.write(m, "SELECT 1 AS id, {a: 1} AS s")
	r.write(m, "SELECT 2 AS id, {a: 2, b: 3} AS s")
	r.want("s", "{'a': 1, 'b': NULL}", "{'a': 2, 'b': 3}")
	_, err := r.try(m, "SELECT 3 AS id, {a: 2.5} AS s")
	wantError[*SchemaError](t, err, `"s"`)
}
