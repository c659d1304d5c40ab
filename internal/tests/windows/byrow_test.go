package windows

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

func TestAMapFollowsChangedRowsOnPostgres(t *testing.T) {
	type priced struct {
		Shop  *int32
		Half  float64
		Price float64 `arrow:",decimal(9,2)"`
		Label string
		Since time.Time
		Raw   []byte
	}
	price := func(_ context.Context, s sale) (priced, error) {
		return priced{s.Shop, float64(s.Amount) / 2, float64(s.Amount) / 4, strings.Repeat("x", int(s.Amount)), hour(int(s.Amount)), []byte{1}}, nil
	}
	w := onPostgres(t)
	w.set(model{Name: "sales", SQL: `SELECT id, nullif(shop, 0) AS shop, amount FROM raw`, Materialize: materialize.FullMerge{Key: byID}},
		interlace.Map(model{Name: "part", Version: "1", Pure: true, DependsOn: []string{"sales"}}, price),
		interlace.Map(model{Name: "whole", Version: "1", DependsOn: []string{"sales"}}, price))
	for step, facts := range [][]fact{
		{{1, 0, 0, 1}, {2, 0, 0, 1}, {3, 0, 1, 2}},
		{{1, 0, 0, 1}, {3, 0, 1, 3}},
		{{1, 0, 2, 1}, {3, 0, 1, 3}, {4, 0, 1, 3}},
	} {
		w.source(facts...)
		p, err := interlace.NewPlanner(w.wh, w.reg).Plan(t.Context(), refresh)
		w.must(err)
		res, err := interlace.NewExecutor(w.wh, interlace.ExecutorOptions{MaintainFrom: 1}).Apply(t.Context(), p)
		w.must(err)
		for _, m := range res.Models {
			if m.Model == "part" && m.Delta != (step > 0) {
				t.Errorf("step %d: %s", step, m.Reason)
			}
		}
		w.rows(`SELECT * FROM part`, w.lines(`SELECT * FROM whole`)...)
	}
}
