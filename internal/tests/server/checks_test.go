package server

import (
	"context"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/relation"
)

func TestChecksOfSomeRows(t *testing.T) {
	quickPlacements(t, func(t *testing.T, w *world) {
		count := check.Func("count", "1", func(ctx context.Context, table *relation.Relation) (check.Finding, error) {
			rows, err := relation.Collect[struct{ ID int32 }](ctx, table)
			return check.Finding{Failures: int64(len(rows))}, err
		})
		checks := []check.Check{
			check.NotNull("amount").Where("id < 3"),
			check.NotNull("amount").Where("id > 1").Warn().Named("late"),
			check.Unique("amount").Where("id <> (SELECT min(id) FROM {{this}})"),
			check.References("amount", "{{this}}", "id").Where("id = 2"),
			check.Rule("no_overlap", "amount", "id").Warn(),
			count.Where("id > 1").Warn(),
		}
		w.define(raw, interlace.Model{Name: "~.checked", SQL: "SELECT * FROM ~.raw", Checks: checks})
		w.exec("INSERT INTO ~_src.orders VALUES (2, 1), (1, 1), (3, NULL), (4, NULL)")
		res, err := w.wh.Build(t.Context(), w.reg)
		must(t, err)
		m, _ := res.Model(w.fill("~.checked"))
		for _, r := range m.Checks {
			if want := map[string]int64{"late": 2, "count": 3}[r.Name]; r.Err != nil || r.Failures != want {
				t.Errorf("%s: want %d failures", r, want)
			}
		}
		if len(m.Checks) != len(checks) {
			t.Errorf("got %v", m.Checks)
		}
	})
}
