package seed

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// casting is materialize.Replace for a seed with types that only the database can read from text.
type casting struct {
	names []string
	// casts has the SQL of those columns, by folded name.
	casts map[string]string
}

func newCasting(columns []interlace.Column) casting {
	c := casting{casts: map[string]string{}}
	for _, column := range columns {
		c.names = append(c.names, column.Name)
		if arrowTypes[column.Type] == nil {
			c.casts[fold(column.Name)] = "CAST(" + sqltree.DuckDB.Quote(column.Name) + " AS " + column.Type + ")"
		}
	}
	return c
}

// Settings enter the fingerprint, so how they are made is part of the stored format.
func (c casting) Settings() (materialize.Settings, error) {
	s, err := materialize.Replace{}.Settings()
	values := map[string]string{"header": fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v", []any{c.casts})))}
	maps.Copy(values, s.Values)
	s.Values = values
	return s, err
}

func (casting) Traits() materialize.Traits { return materialize.TraitsOf(materialize.Replace{}) }

// StoresDeclaredColumns lets the planner bind the readers of a seed that is not built yet.
func (casting) StoresDeclaredColumns() bool { return true }

func (c casting) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	list := make([]string, len(c.names))
	for i, name := range c.names {
		list[i] = b.Tx.Dialect().Quote(name)
		if sql, ok := c.casts[fold(name)]; ok {
			list[i] = sql + " AS " + list[i]
		}
	}
	rewritten := *b
	rewritten.Source = "SELECT " + strings.Join(list, ", ") + " FROM (" + b.Source + ") AS q"
	rewritten.Staged = engine.Name{}
	return materialize.Replace{}.Write(ctx, &rewritten)
}
