package materialize

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// NullKeys says what a NULL in a key column means.
type NullKeys int

// The meanings.
const (
	// NullsMatch treats NULL as a value like any other.
	NullsMatch NullKeys = iota
	// NullsRefused fails the write with a [NullKeyError].
	NullsRefused
)

// settings gathers a strategy's options and whatever is wrong with them. They
// are part of the stored format, so options that mean the same must read the same.
type settings struct {
	Settings
	errs []error
}

func newSettings(kind string) *settings { return &settings{Settings: Settings{Kind: kind}} }

func (s *settings) done() (Settings, error) { return s.Settings, errors.Join(s.errs...) }

func (s *settings) refuse(wrong bool, format string, args ...any) *settings {
	if wrong {
		s.errs = append(s.errs, fmt.Errorf(s.Kind+" "+format, args...))
	}
	return s
}

func (s *settings) text(name, value string) *settings {
	if value == "" {
		return s
	}
	if s.Values == nil {
		s.Values = map[string]string{}
	}
	s.Values[name] = value
	return s
}

func (s *settings) flag(name string, on bool) *settings {
	if !on {
		return s
	}
	return s.text(name, "true")
}

func (s *settings) time(name string, t time.Time) *settings {
	if t.IsZero() {
		return s
	}
	return s.text(name, t.UTC().Format(time.RFC3339Nano))
}

func (s *settings) json(name string, value any) *settings {
	text, err := json.Marshal(value)
	return s.refuse(err != nil, "has a bad %s: %w", name, err).text(name, string(text))
}

// unless leaves out a value that spells its default.
func (s *settings) unless(name, value, absent string) *settings {
	if value == absent {
		return s
	}
	return s.text(name, value)
}

// column takes a name that is only looked up, so that its case does not count.
func (s *settings) column(name, column string) *settings { return s.text(name, sqltree.Fold(column)) }

// columns takes a set of such names, whose order does not count either.
func (s *settings) columns(name string, columns []string) *settings {
	if len(columns) == 0 {
		return s
	}
	return s.json(name, s.distinct(name, columns))
}

// distinct returns the columns folded and sorted, and refuses repeats.
func (s *settings) distinct(name string, columns []string) []string {
	seen := map[string]bool{}
	for _, c := range columns {
		s.refuse(c == "", "has an empty column name in its %s", name)
		s.refuse(seen[sqltree.Fold(c)], "has %q twice in its %s", c, name)
		seen[sqltree.Fold(c)] = true
	}
	return slices.Sorted(maps.Keys(seen))
}

func (s *settings) key(key []string, nulls NullKeys) *settings {
	s.refuse(len(key) == 0, "needs a key: name the columns that identify a row")
	s.refuse(nulls != NullsMatch && nulls != NullsRefused, "has an unknown NullKeys, %d", nulls)
	return s.columns("key", key).flag("nulls_refused", nulls == NullsRefused)
}

func (s *settings) policy(p SchemaPolicy) *settings {
	if p == SchemaEvolve {
		return s
	}
	return s.refuse(p < 0 || int(p) >= len(policyNames), "has an unknown OnSchemaChange, %d", int(p)).text("on_schema_change", p.String())
}

// wrap includes the settings of the strategy that this one delegates to.
func (s *settings) wrap(inner Materializer) *settings {
	wrapped, err := inner.Settings()
	if err != nil {
		s.errs = append(s.errs, err)
	}
	s.refuse(TraitsOf(inner).Output != OutputTable, "needs a strategy that writes a table, which %s does not", wrapped.Kind)
	s.text("strategy", wrapped.Kind)
	for name, value := range wrapped.Values {
		s.text("strategy."+name, value)
	}
	return s
}
