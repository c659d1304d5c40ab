package eventlog

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/typed"
)

// receivedAt is the field that gets the time of collection.
const receivedAt = "received_at"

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

// Encode validates an event, and writes its declared fields as one line.
func (s *Strategy) Encode(w io.Writer, event map[string]any, now time.Time) error {
	kept := make(map[string]any, len(s.fields))
	for _, f := range s.fields {
		v, present := typed.Member(event, f.Name)
		if !present && sqltree.Fold(f.Name) == receivedAt {
			v = stamp(f.Type, now.UTC())
			present = v != nil
		}
		if present {
			kept[f.Name] = v
		}
	}
	if _, err := typed.Row(s.fields, kept, typed.Strict); err != nil {
		return err
	}
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false)
	return e.Encode(kept)
}

// stamp returns the time as the type can hold it, or nil.
func stamp(t *typed.Type, now time.Time) any {
	switch t.Kind {
	case typed.Timestamp:
		return now.Truncate(t.Tick()).Format(time.RFC3339Nano)
	case typed.Date:
		return now.Format(time.DateOnly)
	case typed.Text:
		return now.Format(time.RFC3339Nano)
	}
	return nil
}
