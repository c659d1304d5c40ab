package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace"
)

// verify compares a published model with an answer. A table keeps no order, so
// each row is paired with any row of the answer that is still free.
func verify(ctx context.Context, wh *interlace.Warehouse, model string, answer [][]string) error {
	rows, err := read(ctx, wh, model)
	if err != nil {
		return err
	}
	if len(rows) != len(answer) {
		return fmt.Errorf("%d rows, and the answer has %d", len(rows), len(answer))
	}
	free := slices.Clone(answer)
	for _, row := range rows {
		i := slices.IndexFunc(free, func(want []string) bool { return slices.EqualFunc(row, want, sameValue) })
		if i < 0 {
			return fmt.Errorf("the row %q is not in the answer", row)
		}
		free = slices.Delete(free, i, i+1)
	}
	return nil
}

// sameValue allows numbers only the error of floating point.
func sameValue(got, want string) bool {
	if got == want {
		return true
	}
	x, errX := strconv.ParseFloat(got, 64)
	y, errY := strconv.ParseFloat(want, 64)
	return errX == nil && errY == nil && math.Abs(x-y) <= 1e-13*math.Abs(y)
}

func read(ctx context.Context, wh *interlace.Warehouse, model string) ([][]string, error) {
	rel, err := wh.Read(ctx, interlace.Prod, model)
	if err != nil {
		return nil, err
	}
	defer rel.Close()
	reader, err := rel.Reader(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	var rows [][]string
	for reader.Next() {
		batch := reader.RecordBatch()
		for i := range int(batch.NumRows()) {
			var row []string
			for _, column := range batch.Columns() {
				if column.IsNull(i) {
					row = append(row, "") // as the answers spell it
				} else {
					row = append(row, strings.Clone(column.ValueStr(i))) // a copy, which outlives the batch
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, reader.Err()
}
