package kit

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
	// GetVariable is the function that reads a variable, as a list for sqltext.Calls.
	GetVariable = []string{"getvariable"}
	// IncrementalVariables are those that the directive @incremental gives.
	IncrementalVariables = []string{"incr_last_value", "incr_last_run", "incr_is_backfill", "incr_cursor"}
)

// Vars are the project's variables.
type Vars struct {
	// Values come from the configuration and the host.
	Values map[string]any
	// Secrets lists the environment's values within each of those.
	Secrets map[string][]Secret
	// scripted are the expressions that config/ sets, by folded name.
	scripted map[string]shared
	// known has the names that a file defines or reads.
	known map[string]bool
}

// Declare notes a name that a file defines, whether or not its value is the one in use.
func (v *Vars) Declare(name string) { v.known[name] = true }

// Known returns the names that the files define or read.
func (v *Vars) Known() []string {
	return slices.Concat(slices.Sorted(maps.Keys(v.known)), slices.Sorted(maps.Keys(v.scripted)))
}

// Variable returns the value of a key of Vars.Values, and remembers the secrets in it.
func (d *Draft) Variable(key string) (value any, ok bool) {
	v := d.Project.Vars
	if value, ok = v.Values[key]; ok {
		v.known[key] = true
		d.Secrets = append(d.Secrets, v.Secrets[key]...)
	}
	return value, ok
}

// Session is what a model's hooks may set.
type Session struct {
	Names []string
	// Opaque is true after a Go hook, which may set anything.
	Opaque bool
}

// variableKey returns the key of Vars.Values that a name means, ignoring case
// as DuckDB does, or "".
func (d *Draft) variableKey(name string, at node.Pos) string {
	if _, exact := d.Project.Vars.Values[name]; exact {
		return name
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(d.Project.Vars.Values)), func(key string) bool { return sqltree.Fold(key) != sqltree.Fold(name) })
	if len(keys) == 0 {
		return ""
	}
	if len(keys) > 1 {
		d.Fail(at, "the variable %s could mean %s or %s: spell it as one of them", name, keys[0], keys[1])
	}
	return keys[0]
}

// variableSQL returns a variable's value, or "" if the files give it none.
func (d *Draft) variableSQL(name string, at node.Pos) string {
	if ContainsFold(d.Session.Names, name) || ContainsFold(IncrementalVariables, name) {
		return ""
	}
	if key := d.variableKey(name, at); key != "" {
		value, _ := d.Variable(key)
		return d.Literal(value)
	}
	if v, ok := d.Project.Vars.scripted[sqltree.Fold(name)]; ok {
		d.Secrets = append(d.Secrets, v.secrets...)
		return "(" + v.Text + ")"
	}
	return ""
}

// FillVariables replaces the calls that have a value.
func (d *Draft) FillVariables(s sqltext.Source) sqltext.Source {
	added := 0
	s.Text = sqltext.Calls(s, GetVariable, func(_, name string, at node.Pos) string {
		if added > sqltext.MaxExpansion {
			return ""
		}
		sql := d.variableSQL(name, at)
		added += len(sql)
		return sql
	})
	if added > sqltext.MaxExpansion {
		d.Fail(s.At, "the expanded SQL is larger than %d MiB", sqltext.MaxExpansion>>20)
		s.Text = "NULL"
	}
	return s
}

// BindVariables is FillVariables for SQL that a model runs.
func (d *Draft) BindVariables(s sqltext.Source) string {
	s = d.FillVariables(s)
	if !d.Session.Opaque {
		d.refuseUnset(s, map[string]bool{})
	}
	return s.Text
}

// refuseUnset reports the calls that remain in s, and in the macros that it calls.
func (d *Draft) refuseUnset(s sqltext.Source, seen map[string]bool) {
	optional := sync.OnceValue(func() map[string]bool { return sqltext.OptionalVariables(s.Text) })
	sqltext.Calls(s, GetVariable, func(_, name string, at node.Pos) string {
		switch folded := sqltree.Fold(name); {
		case ContainsFold(d.Session.Names, name), name == "" && len(d.Session.Names) > 0:
		case name == "":
			d.Fail(at, "getvariable takes one quoted name, as in getvariable('region')")
		case slices.Contains(IncrementalVariables, folded):
			d.Fail(at, "%s needs the directive @incremental, and is known only in that model's own query: pass it to a macro as an argument", name)
		default:
			known := slices.Concat(slices.Sorted(maps.Keys(d.Project.Vars.Values)), slices.Sorted(maps.Keys(d.Project.Vars.scripted)), IncrementalVariables)
			switch hint := node.Suggest(folded, known); {
			case strings.HasPrefix(folded, "incr_") || !optional()[folded]:
				d.Fail(at, "unknown variable %s%s: define it under vars in interlace.yaml, or with SET VARIABLE in config/", name, hint)
			case hint != "":
				d.Warn(at, "the variable %s has no value%s: if that is meant, give it null under vars in interlace.yaml", name, hint)
			}
		}
		return ""
	})
	if !d.Project.Macros.readUnset {
		return
	}
	for _, name := range sqltext.Called(s.Text) {
		if body, defined := d.Project.Macros.bodies[name]; defined && !seen[name] {
			seen[name] = true
			d.refuseUnset(body.Source, seen)
		}
	}
}

// BindModel does the model's query and probe, whatever its spelling.
func (d *Draft) BindModel() {
	m := &d.Model
	if m.Dialect == "" || m.Dialect == sqltree.DuckDB {
		m.SQL = d.BindVariables(sqltext.Source{Text: m.SQL, At: d.Pos()})
	}
	m.Probe = d.BindVariables(sqltext.Source{Text: m.Probe, At: d.Pos()})
}
