package materialize

import (
	"fmt"
	"math"
	"slices"

	"github.com/interlace-go/interlace/engine"
)

const (
	unlimited = math.MaxInt32
	// maxDecimal is the most digits in a DECIMAL that every engine allows.
	maxDecimal = 38
)

func isTime(t engine.Type) bool { return t.Kind == engine.KindDate || t.Kind == engine.KindTimestamp }

// comparesExactly is true if values that are equal cannot be told apart.
func comparesExactly(t engine.Type) bool {
	return t.Numeric() && places(t) != unlimited || isTime(t) || t.Kind == engine.KindBoolean || t.Kind == engine.KindNull
}

// bits counts an integer's or a float's significant bits.
func bits(t engine.Type) int {
	switch {
	case t.Kind == engine.KindFloat && t.Bits == 32:
		return 24
	case t.Kind == engine.KindFloat:
		return 53
	case t.Unsigned:
		return t.Bits
	}
	return t.Bits - 1
}

// digits counts those before the point of an integer or a decimal, and places those after it.
func digits(t engine.Type) int {
	switch {
	case t.Kind == engine.KindInteger:
		return int(float64(bits(t))*math.Log10(2)) + 1
	case t.Precision == 0:
		return unlimited
	}
	return t.Precision - t.Scale
}

func places(t engine.Type) int {
	if t.Kind == engine.KindDecimal && t.Precision == 0 {
		return unlimited
	}
	return t.Scale
}

// holds is true if every value of type narrow is also one of type wide.
func holds(d *engine.Dialect, wide, narrow string) bool {
	w, n := d.ParseType(wide), d.ParseType(narrow)
	if wide == narrow || n.Kind == engine.KindNull {
		return true
	}
	switch w.Kind {
	case engine.KindInteger:
		return n.Kind == w.Kind && bits(w) >= bits(n) && (n.Unsigned || !w.Unsigned)
	case engine.KindDecimal:
		return (n.Kind == engine.KindInteger || n.Kind == w.Kind) && digits(w) >= digits(n) && places(w) >= places(n)
	case engine.KindFloat:
		return (n.Kind == engine.KindInteger || n.Kind == w.Kind) && bits(w) >= bits(n)
	case engine.KindText:
		return holdsAsText(w, n)
	case engine.KindTimestamp:
		return isTime(n) && w.Scale >= n.Scale && (w.Zoned || !n.Zoned)
	case engine.KindBoolean, engine.KindDate:
		return n.Kind == w.Kind
	}
	return nestedAlike(w, n) && !slices.ContainsFunc(n.Fields, func(f engine.Field) bool {
		i := fieldIndex(w, f)
		return i < 0 || !holds(d, w.Fields[i].Spelling, f.Spelling)
	})
}

func holdsAsText(w, n engine.Type) bool {
	if w.Padded || n.Padded || w.Name == "tinytext" {
		return false
	}
	if n.Kind == engine.KindText {
		return w.Length == 0 || n.Length > 0 && w.Length >= n.Length
	}
	return w.Length == 0 && (n.Numeric() || isTime(n) || n.Kind == engine.KindBoolean)
}

// nestedAlike is true of two structs, or two lists, as DuckDB spells them. It casts a struct by its fields' names.
func nestedAlike(x, y engine.Type) bool {
	named := x.Kind == engine.KindStruct && x.Name == "struct" && x.Fields[0].Name != ""
	return x.Kind == y.Kind && x.Name == y.Name && (named || x.Kind == engine.KindList && x.Name == "" && x.Length == 0 && y.Length == 0)
}

// fieldIndex finds a field by its name. A list's one field has none.
func fieldIndex(t engine.Type, f engine.Field) int {
	return slices.IndexFunc(t.Fields, func(other engine.Field) bool { return sameName(other.Name, f.Name) })
}

// widen returns the type that a column of the old type should have to take
// values of the fresh one. It may hold neither in full, so the data must be
// asked. spelled is false if the engine may spell the result differently.
func widen(d *engine.Dialect, old, fresh string) (typ string, spelled bool) {
	o, f := d.ParseType(old), d.ParseType(fresh)
	numbers := o.Numeric() && f.Numeric()
	switch {
	case holds(d, old, fresh):
		return old, true
	case nestedAlike(o, f):
		return widenFields(d, o, f), false
	case holds(d, fresh, old) && (numbers || o.Kind == f.Kind || isTime(o) && isTime(f) || o.Kind == engine.KindNull):
		return fresh, true
	case !numbers:
		return old, true
	case o.Kind == engine.KindFloat || f.Kind == engine.KindFloat:
		return d.Types.OrStandard().Double, true
	}
	scale := min(max(places(o), places(f)), maxDecimal)
	whole := min(max(digits(o), digits(f)), maxDecimal-scale)
	if o.Kind == engine.KindDecimal && digits(o) == whole && places(o) == scale {
		return old, true
	}
	return fmt.Sprintf("DECIMAL(%d,%d)", whole+scale, scale), false
}

// widenFields returns a list of the wider element, or a struct with the fields of both.
func widenFields(d *engine.Dialect, old, fresh engine.Type) string {
	fields := slices.Clone(old.Fields)
	for _, f := range fresh.Fields {
		if i := fieldIndex(old, f); i >= 0 {
			fields[i].Spelling, _ = widen(d, fields[i].Spelling, f.Spelling)
		} else {
			fields = append(fields, f)
		}
	}
	if old.Kind == engine.KindList {
		return fields[0].Spelling + "[]"
	}
	members := make([]string, len(fields))
	for i, f := range fields {
		members[i] = d.Quote(f.Name) + " " + f.Spelling
	}
	return "STRUCT(" + commas(members) + ")"
}

// differInFields is true of two types that differ only in which fields their structs have.
func differInFields(d *engine.Dialect, old, fresh string) bool {
	o, f := d.ParseType(old), d.ParseType(fresh)
	return old == fresh || nestedAlike(o, f) && !slices.ContainsFunc(f.Fields, func(field engine.Field) bool {
		i := fieldIndex(o, field)
		return i >= 0 && !differInFields(d, o.Fields[i].Spelling, field.Spelling)
	})
}

// needTime refuses columns whose values cannot be points in time. Text may be.
func needTime(columns []engine.Column, wanted ...string) error {
	picked, err := pick(columns, wanted...)
	for _, c := range picked {
		if t := engine.ParseType(c.Type); t.Numeric() || t.Kind == engine.KindBoolean {
			return fmt.Errorf("column %q is %s, but the strategy needs a time: cast it to a date or a timestamp", c.Name, c.Type)
		}
	}
	return err
}
