package project

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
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

func (u *unit) hooks(list *node.Node, phase interlace.Phase) {
	if phase != interlace.BeforeWrite { // what these set comes too late for the query
		defer func(before session) { u.session = before }(u.session)
	}
	for _, n := range u.Items(list) {
		if n.Is(node.String) { // TOML has no calls, so its defaults spell one in a string
			if call, err := node.ParseValue(n.Text, n.Pos); err == nil {
				n = call
			}
		}
		switch {
		case n.Is(node.Call) && n.Text == "sql" && len(n.Fields) == 0:
			u.sqlHook(u.source(n.Items[0]), phase)
		case n.Is(node.Call) && (n.Text == "go" || n.Text == "python"):
			u.goHook(n, phase)
		default:
			u.Fail(n.Pos, `each of %s must be sql("statement") or go("name", key: value)`, list.Key)
		}
	}
}

// postPhase is when a post-hook that is meant for readers runs. A delivery has
// no view: its readers read the table itself.
func (u *unit) postPhase(phase interlace.Phase, forReaders bool) interlace.Phase {
	if phase == interlace.AfterWrite && forReaders && u.otherDatabase() == nil {
		return interlace.OnPublish
	}
	return phase
}

func (u *unit) sqlHook(s sqltext.Source, phase interlace.Phase) {
	s = u.interpolate(s, true)
	sqltext.Calls(s, referenceCalls, func(call, _ string, at node.Pos) string {
		u.Fail(at, "a hook cannot use %s: it runs before other models are published", call)
		return ""
	})
	statements := sqltext.Split(s.Text, ";")
	if len(statements) == 0 {
		u.Fail(s.At, "the SQL hook is empty")
	}
	for _, statement := range statements {
		bound := sqltext.Source{Text: u.bindVariables(sqltext.Source{Text: statement, At: s.At}), At: s.At}
		script, _ := sqltext.ParseScript(bound) // the planner reports an unclosed quote
		for _, v := range script.Variables {
			u.session.names = append(u.session.names, v.Name)
		}
		h := u.contextHook(bound)
		h.Phase = u.postPhase(phase, sqltext.StartsWith(statement, "grant", "revoke"))
		u.model.Hooks = append(u.model.Hooks, h)
	}
}

// contextHook fills in the @@CTX: tokens that it can. If others remain, the
// hook is a function that fills in those and runs the statement.
func (u *unit) contextHook(s sqltext.Source) interlace.Hook {
	late := false
	fill := func(this string) string {
		sql, err := fillContext(s, func(name string, m sqltext.Mark) (string, error) {
			if name == "destination.qualified" && !m.Quoted {
				return this, nil
			}
			if runContext[name] != nil && (name != "run.target" || u.config.Target == "") {
				late = true
				return "@@CTX:" + name, nil
			}
			value, err := u.contextValue(name)
			return contextText(value, m, nil), err
		})
		u.OK(s.At, err)
		return sql
	}
	if sql := fill("{{this}}"); !late {
		return interlace.Hook{SQL: sql}
	}
	rest := sqltext.Source{Text: fill("@@CTX:destination.qualified"), At: s.At}
	return interlace.Hook{Name: "sql", Version: digest(rest.Text), Func: runSQL(rest, u.homeCatalog())}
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

func (u *unit) goHook(n *node.Node, phase interlace.Phase) {
	name := n.Items[0].Text
	h, known := u.opts.Hooks[name]
	if !known || h.Func == nil {
		u.Fail(n.Pos, "unknown hook %q%s: hooks are Go functions, registered in project.Options.Hooks", name, suggestKey(name, u.opts.Hooks))
		return
	}
	u.session.opaque = true
	call := HookCall{Context: u.context(), Args: map[string]any{}}
	names := slices.Concat(h.Required, h.Optional)
	for _, f := range n.Fields {
		if call.Args[f.Key] = f.Value(); !h.AnyArgs && !slices.Contains(names, f.Key) {
			u.Fail(f.Pos, "the hook %s has no argument %s%s", name, f.Key, node.Suggest(f.Key, names))
		}
	}
	for _, required := range h.Required {
		if _, given := call.Args[required]; !given {
			u.Fail(n.Pos, "the hook %s needs the argument %s", name, required)
		}
	}
	u.model.Hooks = append(u.model.Hooks, interlace.Hook{
		Name: name, Phase: u.postPhase(phase, h.OnPublish), Version: digest(h.Version, call.Args),
		Func: func(ctx context.Context, hc *interlace.HookContext) error {
			return h.Func(ctx, hc, HookCall{Context: call.Context, Args: maps.Clone(call.Args)})
		},
	})
}

// digest stands for header values in a fingerprint without showing them, since
// they may come from the environment. Maps print in the order of their keys.
func digest(values ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", values))
	return fmt.Sprintf("%x", sum[:16])
}
