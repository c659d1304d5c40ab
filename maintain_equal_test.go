package interlace_test

import (
	"fmt"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

func TestMaintainedTablesEqualTheirQueries(t *testing.T) {
	const upper = "'ABCDEF00-0000-0000-0000-000000000001'"
	// A query reads %[1]s. For the model that is its input, or merged; for the plain run it is src.
	cases := []struct {
		name, query, input string
		// followed says that the last change must not take the full query.
		followed bool
	}{
		{name: "text_equal_to_a_uuid", query: `SELECT id, v FROM %[1]s WHERE u = ` + upper + `::UUID`, followed: true},
		{name: "literal_that_casts_to_null", query: `SELECT id, v FROM %[1]s WHERE k IS NOT DISTINCT FROM TRY_CAST(300 AS TINYINT)`},
		{name: "subquery_on_a_rolled_up_column", query: `SELECT id, k,
			(SELECT sum(v) FROM %[1]s b WHERE b.k IS NOT DISTINCT FROM a.k) AS n FROM %[1]s a GROUP BY id, ROLLUP (k)`},
		{name: "rollup_over_a_join", query: `SELECT a.id, b.k, sum(b.v) AS n FROM %[1]s a JOIN %[1]s b USING (k) GROUP BY a.id, ROLLUP (b.k)`, followed: true},
		{name: "last_row", query: `SELECT k, last(v) AS v FROM %[1]s GROUP BY k`, input: "FROM src"},
		{name: "first_row", query: `SELECT DISTINCT ON (k) k, v FROM %[1]s`, input: "FROM src"},
		{name: "running_sum", query: `SELECT id, k, sum(v) OVER (ROWS UNBOUNDED PRECEDING) AS n FROM %[1]s`, input: "FROM src"},
		{name: "by_position", query: `SELECT id, n FROM %[1]s POSITIONAL JOIN range(6) t(n)`, input: "FROM src"},
		{name: "two_models_below", query: `SELECT list(v) AS l FROM %[1]s`, input: "FROM above"},
	}
	f := newFixture(t, model{Name: "merged", SQL: `FROM src`, Materialize: materialize.FullMerge{Key: byID}}, sql("above", `FROM src`))
	f.exec(`CREATE TABLE src AS SELECT i AS id, [1, 2, NULL][i % 3 + 1] AS k, lower(` + upper + `) AS u, i AS v FROM range(6) t(i)`)
	for _, c := range cases {
		input := "merged"
		if c.input != "" { // a replaced table, with a reader that gains if it is compared
			input = c.name + "_input"
			f.set(sql(input, c.input), sql(c.name+"_follower", "FROM "+input))
		}
		f.set(sql(c.name, fmt.Sprintf(c.query, input)))
	}
	var res *interlace.Result
	for _, change := range []string{`SELECT 1`, `UPDATE src SET v = 10 WHERE id = 0`, `UPDATE src SET v = 20 WHERE id = 2`} {
		f.exec(change)
		var err error
		res, err = interlace.NewExecutor(f.wh, interlace.ExecutorOptions{MaintainFrom: 1}).Apply(f.Context(), f.plan(refresh))
		f.must(err)
		for _, c := range cases {
			f.rows("FROM "+c.name, f.query(fmt.Sprintf(c.query, "src"))...)
		}
	}
	for _, c := range cases {
		if m, _ := res.Model(c.name); c.followed && !m.Delta {
			t.Errorf("%s ran in full: %s", c.name, m.Reason)
		}
	}
}
