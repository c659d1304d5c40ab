package compile

import (
	"cmp"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/checks"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// tenantParam is the namespace's param that a TenantKey is compared with.
const tenantParam = "tenant"

// tenantOf returns a namespace's value as text, or "" if its param is neither text nor a number.
func tenantOf(scope *model.Scope) string {
	value, ok := lookupParam(scope.Params, tenantParam)
	switch v := reflect.ValueOf(value); {
	case !ok:
		return scope.Name
	case v.Kind() == reflect.String:
		return v.String()
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	}
	return ""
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
	return tenantCondition(d, column, n.Unit.Tenant, columns)
}

// tenantCondition compares exactly. Left to a cast or a collation, the tenants 1
// and 01, or a and A, would get each other's rows.
func tenantCondition(d *engine.Dialect, column, tenant string, columns []engine.Column) (string, error) {
	literal, err := d.SQL.Literal(tenant)
	if err != nil || tenant == "" {
		return "", cmp.Or(err, model.Invalid("the namespace's param %s must be a number, or text that is not empty", tenantParam))
	}
	c := engine.Column{Name: column}
	if i := slices.IndexFunc(columns, func(c engine.Column) bool { return sqltree.Fold(c.Name) == sqltree.Fold(column) }); i >= 0 {
		c = columns[i]
	}
	key, text := d.Quote(c.Name), d.Text(d.Quote(c.Name), c.Type)
	switch d.ParseType(c.Type).Kind {
	case engine.KindInteger:
		if n, ok := new(big.Int).SetString(tenant, 10); !ok || n.String() != tenant {
			return "", model.Invalid("the tenant %q is not an integer, as the column %s is: set the namespace's param %s", tenant, c.Name, tenantParam)
		}
		return key + " = " + tenant, nil
	case engine.KindUUID:
		return key + " = " + d.Cast(literal, c.Type), nil
	case engine.KindText:
		text = key
	}
	condition := key + " = " + literal
	if exact := d.Bytewise(text); exact != key {
		condition += " AND " + exact + " = " + d.Bytewise(literal)
	}
	return condition, nil
}

// tenantPart is what the filter on an input adds to a hash.
func (n *Node) tenantPart(up *Node) (part string, ok bool) {
	column, ok := n.TenantFilter(up)
	return fingerprint.Strings(sqltree.Fold(column), n.Unit.Tenant), ok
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

// Outside is a table or a file that a query reads, and that is no model.
type Outside struct {
	Engine string
	// Name has a table's parts, or a file's path or pattern as its only one.
	Name   []string
	IsFile bool
}

func (o Outside) String() string { return strings.Join(o.Name, ".") }

// Outside returns the external tables and the files that the query names. A nil query has none.
func (q *Query) Outside() (all []Outside) {
	if q == nil || q.Summary == nil {
		return nil
	}
	for _, ref := range q.External() {
		all = append(all, Outside{Engine: q.Owner.Engine, Name: ref.Name})
	}
	for _, path := range q.Summary.Files {
		all = append(all, Outside{Name: []string{path}, IsFile: true})
	}
	return all
}

// MayOverlap reports whether a and b may give the same rows.
func (c *Compiler) MayOverlap(a, b Outside) bool {
	if a.IsFile && b.IsFile {
		return c.mayMatch(a.Name[0], b.Name[0]) || c.mayMatch(b.Name[0], a.Name[0])
	}
	return a.IsFile == b.IsFile && a.Engine == b.Engine && mayBeSameTable(a.Name, b.Name)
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
