package interlace_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

type reading struct {
	Value int
	Note  *string
}

// banded has no key, and many readings give the same one.
type banded struct {
	Band  int
	Note  *string
	Marks []string
}

type rowRig struct {
	mapRig
	reg *interlace.Registry
}

func newRowRig(t *testing.T, models ...interlace.Model) rowRig {
	r := rowRig{mapRig: newMapRig(t)}
	r.exec(`CREATE TABLE raw AS SELECT i AS id, i % 2 AS site, i % 90 AS value, if(i % 3 > 0, 'n' || i % 2, NULL) AS note, 0 AS unread FROM range(200) t(i)`)
	r.reg = r.registry(models...)
	return r
}

func (r rowRig) exec(statement string) {
	r.Helper()
	_, err := r.wh.DB().ExecContext(r.Context(), statement)
	r.ok(err)
}

// refresh returns the reason of the model called mapped.
func (r rowRig) refresh() (reason string) {
	r.Helper()
	p, err := interlace.NewPlanner(r.wh, r.reg).Plan(r.Context(), interlace.PlanOptions{Refresh: true})
	r.ok(err)
	res, err := interlace.NewExecutor(r.wh, interlace.ExecutorOptions{MaintainFrom: 100}).Apply(r.Context(), p)
	r.ok(err)
	for _, m := range res.Models {
		if strings.HasSuffix(m.Model, "mapped") {
			reason = m.Reason
		}
	}
	return reason
}

func (r rowRig) wantBands(table, where string) {
	r.Helper()
	want := `SELECT value // 10, note, [(value % 2)::TEXT] FROM raw WHERE ` + where
	r.want(fmt.Sprintf(`SELECT count(*) FROM ((FROM %s EXCEPT ALL %s) UNION ALL (%[2]s EXCEPT ALL FROM %[1]s))`, table, want), "0")
}

var (
	mergedReadings = interlace.Model{Name: "numbers", SQL: `FROM raw`, Materialize: materialize.FullMerge{Key: []string{"id"}}}
	sortedReadings = interlace.Model{Name: "numbers", SQL: `FROM raw ORDER BY id`}
)

func bands(calls *int) interlace.Model {
	return interlace.Map(overNumbers, func(_ context.Context, r reading) (banded, error) {
		*calls++
		return banded{r.Value / 10, r.Note, []string{fmt.Sprint(r.Value % 2)}}, nil
	})
}

func TestAPureMapIsGivenOnlyChangedRows(t *testing.T) {
	for name, input := range map[string]interlace.Model{"merged": mergedReadings, "replaced": sortedReadings} {
		t.Run(name, func(t *testing.T) {
			calls, rng := 0, rand.New(rand.NewPCG(1, 2))
			r := newRowRig(t, input, bands(&calls), interlace.Model{Name: "counted", SQL: `SELECT band, count(*) AS n FROM mapped GROUP BY 1`})
			r.refresh()
			for step := range 10 {
				edit := []struct {
					sql   string
					calls int
				}{
					{`INSERT INTO raw SELECT id + 1000, * EXCLUDE (id) FROM raw WHERE id = %d`, 1},
					{`UPDATE raw SET value = value + 7 WHERE id = %d`, 2},
					{`UPDATE raw SET unread = 1 WHERE id = %d`, 0},
					{`UPDATE raw SET note = if(note IS NULL, 'n0', NULL) WHERE id = %d`, 2},
					{`DELETE FROM raw WHERE id = %d`, 1},
				}[step%5]
				r.exec(fmt.Sprintf(edit.sql, 20*step+rng.IntN(20)))
				calls = 0
				if reason := r.refresh(); calls != edit.calls {
					t.Errorf("%s: %d calls, want %d: %s", edit.sql, calls, edit.calls, reason)
				}
				r.wantBands("mapped", "true")
				r.want(`SELECT count(*) FROM (FROM counted EXCEPT SELECT value // 10, count(*) FROM raw GROUP BY 1)`, "0")
			}
		})
	}
}

func TestATenantsMapIsGivenOnlyItsOwnChangedRows(t *testing.T) {
	calls, input := 0, mergedReadings
	input.TenantKey = "site"
	r := newRowRig(t, input)
	r.ok(r.reg.Namespace("odd", interlace.Params{"tenant": 1}).Register(bands(&calls)))
	r.refresh()
	calls = 0
	r.exec(`UPDATE raw SET site = 1 - site, value = value + 20 WHERE id IN (4, 6, 7)`)
	r.exec(`UPDATE raw SET value = 0 WHERE id = 50`)
	if reason := r.refresh(); calls != 3 {
		t.Errorf("%d calls, want 3: %s", calls, reason)
	}
	r.wantBands("odd.mapped", "site = 1")
}

func TestAMapThatIsNotPureAfterAllIsGivenEveryRow(t *testing.T) {
	round := 0
	r := newRowRig(t, mergedReadings, interlace.Map(overNumbers, func(_ context.Context, r reading) (struct{ Value, Round int }, error) {
		return struct{ Value, Round int }{r.Value, round}, nil
	}))
	r.refresh()
	round++
	r.exec(`DELETE FROM raw WHERE id = 5`)
	if reason := r.refresh(); !strings.Contains(reason, "not pure") {
		t.Error(reason)
	}
	r.want(`SELECT (count(*), min(round))::TEXT FROM mapped`, "(199, 1)")
}

func TestAMapKeepsTheOrderThatAModelBelowItReads(t *testing.T) {
	type last struct{ Band int }
	for name, reader := range map[string]interlace.Model{
		"sql": {Name: "latest", SQL: `SELECT last(band) AS band FROM mapped`},
		"go": interlace.MapSeq(interlace.Model{Name: "latest", DependsOn: []string{"mapped"}, Version: "1", Pure: true},
			func(_ context.Context, _ *interlace.Inputs, rows iter.Seq[last]) iter.Seq2[last, error] {
				return func(yield func(last, error) bool) {
					var row last
					for row = range rows {
					}
					yield(row, nil)
				}
			}),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRowRig(t, sortedReadings, bands(new(int)), reader)
			r.refresh()
			r.exec(`UPDATE raw SET value = 500 WHERE id = 5`)
			r.refresh()
			r.want(`FROM latest`, "1")
		})
	}
}
