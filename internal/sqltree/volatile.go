package sqltree

import (
	"cmp"
	"strings"
)

// Varying is the text of a literal that [VolatileColumns] takes for a volatile value.
// A call could not stand everywhere that a literal can, as in DATE '...'.
const Varying = "__il_varying"

// Volatility reports whether a function that is not built in is volatile. schema is empty unless the call names one.
type Volatility func(schema, function string) bool

// VolatileColumns returns the names among output that may take their values from
// a volatile built-in function, or one for which volatile is true. The statements
// are a query and those that it reads through. It follows names, not scopes, so
// a column that shares its name with a volatile one counts too.
func VolatileColumns(output []Column, volatile Volatility, statements ...*Statement) []string {
	var items []Item
	for _, s := range statements {
		Walk(s.Query, func(n Node) bool {
			switch n := n.(type) {
			case *Select:
				items = append(items, n.Items...)
			case *Star:
				items = append(items, n.Replace...)
			case *CTE:
				items = append(items, byPlace(n.Query.Body, n.Columns)...)
			case *Derived:
				items = append(items, byPlace(n.Query.Body, n.Alias.Columns)...)
			case *Values:
				items = append(items, n.byPlace(n.Alias.Columns)...)
			case *SetOp:
				items = append(items, byPlace(n, namesOfFirst(n))...)
			}
			return true
		})
	}
	t := taint{volatile: volatile, names: map[string]bool{}, unnamed: map[string]bool{}}
	for before := -1; before != len(t.names); {
		before = len(t.names)
		for _, it := range items {
			t.spread(it)
		}
	}
	var found []string
	for _, c := range output {
		if t.covers(Fold(c.Name)) {
			found = append(found, c.Name)
		}
	}
	return found
}

// byPlace returns a query's items under the names that their places give them, as far as the first star.
func byPlace(body Body, names []string) (items []Item) {
	switch body := body.(type) {
	case *Select:
		for i, it := range body.Items[:min(len(body.Items), len(names))] {
			if _, star := it.Expr.(*Star); star {
				break
			}
			items = append(items, Item{it.Expr, names[i]})
		}
		if values, ok := body.From.(*Values); ok && items == nil { // VALUES alone is a star over them
			return values.byPlace(names)
		}
	case *SetOp:
		for _, operand := range body.Operands {
			if items = append(items, byPlace(operand.Body, names)...); body.ByName {
				break
			}
		}
	}
	return items
}

func (v *Values) byPlace(names []string) (items []Item) {
	for _, row := range v.Rows {
		for i, name := range names[:min(len(row), len(names))] {
			items = append(items, Item{row[i], name})
		}
	}
	return items
}

// namesOfFirst returns the names that a set operation takes from its first operand, as far as the first star.
func namesOfFirst(body Body) (names []string) {
	switch body := body.(type) {
	case *SetOp:
		return namesOfFirst(body.Operands[0].Body)
	case *Select:
		for _, it := range body.Items {
			switch e := it.Expr.(type) {
			case *Star:
				return names
			case *ColumnName:
				names = append(names, cmp.Or(it.Name, e.Name[len(e.Name)-1]))
			default:
				names = append(names, it.Name)
			}
		}
	}
	return names
}

type taint struct {
	volatile Volatility
	// names are aliases. unnamed are parts of the names that engines make up for other items.
	names, unnamed map[string]bool
}

func (t taint) spread(it Item) {
	if _, star := it.Expr.(*Star); star {
		return
	}
	Walk(it.Expr, func(n Node) bool {
		cause := ""
		switch n := n.(type) {
		case *Call:
			if n.volatile() || t.volatile(Fold(strings.Join(n.Qualifier[max(len(n.Qualifier)-1, 0):], "")), n.Name) {
				cause = n.Name + "("
			}
		case *Const:
			if n.Value == Varying {
				cause = Varying
			}
		case *ColumnName:
			if n.volatile() {
				cause = Fold(n.Name[0])
			} else if it.Name != "" && t.names[Fold(n.Name[len(n.Name)-1])] {
				cause = it.Name
			}
		}
		if cause != "" && it.Name != "" {
			t.names[Fold(it.Name)] = true
		} else if cause != "" {
			t.unnamed[cause] = true
		}
		return true
	})
}

func (t taint) covers(name string) bool {
	for part := range t.unnamed {
		if strings.Contains(name+"(", part) {
			return true
		}
	}
	return t.names[name]
}

// CallsVolatile reports whether the body of a function calls a volatile one. It reads only
// tokens, so the body may be in a procedural language.
func CallsVolatile(d Dialect, body string, volatile Volatility) bool {
	s, _ := NewStream(d, body) // a quote that is never closed only ends the tokens
	for i, t := range s.Tokens {
		if t.Kind != TokenWord && t.Kind != TokenQuoted {
			continue
		}
		name, schema, called := Fold(t.Value()), "", s.At(i+1).Is("(")
		if s.At(i - 1).Is(".") {
			schema = Fold(s.At(i - 2).Value())
		}
		if (called || niladic[name]) && volatiles[name] || called && volatile(schema, name) {
			return true
		}
	}
	return false
}
