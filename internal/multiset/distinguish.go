package multiset

import (
	"slices"

	"github.com/interlace-go/interlace/engine"
)

// Distinguishable reports whether values that differ have different texts. That of a union leaves out its tag.
func Distinguishable(d *engine.Dialect, columns []engine.Column) bool {
	return !slices.ContainsFunc(columns, func(c engine.Column) bool {
		return d.ParseType(c.Type).Contains(func(t engine.Type) bool { return t.Kind == engine.KindUnion || t.Name == "variant" })
	})
}
