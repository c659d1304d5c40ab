package interlace_test

import (
	"fmt"
	"testing"

	"github.com/interlace-go/interlace"
)

// The first build streams. A refresh spools the input if that is written in the
// unit's transaction, and otherwise the output.
func TestEveryTypeSurvivesASpool(t *testing.T) {
	const all = `SELECT * EXCLUDE (geometry, empty_struct) FROM test_all_types()`
	for name, input := range map[string]model{
		"input":  {Name: "up", SQL: `SELECT random() AS moved, * FROM everything`},
		"output": ephemeral("up", `FROM everything`),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, input, goModel("copy", passThrough("up"), "up"))
			_, err := f.wh.DB().ExecContext(t.Context(), `CREATE TABLE everything AS `+all)
			f.must(err)
			for range 2 {
				f.apply(interlace.PlanOptions{Refresh: true}, "copy built")
				for _, query := range []string{`SELECT column_name, column_type FROM (DESCRIBE %s) WHERE column_name <> 'moved'`, `SELECT COLUMNS(lambda c: c <> 'moved')::TEXT FROM %s`} {
					f.rows(fmt.Sprintf(query, "copy"), f.query(fmt.Sprintf(query, "everything"))...)
				}
			}
		})
	}
}
