package outbox

import (
	"context"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/changes"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/push"
)

// enqueue queues what it takes to turn the sent rows into the table's.
func (b *box) enqueue(ctx context.Context, job Job, table *state.Table) error {
	shape, key, err := shapeOf(table, job.Def.Push)
	if err != nil {
		return err
	}
	if b.record.Version == table.Version && sameShape(b.Shape, shape) {
		return nil
	}
	return b.update(ctx, func(tx engine.Tx) error {
		e := &enqueuing{box: b, tx: tx, def: job.Def, table: table, shape: shape, key: key}
		if err := e.run(ctx); err != nil {
			return err
		}
		b.Source, b.Shape = table.ID, shape
		b.record.Version, b.record.Columns, b.record.Fingerprint, b.record.BuiltAt = table.Version, table.Columns, job.Fingerprint, job.Now
		return nil
	})
}

// shapeOf leaves out the columns that the strategy has added or kept.
func shapeOf(table *state.Table, config *push.Config) (shape state.Pushed, key []engine.Column, err error) {
	shape.Receiver = config.Receiver
	for _, c := range table.Output() {
		if own, ok := contract.Find(table.Columns, c.Name); ok {
			shape.Columns = append(shape.Columns, own)
		}
	}
	if len(shape.Columns) == 0 {
		shape.Columns = table.Columns
	}
	for _, name := range config.Key {
		c, ok := contract.Find(shape.Columns, name)
		if !ok {
			return shape, nil, model.Invalid("the Key of Push names %q, which is not one of its columns", name)
		}
		shape.Key, key = append(shape.Key, c.Name), append(key, c)
	}
	return shape, key, nil
}

// enqueuing is one transaction that queues changes. After a statement has
// failed, it runs no more.
type enqueuing struct {
	*box
	tx    engine.Tx
	def   *model.Def
	table *state.Table
	shape state.Pushed
	key   []engine.Column

	temps []string
	err   error
}

func (e *enqueuing) exec(ctx context.Context, format string, args ...any) (n int64) {
	if e.err == nil {
		n, e.err = e.tx.Exec(ctx, fmt.Sprintf(format, args...))
	}
	return n
}

func (e *enqueuing) scan(ctx context.Context, query string, dest ...any) {
	if e.err == nil {
		e.err = store.QueryRow(ctx, e.tx, query, nil, dest...)
	}
}

// stage runs a query into a working table, and returns its quoted name.
func (e *enqueuing) stage(ctx context.Context, format string, args ...any) string {
	name := e.d.Quote("x" + state.NewID())
	e.temps = append(e.temps, name)
	e.exec(ctx, "CREATE TEMPORARY TABLE %s AS %s", name, fmt.Sprintf(format, args...))
	if analyze := e.d.Spelling.Analyze; analyze != nil {
		e.exec(ctx, "%s", analyze(name))
	}
	return name
}

func (e *enqueuing) sent() string { return e.d.Table(e.record.Name) }

func (e *enqueuing) run(ctx context.Context) error {
	if e.Source == "" {
		e.Shape = e.shape
		e.exec(ctx, "%s", e.createSQL(e.record.Name, sentColumns, e.shape.Columns))
	}
	whole := e.hashed(fmt.Sprintf("SELECT *, 1 AS %s, row_number() OVER () AS %s FROM %s", multiset.Sign, multiset.Order, e.d.Table(e.table.Name)))
	alike := sameShape(e.Shape, e.shape) && slices.Equal(e.record.Columns, e.table.Columns)
	since := changes.Between(e.d, e.table, e.record.Version)
	switch {
	case alike && since.Kind == changes.Rows:
		e.differences(ctx, e.hashed(since.Signed))
	case alike && e.Source == e.table.ID && !e.def.Traits.Overwrites:
		e.differences(ctx, fmt.Sprintf("%s UNION ALL SELECT lane, row_hash, %s, -1, 0 FROM %s", whole, stored(e.shape.Columns), e.sent()))
	default:
		came := e.stage(ctx, "%s", whole)
		if !alike || !e.def.Traits.Overwrites || e.checksum(ctx, came) != e.checksum(ctx, e.sent()) {
			e.queue(ctx, came, e.sent(), false)
		}
	}
	for _, name := range e.temps {
		e.exec(ctx, "DROP TABLE %s", name)
	}
	return e.err
}

// hashed turns a signed query of the table's columns into one of the stored columns.
func (e *enqueuing) hashed(signed string) string {
	lane := "CAST('' AS TEXT)"
	if len(e.key) > 0 {
		lane = e.d.RowHash(e.key)
	}
	values := each(e.shape.Columns, func(name string, c engine.Column) string { return "_rows." + e.d.Quote(c.Name) + " AS " + name })
	return fmt.Sprintf("SELECT %s AS lane, %s AS row_hash, %s, %s, %s FROM (%s) AS _rows",
		lane, e.d.RowHash(e.table.Columns), values, multiset.Sign, multiset.Order, signed)
}

func (e *enqueuing) checksum(ctx context.Context, table string) (sum string) {
	e.scan(ctx, "SELECT "+e.d.GroupHash("row_hash")+" FROM "+table, &sum)
	return sum
}

