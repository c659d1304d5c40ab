package materialize

import (
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// SchemaPolicy says what a write does when the source's columns are not the
// table's. Under every policy, a cast that would change a value is refused.
type SchemaPolicy int

// The policies.
const (
	// SchemaEvolve adds new columns and widens types. A column that the source
	// stops giving keeps its values, and one that the definition drops is dropped.
	SchemaEvolve SchemaPolicy = iota
	// SchemaAppend is SchemaEvolve, but refuses a change of type, other than in which fields a struct has.
	SchemaAppend
	// SchemaSync adds, drops and retypes columns to match the source.
	SchemaSync
	// SchemaIgnore keeps the table's columns, and logs a warning.
	SchemaIgnore
	// SchemaFail refuses any difference.
	SchemaFail
	// SchemaConfirm is SchemaAppend, but a new column needs [Run.AllowSchemaChange].
	SchemaConfirm
)

var policyNames = [...]string{"evolve", "append_new_columns", "sync_all_columns", "ignore", "fail", "require_confirmation"}

// String returns the policy's name in model files.
func (p SchemaPolicy) String() string {
	if p < 0 || int(p) >= len(policyNames) {
		return fmt.Sprintf("SchemaPolicy(%d)", int(p))
	}
	return policyNames[p]
}

// ColumnChange is one difference between a table's columns and a source's.
type ColumnChange struct {
	Column string
	// From is the type in the table, and is empty for an added column. To is
	// the type in the source, and is empty for a removed one.
	From, To string
}

// CompareColumns lists the removed and retyped columns, then the added ones.
// It ignores their order and the case of their names.
func CompareColumns(existing, source []engine.Column) []ColumnChange {
	var changes []ColumnChange
	old, fresh := byName(existing), byName(source)
	for _, c := range existing {
		if to := fresh[sqltree.Fold(c.Name)].Type; to != c.Type {
			changes = append(changes, ColumnChange{Column: c.Name, From: c.Type, To: to})
		}
	}
	for _, c := range source {
		if _, ok := old[sqltree.Fold(c.Name)]; !ok {
			changes = append(changes, ColumnChange{Column: c.Name, To: c.Type})
		}
	}
	return changes
}

func (c ColumnChange) added() bool   { return c.From == "" }
func (c ColumnChange) removed() bool { return c.To == "" }
func (c ColumnChange) retyped() bool { return !c.added() && !c.removed() }

// guessed is true for a change to or from text, which is what a reader of files
// takes a column for when it has no values.
func (c ColumnChange) guessed() bool {
	return c.retyped() && (engine.ParseType(c.From).Kind == engine.KindText) != (engine.ParseType(c.To).Kind == engine.KindText)
}

func (c ColumnChange) refused(reason string) error {
	return &SchemaError{Column: c.Column, From: c.From, To: c.To, Reason: reason}
}

// decide returns the type that the column takes in the table, or "" if it is
// not to be there. sure is false if the data, or the engine's spelling, has a say.
func (p SchemaPolicy) decide(d *engine.Dialect, c ColumnChange) (typ string, sure bool, err error) {
	switch {
	case p == SchemaFail, c.retyped() && (p == SchemaAppend && !differInFields(d, c.From, c.To) || p == SchemaConfirm):
		return "", false, c.refused("on_schema_change is " + p.String() + ": undo the change, choose another policy, or rebuild with a full refresh")
	case p == SchemaIgnore:
		return c.From, true, nil
	case c.added(), p == SchemaSync && c.removed():
		return c.To, true, nil
	case p == SchemaSync && holds(d, c.To, c.From):
		return c.To, !c.guessed(), nil
	case c.removed():
		return c.From, true, nil
	}
	typ, sure = widen(d, c.From, c.To)
	return typ, sure && p != SchemaSync && !c.guessed(), nil
}

// shape returns the columns that Align leaves, or nil if it cannot tell.
func (p SchemaPolicy) shape(d *engine.Dialect, source, existing []engine.Column, own ...engine.Column) ([]engine.Column, error) {
	if err := refuseClash(source, own); err != nil {
		return nil, err
	}
	if existing == nil {
		return slices.Concat(source, own), nil
	}
	columns, known := slices.Clone(existing), true
	for _, c := range CompareColumns(without(existing, names(own)...), source) {
		typ, sure, err := p.decide(d, c)
		if err != nil {
			return nil, err
		}
		columns, known = withType(columns, c.Column, typ), known && sure
	}
	if !known {
		return nil, nil
	}
	return append(columns, without(own, names(columns)...)...), nil
}

// withType adds or retypes a column, or removes it if typ is empty.
func withType(columns []engine.Column, name, typ string) []engine.Column {
	i := slices.IndexFunc(columns, func(c engine.Column) bool { return c.Name == name })
	switch {
	case typ == "":
		return without(columns, name)
	case i < 0:
		return append(columns, engine.Column{Name: name, Type: typ})
	}
	columns[i].Type = typ
	return columns
}

func refuseClash(source, own []engine.Column) error {
	for _, c := range own {
		if _, ok := find(source, c.Name); ok {
			return fmt.Errorf("the source has a column %q, which the strategy adds itself: rename it or leave it out", c.Name)
		}
	}
	return nil
}
