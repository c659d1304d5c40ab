package host

import (
	"context"
	_ "embed"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/relation"
)

//go:embed price.go
var priceSource string

var priceVersion = fingerprint.Source(priceSource)

type usage struct {
	Day   string
	Units int64
}

type charge struct {
	Day   string
	Cents int64
}

// price charges for each day's units beyond the free ones.
func price(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
	free, err := interlace.Param[int64](in, "free")
	if err != nil {
		return nil, err
	}
	cents, err := interlace.Param[int64](in, "cents")
	if err != nil {
		return nil, err
	}
	var charges []charge
	for u, err := range relation.Rows[usage](ctx, in.Relation("usage")) {
		if err != nil {
			return nil, err
		}
		if u.Units > free {
			charges = append(charges, charge{Day: u.Day, Cents: (u.Units - free) * cents})
		}
	}
	return relation.FromSlice(charges)
}
