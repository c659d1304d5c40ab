package seed

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/internal/suggest"
)

// settings are a seed's csv_settings. What is left empty is worked out from the file.
type settings struct {
	delimiter, quote, escape, lineTerminator, encoding string
	// noDoubleQuote stops two quotes from standing for one.
	noDoubleQuote    bool
	skipInitialSpace bool
	// na lists the values that mean NULL, by folded column name; "" is every column.
	na map[string][]string
	// maybeNA is keyed like na, and lists what an unquoted null may have spelt.
	maybeNA map[string][]string
	// defaultNA makes NA, NULL and the like NULL in all columns, or in none.
	// Nil means in all but text columns.
	defaultNA *bool
	// dateOrder is "dmy", "mdy" or "ymd", and decimal is "." or ",".
	dateOrder, decimal string
	header             *bool
	// skipRows counts the lines above the header.
	skipRows *int
}

// CheckSettings reports a fault in csv_settings.
func CheckSettings(m map[string]any) error {
	_, err := parseSettings(m)
	return err
}

func parseSettings(m map[string]any) (settings, error) {
	var s settings
	setters := map[string]func(any) error{
		"delimiter":        text(&s.delimiter),
		"quotechar":        text(&s.quote),
		"escapechar":       text(&s.escape),
		"lineterminator":   text(&s.lineTerminator),
		"encoding":         text(&s.encoding),
		"date_order":       text(&s.dateOrder, "dmy", "mdy", "ymd"),
		"decimal":          text(&s.decimal, ".", ","),
		"doublequote":      flag(func(b bool) { s.noDoubleQuote = !b }),
		"skipinitialspace": flag(func(b bool) { s.skipInitialSpace = b }),
		"keep_default_na":  flag(func(b bool) { s.defaultNA = &b }),
		"header":           flag(func(b bool) { s.header = &b }),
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

func (s *settings) setSkipRows(v any) error {
	n, err := strconv.Atoi(fmt.Sprint(v))
	if err != nil || n < 0 {
		return fmt.Errorf("%v is not a number of lines", v)
	}
	s.skipRows = &n
	return nil
}

// setNA is given nil for each of YAML's null, NULL, Null and ~. In a list the
// first two are meant beyond doubt; alone it may also mean no setting.
func (s *settings) setNA(v any) error {
	s.na = map[string][]string{}
	s.maybeNA = map[string][]string{}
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
				s.na[name] = append(s.na[name], "null", "NULL")
				s.maybeNA[name] = []string{"Null", "~"}
			case []any, map[string]any:
				return fmt.Errorf("%v is not a single value: give a list, or a map of columns to lists", item)
			default:
				s.na[name] = append(s.na[name], fmt.Sprint(item))
			}
		}
	}
	return nil
}
