package eventlog

import (
	"errors"
	"fmt"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/typed"
)

// Declared is a field as a model declares it.
type Declared struct {
	Name, Type string
	NotNull    bool
}

// NewStrategy returns the strategy of an events model with these fields.
func NewStrategy(declared []Declared) (*Strategy, error) {
	if len(declared) == 0 {
		return nil, errors.New("an events model needs at least one field")
	}
	s, seen := &Strategy{}, map[string]bool{}
	for _, d := range declared {
		t, err := typed.Parse(d.Type)
		switch {
		case err != nil:
			return nil, fmt.Errorf("field %q: %w", d.Name, err)
		case d.Name == "" || seen[sqltree.Fold(d.Name)]:
			return nil, fmt.Errorf("field %q: each field needs a name of its own", d.Name)
		}
		seen[sqltree.Fold(d.Name)] = true
		s.fields = append(s.fields, typed.Field{Name: d.Name, Type: t, NotNull: d.NotNull})
	}
	return s, nil
}

// Query returns the model's SQL. It has no rows, and tells the planner the columns.
// JSON is text here, since translation would refuse it; the strategy casts it.
func (s *Strategy) Query() string {
	list := make([]string, len(s.fields))
	for i, f := range s.fields {
		typ := f.Type.SQL
		if f.Type.Kind == typed.JSON {
			typ = "VARCHAR"
		}
		list[i] = "CAST(NULL AS " + typ + ") AS " + sqltree.DuckDB.Quote(f.Name)
	}
	return "SELECT " + strings.Join(list, ", ") + " WHERE false"
}
