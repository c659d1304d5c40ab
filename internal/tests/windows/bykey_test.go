package windows

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

type sale struct {
	ID     int32  `arrow:"id"`
	Shop   *int32 `arrow:"shop"`
	Amount int32  `arrow:"amount"`
}

// shares gives each sale the total of its shop, times a factor that it looks up.
func shares(name string, strategy materialize.Materializer, key ...string) model {
	return model{Name: name, Version: "1", Pure: true, DependsOn: []string{"sales", "factor"}, Materialize: strategy, IndependentBy: key,
		Func: func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
			sales, err := relation.Collect[sale](ctx, in.Relation("sales"))
			if err != nil {
				return nil, err
			}
			factor, err := relation.Collect[struct {
				N int32 `arrow:"n"`
			}](ctx, in.Relation("factor"))
			if err != nil {
				return nil, err
			}
			out := slices.Clone(sales)
			for i, s := range sales {
				out[i].Amount = 0
				for _, other := range sales {
					if s.Shop == other.Shop || s.Shop != nil && other.Shop != nil && *s.Shop == *other.Shop {
						out[i].Amount += other.Amount * factor[0].N
					}
				}
			}
			return relation.FromSlice(out)
		}}
}

func TestFunctionsGivenOnlyChangedKeysEqualThoseGivenAll(t *testing.T) {
	t.Run("duckdb", func(t *testing.T) { runByKey(onDuckDB(t), *firstSeed) })
	t.Run("postgres", func(t *testing.T) { runByKey(onPostgres(t), *firstSeed+1) })
}

func runByKey(w *world, seed uint64) {
	rng, both := rand.New(rand.NewPCG(seed, 17)), []string{"shop", "id"}
	w.set(model{Name: "sales", SQL: `SELECT id, nullif(shop, 0) AS shop, amount FROM raw`, Materialize: materialize.FullMerge{Key: byID}},
		model{Name: "factor", SQL: `SELECT rate AS n FROM raw_shops WHERE shop = 0`, Materialize: materialize.FullMerge{Key: []string{"n"}}})
	strategies := []materialize.Materializer{
		nil, materialize.FullMerge{Key: byID}, materialize.Merge{Key: both}, materialize.Tracked{Key: []string{"shop"}}, materialize.SCD{Key: both, Numbered: true},
	}
	for i, strategy := range strategies {
		w.set(shares(fmt.Sprint("part", i), strategy, "shop"), shares(fmt.Sprint("whole", i), strategy))
	}
	var facts []fact
	for id := range 8 {
		facts = append(facts, fact{id, 0, id % 5, 1})
	}
	w.step(facts...)
	for step := 1; step <= *steps; step++ {
		switch i := rng.IntN(len(facts)); step % 4 {
		case 0:
			facts = append(facts, fact{100 + step, 0, rng.IntN(6), 1})
		case 1:
			facts[i].shop = (facts[i].shop + 1 + rng.IntN(4)) % 5
		case 2:
			facts = slices.Delete(facts, i, i+1)
		case 3:
			facts[0].amount++
		}
		lookup := step%5 == 0
		if lookup {
			w.exec(`UPDATE raw_shops SET rate = rate + 1`)
		}
		for _, m := range w.step(facts...).Models {
			if i, ok := strings.CutPrefix(m.Model, "part"); ok {
				if w.rows("SELECT * FROM part"+i, w.lines("SELECT * FROM whole"+i)...); m.Delta == lookup {
					w.Fatalf("step %d, %s: %s", step, m.Model, m.Reason)
				}
			}
		}
	}
}

func TestFunctionThatChangesItsKeyIsGivenAllRows(t *testing.T) {
	w := onDuckDB(t)
	m := interlace.Map(model{Name: "m", Version: "1", Pure: true, DependsOn: []string{"sales"}, IndependentBy: byID},
		func(_ context.Context, s sale) (sale, error) { s.ID += 10; return s, nil })
	w.set(model{Name: "sales", SQL: `SELECT id, shop, amount FROM raw`, Materialize: materialize.FullMerge{Key: byID}}, m)
	w.step(fact{1, 0, 0, 1}, fact{2, 0, 0, 1})
	w.step(fact{1, 0, 0, 1}, fact{2, 0, 0, 5})
	w.rows(`SELECT id, amount FROM m`, "11|1", "12|5")
}
