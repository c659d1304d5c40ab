package execute

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/relation"
)

// stage runs a Go model, and loads its output into a table that becomes the source.
func (b *build) stage(ctx context.Context) (err error) {
	call, err := b.newCall(ctx)
	if err != nil {
		return err
	}
	rows, err := invoke(ctx, b.n.Func, call)
	if rows == nil {
		return err
	}
	defer func() { err = errors.Join(release(call, rows), err) }()
	d := b.n.DB.Dialect()
	b.m.Staged = b.record.Private(d, "staged")
	b.m.Source = "SELECT * FROM " + d.Table(b.m.Staged)
	if _, err := b.m.Tx.Load(ctx, b.m.Staged, rows); err != nil {
		return err
	}
	b.usedThis, b.usedEnv = call.UsedThis.Load(), call.UsedEnv.Load()
	return rows.Err()
}

func (b *build) newCall(ctx context.Context) (*hidden.Call, error) {
	n := b.n
	call := &hidden.Call{Model: n.Name, Env: b.r.Env, Now: b.r.info.Now, Params: model.CloneParams(n.Bound), Log: b.t.log, Relations: map[string]*relation.Relation{}}
	for name, up := range n.Declared {
		if !up.Readable() {
			continue
		}
		sql, err := b.r.selectFrom(ctx, up, up, n.ReadsOf(up))
		if err != nil {
			return nil, err
		}
		call.Relations[name] = handle(up.Name, up.DB, sql)
	}
	previous := b.start
	if b.record.Partial {
		previous = b.record
	}
	if previous == nil {
		return call, nil
	}
	d := n.DB.Dialect()
	call.BuiltAt = previous.BuiltAt
	call.This = handle(n.Name, n.DB, selectSQL(d, compile.Source{SQL: d.Table(previous.Name)}, nil))
	if n.Cursor == "" {
		return call, nil
	}
	if err := contract.Require(previous.Columns, []string{n.Cursor}, "Cursor", "its previous build"); err != nil {
		return nil, err
	}
	column, _ := contract.Find(previous.Columns, n.Cursor)
	if err := state.QueryRow(ctx, b.m.Tx, "SELECT max("+d.Quote(column.Name)+") FROM "+d.Table(previous.Name), nil, &call.Cursor); err != nil {
		return nil, fmt.Errorf("read the cursor: %w", err)
	}
	return call, nil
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
