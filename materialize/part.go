package materialize

import (
	"context"
)

// Part says that Source gives only the rows whose values in the columns of keys
// are among those of keys, and that all the others are as the last build had
// them. A strategy with [Traits.AcceptsPart] then leaves the others alone. If
// that may not give what the whole source would, Part says why, and changes nothing.
func (b *Build) Part(ctx context.Context, t Traits, keys *Rows) (why string, err error) {
	columns := names(keys.Columns)
	// A group or a history is whole only if all its rows are in one part.
	inKey := len(without(keys.Columns, t.Key...)) == 0
	switch {
	case !t.AcceptsPart || t.Store == StoreAppend && b.Delta == nil:
		return "its strategy needs every row", nil
	case !b.hasColumns(columns) || b.QueryChanged:
		return "its table was written by another definition", nil
	case !inKey && len(t.Key) > 0 && t.Store != StoreUpsert:
		return "its strategy's key lacks " + commas(names(without(keys.Columns, t.Key...))), nil
	}
	rows, err := b.StageSource(ctx)
	if err != nil {
		return "", err
	}
	if len(without(keys.Columns, names(rows.Columns)...)) > 0 {
		return "its rows lack " + commas(names(without(keys.Columns, names(rows.Columns)...))), nil
	}
	if err := b.checkNulls(ctx, keys, columns, NullsMatch); err != nil {
		return "", err
	}
	if stray, err := b.any(ctx, b.table(rows.Table)+" AS _new WHERE NOT "+b.among("_new", keys)); stray || err != nil {
		return "it gave rows for other values of " + commas(columns) + " than it was given", err
	}
	if !inKey && t.Store == StoreUpsert {
		known, err := b.HasKey(ctx, rows, t.Key)
		if err != nil {
			return "", err
		}
		if found, err := b.any(ctx, b.target()+" WHERE "+known+" AND NOT "+b.among(b.self(), keys)); found || err != nil {
			return "a new row has a key that its table holds already", err
		}
	}
	rows.remainder = rows.Count == 0
	b.give(rows)
	b.part = keys
	return "", nil
}

// InPart returns a condition, for Delete and Overwrite, that holds for the rows
// of Target that Source speaks for: all, unless [Build.Part] has said otherwise.
func (b *Build) InPart() string { return b.inPart(b.self()) }

func (b *Build) inPart(alias string) string {
	if b.part == nil {
		return "TRUE"
	}
	return b.among(alias, b.part)
}

func (b *Build) among(alias string, keys *Rows) string {
	return b.anyRow(b.table(keys.Table)+" AS __il_part", b.sameKey(alias, "__il_part", keys.Columns, keys))
}

// replacePart is the write of a [Replace] that is given a part.
func (b *Build) replacePart(ctx context.Context) error {
	rows, err := b.StageSource(ctx)
	if err != nil {
		return err
	}
	if rows, err = b.Align(ctx, rows, SchemaFail); err != nil {
		return err
	}
	return b.Overwrite(ctx, b.InPart(), rows)
}
