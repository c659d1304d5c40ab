package sqltree

import (
	"regexp"
	"strings"
)

// Varying is the text of a literal that [VolatileColumns] takes for a volatile value.
// A call could not stand everywhere that a literal can, as in DATE '...'.
const Varying = "__il_varying"

// VolatileColumns returns the names among output that may take their values from
// a volatile built-in function, or one for which volatile is true. The statements
// are a query and those that it reads through. It follows names, not scopes, so
// a column that shares its name with a volatile one counts too.
func VolatileColumns(output []Column, volatile func(function string) bool, statements ...*Statement) []string {
	var items []Item
	for _, s := range statements {
		Walk(s.Query, func(n Node) bool {
			switch n := n.(type) {
			case *Select:
				items = append(items, n.Items...)
			case *Star:
				items = append(items, n.Replace...)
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

type taint struct {
	volatile func(string) bool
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
			if n.volatile() || t.volatile(n.Name) {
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

// MentionsVolatile reports whether a function's body, in any language, names a volatile
// built-in function, or calls one for which volatile is true.
func MentionsVolatile(body string, volatile func(function string) bool) bool {
	for _, m := range mentioned.FindAllStringSubmatch(body, -1) {
		if name, called := Fold(m[1]), m[2] != ""; (called || niladic[name]) && volatiles[name] || called && volatile(name) {
			return true
		}
	}
	return false
}

var mentioned = regexp.MustCompile(`([\pL\w]+)"?(\s*\()?`)
