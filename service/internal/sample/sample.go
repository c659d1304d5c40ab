// Package sample reads the first rows of a query, as text for a page.
package sample

import (
	"context"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/relation"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/words"
)

// The limits of a sample.
const (
	MaxRows        = 100
	DefaultTimeout = 30 * time.Second
	maxValueBytes  = 1000
)

// Rows is the start of a query's result.
type Rows struct {
	Columns []string `json:"columns"`
	// Values has up to 100 rows. NULL is nil, and text is cut at 1,000 bytes.
	Values [][]*string `json:"rows"`
	// More is true if the query has further rows.
	More bool `json:"more"`
}

// Read takes a sample of the relation that open returns, within the time limit.
func Read(ctx context.Context, limit time.Duration, open func(context.Context) (*relation.Relation, error)) (Rows, error) {
	var rows Rows
	err := Within(ctx, limit, func(ctx context.Context) error {
		rel, err := open(ctx)
		if err != nil {
			return err
		}
		err = rows.fill(ctx, rel)
		return errors.Join(err, rel.Close())
	})
	return rows, err
}

// Within calls f under a time limit. Running past it, and what the database says
// of a statement, are the user's to put right, so they wrap [interlace.ErrInvalid].
func Within(ctx context.Context, limit time.Duration, f func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := f(limited)
	refusal, fromDatabase := errors.AsType[*engine.Error](err)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case limited.Err() != nil:
		return fault.New(interlace.ErrInvalid, "the query was stopped at its time limit of %s", words.Duration(limit))
	case fromDatabase && !errors.Is(err, interlace.ErrInvalid):
		return fault.New(interlace.ErrInvalid, "%w", refusal)
	}
	return err
}

func (r *Rows) fill(ctx context.Context, rel *relation.Relation) error {
	ctx, stop := context.WithCancel(ctx)
	reader, err := rel.Reader(ctx)
	if err != nil {
		stop()
		return err
	}
	defer reader.Release()
	defer stop() // first, or a server's driver would read the rest of the rows

	r.Values = [][]*string{}
	for _, field := range reader.Schema().Fields() {
		r.Columns = append(r.Columns, field.Name)
	}
	for reader.Next() {
		batch := reader.RecordBatch()
		for i := range int(batch.NumRows()) {
			if r.More = len(r.Values) == MaxRows; r.More {
				return nil
			}
			row := make([]*string, batch.NumCols())
			for c, column := range batch.Columns() {
				row[c] = text(column, i)
			}
			r.Values = append(r.Values, row)
		}
	}
	return reader.Err()
}

func text(column arrow.Array, i int) *string {
	if column.IsNull(i) || column.DataType().ID() == arrow.NULL {
		return nil
	}
	value := column.ValueStr(i)
	if len(value) <= maxValueBytes {
		return new(strings.Clone(value)) // it may point into the batch
	}
	end := maxValueBytes
	for end > 0 && !utf8.RuneStart(value[end]) {
		end--
	}
	return new(value[:end] + "…")
}
