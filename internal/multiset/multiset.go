// Package multiset has the SQL for subtracting one multiset of rows from another.
package multiset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// A signed query has these columns beside its own.
const (
	// Sign is 1 for a row that comes, and -1 for one that goes.
	Sign = "__il_sign"
	// Order is a number that puts the rows in sequence.
	Order = "__il_order"
)

// Net returns the rows of a signed query that are left once each that comes has
// cancelled one that goes. Rows are alike if the match expressions are.
func Net(signed string, match []string) string {
	window := "ORDER BY " + Sign + " DESC, " + Order + " DESC"
	if len(match) > 0 {
		window = "PARTITION BY " + strings.Join(match, ", ") + " " + window
	}
	whole := window + " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
	return fmt.Sprintf(`SELECT * FROM (SELECT _signed.*, row_number() OVER (%s) AS __il_nth, count(*) OVER (%s) AS __il_total,
		sum(%s) OVER (%s) AS __il_net FROM (%s) AS _signed) AS _counted WHERE __il_nth <= __il_net OR __il_nth > __il_total + __il_net`,
		window, whole, Sign, whole, signed)
}

// exact is true of types that have one form for each value, and an equality on every engine.
func exact(c engine.Column) bool {
	return slices.Contains([]engine.Kind{engine.KindBoolean, engine.KindInteger, engine.KindDate, engine.KindUUID, engine.KindTimestamp}, engine.ParseType(c.Type).Kind)
}

// Identity returns an expression that agrees for two values of a column only if they are identical.
func Identity(d *engine.Dialect, c engine.Column) string {
	if exact(c) {
		return d.Quote(c.Name)
	}
	return d.Bytewise(d.Text(d.Quote(c.Name), c.Type))
}

// Match returns expressions that agree for two rows only if these columns are
// identical. SQL's equality will not do: it follows collations, and some types have none.
func Match(d *engine.Dialect, columns []engine.Column) []string {
	var match []string
	var rest []engine.Column
	for _, c := range columns {
		if exact(c) {
			match = append(match, d.Quote(c.Name))
		} else {
			rest = append(rest, c)
		}
	}
	if len(rest) > 0 {
		match = append(match, d.RowHash(rest))
	}
	return match
}

// List returns the columns' quoted names, with commas between.
func List(d *engine.Dialect, columns []engine.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = d.Quote(c.Name)
	}
	return strings.Join(names, ", ")
}

// Rows is a table with its columns.
type Rows struct {
	Table   engine.Name
	Columns []engine.Column
}

// Pair is a column of two tables, by its index in each, and the type to compare it in.
type Pair struct {
	Left, Right int
	Type        string
}

// Minus returns a query for the rows of left, in order, that have no counterpart
// in right. Each row of right is the counterpart of one at most.
func Minus(d *engine.Dialect, left, right Rows, on []Pair) string {
	var ours, theirs []string
	for _, c := range left.Columns {
		null := "NULL"
		if strings.Contains(c.Type, "(") { // PostgreSQL keeps a scale or a length only if both sides of a union have it
			null = d.Cast(null, c.Type)
		}
		ours, theirs = append(ours, d.Quote(c.Name)), append(theirs, null)
	}
	compared := make([]engine.Column, len(on))
	for i, p := range on {
		compared[i] = engine.Column{Name: fmt.Sprint("__il_match", i), Type: p.Type}
		ours = append(ours, as(d, left.Columns[p.Left], p.Type)+" AS "+d.Quote(compared[i].Name))
		theirs = append(theirs, as(d, right.Columns[p.Right], p.Type))
	}
	signed := fmt.Sprintf("SELECT %s, 1 AS %s, row_number() OVER () AS %s FROM %s UNION ALL SELECT %s, -1, 0 FROM %s",
		strings.Join(ours, ", "), Sign, Order, d.Table(left.Table), strings.Join(theirs, ", "), d.Table(right.Table))
	return fmt.Sprintf("SELECT %s FROM (%s) AS _net WHERE %s > 0 ORDER BY %s", List(d, left.Columns), Net(signed, Match(d, compared)), Sign, Order)
}

func as(d *engine.Dialect, c engine.Column, typ string) string {
	switch typ {
	case c.Type:
		return d.Quote(c.Name)
	case d.Types.OrStandard().Text:
		return d.Text(d.Quote(c.Name), c.Type)
	}
	return d.Cast(d.Quote(c.Name), typ)
}

// Alike returns a query for the rows of right, which may be far larger, that may
// be the counterpart of one in left. The paired columns have the same types.
func Alike(d *engine.Dialect, left, right Rows, on []Pair) string {
	var cheap, costly []string
	for _, p := range on {
		c := left.Columns[p.Left]
		a, b := "_left."+d.Quote(c.Name), "_right."+d.Quote(right.Columns[p.Right].Name)
		if exact(c) {
			cheap = append(cheap, d.SameKey(a, b, c.Type))
			continue
		}
		if d.SQL != sqltree.DuckDB { // where every type has an equality
			a, b = d.Text(a, c.Type), d.Text(b, c.Type)
		}
		costly = append(costly, d.SameKey(a, b, c.Type))
	}
	among := func(from string, conditions []string) string {
		return fmt.Sprintf("SELECT * FROM %s AS _right WHERE EXISTS (SELECT 1 FROM %s AS _left WHERE %s)", from, d.Table(left.Table), strings.Join(conditions, " AND "))
	}
	from := d.Table(right.Table)
	if len(cheap) > 1 && d.SQL == sqltree.DuckDB { // it joins on one column four times as fast, and the first is often a key
		from = "(" + among(from, cheap[:1]) + ")"
	}
	if len(cheap) > 0 && len(costly) > 0 && d.SQL == sqltree.DuckDB { // few rows get as far as having their texts hashed
		from = "(" + among(from, cheap) + ")"
	}
	return among(from, slices.Concat(cheap, costly))
}
