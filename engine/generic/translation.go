package generic

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// plainForms are the standard forms that mean the same on every product.
var plainForms = []string{
	"date literal", "decimal literal", "double literal", "timestamp literal", "strict boolean", "default order", "bytewise order",
	"after integer sum", "after rank", "after variance", "after cast to decimal", "aggregate", "in", "/", "union all", "limit",
	"like", "lower", "upper", "length", "lag with default", "decimal factor", "timestamptz to timestamp",
}

// addMicroseconds takes two steps, since DATEADD's count has 32 bits.
const addMicroseconds = "DATEADD(microsecond, CAST({1} % 1000000 AS INT), DATEADD(second, CAST({1} / 1000000 AS INT), {0}))"

// typeNames are a product's names for types. That of a decimal takes a precision and a scale.
type typeNames struct{ boolean, integer, bigint, double, decimal, text, blob, date, timestamp, timestamptz string }

func (n typeNames) spell(t engine.Type) string {
	switch {
	case t.Kind == engine.KindInteger && t.Bits <= 32:
		return n.integer
	case t.Kind == engine.KindDecimal:
		return fmt.Sprintf("%s(%d, %d)", n.decimal, t.Precision, t.Scale)
	case t.Kind == engine.KindTimestamp && t.Zoned:
		return n.timestamptz
	}
	return map[engine.Kind]string{
		engine.KindBoolean: n.boolean, engine.KindInteger: n.bigint, engine.KindFloat: n.double, engine.KindText: n.text,
		engine.KindBlob: n.blob, engine.KindDate: n.date, engine.KindTimestamp: n.timestamp,
	}[t.Kind]
}

// forChecks returns a translation that has the plain forms and a product's own, and refuses every other.
func forChecks(names typeNames, quote func(string) (string, error), own map[string]string) *engine.Translation {
	forms := map[string]string{"as text": "CAST({0} AS " + names.text + ")"}
	maps.Copy(forms, own)
	lacks := map[string]string{}
	for name := range engine.StandardForms() {
		if forms[name] == "" {
			lacks[name] = "put the check on a model at home that reads this one"
		}
	}
	for _, name := range plainForms {
		delete(lacks, name)
	}
	return &engine.Translation{
		Forms: forms, Lacks: lacks, TypeName: names.spell, StrictTimes: true, NoGroupPositions: true, PlainColumnNames: true,
		String: func(s string) string {
			if quoted, err := quote(s); err == nil {
				return quoted
			}
			return ""
		},
	}
}

// quoting returns a function that writes a string, with a prefix and these pairs of replacements.
func quoting(prefix string, pairs ...string) func(string) (string, error) {
	escape := strings.NewReplacer(pairs...)
	return func(s string) (string, error) {
		if strings.Contains(s, "\x00") {
			return "", errors.New("text cannot hold a NUL character here: pass it as bytes")
		}
		return prefix + "'" + escape.Replace(s) + "'", nil
	}
}

// meaning reads the names, in lower case, that a product's drivers give to types, as DuckDB's.
func meaning(names map[string]string) engine.Types {
	return engine.Types{Refine: func(t engine.Type) engine.Type {
		name, ok := names[t.Name]
		switch {
		case !ok:
			return t
		case name == "number" && (len(t.Args) == 1 || len(t.Args) == 2 && t.Args[1] == 0): // the product has no other integer
			name = "bigint"
		case name == "number" && len(t.Args) == 2:
			name = fmt.Sprintf("decimal(%d,%d)", t.Args[0], t.Args[1])
		case name == "number":
			name = "decimal"
		}
		return engine.ParseType(name)
	}}
}

func around(before, after string) func(string) string {
	return func(text string) string { return before + text + after }
}

// renameInFull is for products that would put a name without a schema in the session's.
func renameInFull(d *engine.Dialect) func(from, to engine.Name) string {
	return func(from, to engine.Name) string { return "ALTER TABLE " + d.Table(from) + " RENAME TO " + d.Table(to) }
}
