package project

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// No session holds the project's variables, so getvariable would give NULL.
// Each call is replaced by its value, and a model that reaches one with no
// value is refused, unless its SQL provides for that.

var (
	getVariable          = []string{"getvariable"}
	incrementalVariables = []string{"incr_last_value", "incr_last_run", "incr_is_backfill", "incr_cursor"}
)

// session is what a model's hooks may set.
type session struct {
	names []string
	// opaque is true after a Go hook, which may set anything.
	opaque bool
}

// variableKey returns the key of Config.Vars that a name means, ignoring case
// as DuckDB does, or "".
func (u *unit) variableKey(name string, at node.Pos) string {
	if _, exact := u.config.Vars[name]; exact {
		return name
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(u.config.Vars)), func(key string) bool { return sqltree.Fold(key) != sqltree.Fold(name) })
	if len(keys) == 0 {
		return ""
	}
	if len(keys) > 1 {
		u.Fail(at, "the variable %s could mean %s or %s: spell it as one of them", name, keys[0], keys[1])
	}
	return keys[0]
}

// variableSQL returns a variable's value, or "" if the files give it none.
func (u *unit) variableSQL(name string, at node.Pos) string {
	if containsFold(u.session.names, name) || containsFold(incrementalVariables, name) {
		return ""
	}
	if key := u.variableKey(name, at); key != "" {
		u.secrets = append(u.secrets, u.settings.varSecrets[key]...)
		return u.literal(u.config.Vars[key])
	}
	if v, ok := u.macros.variables[sqltree.Fold(name)]; ok {
		return "(" + v.Text + ")"
	}
	return ""
}

// fillVariables replaces the calls that have a value.
func (u *unit) fillVariables(s sqltext.Source) sqltext.Source {
	added := 0
	s.Text = sqltext.Calls(s, getVariable, func(_, name string, at node.Pos) string {
		if added > sqltext.MaxExpansion {
			return ""
		}
		sql := u.variableSQL(name, at)
		added += len(sql)
		return sql
	})
	if added > sqltext.MaxExpansion {
		u.Fail(s.At, "the expanded SQL is larger than %d MiB", sqltext.MaxExpansion>>20)
		s.Text = "NULL"
	}
	return s
}

// bindVariables is fillVariables for SQL that a model runs.
func (u *unit) bindVariables(s sqltext.Source) string {
	s = u.fillVariables(s)
	if !u.session.opaque {
		u.refuseUnset(s, map[string]bool{})
	}
	return s.Text
}

// refuseUnset reports the calls that remain in s, and in the macros that it calls.
func (u *unit) refuseUnset(s sqltext.Source, seen map[string]bool) {
	optional := sync.OnceValue(func() map[string]bool { return optionalVariables(s.Text) })
	sqltext.Calls(s, getVariable, func(_, name string, at node.Pos) string {
		switch folded := sqltree.Fold(name); {
		case containsFold(u.session.names, name), name == "" && len(u.session.names) > 0:
		case name == "":
			u.Fail(at, "getvariable takes one quoted name, as in getvariable('region')")
		case slices.Contains(incrementalVariables, folded):
			u.Fail(at, "%s needs the directive @incremental, and is known only in that model's own query: pass it to a macro as an argument", name)
		default:
			known := slices.Concat(slices.Sorted(maps.Keys(u.config.Vars)), slices.Sorted(maps.Keys(u.macros.variables)), incrementalVariables)
			switch hint := node.Suggest(folded, known); {
			case strings.HasPrefix(folded, "incr_") || !optional()[folded]:
				u.Fail(at, "unknown variable %s%s: define it under vars in interlace.yaml, or with SET VARIABLE in config/", name, hint)
			case hint != "":
				u.Warn(at, "the variable %s has no value%s: if that is meant, give it null under vars in interlace.yaml", name, hint)
			}
		}
		return ""
	})
	if !u.macros.readUnset {
		return
	}
	for _, name := range sqltext.Called(s.Text) {
		if body, defined := u.macros.bodies[name]; defined && !seen[name] {
			seen[name] = true
			u.refuseUnset(body, seen)
		}
	}
}

// optionalVariables returns the folded names that SQL tests with IS NULL, or
// gives a default with coalesce or ifnull.
func optionalVariables(sql string) map[string]bool {
	ts, _ := sqltree.Lex(sqltree.DuckDB, sql) // the planner reports an unclosed quote
	ts = slices.DeleteFunc(ts, func(t sqltree.Token) bool { return t.Kind == sqltree.TokenComment })
	is := func(i int, words ...string) bool {
		return i >= 0 && i < len(ts) && slices.ContainsFunc(words, ts[i].Is)
	}
	type group struct {
		opener int
		names  []string // of the variables that are its present argument, but for casts
	}
	optional, open := map[string]bool{}, []group{{}}
	for i := range ts {
		switch top := &open[len(open)-1]; {
		case is(i, getVariable...) && is(i+1, "(") && is(i+3, ")"):
			if name := sqltree.Fold(ts[i+2].Value()); is(i+4, "is") && is(i+5, "null", "not") {
				optional[name] = true
			} else if is(i-1, "(", ",") && is(i+4, ",", "::", "as") {
				top.names = append(top.names, name)
			}
		case is(i, "(", "["):
			open = append(open, group{opener: i})
		case is(i, ",") && is(top.opener-1, "coalesce", "ifnull"):
			for _, name := range top.names {
				optional[name] = true
			}
		case is(i, ")", "]") && len(open) > 1:
			if open = open[:len(open)-1]; is(top.opener-1, "cast", "try_cast", "nullif") {
				open[len(open)-1].names = append(open[len(open)-1].names, top.names...)
			}
		}
	}
	return optional
}

// bindModel does the model's query and probe, whatever its spelling.
func (u *unit) bindModel() {
	m := &u.model
	if m.Dialect == "" || m.Dialect == sqltree.DuckDB {
		m.SQL = u.bindVariables(sqltext.Source{Text: m.SQL, At: u.pos()})
	}
	m.Probe = u.bindVariables(sqltext.Source{Text: m.Probe, At: u.pos()})
}

// share fills in SQL that any model may reach. What has no value is a fault of those that do.
func (l *loader) share(s sqltext.Source) sqltext.Source {
	u := l.newUnit(s.At.File)
	s = u.fillVariables(s)
	l.macros.secrets = append(l.macros.secrets, u.secrets...)
	l.absorb(u)
	return s
}

// setVariables goes in order, as a session would: each sees those before it.
func (l *loader) setVariables(list []sqltext.Variable) {
	for i, v := range list {
		if v.Source = l.share(v.Source); len(l.Errors) > 0 {
			return
		}
		defaulted := optionalVariables(v.Text)[v.Name]
		v.Text = sqltext.Calls(v.Source, getVariable, func(_, name string, at node.Pos) string {
			if defaulted && sqltree.Fold(name) == v.Name {
				return "NULL"
			}
			if slices.ContainsFunc(list[i:], func(later sqltext.Variable) bool { return later.Name == sqltree.Fold(name) }) {
				l.Fail(at, "the variable %s is read before it is set: files are read in the order of their names", name)
			}
			return ""
		})
		l.macros.variables[v.Name] = v.Source
	}
}

// keepBody remembers a macro's definition, its variables filled in.
func (s *macroSet) keepBody(name string, body sqltext.Source) {
	s.bodies[sqltree.Fold(name)] = body
	s.readUnset = s.readUnset || strings.Contains(sqltree.Fold(body.Text), getVariable[0])
}
