package interlace_test

import (
	"context"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

// pruning embeds a built-in strategy, and takes what the source lacks for deleted.
type pruning struct{ materialize.Merge }

func (p pruning) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	if b.Existing != nil {
		if err := b.Delete(ctx, "id NOT IN (SELECT id FROM ("+b.Source+"))"); err != nil {
			return materialize.Outcome{}, err
		}
	}
	return p.Merge.Write(ctx, b)
}

func TestAStrategyThatEmbedsABuiltInIsGivenEveryRow(t *testing.T) {
	f := newDeltaFixture(t, model{Name: "own", SQL: `FROM up`, Materialize: pruning{materialize.Merge{Key: byID}}},
		model{Name: "plain", SQL: `FROM up`, Materialize: &materialize.Merge{Key: byID}})
	executor := interlace.NewExecutor(f.wh, interlace.ExecutorOptions{MaintainFrom: 1})
	_, err := executor.Build(f.Context(), f.reg, refresh)
	f.must(err)
	f.exec(`UPDATE src SET v = 'c' WHERE id = 2`)
	res, err := executor.Build(f.Context(), f.reg, refresh)
	f.must(err)
	f.read(res, "plain", true, "followed 2 changed rows")
	if m, _ := res.Model("plain"); m.Followed != 2 {
		t.Errorf("it followed %d rows, want both images of the update", m.Followed)
	}
	f.read(res, "own", false, "needs every row")
	f.rows(`FROM own`, "1|a", "2|c")
}

func TestASortedTableReachesAFunctionInOrderThroughAFilter(t *testing.T) {
	pass := func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
		return in.Relation("kept").Reader(ctx)
	}
	f := newFixture(t, sql("sorted", `FROM src ORDER BY v`), sql("kept", `FROM sorted WHERE v > 0`),
		model{Name: "passed", Version: "1", Pure: true, DependsOn: []string{"kept"}, Func: pass})
	executor := interlace.NewExecutor(f.wh, interlace.ExecutorOptions{MaintainFrom: 1})
	for _, change := range []string{`CREATE TABLE src AS SELECT 2 AS v UNION ALL SELECT 3`, `INSERT INTO src VALUES (1)`} {
		f.exec(change)
		_, err := executor.Build(f.Context(), f.reg, refresh)
		f.must(err)
	}
	f.rows(`SELECT string_agg(v::TEXT) FROM passed`, "1,2,3")
}
