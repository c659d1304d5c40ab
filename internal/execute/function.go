package execute

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/interval"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/relation"
)

// stage loads a Go model's output into a table that becomes the source.
func (b *build) stage(ctx context.Context) error {
	if b.n.Gathers != "" {
		return b.gather()
	}
	var stageChanges func(context.Context) (given string, err error)
	switch {
	case len(b.n.IndependentBy) > 0:
		stageChanges = b.stageByKey
	case b.r.followsRows(b.n, b.start) && b.t.fetched == nil:
		stageChanges = b.stageByRow
	default:
		return b.runFunc(ctx, nil)
	}
	given, err := stageChanges(ctx)
	b.t.Delta = err == nil
	if why, full := errors.AsType[inFull](err); full {
		b.note = "; it was given all rows, because " + string(why)
		return b.runFunc(ctx, nil)
	}
	b.note = "; it was given " + given
	return err
}

// cutter restricts the query by which a Go model is given an input.
type cutter func(up *compile.Node, query string) (string, error)

func (b *build) runFunc(ctx context.Context, cut cutter) (err error) {
	d := b.n.DB.Dialect()
	b.m.Staged = b.record.Private(d, "staged")
	b.m.Source = "SELECT * FROM " + d.Table(b.m.Staged)
	load := func(rows array.RecordReader) error {
		_, err := b.m.Tx.Load(ctx, b.m.Staged, rows)
		return err
	}
	var call *hidden.Call
	switch f := b.t.fetched; {
	case b.record.Partial:
		call, err = b.r.callFunc(ctx, b.t, b.record, b.m.Tx, cut, load)
	case f == nil:
		call, err = b.r.callFunc(ctx, b.t, b.start, b.m.Tx, cut, load)
	default:
		call, err = f.call, f.rows.read(load)
	}
	if err == nil {
		b.usedThis, b.usedEnv = call.UsedThis.Load(), call.UsedEnv.Load()
	}
	return err
}

// callFunc runs a Go model, and has consume read its output to the end.
func (r *run) callFunc(ctx context.Context, t *task, previous *state.Table, s engine.Session, cut cutter, consume func(array.RecordReader) error) (_ *hidden.Call, err error) {
	n := t.n
	call := &hidden.Call{Run: r.info.ID, Model: n.Name, Env: r.Env, Now: r.info.Now, Params: model.CloneParams(n.Bound), Log: t.log, Relations: map[string]*relation.Relation{}}
	for name, up := range n.Declared {
		if !up.Readable() {
			continue
		}
		sql, err := r.selectFor(ctx, n, up, up, n.ReadsOf(up))
		if err == nil && cut != nil {
			sql, err = cut(up, sql)
		}
		if err != nil {
			return nil, err
		}
		if call.Relations[name] = handle(up.Name, up.DB, sql); r.tx == nil || up.Engine != "" {
			continue
		}
		// The transaction runs one statement at a time, and the function may read several inputs at once.
		input, err := spoolQuery(ctx, r.tx.Tx, sql)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", up.Name, err)
		}
		defer (&fetched{rows: input}).close(ctx, t.log)
		call.Relations[name] = relation.New(up.Name, func(context.Context) (array.RecordReader, error) { return input.open() })
	}
	if err := addPrevious(ctx, call, n, previous, s); err != nil {
		return nil, err
	}
	rows, err := invoke(ctx, n.Func, call)
	if rows == nil {
		return nil, err
	}
	rows = &interruptible{RecordReader: rows, ctx: ctx, log: t.log, schema: rows.Schema()}
	defer func() {
		if failed := release(call, rows); !errors.Is(err, failed) {
			err = errors.Join(failed, err)
		}
	}()
	if err := consume(rows); err != nil {
		return nil, err
	}
	return call, rows.Err()
}

// addPrevious tells a call of the model's previous build, if there is one.
func addPrevious(ctx context.Context, call *hidden.Call, n *compile.Node, previous *state.Table, s engine.Session) error {
	if previous == nil {
		return nil
	}
	d := n.DB.Dialect()
	call.BuiltAt = previous.BuiltAt
	call.This = handle(n.Name, n.DB, selectSQL(d, compile.Source{SQL: d.Table(previous.Name)}, nil))
	if n.Cursor == "" {
		return nil
	}
	if err := contract.Require(previous.Columns, []string{n.Cursor}, "Cursor", "its previous build"); err != nil {
		return err
	}
	column, _ := contract.Find(previous.Columns, n.Cursor)
	if err := readCursor(ctx, s, previous, column, &call.Cursor); err != nil {
		return fmt.Errorf("read the cursor: %w", err)
	}
	return nil
}

