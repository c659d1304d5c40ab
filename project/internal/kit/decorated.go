package kit

import (
	"context"
	"maps"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// decorated adds what a file says to a materializer that knows nothing of it.
type decorated struct {
	materialize.Wrapper
	// digest enters the fingerprint.
	digest       string
	placeholders map[string]string
	// columns maps folded names to the SQL that is stored in their place. It is
	// for Go models, which have no query to wrap.
	columns map[string]string
}

// Decorate gives a materializer a digest for its fingerprint, defaults for its
// placeholders, and SQL to store in place of some columns.
func Decorate(inner materialize.Materializer, digest string, placeholders, columns map[string]string) materialize.Materializer {
	return decorated{Wrapper: materialize.Wrapper{Strategy: inner}, digest: digest, placeholders: placeholders, columns: columns}
}

func (c decorated) Settings() (materialize.Settings, error) {
	s, err := c.Strategy.Settings()
	values := map[string]string{"header": c.digest}
	maps.Copy(values, s.Values)
	s.Values = values
	return s, err
}

func (c decorated) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	if len(c.columns) == 0 {
		return c.Strategy.Write(ctx, b)
	}
	columns, err := b.Tx.Describe(ctx, b.Source)
	if err != nil {
		return materialize.Outcome{}, err
	}
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = b.Tx.Dialect().Quote(column.Name)
		if sql, ok := c.columns[sqltree.Fold(column.Name)]; ok {
			list[i] = sql + " AS " + list[i]
		}
	}
	rewritten := *b
	rewritten.Source, rewritten.Staged = "SELECT "+strings.Join(list, ", ")+" FROM ("+b.Source+") AS q", engine.Name{}
	return c.Strategy.Write(ctx, &rewritten)
}

func (c decorated) Traits() materialize.Traits {
	t := materialize.TraitsOf(c.Strategy)
	placeholders := map[string]string{}
	maps.Copy(placeholders, t.Placeholders)
	maps.Copy(placeholders, c.placeholders)
	t.Placeholders = placeholders
	return t
}

func (c decorated) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	if len(c.columns) > 0 {
		return nil, nil
	}
	return c.Wrapper.Shape(d, source, existing)
}
