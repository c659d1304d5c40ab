package materialize

import (
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/sqlast"
)

// stateOwn names the columns that the last write's strategy filled itself.
const stateOwn = "own_columns"

// ownLabel is what stateOwn holds. It is empty for no columns.
func ownLabel(own []engine.Column) string {
	return commas(each(own, func(c engine.Column) string { return sqlast.Fold(c.Name) }))
}

// inherits reports whether Target's rows may have been written with no regard
// for these columns, which then cannot be trusted. Ask before admit.
func (b *Build) inherits(own ...engine.Column) bool {
	return b.exists() && b.QueryChanged && b.State[stateOwn] != ownLabel(own)
}

func (s State) set(key, value string) {
	if s[key] = value; value == "" {
		delete(s, key)
	}
}
