// Package sample reads the first rows of a query, as text for a page.
package sample

import (
	"context"
	"errors"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/relation"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/words"
)

// DefaultTimeout is the time limit unless the host sets one.
const DefaultTimeout = 30 * time.Second

const (
	maxRows       = 100
	maxValueBytes = 1000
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
	defer stop()
	schema, err := rel.Schema(ctx)
	if err != nil {
		return err
	}
	for _, field := range schema.Fields() {
		r.Columns = append(r.Columns, field.Name)
	}
	r.Values = [][]*string{}
	for values, err := range relation.Values(ctx, rel) {
		if err != nil {
			return err
		}
		if r.More = len(r.Values) == maxRows; r.More {
			stop() // before the reader is released, or a server's driver would read the rest
			break
		}
		row := make([]*string, len(values))
		for i, v := range values {
			if v != nil {
				row[i] = new(cut(text(v, schema.Field(i).Type)))
			}
		}
		r.Values = append(r.Values, row)
	}
	return nil
}
