package directive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// masked wraps a strategy that keeps rows. The query masks only what it gives
// from now on, so the rows that a changed definition takes over need it too.
type masked struct {
	materialize.Wrapper
	masks []masking
}

// keepMasked wraps the strategy of a model that has masks, unless it replaces its table.
func (d *directives) keepMasked(masks []masking) {
	if len(masks) > 0 && d.kind != "table" {
		d.Model.Materialize = masked{materialize.Wrapper{Strategy: d.Model.Materialize}, masks}
	}
}

// Traits are the wrapped strategy's own: only a changed definition's rows are
// written behind its back, and readers take those whole.
func (m masked) Traits() materialize.Traits { return materialize.TraitsOf(m.Strategy) }

func (m masked) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	for _, mask := range m.masks {
		if stored, ok := mask.stored(b); ok && b.QueryChanged {
			if err := mask.cover(ctx, b, stored); err != nil {
				return materialize.Outcome{}, err
			}
		}
	}
	outcome, err := m.Strategy.Write(ctx, b)
	for _, mask := range m.masks {
		if err == nil && !mask.repeatable(b) {
			b.State[mask.stateKey()], err = mask.seal(ctx, b)
		}
	}
	return outcome, err
}

// repeatable reports whether the mask can be applied to stored values, whether
// or not they have been masked before.
func (m masking) repeatable(b *materialize.Build) bool {
	return m.supplied && b.Tx.Dialect().SQL == sqltree.DuckDB
}

func (m masking) stored(b *materialize.Build) (engine.Column, bool) {
	for _, c := range b.Existing {
		if sqltree.Fold(c.Name) == sqltree.Fold(m.column) {
			return c, true
		}
	}
	return engine.Column{}, false
}

func (m masking) stateKey() string { return "mask." + sqltree.Fold(m.column) }

// cover masks a stored column, or makes sure that it is masked already.
func (m masking) cover(ctx context.Context, b *materialize.Build, stored engine.Column) error {
	if m.repeatable(b) && stored.Type == "VARCHAR" {
		column := b.Tx.Dialect().Quote(stored.Name)
		value := "(" + strings.ReplaceAll(masks[m.macro], maskParameter, column) + ")"
		plain := column + " <> " + value // the other masks leave their own output as it is
		if m.macro == "hash_pii" {
			plain = "NOT regexp_full_match(" + column + ", '[0-9a-f]{64}')"
		}
		_, err := b.Tx.Exec(ctx, "UPDATE "+b.Tx.Dialect().Table(b.Target)+" SET "+column+" = "+value+" WHERE "+plain)
		return err
	}
	seal, err := m.seal(ctx, b)
	if err != nil || seal == b.State[m.stateKey()] || b.AllowSchemaChange {
		return err
	}
	return fmt.Errorf("%w: the mask %s cannot be applied to the stored values of %s: consent to discard them (--discard-history), "+
		"or confirm that they are masked already (--allow-schema-change)", interlace.ErrHistory, m.macro, m.column)
}

// seal stands for the mask and the column's values. A write without the mask
// leaves the last seal in the state, and this tells that it no longer holds.
func (m masking) seal(ctx context.Context, b *materialize.Build) (_ string, err error) {
	d := b.Tx.Dialect()
	stored, ok := m.stored(b)
	if !ok {
		return "", nil
	}
	column := d.Quote(stored.Name)
	summary := "sum(hash(" + column + "))"
	if d.SQL != sqltree.DuckDB {
		summary = "count(DISTINCT " + column + ")"
	}
	rows, err := b.Tx.Query(ctx, "SELECT count("+column+"), "+summary+" FROM "+d.Table(b.Target))
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	var count, values any
	if rows.Next() {
		err = rows.Scan(&count, &values)
	}
	return fmt.Sprint(m.macro, " ", count, " ", values), cmp.Or(err, rows.Err())
}
