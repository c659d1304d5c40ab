package materialize

import (
	"context"
	"reflect"
	"slices"

	"github.com/interlace-go/interlace/engine"
)

// Part is the rows that have certain values in some columns.
type Part struct {
	Columns []string
	// Has returns a condition for those rows of a table, which is alone in its FROM clause.
	Has func(alias string) string
}

// AcceptsPart reports whether m can be given a [Part] of its source. A strategy that embeds or
// wraps a built-in one may do more with the source, so it has to set [Traits.AcceptsPart] itself.
func AcceptsPart(m Materializer) bool {
	t := TraitsOf(m)
	typ := reflect.TypeOf(orReplace(m))
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	return t.AcceptsPart || t.builtInPart && typ.PkgPath() == reflect.TypeFor[Part]().PkgPath()
}

// PartColumns returns those of the source's columns by which a strategy's rows can be parted.
func (b *Build) PartColumns(t Traits, source []engine.Column) []engine.Column {
	return slices.DeleteFunc(slices.Clone(source), func(c engine.Column) bool {
		if t.Store != StoreUpsert && len(t.Key) > 0 && !hasName(t.Key, c.Name) { // a group or a history must be in one part
			return true
		}
		return b.Delta != nil && hasName(b.Delta.Unfilled, c.Name)
	})
}

// Narrow makes rows the source. They are all that it has in a part, and the rest are as the last
// build had them. If that may not write what the whole source would, it says why, and changes nothing.
func (b *Build) Narrow(ctx context.Context, t Traits, rows *Rows, part Part) (why string, err error) {
	if lacking := slices.DeleteFunc(slices.Clone(part.Columns), func(name string) bool {
		return hasName(names(b.PartColumns(t, rows.Columns)), name)
	}); len(lacking) > 0 {
		return "its strategy's key lacks " + commas(lacking), nil
	}
	inKey := !slices.ContainsFunc(part.Columns, func(name string) bool { return !hasName(t.Key, name) })
	if t.Store == StoreUpsert && !inKey && rows.Count > 0 { // only the whole source can tell if that is a duplicate
		known, err := b.HasKey(ctx, rows, t.Key)
		if err != nil {
			return "", err
		}
		if found, err := b.any(ctx, b.target()+" WHERE "+known+" AND NOT coalesce("+part.Has(b.self())+", FALSE)"); found || err != nil {
			return "a new row has a key that its table holds already", err
		}
	}
	rows.remainder = rows.Count == 0
	b.give(rows)
	b.part = &part
	return "", nil
}

// NarrowToKeys is [Build.Narrow] for a source that was asked for the rows of some keys.
func (b *Build) NarrowToKeys(ctx context.Context, t Traits, keys *Rows) (why string, err error) {
	columns := names(keys.Columns)
	rows, err := b.StageSource(ctx)
	if err != nil {
		return "", err
	}
	if lacking := without(keys.Columns, names(rows.Columns)...); len(lacking) > 0 {
		return "its rows lack " + commas(names(lacking)), nil
	}
	if err := b.checkNulls(ctx, keys, columns, NullsMatch); err != nil {
		return "", err
	}
	among := func(alias string) string {
		return b.anyRow(b.table(keys.Table)+" AS __il_part", b.sameKey(alias, "__il_part", keys.Columns, keys))
	}
	if stray, err := b.any(ctx, b.table(rows.Table)+" AS _new WHERE NOT "+among("_new")); stray || err != nil {
		return "it gave rows for other values of " + commas(columns) + " than it was given", err
	}
	return b.Narrow(ctx, t, rows, Part{Columns: columns, Has: among})
}

// InPart returns a condition, for Delete and Overwrite, that holds for the rows
// of Target that Source speaks for: all, unless [Build.Narrow] has said otherwise.
func (b *Build) InPart() string {
	if b.part == nil {
		return "TRUE"
	}
	return b.part.Has(b.self())
}

// partRows returns the rows of Target that Source speaks for.
func (b *Build) partRows(ctx context.Context) (*Rows, error) {
	if b.part == nil {
		return b.targetRows(ctx)
	}
	return b.Stage(ctx, "SELECT * FROM "+b.target()+" WHERE "+b.InPart())
}
