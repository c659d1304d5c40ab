package outbox

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/push"
	"github.com/interlace-go/interlace/relation"
)

// change is a row of a queue.
type change struct {
	push.Row
	seq, step int64
	// text is the lane of a change that waits, and the message of a dead one.
	text string
}

// pageSize is the range of numbers that is read at once. No query stays open
// while the receiver is waited for.
const pageSize = 10_000

// waiting yields a queue's live changes in order.
func (b *box) waiting(ctx context.Context, q state.Queue) iter.Seq2[change, error] {
	return func(yield func(change, error) bool) {
		for from := int64(0); ; from += pageSize {
			var next sql.NullInt64
			err := store.QueryRow(ctx, b.store.Home(), fmt.Sprintf("SELECT min(seq) FROM %s WHERE NOT dead AND seq >= %d", b.d.Table(q.Name), from), nil, &next)
			var page []change
			if from = next.Int64; err == nil && next.Valid {
				page, err = b.read(ctx, q, "lane", fmt.Sprintf("NOT dead AND seq >= %d AND seq < %d", from, from+pageSize))
			}
			if err != nil {
				yield(change{}, fmt.Errorf("read its outbox: %w", err))
			}
			if err != nil || !next.Valid {
				return
			}
			for _, c := range page {
				if !yield(c, nil) {
					return
				}
			}
		}
	}
}

func (b *box) read(ctx context.Context, q state.Queue, text, where string) (page []change, err error) {
	query := fmt.Sprintf("SELECT seq, step, row_id, change, %s, %s FROM %s AS q WHERE %s ORDER BY seq", text, stored(q.Shape.Columns), b.d.Table(q.Name), where)
	rel := relation.New(b.record.Model, func(ctx context.Context) (array.RecordReader, error) { return b.store.Home().Read(ctx, query) })
	defer func() {
		if failed := rel.Close(); !errors.Is(err, failed) {
			err = errors.Join(err, failed)
		}
	}()
	for v, err := range relation.Values(ctx, rel) {
		if err != nil {
			return nil, err
		}
		row := push.Row{ID: v[2].(int64), Change: push.Change(v[3].(string)), Values: v[5:]}
		page = append(page, change{Row: row, seq: v[0].(int64), step: v[1].(int64), text: v[4].(string)})
	}
	return page, nil
}

// tidy drops the queues that are empty, and counts the changes that wait in the others.
func (b *box) tidy(ctx context.Context) (waiting int64, err error) {
	var kept, empty []state.Queue
	for _, q := range b.Queues {
		var all, live int64
		if err := store.QueryRow(ctx, b.store.Home(), "SELECT count(*), count(*) FILTER (WHERE NOT dead) FROM "+b.d.Table(q.Name), nil, &all, &live); err != nil {
			return 0, err
		}
		if waiting += live; all == 0 {
			empty = append(empty, q)
		} else {
			kept = append(kept, q)
		}
	}
	if len(empty) == 0 {
		return waiting, nil
	}
	b.Queues = kept
	return waiting, b.update(ctx, func(tx engine.Tx) error {
		for _, q := range empty {
			if _, err := tx.Exec(ctx, "DROP TABLE "+b.d.Table(q.Name)); err != nil {
				return err
			}
		}
		return nil
	})
}
