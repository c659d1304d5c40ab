package materialize

import (
	"context"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/patch"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Align makes Target ready for rows: it creates it, or alters it as the policy
// says. It returns the rows under Target's column names and types, which is how
// the write methods want them, and which keep the stored values of the columns
// that rows lack. A change that it refuses is a [SchemaError].
//
// Own are columns that the strategy fills itself. Target gains them whatever
// the policy, and rows must not have them.
func (b *Build) Align(ctx context.Context, rows *Rows, policy SchemaPolicy, own ...engine.Column) (*Rows, error) {
	if err := refuseClash(rows.Columns, own); err != nil {
		return nil, err
	}
	existing, err := b.columns(ctx)
	if err != nil {
		return nil, err
	}
	if existing == nil {
		b.Existing, b.created = slices.Concat(rows.Columns, own), true
		return rows, b.exec(ctx, "CREATE TABLE "+b.target()+b.definition(b.Existing))
	}
	wanted := slices.Clone(existing)
	for _, c := range CompareColumns(without(existing, names(own)...), rows.Columns) {
		typ, err := b.settle(ctx, rows, policy, c)
		if err != nil {
			return nil, err
		}
		wanted = withType(wanted, c.Column, typ)
	}
	if wanted = append(wanted, without(own, names(wanted)...)...); !slices.Equal(wanted, existing) {
		if b.draft() != nil {
			return nil, patch.ErrNeedsCopy
		}
		b.reshaped, b.logColumns = true, nil
		if b.Existing, err = b.alter(ctx, b.Target, existing, wanted); err != nil {
			return nil, err
		}
	}
	return b.conform(ctx, rows, without(b.Existing, names(own)...))
}

// columns returns Target's columns, or nil if it does not exist. A table made
// straight from the source is described only if something asks.
func (b *Build) columns(ctx context.Context) ([]engine.Column, error) {
	var err error
	if b.Existing == nil && b.created {
		b.Existing, err = b.describe(ctx, b.Target)
	}
	return b.Existing, err
}

func (b *Build) exists() bool { return b.Existing != nil || b.created }

// settle returns the type that a changed column takes, having made sure that
// the table's values and the new ones both keep theirs.
func (b *Build) settle(ctx context.Context, rows *Rows, policy SchemaPolicy, c ColumnChange) (string, error) {
	typ, _, err := policy.decide(b.dialect(), c)
	switch {
	case err != nil:
		return "", err
	case policy == SchemaConfirm && c.added() && !b.AllowSchemaChange:
		return "", c.refused("the model holds back new columns: confirm by allowing the schema change")
	case c.removed() && policy != SchemaIgnore && hasName(b.Dropped, c.Column):
		return "", nil
	case policy == SchemaIgnore:
		b.Log.WarnContext(ctx, "ignoring a change of columns", "column", c.Column, "table", c.From, "source", c.To)
	}
	if !c.retyped() {
		return typ, nil
	}
	if c.guessed() && policy != SchemaIgnore {
		if known, err := b.typeWithValues(ctx, rows, c); known != "" || err != nil {
			return known, err
		}
	}
	candidates := []string{typ}
	if policy == SchemaSync && b.QueryChanged && typ != c.To {
		// Only an edit narrows a column; a file whose types are guessed does not.
		candidates = []string{c.To, typ}
	}
	for _, typ := range candidates {
		ok, err := b.survives(ctx, rows, c.Column, typ)
		if ok {
			ok, err = b.survives(ctx, &Rows{Table: b.Target, Columns: b.Existing}, c.Column, typ)
		}
		if err != nil {
			return "", fmt.Errorf("%w: %w", c.refused("its values cannot be cast to "+typ), err)
		}
		if ok {
			return typ, nil
		}
	}
	return "", c.refused("a cast to " + typ + " would change some values: cast the column in the model, or rebuild with a full refresh")
}

// typeWithValues returns the type that is not text, if the side that is text has
// no values and so says nothing. Otherwise it returns "".
func (b *Build) typeWithValues(ctx context.Context, rows *Rows, c ColumnChange) (string, error) {
	text, other := rows, c.From
	switch inTable := engine.ParseType(c.From).Kind == engine.KindText; {
	case inTable && !b.Foreign:
		text, other = &Rows{Table: b.Target, Columns: b.Existing}, c.To
	case inTable || b.QueryChanged:
		return "", nil
	}
	column, _ := find(text.Columns, c.Column)
	filled, err := b.any(ctx, b.table(text.Table)+" WHERE "+b.ref("", column.Name)+" IS NOT NULL")
	if err != nil || filled || engine.ParseType(other).Kind == engine.KindNull {
		return "", err
	}
	return other, nil
}

// survives reports whether a column's values come back the same from another type.
func (b *Build) survives(ctx context.Context, rows *Rows, column, typ string) (bool, error) {
	c, _ := find(rows.Columns, column)
	if holds(b.dialect(), typ, c.Type) {
		return true, nil
	}
	original := []engine.Column{c}
	there, err := b.convert(ctx, rows, []engine.Column{{Name: c.Name, Type: typ}}, b.dialect().TryCast)
	if err != nil {
		return false, err
	}
	back, err := b.convert(ctx, there, original, b.dialect().TryCast)
	if err != nil {
		return false, err
	}
	return b.sameRows(ctx, original, b.table(rows.Table), b.table(back.Table))
}

func (b *Build) sameRows(ctx context.Context, columns []engine.Column, left, right string) (bool, error) {
	l, err := b.checksum(ctx, columns, left)
	if err != nil {
		return false, err
	}
	r, err := b.checksum(ctx, columns, right)
	return err == nil && l == r, err
}

// alter gives a table the wanted columns, and returns them as the engine spells them.
func (b *Build) alter(ctx context.Context, table engine.Name, existing, wanted []engine.Column) ([]engine.Column, error) {
	changes := CompareColumns(existing, wanted)
	if len(changes) == 0 {
		return existing, nil
	}
	statements := b.alterations(table, changes)
	if d := b.dialect(); d.RetypeByCopy && !b.Foreign && slices.ContainsFunc(changes, ColumnChange.retyped) {
		statements = []string{"CREATE OR REPLACE TABLE " + b.table(table) + " AS " + b.selectAs(&Rows{Table: table, Columns: existing}, wanted, d.Cast)}
	}
	if err := b.exec(ctx, statements...); err != nil {
		return nil, err
	}
	return b.describe(ctx, table)
}

// alterations drops columns last, because a table cannot lose its only one.
func (b *Build) alterations(table engine.Name, changes []ColumnChange) []string {
	var first, last []string
	alter := "ALTER TABLE " + b.table(table)
	for _, c := range changes {
		switch {
		case c.added():
			first = append(first, alter+" ADD COLUMN "+b.ref("", c.Column)+" "+c.To)
		case c.retyped():
			first = append(first, b.dialect().AlterType(table, engine.Column{Name: c.Column, Type: c.To}))
		default:
			last = append(last, alter+" DROP COLUMN "+b.ref("", c.Column))
		}
	}
	return append(first, last...)
}

// conform returns rows with those of the table's columns that it has.
func (b *Build) conform(ctx context.Context, rows *Rows, table []engine.Column) (*Rows, error) {
	have := byName(rows.Columns)
	var columns []engine.Column
	same := true
	for _, c := range table {
		if from, ok := have[sqltree.Fold(c.Name)]; ok {
			columns, same = append(columns, c), same && from == c
		}
	}
	if len(columns) == 0 {
		return nil, fmt.Errorf("the source has none of the columns of %s: rebuild it with a full refresh", b.Target)
	}
	if same && len(columns) == len(rows.Columns) {
		return rows, nil
	}
	return b.convert(ctx, rows, columns, b.dialect().Cast)
}
