package seed

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/internal/suggest"
)

// Options says how to read a file. The zero value works everything out from it.
type Options struct {
	// Columns are declared columns. A column without a Type has it inferred.
	Columns []Column
	Settings
}

// Settings are a seed's csv_settings. A field left empty is detected.
type Settings struct {
	Delimiter, Quote, Escape, LineTerminator, Encoding string
	// NoDoubleQuote stops two quotes from standing for one.
	NoDoubleQuote    bool
	SkipInitialSpace bool
	// NA lists the values that mean NULL, by folded column name; "" is every column.
	NA map[string][]string
	// maybeNA is keyed like NA, and lists what an unquoted null may have spelt.
	maybeNA map[string][]string
	// DefaultNA makes NA, NULL and the like NULL in all columns, or in none.
	// Nil means in all but text columns.
	DefaultNA *bool
	// DateOrder is "dmy", "mdy" or "ymd", and Decimal is "." or ",".
	DateOrder, Decimal string
	Header             *bool
	// SkipRows counts the lines above the header.
	SkipRows *int
}

// ParseSettings reads the csv_settings of a YAML file.
func ParseSettings(m map[string]any) (Settings, error) {
	var s Settings
	setters := map[string]func(any) error{
		"delimiter":        text(&s.Delimiter),
		"quotechar":        text(&s.Quote),
		"escapechar":       text(&s.Escape),
		"lineterminator":   text(&s.LineTerminator),
		"encoding":         text(&s.Encoding),
		"date_order":       text(&s.DateOrder, "dmy", "mdy", "ymd"),
		"decimal":          text(&s.Decimal, ".", ","),
		"doublequote":      flag(func(b bool) { s.NoDoubleQuote = !b }),
		"skipinitialspace": flag(func(b bool) { s.SkipInitialSpace = b }),
		"keep_default_na":  flag(func(b bool) { s.DefaultNA = &b }),
		"header":           flag(func(b bool) { s.Header = &b }),
		"na_values":        s.setNA,
		"skip_rows":        s.setSkipRows,
	}
	known := slices.Sorted(maps.Keys(setters))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		set, ok := setters[key]
		if near := suggest.Nearest(key, known); !ok && near != "" {
			return s, fmt.Errorf("unknown csv_settings key %q: did you mean %s?", key, near)
		} else if !ok {
			return s, fmt.Errorf("unknown csv_settings key %q: use %s", key, strings.Join(known, ", "))
		}
		if m[key] == nil && key != "na_values" {
			continue
		}
		if err := set(m[key]); err != nil {
			return s, fmt.Errorf("csv_settings.%s: %w", key, err)
		}
	}
	return s, nil
}

func text(into *string, allowed ...string) func(any) error {
	return func(v any) error {
		s, ok := v.(string)
		if !ok {
			return fmt.Errorf("%v is not text", v)
		}
		if allowed != nil && !slices.Contains(allowed, s) {
			return fmt.Errorf("%q is not one of %q", s, allowed)
		}
		*into = strings.NewReplacer(`\t`, "\t", `\r`, "\r", `\n`, "\n").Replace(s)
		return nil
	}
}

func flag(set func(bool)) func(any) error {
	return func(v any) error {
		b, err := strconv.ParseBool(fmt.Sprint(v))
		if err != nil {
			return fmt.Errorf("%v is neither true nor false", v)
		}
		set(b)
		return nil
	}
}

func (s *Settings) setSkipRows(v any) error {
	n, err := strconv.Atoi(fmt.Sprint(v))
	if err != nil || n < 0 {
		return fmt.Errorf("%v is not a number of lines", v)
	}
	s.SkipRows = &n
	return nil
}

// setNA is given nil for each of YAML's null, NULL, Null and ~. In a list the
// first two are meant beyond doubt; alone it may also mean no setting.
func (s *Settings) setNA(v any) error {
	s.NA, s.maybeNA = map[string][]string{}, map[string][]string{}
	if v == nil {
		s.maybeNA[""] = []string{"null", "NULL", "Null", "~"}
		return nil
	}
	byColumn, ok := v.(map[string]any)
	if !ok {
		byColumn = map[string]any{"": v}
	}
	for name, values := range byColumn {
		list, ok := values.([]any)
		if !ok {
			list = []any{values}
		}
		name = fold(name)
		for _, item := range list {
			switch item.(type) {
			case nil:
				s.NA[name], s.maybeNA[name] = append(s.NA[name], "null", "NULL"), []string{"Null", "~"}
			case []any, map[string]any:
				return fmt.Errorf("%v is not a single value: give a list, or a map of columns to lists", item)
			default:
				s.NA[name] = append(s.NA[name], fmt.Sprint(item))
			}
		}
	}
	return nil
}
