package blockmodel

import (
	"cmp"
	"context"
	"regexp"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// runContext has the context variables that only a run knows.
var runContext = map[string]func(*interlace.HookContext) string{
	"destination.qualified": func(hc *interlace.HookContext) string { return hc.Tx.Dialect().Table(hc.Target) },
	"destination.database":  func(hc *interlace.HookContext) string { return hc.Target.Catalog },
	"destination.schema":    func(hc *interlace.HookContext) string { return hc.Target.Schema },
	"destination.table":     func(hc *interlace.HookContext) string { return hc.Target.Table },
	"run.id":                func(hc *interlace.HookContext) string { return hc.RunID },
	"run.target":            func(hc *interlace.HookContext) string { return hc.Env },
}

// Environments is the argument by which any hook says where it runs.
const Environments = "environments"

// hookReader adds the hooks of a header to its model.
type hookReader struct{ *Resource }

func (r hookReader) read(list *node.Node, phase interlace.Phase) {
	if phase != interlace.BeforeWrite { // what these set comes too late for the query
		defer func(before kit.Session) { r.Session = before }(r.Session)
	}
	for _, n := range r.Items(list) {
		if n.Is(node.String) { // TOML has no calls, so its defaults spell one in a string
			if call, err := node.ParseValue(n.Text, n.Pos); err == nil {
				n = call
			}
		}
		switch {
		case n.Is(node.Call) && (n.Text == "sql" || n.Text == "inline_sql"):
			r.sqlHook(r.statements(n), phase, r.Strings(n.Get(Environments)))
		case n.Is(node.Call) && (n.Text == "go" || n.Text == "python"):
			r.goHook(n, phase)
		default:
			r.Fail(n.Pos, `each of %s must be sql("statement") or go("name", key: value)`, list.Key)
		}
	}
}

var hookName = regexp.MustCompile(`^\w+$`)

// statements returns the SQL of a call: that of the hook that it names, or else its own text.
func (r hookReader) statements(call *node.Node) sqltext.Source {
	text := r.Source(call.Items[0])
	named := r.project.hooks[sqltree.Fold(text.Text)]
	switch {
	case call.Text == "sql" && named != nil:
		text, _ = r.fill(named, "hook", call, nil, []string{Environments})
	case len(call.Fields) > 0 && hookName.MatchString(text.Text):
		r.Fail(call.Pos, "there is no hook %s under hooks/%s", text.Text, kit.SuggestKey(text.Text, r.project.hooks))
	default:
		r.Only(call, Environments)
	}
	return text
}

// postPhase is when a post-hook that is meant for readers runs. A delivery has
// no view: its readers read the table itself.
func (r hookReader) postPhase(phase interlace.Phase, forReaders bool) interlace.Phase {
	if phase == interlace.AfterWrite && forReaders && r.OtherDatabase() == nil {
		return interlace.OnPublish
	}
	return phase
}

func (r hookReader) sqlHook(s sqltext.Source, phase interlace.Phase, environments []string) {
	s = r.interpolate(s, true)
	sqltext.Calls(s, referenceCalls, func(call, _ string, at node.Pos) string {
		r.Fail(at, "a hook cannot use %s: it runs before other models are published", call)
		return ""
	})
	statements := sqltext.Split(s.Text, ";")
	if len(statements) == 0 {
		r.Fail(s.At, "the SQL hook is empty")
	}
	for _, statement := range statements {
		bound := sqltext.Source{Text: r.BindVariables(sqltext.Source{Text: statement, At: s.At}), At: s.At}
		script, _ := sqltext.ParseScript(bound) // the planner reports an unclosed quote
		for _, v := range script.Variables {
			r.Session.Names = append(r.Session.Names, v.Name)
		}
		h := r.contextHook(bound)
		h.Environments = environments
		h.Phase = r.postPhase(phase, sqltext.StartsWith(statement, "grant", "revoke"))
		r.Model.Hooks = append(r.Model.Hooks, h)
	}
}

// contextHook fills in the @@CTX: tokens that it can. If others remain, the
// hook is a function that fills in those and runs the statement.
func (r hookReader) contextHook(s sqltext.Source) interlace.Hook {
	late := false
	fill := func(this string) string {
		sql, err := fillContext(s, func(name string, m sqltext.Mark) (string, error) {
			if name == "destination.qualified" && !m.Quoted {
				return this, nil
			}
			if runContext[name] != nil && (name != "run.target" || r.project.Settings.Target == "") {
				late = true
				return "@@CTX:" + name, nil
			}
			value, err := r.contextValue(name)
			return contextText(value, m, nil), err
		})
		r.OK(s.At, err)
		return sql
	}
	if sql := fill("{{this}}"); !late {
		return interlace.Hook{SQL: sql}
	}
	rest := sqltext.Source{Text: fill("@@CTX:destination.qualified"), At: s.At}
	return interlace.Hook{Name: "sql", Version: kit.Digest(rest.Text), Func: runSQL(rest, r.project.Catalog)}
}

func runSQL(s sqltext.Source, homeCatalog string) func(context.Context, *interlace.HookContext) error {
	return func(ctx context.Context, hc *interlace.HookContext) error {
		sql, err := fillContext(s, func(name string, m sqltext.Mark) (string, error) {
			value := runContext[name](hc)
			if name == "destination.qualified" {
				return m.Escape(value), nil
			}
			return contextText(cmp.Or(value, homeCatalog), m, hc.Tx.Dialect()), nil
		})
		if err == nil {
			_, err = hc.Tx.Exec(ctx, sql)
		}
		return err
	}
}

func fillContext(s sqltext.Source, value func(name string, m sqltext.Mark) (string, error)) (string, error) {
	return sqltext.Interpolate(s, func(m sqltext.Mark) (int, string, error) {
		found := contextToken.FindStringSubmatch(m.Rest)
		if found == nil {
			return 0, "", nil
		}
		text, err := value(found[1], m)
		return len(found[0]), text, err
	})
}

// contextText writes a name so that it can also be a part of a longer one, as in idx_@@CTX:model.name.
func contextText(name string, m sqltext.Mark, d *engine.Dialect) string {
	switch {
	case m.Quoted:
		return m.Escape(name)
	case d != nil && sqltext.Bare(name) != name:
		return d.Quote(name)
	}
	return sqltext.Bare(name)
}

func (r hookReader) goHook(n *node.Node, phase interlace.Phase) {
	name := n.Items[0].Text
	call := r.project.Host.Hooks[name]
	if call == nil {
		r.Fail(n.Pos, `unknown hook %q%s: %swrite it as sql("statement"), unless the program that loads the project supplies it`,
			name, kit.SuggestKey(name, r.project.Host.Hooks), r.project.inPython(name))
		return
	}
	r.Session.Opaque = true
	h := call(&r.Reader, n)
	h.Phase = r.postPhase(phase, h.Phase == interlace.OnPublish)
	r.Model.Hooks = append(r.Model.Hooks, h)
}
