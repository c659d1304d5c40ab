package compile

import (
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/checks"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// tenantParam is the namespace's param that a TenantKey is compared with.
const tenantParam = "tenant"

func tenantOf(scope *model.Scope) any {
	if value, ok := lookupParam(scope.Params, tenantParam); ok {
		return value
	}
	return scope.Name
}

// TenantFilter returns the column of an input by which n is given only its tenant's rows, if there is one.
func (n *Node) TenantFilter(up *Node) (column string, ok bool) {
	return up.TenantKey, up.TenantKey != "" && n.Namespace != ""
}

// TenantCondition returns SQL that keeps the rows of an input that n may read, or "" for all of them.
func (n *Node) TenantCondition(d *engine.Dialect, up *Node, columns []engine.Column) (string, error) {
	column, ok := n.TenantFilter(up)
	if !ok {
		return "", nil
	}
	literal, err := d.SQL.Literal(n.Unit.Tenant)
	return tenantCondition(d, column, literal, columns), err
}

func tenantCondition(d *engine.Dialect, column, literal string, columns []engine.Column) string {
	i := slices.IndexFunc(columns, func(c engine.Column) bool { return sqltree.Fold(c.Name) == sqltree.Fold(column) })
	if i < 0 {
		return d.Quote(column) + " = " + literal
	}
	key := d.Quote(columns[i].Name)
	condition := key + " = " + literal
	// Under its collation, the column may take two tenants' names for one.
	if exact := d.Bytewise(key); exact != key && d.ParseType(columns[i].Type).Kind == engine.KindText && strings.HasSuffix(literal, "'") {
		condition += " AND " + exact + " = " + d.Bytewise(literal)
	}
	return condition
}

// tenantPart is what the filter on an input adds to a hash.
func (n *Node) tenantPart(up *Node) (part string, ok bool) {
	column, ok := n.TenantFilter(up)
	return fingerprint.Strings(sqltree.Fold(column), n.Unit.TenantLiteral), ok
}

// FilteredInputs returns the keys of the parents of which n gets only its tenant's rows.
func (n *Node) FilteredInputs() (filtered []string) {
	for _, up := range n.Parents {
		if _, ok := n.TenantFilter(up); ok {
			filtered = append(filtered, up.Key)
		}
	}
	return filtered
}

// expandEach replaces each call of each_namespace by the name of its gatherer,
// and returns the models that the calls name.
func expandEach(d sqltree.Dialect, sql string) (expanded string, names []string, err error) {
	if !strings.Contains(sqltree.Fold(sql), model.EachNamespace) {
		return sql, nil, nil
	}
	s, _ := sqltree.NewStream(d, sql) // the parser reports an unclosed quote
	done := 0
	for i, t := range s.Tokens {
		if !s.Is(i, model.EachNamespace) || !s.Is(i+1, "(") {
			continue
		}
		if s.At(i+2).Kind != sqltree.TokenString || !s.Is(i+3, ")") {
			return "", nil, &sqltree.Error{Offset: t.Start, Message: model.EachNamespace + " takes one model's name, written out in quotes"}
		}
		name := sqltree.Fold(s.At(i + 2).Value())
		view := model.View(model.EachNamespace, strings.Split(name, "."))
		call := sql[t.Start:s.At(i+3).End]
		expanded += sql[done:t.Start] + d.Quote(view.Schema, view.Table) + strings.Repeat("\n", strings.Count(call, "\n"))
		names, done = append(names, strings.TrimPrefix(name, model.DefaultSchema+".")), s.At(i+3).End
	}
	return expanded + sql[done:], names, nil
}

// gatherers returns the models behind the calls of each_namespace in the root.
func gatherers(root *model.Scope) []*model.Def {
	byKey := map[string]*model.Def{}
	for _, d := range root.Defs {
		texts := []string{d.SQL}
		for _, c := range d.Checks {
			texts = append(texts, checks.Query(c))
		}
		for _, sql := range texts {
			_, names, _ := expandEach(d.Dialect, sql) // resolve reports a wrong call
			for _, name := range names {
				gatherer := model.NewGatherer(name)
				byKey[gatherer.Key] = gatherer
			}
		}
	}
	return slices.Collect(maps.Values(byKey))
}

// markRollups finds the root models that come after the namespaces.
func (u *Unit) markRollups() {
	for again := true; again; {
		again = false
		for _, n := range u.Nodes {
			if !n.Rollup && (n.Gathers != "" || slices.ContainsFunc(n.Above(), func(up *Node) bool { return up.Rollup })) {
				n.Rollup, again = true, true
			}
		}
	}
}
