package execute

import (
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
)

// matching is how the rows of a table are matched with those of its query.
type matching struct {
	d    *engine.Dialect
	list []string
	// exact names the items of list that must be the same. keys are among them.
	exact, keys []string
	// rough names those that may differ by rounding, and apart holds for a pair of rows in which one differs by more.
	rough, apart []string
}

func (m *matching) item(expr string) (name string) {
	name = fmt.Sprint("c", len(m.list))
	m.list = append(m.list, expr+" AS "+name)
	return name
}

// floatText matches a float in the text of a list, a struct or a map.
const floatText = `'-?\d+(?:\.\d+)?e[-+]\d\d\d?\b|-?\d+\.\d+'`

// keptAsFirstWritten are the kinds in which a key may be equal to another and spelt otherwise. A merge keeps the first spelling.
var keptAsFirstWritten = []engine.Kind{engine.KindText, engine.KindDecimal, engine.KindFloat, engine.KindInterval}

func (m *matching) add(c engine.Column, isKey, summed bool) {
	d := m.d
	value, typ := d.Quote(c.Name), d.ParseType(c.Type)
	switch {
	case isKey:
		if !slices.Contains(keptAsFirstWritten, typ.Kind) {
			value = multiset.Identity(d, c)
		}
		name := m.item(value)
		m.keys = append(m.keys, name)
		m.exact = append(m.exact, name)
	case typ.Kind == engine.KindFloat && !summed:
		m.exact = append(m.exact, m.item(value))
	case typ.Kind == engine.KindFloat:
		name := m.item(d.Cast(value, d.Types.OrStandard().Double))
		m.rough = append(m.rough, name)
		m.apart = append(m.apart, tooFar(d, ofSide(name, "<"), ofSide(name, ">"), typ))
	case summed && d.SQL == sqltree.DuckDB && typ.Contains(func(t engine.Type) bool { return t.Kind == engine.KindFloat }):
		text := d.Text(value, c.Type)
		m.exact = append(m.exact, m.item(d.Bytewise("regexp_replace("+text+", "+floatText+", '#', 'g')")))
		name := m.item("regexp_extract_all(" + text + ", " + floatText + ")::DOUBLE[]")
		m.rough = append(m.rough, name)
		m.apart = append(m.apart, fmt.Sprintf("len(list_filter(list_zip(%s, %s), lambda pair: %s)) > 0",
			ofSide(name, "<"), ofSide(name, ">"), tooFar(d, "pair[1]", "pair[2]", typ)))
	default:
		m.exact = append(m.exact, m.item(multiset.Identity(d, c)))
	}
}

func ofSide(name, sign string) string {
	return "max(CASE WHEN side " + sign + " 0 THEN " + name + " END)"
}

// tooFar holds for two doubles that differ by more than the order of a sum explains.
func tooFar(d *engine.Dialect, l, r string, t engine.Type) string {
	tolerance := "1e-9"
	if t.Contains(func(t engine.Type) bool { return t.Kind == engine.KindFloat && t.Bits == 32 }) {
		tolerance = "1e-4"
	}
	// PostgreSQL refuses a difference that overflows. The least of the two keeps an infinity or a NaN from making room for itself.
	return fmt.Sprintf(`CASE WHEN %s THEN FALSE WHEN least(%s, %s) < -1 AND greatest(%[2]s, %[3]s) > 1 THEN TRUE
		ELSE NOT coalesce(abs(%[2]s - %[3]s) <= %s * greatest(least(abs(%[2]s), abs(%[3]s), 1e300), 1), FALSE) END`, d.Same(l, r), l, r, tolerance)
}

// differingSQL counts the rows that only one of a table and its query has.
func differingSQL(d *engine.Dialect, n *compile.Node, table *state.Table, query string) string {
	m, summed := &matching{d: d}, n.Aggregates()
	for _, c := range table.Output() {
		m.add(c, slices.ContainsFunc(n.Traits.Key, func(key string) bool { return sqltree.Fold(key) == sqltree.Fold(c.Name) }), summed)
	}
	commas := func(items []string, more ...string) string { return strings.Join(slices.Concat(items, more), ", ") }
	rows := fmt.Sprintf("SELECT %s, -1 AS side FROM %s UNION ALL SELECT %[1]s, 1 FROM (\n%[3]s\n) AS _query", commas(m.list), d.Table(table.Name), query)
	if !n.Traits.RemovesMissing && len(m.keys) > 0 { // the table keeps the keys that the query has ceased to give
		rows = fmt.Sprintf("SELECT * FROM (SELECT *, max(side) OVER (PARTITION BY %s) AS given FROM (%s) AS _all) AS _marked WHERE given > 0", commas(m.keys), rows)
	}
	differing, groups := "abs(sum(side))", commas(m.exact)
	if len(m.rough) > 0 { // rows that are otherwise alike pair off in the order of their floats
		rows = fmt.Sprintf("SELECT *, row_number() OVER (PARTITION BY %s ORDER BY %s) AS nth FROM (%s) AS _both", commas(m.exact, "side"), commas(m.rough), rows)
		differing = "CASE WHEN count(*) = 2 AND (" + strings.Join(m.apart, " OR ") + ") THEN 1 ELSE " + differing + " END"
		groups = commas(m.exact, "nth")
	}
	return fmt.Sprintf("SELECT CAST(coalesce(sum(n), 0) AS BIGINT) FROM (SELECT %s AS n FROM (%s) AS _rows GROUP BY %s) AS _groups", differing, rows, groups)
}
