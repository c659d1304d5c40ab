package blockmodel

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

var (
	variableToken = regexp.MustCompile(`^@@(ENV:|CTX:)?([A-Za-z_]\w*)`)
	contextToken  = regexp.MustCompile(`^@@CTX:(\w+(?:\.\w+)?)`)
)

// expandTyped fills in ${ENV:NAME} and ${CTX:name}.
func (r *Resource) expandTyped(tree *node.Node) *node.Node {
	return r.ExpandTyped(tree, r.contextValue)
}

// SQL interpolates SQL that runs in DuckDB's dialect, and resolves its references.
func (r *Resource) SQL(s sqltext.Source) string {
	sql, _ := r.references(r.interpolate(s, false), sqltree.DuckDB)
	return sql
}

// interpolate fills in variables, then text macros. In a hook, @@CTX: tokens stay.
func (r *Resource) interpolate(s sqltext.Source, inHook bool) sqltext.Source {
	text, err := sqltext.Interpolate(s, func(m sqltext.Mark) (int, string, error) { return r.variable(m, inHook) })
	if err == nil {
		text, err = sqltext.ExpandMacros(sqltext.Source{Text: text, At: s.At}, textMacros{r.project})
	}
	if r.OK(s.At, err) {
		s.Text = text
	}
	return s
}

func (r *Resource) variable(m sqltext.Mark, inHook bool) (int, string, error) {
	found := variableToken.FindStringSubmatch(m.Rest)
	if found == nil {
		return 0, "", nil
	}
	token, name := found[0], found[2]
	switch found[1] {
	case "CTX:":
		if !inHook {
			return 0, "", errors.New("@@CTX: is for SQL hooks only")
		}
		return 0, "", nil
	case "ENV:":
		value, err := r.Secret(name)
		return len(token), m.Escape(value), err
	}
	value, known := r.Variable(name)
	if !known && m.Quoted && m.Joined {
		return 0, "", nil
	}
	if !known {
		return 0, "", fmt.Errorf("unknown variable %s%s: define it under [vars] in %s", token, kit.SuggestKey(name, r.Project.Vars.Values), ProjectFile)
	}
	text, err := variableText(token, value)
	return len(token), m.Escape(text), err
}

func variableText(token string, value any) (string, error) {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Invalid:
		return "", nil
	case reflect.Slice, reflect.Array, reflect.Map:
		return "", fmt.Errorf("%s is a list or a map, which has no form in SQL: use a macro", token)
	case reflect.Float32, reflect.Float64:
		return strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()), nil
	}
	return fmt.Sprint(value), nil
}

// contextValue returns the context variables that are known at load time.
func (r *Resource) contextValue(name string) (string, error) {
	view := kit.View(cmp.Or(r.Model.Name, r.Label))
	values := map[string]string{
		"run.target": r.project.Settings.Target, "model.name": r.Label, "model.alias": view.Table, "model.schema": view.Schema,
		"model.database": cmp.Or(r.Text(r.Options.Get("database")), r.project.Catalog),
	}
	value, ok := values[name]
	if !ok {
		for key := range runContext {
			values[key] = ""
		}
		if _, later := values[name]; later {
			return "", fmt.Errorf("%s is known only at run time: use @@CTX:%[1]s in a SQL hook", name)
		}
		return "", fmt.Errorf("unknown context variable %s%s", name, kit.SuggestKey(name, values))
	}
	return value, nil
}

// textMacros serves sqltext.ExpandMacros.
type textMacros struct{ p *Project }

func (t textMacros) IsSQL(name string) bool {
	return t.p.Host.Macros[name] == nil && t.p.kit.Macros.Has(name)
}

func (t textMacros) Call(name string, args []any, named map[string]any) (sql string, err error) {
	macro := t.p.Host.Macros[name]
	if macro == nil {
		hint := cmp.Or(kit.SuggestKey(name, t.p.Host.Macros), t.p.kit.Macros.Suggest(name))
		return "", fmt.Errorf("unknown macro @%s%s: %sdefine it with CREATE MACRO under macros/", name, hint, t.p.inPython(name))
	}
	err = kit.Safely("@"+name, func() (err error) {
		sql, err = macro(args, named)
		return err
	})
	return sql, err
}
