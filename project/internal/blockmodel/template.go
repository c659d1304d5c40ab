package blockmodel

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// tableArgument reads a typed reference, or a name as __ref would take it.
func (r *Resource) tableArgument(n *node.Node) string {
	if n.Is(node.Call) && len(n.Items) == 1 {
		return r.SQL(sqltext.Source{Text: n.Text + "(" + sqltree.DuckDB.Quote(n.Items[0].Text) + ")", At: n.Pos})
	}
	if other := r.named(r.Text(n)); other != nil {
		return other.sqlName(sqltree.DuckDB)
	}
	if r.isCalled(r.Text(n)) {
		return r.sqlName(sqltree.DuckDB)
	}
	return r.SQL(r.Source(n))
}

// templateToken is @name or @'name', but not the start of @@name or of a macro call.
var templateToken = regexp.MustCompile(`^@(?:'(\w+)'|([A-Za-z_]\w*)((?:\.\w+)?\()?)`)

// templateValue is the SQL for @name and for @'name'.
type templateValue struct{ raw, quoted string }

// fill puts a call's arguments, or the given values, into the text of an audit
// or hook. It refuses an argument that is neither used nor optional.
func (r *Resource) fill(template *Resource, what string, call *node.Node, given map[string]templateValue, optional []string) (sql sqltext.Source, used []string) {
	text, err := sqltext.Interpolate(template.Body, func(m sqltext.Mark) (int, string, error) {
		found := templateToken.FindStringSubmatch(m.Rest)
		if found == nil || found[3] != "" {
			return 0, "", nil
		}
		name := cmp.Or(found[1], found[2])
		used = append(used, name)
		value, ok := given[name]
		if arg := call.Get(name); !ok && arg != nil {
			value, ok = r.templateValue(arg), true
		}
		switch {
		case ok && found[1] != "":
			return len(found[0]), m.Escape(value.quoted), nil
		case ok:
			return len(found[0]), m.Escape(value.raw), nil
		case m.Quoted:
			return 0, "", nil
		}
		r.Fail(call.Pos, "the %s %s needs the argument %s", what, template.Label, name)
		return len(found[0]), "NULL", nil
	})
	r.OK(call.Pos, err)
	known := slices.Concat(used, optional)
	for _, f := range call.Fields {
		if !slices.Contains(known, f.Key) {
			r.Fail(f.Pos, "the %s %s has no argument %s%s", what, template.Label, f.Key, node.Suggest(f.Key, known))
		}
	}
	return sqltext.Source{Text: text, At: template.Body.At}, used
}

// templateValue gives a list as its items, joined by commas.
func (r *Resource) templateValue(arg *node.Node) templateValue {
	if arg.Is(node.Call) {
		table := r.tableArgument(arg)
		return templateValue{table, table}
	}
	texts := r.Strings(arg)
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = r.Literal(text)
	}
	return templateValue{strings.Join(texts, ", "), strings.Join(literals, ", ")}
}
