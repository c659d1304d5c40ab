// Package eventlog keeps collected events in the warehouse until their model takes them in.
//
// Each model has a numbered series of batches, and each of its tables remembers
// the last number that it holds. Taking events in removes nothing, so a table
// that is never published, or is rolled back to, finds what it lacks. A batch is
// deleted only when every table that prod could publish is past it.
package eventlog

import (
	"context"
	"fmt"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
)

// maxBatchBytes is the size at which a batch takes no more events.
const maxBatchBytes = 1 << 20

// batch is one row of the buffer: events of one model, one JSON object a line.
type batch struct {
	model  string
	chunks []Chunk
	size   int
}

// Batches gathers the events of one commit. The zero value is empty.
type Batches struct {
	list []*batch
	// last holds each model's latest batch.
	last map[string]*batch
}

// Add takes the chunks of an [Encoder], for the model with that key.
func (b *Batches) Add(model string, chunks []Chunk) {
	if b.last == nil {
		b.last = map[string]*batch{}
	}
	for _, chunk := range chunks {
		last := b.last[model]
		if last == nil || last.size+chunk.Size > maxBatchBytes {
			last = &batch{model: model}
			b.last[model] = last
			b.list = append(b.list, last)
		}
		last.chunks = append(last.chunks, chunk)
		last.size += chunk.Size
	}
}

// Commit stores the events in one transaction. The lock makes batches commit in
// the order of their numbers, whatever other process collects.
func (b *Batches) Commit(ctx context.Context, home engine.Home) error {
	return store.WithLocks(ctx, home, []engine.Lock{state.EventsLock()}, func() error {
		if len(b.list) == 1 {
			return b.list[0].insert(ctx, home)
		}
		return store.InTx(ctx, home, engine.TxOptions{}, func(tx engine.Tx) error {
			for _, one := range b.list {
				if err := one.insert(ctx, tx); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (b *batch) insert(ctx context.Context, s engine.Session) error {
	var lines strings.Builder
	lines.Grow(b.size)
	for _, chunk := range b.chunks {
		lines.Write(chunk.lines())
	}
	_, err := s.Exec(ctx, `INSERT INTO `+state.EventBatches+` SELECT CAST(? AS TEXT), coalesce(max(seq), 0) + 1, CAST(? AS BIGINT), CAST(? AS TEXT) FROM `+
		state.EventBatches+` WHERE model = ?`, b.model, b.size, lines.String(), b.model)
	return err
}

// Waiting returns the size of a model's events that no table has taken in.
func Waiting(ctx context.Context, s engine.Session, model string) (bytes int64, err error) {
	err = store.QueryRow(ctx, s, `SELECT CAST(coalesce(sum(bytes), 0) AS BIGINT) FROM `+state.EventBatches+
		` WHERE model = ? AND seq > (SELECT coalesce(max(seq), 0) FROM `+state.EventReaders+` WHERE model = ?)`, []any{model, model}, &bytes)
	return bytes, err
}

// chunkBytes bounds the events that are in memory at once.
const chunkBytes = 8 << 20

// chunkEnds cuts the batches after a number into chunks, and returns the last number of each.
// trimmed is true if some of those batches are gone.
func chunkEnds(ctx context.Context, s engine.Session, model string, after int64) (ends []int64, trimmed bool, err error) {
	var seq, bytes int64
	total := int64(chunkBytes)
	err = store.Each(ctx, s, `SELECT seq, bytes FROM `+state.EventBatches+` WHERE model = ? AND seq > ? ORDER BY seq`,
		[]any{model, after}, []any{&seq, &bytes}, func() error {
			if total >= chunkBytes {
				ends, total = append(ends, 0), 0
			}
			ends[len(ends)-1], total, trimmed = seq, total+bytes, trimmed || bytes == 0
			return nil
		})
	return ends, trimmed, err
}

// reader is a table, with the last batch that it holds.
type reader struct {
	table engine.Name
	seq   int64
}

func (r reader) forget(ctx context.Context, s engine.Session, model string) error {
	_, err := s.Exec(ctx, `DELETE FROM `+state.EventReaders+` WHERE model = ? AND table_schema = ? AND table_name = ?`, model, r.table.Schema, r.table.Table)
	return err
}

func (r reader) record(ctx context.Context, s engine.Session, model string) error {
	if err := r.forget(ctx, s, model); err != nil {
		return err
	}
	_, err := s.Exec(ctx, `INSERT INTO `+state.EventReaders+` VALUES (?, ?, ?, ?)`, model, r.table.Schema, r.table.Table, r.seq)
	return err
}

// slowest returns the least of limit and the numbers of the readers that gc has not dropped.
func slowest(ctx context.Context, s engine.Session, model string, limit int64) (int64, error) {
	var behind []reader
	var r reader
	err := store.Each(ctx, s, `SELECT table_schema, table_name, seq FROM `+state.EventReaders+` WHERE model = ? AND seq < ? ORDER BY seq`,
		[]any{model, limit}, []any{&r.table.Schema, &r.table.Table, &r.seq}, func() error { behind = append(behind, r); return nil })
	if err != nil {
		return 0, err
	}
	for _, r := range behind {
		if found, err := s.Relations(ctx, "", r.table.Schema, r.table.Table); err != nil || len(found) > 0 {
			return r.seq, err
		}
		if err := r.forget(ctx, s, model); err != nil {
			return 0, err
		}
	}
	return limit, nil
}

// trim deletes the batches up to a number, as far as the readers allow. The
// last stays behind, emptied, so that the numbering goes on.
func trim(ctx context.Context, s engine.Session, model string, upTo int64) error {
	upTo, err := slowest(ctx, s, model, upTo)
	if err != nil || upTo == 0 {
		return err
	}
	for _, sql := range []string{
		`DELETE FROM ` + state.EventBatches + ` WHERE model = ? AND seq < ?`,
		`UPDATE ` + state.EventBatches + ` SET body = '', bytes = 0 WHERE model = ? AND seq = ? AND bytes > 0`,
	} {
		if _, err := s.Exec(ctx, sql, model, upTo); err != nil {
			return fmt.Errorf("trim the event buffer: %w", err)
		}
	}
	return nil
}
