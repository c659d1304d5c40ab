package source

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
)

// The buffer has a numbered series of batches for each table of a source, and a
// head that says how far they go. A batch beyond the head is not committed yet.
var (
	batchesTable = store.Schema{Prefix: "source_"}.Table("batches")
	schema       = store.Schema{Prefix: "source_", Format: 1, Create: []string{
		`CREATE TABLE ` + batchesTable + ` (source TEXT NOT NULL, tbl TEXT NOT NULL, n BIGINT NOT NULL, bytes BIGINT NOT NULL, body TEXT NOT NULL)`,
	}}
	recordsTable = schema.Table("records")
)

// The kinds of record.
const (
	headRecord = "head"
	// restartRecord asks for every row again.
	restartRecord = "restart"
)

// head is a source as of its last commit.
type head struct {
	// ID tells this series of numbers from any other under the same name.
	ID       string            `json:"id"`
	Position []byte            `json:"position"`
	Tables   map[string]series `json:"tables"`
	// stamp counts the commits.
	stamp int64
}

// series is one table's batches. Those before Reset count for nothing.
type series struct {
	Columns []interlace.Column `json:"columns"`
	// Key has indexes into Columns.
	Key   []int `json:"key"`
	Reset int64 `json:"reset"`
	Last  int64 `json:"last"`
}

type buffer struct {
	home   engine.Home
	source string
}

func (b buffer) ensure(ctx context.Context) error {
	return schema.Ensure(ctx, b.home, state.SourceLock("schema", ""))
}

func (b buffer) head(ctx context.Context) (head, error) {
	h := head{ID: state.NewID(), Tables: map[string]series{}}
	var body []byte
	err := store.Each(ctx, b.home, `SELECT stamp, body FROM `+recordsTable+` WHERE kind = ? AND id = ?`,
		[]any{headRecord, b.source}, []any{&h.stamp, &body}, func() error { return json.Unmarshal(body, &h) })
	return h, err
}

// commit stores the next head. The stamp catches a second reader, should the lock have been lost.
func (b buffer) commit(ctx context.Context, tx engine.Tx, h head) error {
	body, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if h.stamp == 1 {
		_, err := tx.Exec(ctx, `INSERT INTO `+recordsTable+` VALUES ('', ?, ?, 1, ?)`, headRecord, b.source, string(body))
		return err
	}
	n, err := tx.Exec(ctx, `UPDATE `+recordsTable+` SET stamp = ?, body = ? WHERE kind = ? AND id = ? AND stamp = ?`,
		h.stamp, string(body), headRecord, b.source, h.stamp-1)
	if err == nil && n != 1 {
		return errors.New("another process is reading the source too")
	}
	return err
}

func (b buffer) add(ctx context.Context, s engine.Session, table string, n int64, lines []byte) error {
	_, err := s.Exec(ctx, `INSERT INTO `+batchesTable+` VALUES (?, ?, ?, ?, ?)`, b.source, table, n, len(lines), string(lines))
	return err
}

// dropUncommitted removes what a reader left when it stopped part of the way.
func (b buffer) dropUncommitted(ctx context.Context, h head) error {
	stored, err := b.extents(ctx)
	if err != nil {
		return err
	}
	for table, e := range stored {
		if last := h.Tables[table].Last; e.last > last {
			if _, err := b.home.Exec(ctx, `DELETE FROM `+batchesTable+` WHERE source = ? AND tbl = ? AND n > ?`, b.source, table, last); err != nil {
				return err
			}
		}
	}
	return nil
}

// extent is the numbers that the buffer has of a table.
type extent struct{ first, last int64 }

func (b buffer) extents(ctx context.Context) (map[string]extent, error) {
	found := map[string]extent{}
	var table string
	var e extent
	err := store.Each(ctx, b.home, `SELECT tbl, min(n), max(n) FROM `+batchesTable+` WHERE source = ? GROUP BY tbl`,
		[]any{b.source}, []any{&table, &e.first, &e.last}, func() error { found[table] = e; return nil })
	return found, err
}

