package materialize

import (
	"context"
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// stateOwn names the columns that the last write's strategy filled itself.
const stateOwn = "own_columns"

// ownLabel is what stateOwn holds. It is empty for no columns.
func ownLabel(own []engine.Column) string {
	return commas(each(own, func(c engine.Column) string { return sqltree.Fold(c.Name) }))
}

// inherits reports whether Target's rows may have been written with no regard
// for these columns, which then cannot be trusted. Ask before admit.
func (b *Build) inherits(own ...engine.Column) bool {
	return b.exists() && b.QueryChanged && b.State[stateOwn] != ownLabel(own)
}

// The keys of the column by which the last write told old rows from new.
const (
	stateWindowColumn    = "window_column"
	stateWatermarkColumn = "watermark_column"
)

// checkCarriedColumn makes sure that a column also places the rows which another
// definition left in Target. With no key, a row that it misses would be added again.
func (b *Build) checkCarriedColumn(ctx context.Context, stateKey, column string, keyed bool) error {
	previous := b.State[stateKey]
	b.State[stateKey] = sqltree.Fold(column)
	if keyed || !b.QueryChanged || b.Existing == nil || sameName(previous, column) || b.Foreign && previous == "" {
		return nil
	}
	value := "NULL"
	if c, ok := find(b.Existing, column); ok {
		value = b.ref("", c.Name)
	}
	var all, placed int64
	if err := b.scan(ctx, "SELECT count(*), count("+value+") FROM "+b.target(), &all, &placed); err != nil {
		return err
	}
	// If the earlier column is not known, it may be this one, which a first build lets be NULL.
	if placed == all || previous == "" && placed > 0 {
		return nil
	}
	return fmt.Errorf("%d of the rows carried forward have no value in %q, so they would be written twice: "+
		"keep the old column, merge on a key, or discard the history", all-placed, column)
}

func (s State) set(key, value string) {
	if s[key] = value; value == "" {
		delete(s, key)
	}
}