// readCursor reads a column's greatest value. Times that were in the future when
// they were loaded do not count, unless the table has no others.
func readCursor(ctx context.Context, s engine.Session, t *state.Table, column engine.Column, cursor *any) error {
	d := s.Dialect()
	greatest, from := "max("+d.Quote(column.Name)+")", " FROM "+d.Table(t.Name)
	var text sql.NullString
	if err := store.QueryRow(ctx, s, "SELECT "+greatest+", "+d.Text(greatest, column.Type)+from, nil, cursor, &text); err != nil {
		return err
	}
	past := interval.NotAfter(d, column.Name, text.String, t.BuiltAt)
	if past == "" {
		return nil
	}
	return store.QueryRow(ctx, s, "SELECT coalesce(max(CASE WHEN "+past+" THEN "+d.Quote(column.Name)+" END), "+greatest+")"+from, nil, cursor)
}

func handle(name string, db engine.Engine, sql string) *relation.Relation {
	return relation.New(name, func(ctx context.Context) (array.RecordReader, error) { return db.Read(ctx, sql) })
}

// invoke calls f, and stops waiting if ctx ends although f does not. Unless it
// returns a reader, the inputs are released, or will be when f returns.
func invoke(ctx context.Context, f def.Func, call *hidden.Call) (array.RecordReader, error) {
	type result struct {
		rows array.RecordReader
		err  error
	}
	done := make(chan result)
	go func() {
		res := result{err: errAbandoned}
		defer func() {
			select {
			case done <- res:
			case <-ctx.Done():
				if err := release(call, res.rows); err != nil {
					call.Log.Debug("an abandoned build ended badly", "error", err)
				}
			}
		}()
		res.err = model.Safely(func() (err error) {
			res.rows, err = f(ctx, model.NewInputs(call))
			return err
		})
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case res := <-done:
		if res.err == nil && res.rows == nil {
			res.err = model.Invalid("the function returned no reader: return an empty one, or interlace.Skip to keep the table as it is")
		}
		if res.err == nil {
			return res.rows, nil
		}
		// A failed input comes first: it explains the function's own error, and overrules a skip.
		if failed := release(call, res.rows); failed != nil && !errors.Is(res.err, failed) {
			return nil, fmt.Errorf("%w (the function said: %s)", failed, res.err.Error())
		}
		return nil, res.err
	}
}

// release frees a call's output and inputs, and returns the first failure that an input met.
func release(call *hidden.Call, rows array.RecordReader) (err error) {
	if rows != nil {
		err = model.Safely(func() error { rows.Release(); return nil })
	}
	for _, in := range call.Relations {
		if failed := in.Close(); err == nil {
			err = failed
		}
	}
	if call.This != nil {
		if failed := call.This.Close(); err == nil {
			err = failed
		}
	}
	return err
}

// interruptible is a Go model's output that ends with ctx, even while the model is busy with a batch.
type interruptible struct {
	array.RecordReader
	ctx    context.Context
	log    *slog.Logger
	schema *arrow.Schema
	err    error
	// busy is set once a call of Next has been abandoned, and gets its end.
	busy chan error
}

func (r *interruptible) Schema() *arrow.Schema { return r.schema }

func (r *interruptible) Next() (more bool) {
	if r.err != nil {
		return false
	}
	got, done := false, make(chan error, 1)
	go func() {
		err := errAbandoned
		defer func() { done <- err }()
		err = model.Safely(func() error { got = r.RecordReader.Next(); return nil })
	}()
	select {
	case r.err = <-done:
		return got
	case <-r.ctx.Done():
		r.err, r.busy = r.ctx.Err(), done
		return false
	}
}

func (r *interruptible) Err() error {
	if r.err != nil {
		return r.err
	}
	return r.RecordReader.Err()
}

func (r *interruptible) Release() {
	if r.busy == nil {
		r.RecordReader.Release()
		return
	}
	go func() {
		if err := errors.Join(<-r.busy, guarded(func() error { r.RecordReader.Release(); return nil })); err != nil {
			r.log.Debug("an abandoned build ended badly", "error", err)
		}
	}()
}