func (b buffer) trim(ctx context.Context, table string, upTo int64) error {
	return store.WithLocks(ctx, b.home, []engine.Lock{state.SourceLock("trim", b.source)}, func() error {
		_, err := b.home.Exec(ctx, `DELETE FROM `+batchesTable+` WHERE source = ? AND tbl = ? AND n <= ?`, b.source, table, upTo)
		return err
	})
}

// askRestart asks the reader, which may be another process, for every row again.
func (b buffer) askRestart(ctx context.Context, h head) error {
	_, err := b.home.Exec(ctx, `INSERT INTO `+recordsTable+` VALUES ('', ?, ?, ?, '{}')`, restartRecord, b.source, h.stamp)
	return err
}

// restartAsked returns the stamp of the head at the latest request that is not answered yet, or 0.
func (b buffer) restartAsked(ctx context.Context) (stamp int64, err error) {
	err = store.QueryRow(ctx, b.home, `SELECT coalesce(max(stamp), 0) FROM `+recordsTable+` WHERE kind = ? AND id = ?`, []any{restartRecord, b.source}, &stamp)
	return stamp, err
}

func (b buffer) restarted(ctx context.Context, tx engine.Tx) error {
	_, err := tx.Exec(ctx, `DELETE FROM `+recordsTable+` WHERE kind = ? AND id = ?`, restartRecord, b.source)
	return err
}

// errTrimmed means that a table lacks changes that the buffer no longer has.
var errTrimmed = errors.New("the table lacks changes that are no longer buffered: refresh again")

// operation is the first item of a line. The items after it are the texts of
// values, with null for NULL and true for [Unchanged].
type operation string

const (
	opInsert operation = "i" // the row
	opUpdate operation = "u" // the row, then its former key
	opDelete operation = "d" // the key
)

// change is a decoded line. A value is a string, nil, or true for [Unchanged].
type change struct {
	op       operation
	row, key []any
}

// each decodes a table's batches from first to last. It holds few in memory at once.
func each(ctx context.Context, s engine.Session, source, table string, t series, first int64, visit func(change) error) error {
	const bytesPerQuery = 8 << 20
	from := ` FROM ` + batchesTable + ` WHERE source = ? AND tbl = ? AND n BETWEEN ? AND ? ORDER BY n`
	var ends []int64
	var n, size, total int64
	next := first
	err := store.Each(ctx, s, `SELECT n, bytes`+from, []any{source, table, first, t.Last}, []any{&n, &size}, func() error {
		if n != next {
			return errTrimmed
		}
		next++
		if total += size; total >= bytesPerQuery || n == t.Last {
			ends = append(ends, n)
			total = 0
		}
		return nil
	})
	if err == nil && next <= t.Last {
		err = errTrimmed
	}
	for i := 0; err == nil && i < len(ends); i++ {
		var lines, body []byte
		err = store.Each(ctx, s, `SELECT n, body`+from, []any{source, table, first, ends[i]}, []any{&n, &body}, func() error {
			lines = append(lines, body...)
			first++
			return nil
		})
		if err == nil && first <= ends[i] {
			err = errTrimmed
		}
		if err == nil {
			err = decode(lines, len(t.Columns), visit)
		}
	}
	return err
}

func decode(body []byte, width int, visit func(change) error) error {
	d := json.NewDecoder(bytes.NewReader(body))
	for d.More() {
		var items []any
		if err := d.Decode(&items); err != nil {
			return fmt.Errorf("read the buffer: %w", err)
		}
		op, _ := items[0].(string)
		c := change{op: operation(op), key: items[1:]}
		if c.op != opDelete {
			c.row = items[1 : 1+width]
			c.key = items[1+width:]
		}
		if err := visit(c); err != nil {
			return err
		}
	}
	return nil
}
