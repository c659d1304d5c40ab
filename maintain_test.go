package interlace_test

import (
	"testing"
)

func TestAGoModelThatRunsByKeyKeepsItsOtherRowsAndRoutesItsChanges(t *testing.T) {
	f := newFixture(t, mirrored("up", "src"), model{
		Name: "copied", Version: "1", Pure: true, DependsOn: []string{"up"}, IndependentBy: byID, TenantKey: "v",
		Func: passThrough("up"),
	})
	f.exec(`CREATE TABLE src (id INTEGER, v TEXT)`, `INSERT INTO src VALUES (1, 'a'), (2, 'b')`)
	f.tenant("a", sql("total", `SELECT sum(id) AS n FROM copied`))
	f.tenant("b", sql("total", `SELECT sum(id) AS n FROM copied`))
	f.apply(refresh)
	f.exec(`INSERT INTO src VALUES (3, 'b')`)
	f.read(f.apply(refresh, "a.total skipped", "b.total built"), "copied", true, "changed keys")
	f.rows(`FROM copied`, "1|a", "2|b", "3|b")
	f.rows(`FROM a.total, b.total`, "1|5")
}
