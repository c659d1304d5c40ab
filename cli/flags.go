package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace/dag"
	"github.com/interlace-go/interlace/internal/duration"
)

// parsed is a flag that a function reads, so that a bad value is wrong usage.
type parsed struct {
	kind, text string
	set        func(string) error
}

func (p *parsed) Type() string   { return p.kind }
func (p *parsed) String() string { return p.text }
func (p *parsed) Set(text string) error {
	p.text = text
	return p.set(text)
}

func selectorFlag(into *[]string) *parsed {
	return &parsed{kind: "selector", set: func(text string) error {
		selectors, err := dag.ParseSelectors(text)
		if err == nil && len(selectors) == 0 { // an unset shell variable must not select everything
			return errors.New("the selector is empty")
		}
		*into = append(*into, text)
		return err
	}}
}

func addSelect(cmd *cobra.Command, into *[]string) {
	cmd.Flags().VarP(selectorFlag(into), "select", "s", "only these models: m, +m, 1+m, m+, staging.*, a path, tag:x, state:modified, !m (repeatable)")
}

// named returns the selector that matches just the model of that name.
func named(model string) string { return dag.Selector{Value: model}.String() }

func timeFlag(into *time.Time) *parsed {
	return &parsed{kind: "time", set: func(text string) (err error) {
		*into, err = parseTime(text)
		return err
	}}
}

// parseTime reads ISO 8601, in UTC unless the text has an offset.
func parseTime(text string) (time.Time, error) {
	text = strings.Replace(text, " ", "T", 1)
	for _, layout := range []string{"2006-01-02", "2006-01-02T15:04", "2006-01-02T15:04:05"} {
		for _, zone := range []string{"", "Z07:00", "Z07"} {
			if t, err := time.Parse(layout+zone, text); err == nil {
				return t.UTC(), nil
			}
		}
	}
	return time.Time{}, errors.New("want a time such as 2026-03-01, 2026-03-01T06:30:00 or 2026-03-01T06:30:00+02:00")
}

func durationFlag(into *time.Duration, initial string) *parsed {
	return &parsed{kind: "duration", text: initial, set: func(text string) (err error) {
		*into, err = duration.Parse(text)
		return err
	}}
}

func integerFlag(into **int64) *parsed {
	return &parsed{kind: "int", set: func(text string) error {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return errors.New("want a whole number")
		}
		*into = &n
		return nil
	}}
}

func countFlag(into *int, least int) *parsed {
	return &parsed{kind: "int", set: func(text string) (err error) {
		if *into, err = strconv.Atoi(text); err != nil || *into < least {
			return fmt.Errorf("want a whole number, at least %d", least)
		}
		return nil
	}}
}

// format is a way to print a result.
type format string

const (
	formatText  format = "text"
	formatTable format = "table"
	formatCSV   format = "csv"
	formatJSON  format = "json"
	formatDOT   format = "dot"
)

// addFormat adds --format, whose default is the first choice. The function
// that it returns gives the format to use, with --json taken into account.
func (a *app) addFormat(cmd *cobra.Command, choices ...format) func() format {
	var names []string
	for _, c := range choices {
		names = append(names, string(c))
	}
	flag := &parsed{kind: "format", text: names[0], set: func(text string) error {
		if !slices.Contains(names, text) {
			return fmt.Errorf("want one of %s", strings.Join(names, ", "))
		}
		return nil
	}}
	cmd.Flags().VarP(flag, "format", "f", "one of "+strings.Join(names, ", "))
	return func() format {
		if a.json {
			return formatJSON
		}
		return format(flag.text)
	}
}

// varsFlag gathers JSON objects.
type varsFlag map[string]any

func (v *varsFlag) Type() string   { return "json" }
func (v *varsFlag) String() string { return "" }
func (v *varsFlag) Set(text string) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // a float64 would round a large id
	if err := decoder.Decode((*map[string]any)(v)); err != nil || !json.Valid([]byte(text)) {
		return errors.New(`want a JSON object such as {"region": "eu"}`)
	}
	plainNumbers(map[string]any(*v))
	return nil
}

// plainNumbers turns each json.Number within v into an int64 or a float64, if that keeps its digits.
func plainNumbers(v any) any {
	switch v := v.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		if f, err := v.Float64(); err == nil && strings.ContainsAny(v.String(), ".eE") && len(strings.Trim(v.String(), "-0.")) <= 17 {
			return f
		}
	case []any:
		for i := range v {
			v[i] = plainNumbers(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = plainNumbers(v[key])
		}
	}
	return v
}

// exactly accepts one argument, which the error calls what.
func exactly(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
			return fmt.Errorf("%s takes one argument: %s", cmd.Name(), what)
		}
		return nil
	}
}
