package interlacetest

import (
	"context"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/relation"
)

type visit struct {
	Who   string `arrow:"who"`
	Pages int    `arrow:"pages"`
}

// runningPages sums pages for each visitor, or over all of them.
func runningPages(each bool) interlace.Model {
	return interlace.Model{IndependentBy: []string{"WHO"}, Func: func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
		visits, err := relation.Collect[visit](ctx, in.Relation("visits"))
		if err != nil {
			return nil, err
		}
		sums := map[string]int{}
		for i, v := range visits {
			if !each {
				v.Who = ""
			}
			sums[v.Who] += v.Pages
			visits[i].Pages = sums[v.Who]
		}
		return relation.FromSlice(visits)
	}}
}

func TestIndependent(t *testing.T) {
	given := func(rows ...visit) Given { return Given{Inputs: map[string]Table{"visits": Rows(rows...)}} }
	visits := given(visit{"a", 1}, visit{"b", 2}, visit{"a", 3})
	Independent[visit](t, runningPages(true), visits)
	wantFailure(t, "not independent by WHO", func(t testing.TB) { Independent[visit](t, runningPages(false), visits) })
	wantFailure(t, "shows nothing", func(t testing.TB) { Independent[visit](t, runningPages(true), given(visit{"a", 1})) })
}
