package sqltree

import (
	"slices"
	"strings"
)

// fence puts two sources between the caller and a body's subquery, which starts at token i. Both
// have every name that the body uses, so a name that reaches them is ambiguous.
func (t *template) fence(i int, query string) string {
	items := make([]string, len(t.columns))
	for i, name := range t.columns {
		items[i] = "1 AS " + t.dialect.Quote(name)
	}
	row := "(SELECT " + strings.Join(items, ", ") + ") AS "
	from := " FROM " + row + t.private("body", "") + ", " + row + t.private("caller", "")
	switch {
	case t.Is(i-1, "exists"):
		return "SELECT 1" + from + " WHERE EXISTS (" + query + ")"
	case t.comparesRows: // the query may have several columns; MariaDB lacks this form
		rows := t.private("fenced", "")
		return "SELECT " + rows + ".*" + from + ", LATERAL (" + query + ") AS " + rows
	}
	return "SELECT (" + query + ")" + from
}

// noteColumns records what fence needs to know of a body.
func (t *template) noteColumns(q *Query) {
	var names []string
	var visit func(Node) bool
	visit = func(n Node) bool {
		switch n := n.(type) {
		case *ColumnName:
			if len(n.Name) > 1 || !niladic[Fold(n.Name[0])] {
				names = append(names, Fold(n.Name[0]))
			}
		case *TableName:
			names = append(names, Fold(aliasOf(n))) // expansion qualifies columns with it
		case *Call:
			if len(n.Qualifier) > 0 {
				names = append(names, Fold(n.Qualifier[0]))
			}
		case *Subquery:
			left, isCall := n.Left.(*Call)
			t.comparesRows = t.comparesRows || isCall && left.Name == "row"
		case *TableFunc:
			if n.Query != nil {
				Walk(n.Query.Query, visit)
			}
		}
		return true
	}
	Walk(q, visit)
	slices.Sort(names)
	t.columns = slices.Compact(names)
}

// bare reports whether a token is in a body but in none of its subqueries, where only the caller has columns.
func (t *template) bare(token int) bool { return t.macro != nil && !t.inQuery(token) }

// hasBareStar reports whether a body has a star outside its subqueries.
func (t *template) hasBareStar(body *Query) (found bool) {
	Walk(body.Body, func(n Node) bool {
		star, ok := n.(*Star)
		found = found || ok && t.macro.param(star.Table) < 0
		_, isQuery := n.(*Query)
		return !isQuery
	})
	return found
}

// isMethod reports whether the qualifier of a call can only be its first argument, not a schema.
func (t *template) isMethod(c *Call, lookup func(string) (Macro, bool)) bool {
	_, isMacro := lookup(c.Name)
	last := Fold(c.Qualifier[len(c.Qualifier)-1])
	return (isMacro || t.dialect.IsBuiltin(c.Name)) && last != "main" && last != "pg_catalog" && !niladic[last]
}

func notParameter(what string) error {
	return errorAt(-1, "%s is not one of its parameters: pass the column as an argument", what)
}
