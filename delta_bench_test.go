package interlace_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

// BenchmarkDelta changes 1,000 rows in 5 million, half updates and half inserts,
// and times whole refreshes, planning included, of models that run one query.
// Each ratio is a Delta model's time over that of the model that gives the same
// rows from the full query.
func BenchmarkDelta(b *testing.B) {
	const rows, query = 5_000_000, `SELECT id, upper(name) AS name, amount * 1.2 AS gross, day + 30 AS due FROM up WHERE amount >= 0`
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	ctx, reg := b.Context(), interlace.NewRegistry()
	wh, err := interlace.Open(ctx, interlace.Config{})
	must(err)
	defer func() { must(wh.Close()) }()
	must(reg.Register(
		model{Name: "up", Materialize: materialize.Merge{Key: byID},
			SQL: `SELECT id, 'customer ' || id AS name, (id % 1000 + round)::DECIMAL(12, 2) AS amount, DATE '2020-01-01' + (id % 365)::INTEGER AS day FROM feed`},
		deltaMerge("merge_delta", query), deltaAppend("append_delta", query),
		model{Name: "merge_full", SQL: query, Materialize: materialize.Merge{Key: byID}},
		sql("replace_full", query),
	))
	feed := func(text string, args ...any) {
		_, err := wh.DB().ExecContext(ctx, "CREATE OR REPLACE VIEW feed AS "+fmt.Sprintf(text, args...))
		must(err)
	}
	feed("SELECT range AS id, 0 AS round FROM range(%d)", rows)
	_, err = wh.Build(ctx, reg)
	must(err)

	spent, round := map[string]time.Duration{}, 0
	for b.Loop() {
		round++
		feed("SELECT range * %d AS id, %d AS round FROM range(500) UNION ALL SELECT %d + range, 0 FROM range(500)", rows/500, round, rows+500*round)
		for _, name := range []string{"up", "merge_delta", "append_delta", "merge_full", "replace_full"} {
			// So that no model pays for writing out another's rows.
			_, err := wh.DB().ExecContext(ctx, "CHECKPOINT")
			must(err)
			began := time.Now()
			plan, err := interlace.NewPlanner(wh, reg).Plan(ctx, options{Refresh: true, Select: []string{name}})
			must(err)
			res, err := interlace.NewExecutor(wh, interlace.ExecutorOptions{}).Apply(ctx, plan)
			must(err)
			spent[name] += time.Since(began)
			if m, _ := res.Model(name); m.Delta != (len(plan.Deltas) > 0) || name != "replace_full" && m.Inserted+m.Updated != 1000 {
				b.Fatalf("%+v", m)
			}
		}
	}
	for name, d := range spent {
		b.ReportMetric(float64(d.Milliseconds())/float64(round), name+"-ms")
	}
	b.ReportMetric(spent["merge_delta"].Seconds()/spent["merge_full"].Seconds(), "merge-ratio")
	b.ReportMetric(spent["append_delta"].Seconds()/spent["replace_full"].Seconds(), "append-ratio")
}