// differences queues what is left of a signed query once like rows have cancelled.
func (e *enqueuing) differences(ctx context.Context, signed string) {
	net := e.stage(ctx, "%s", multiset.Net(signed, []string{"row_hash"}))
	gone := e.stage(ctx, `SELECT * FROM (
		SELECT s.*, g.copies, row_number() OVER (PARTITION BY s.row_hash ORDER BY s.row_id) AS nth FROM %s AS s
		JOIN (SELECT row_hash, count(*) AS copies FROM %s WHERE %s < 0 GROUP BY row_hash) AS g ON g.row_hash = s.row_hash
	) AS _gone WHERE nth <= copies`, e.sent(), net, multiset.Sign)
	_, updates := e.def.RowKey()
	e.queue(ctx, fmt.Sprintf("(SELECT * FROM %s WHERE %s > 0)", net, multiset.Sign), gone, updates)
}

// queue adds two steps, the deletes and then the rest, and makes the sent rows
// follow. A row that comes takes the ID of the one with its key that goes, and
// if updates is set the two are an update.
func (e *enqueuing) queue(ctx context.Context, came, gone string, updates bool) {
	old, now := stored(e.Shape.Columns), stored(e.shape.Columns)
	came = e.stage(ctx, `SELECT row_number() OVER (ORDER BY c.%s) AS n, p.row_id AS was, c.lane, c.row_hash, %s FROM %s AS c LEFT JOIN (
		SELECT lane, min(row_id) AS row_id FROM %s AS g WHERE lane IN (SELECT lane FROM %s AS k WHERE lane <> '' GROUP BY lane HAVING count(*) = 1)
		GROUP BY lane HAVING count(*) = 1) AS p ON p.lane = c.lane`, multiset.Order, now, came, gone, came)
	deleted := gone + " AS g"
	if updates {
		deleted += " WHERE NOT EXISTS (SELECT 1 FROM " + came + " AS c WHERE c.was = g.row_id)"
	}
	var deletes, others int64
	e.scan(ctx, "SELECT (SELECT count(*) FROM "+deleted+"), (SELECT count(*) FROM "+came+")", &deletes, &others)
	if deletes > 0 {
		e.exec(ctx, "INSERT INTO %s SELECT %d + row_number() OVER (ORDER BY row_id), %d, row_id, lane, '%s', FALSE, '', %s FROM %s ORDER BY 1",
			e.queueFor(ctx, e.Shape), e.Seq, e.Step+1, push.Delete, old, deleted)
	}
	// Each row that comes has two numbers, so that an old image can go just before it.
	seq, id := fmt.Sprintf("%d + 2 * n", e.Seq+deletes), fmt.Sprintf("coalesce(was, %d + n)", e.Row)
	if others > 0 {
		rows := fmt.Sprintf("SELECT %s, %d, %s, lane, CASE WHEN %t AND was IS NOT NULL THEN '%s' ELSE '%s' END, FALSE, '', %s FROM %s",
			seq, e.Step+2, id, updates, push.UpdatePostimage, push.Insert, now, came)
		if updates {
			rows += fmt.Sprintf(" UNION ALL SELECT %s - 1, %d, row_id, lane, '%s', FALSE, '', %s FROM %s AS g JOIN (SELECT n, was FROM %s) AS c ON c.was = g.row_id",
				seq, e.Step+2, push.UpdatePreimage, old, gone, came)
		}
		e.exec(ctx, "INSERT INTO %s %s ORDER BY 1", e.queueFor(ctx, e.shape), rows)
	}
	if gone == e.sent() {
		e.exec(ctx, "DROP TABLE %s", e.sent())
		e.record.Name = newName("sent")
		e.exec(ctx, "%s", e.createSQL(e.record.Name, sentColumns, e.shape.Columns))
	} else {
		e.exec(ctx, "DELETE FROM %s WHERE row_id IN (SELECT row_id FROM %s)", e.sent(), gone)
	}
	e.exec(ctx, "INSERT INTO %s SELECT %s, %s, lane, row_hash, %s FROM %s", e.sent(), id, seq, now, came)
	e.Seq, e.Row, e.Step = e.Seq+deletes+2*others, e.Row+others, e.Step+2
}

// queueFor returns the quoted name of the last queue, which it adds unless that has the shape.
func (e *enqueuing) queueFor(ctx context.Context, shape state.Pushed) string {
	if n := len(e.Queues); n > 0 && sameShape(e.Queues[n-1].Shape, shape) {
		return e.d.Table(e.Queues[n-1].Name)
	}
	q := state.Queue{Name: newName("queue"), Shape: shape}
	e.Queues = append(e.Queues, q)
	e.exec(ctx, "%s", e.createSQL(q.Name, queueColumns, shape.Columns))
	if e.d.SQL != sqltree.DuckDB { // which finds a range of numbers without one
		e.exec(ctx, "CREATE INDEX ON %s (seq)", e.d.Table(q.Name))
	}
	return e.d.Table(q.Name)
}
