package project

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

var (
	variableToken = regexp.MustCompile(`^@@(ENV:|CTX:)?([A-Za-z_]\w*)`)
	contextToken  = regexp.MustCompile(`^@@CTX:(\w+(?:\.\w+)?)`)
)

// sql interpolates SQL that runs in DuckDB's dialect, and resolves its references.
func (u *unit) sql(s sqltext.Source) string {
	sql, _ := u.references(u.interpolate(s, false), sqltree.DuckDB)
	return sql
}

// interpolate fills in variables, then text macros. In a hook, @@CTX: tokens stay.
func (u *unit) interpolate(s sqltext.Source, inHook bool) sqltext.Source {
	text, err := sqltext.Interpolate(s, func(m sqltext.Mark) (int, string, error) { return u.variable(m, inHook) })
	if err == nil {
		text, err = sqltext.ExpandMacros(sqltext.Source{Text: text, At: s.At}, textMacros{u.loader})
	}
	if u.OK(s.At, err) {
		s.Text = text
	}
	return s
}

func (u *unit) variable(m sqltext.Mark, inHook bool) (int, string, error) {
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
		value, err := u.secret(name)
		return len(token), m.Escape(value), err
	}
	value, known := u.config.Vars[name]
	if !known && m.Quoted && m.Joined {
		return 0, "", nil
	}
	if !known {
		return 0, "", fmt.Errorf("unknown variable %s%s: define it under [vars] in %s", token, suggestKey(name, u.config.Vars), projectTOML)
	}
	u.secrets = append(u.secrets, u.settings.varSecrets[name]...)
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
func (u *unit) contextValue(name string) (string, error) {
	view := model.View("", strings.Split(cmp.Or(u.model.Name, u.label), "."))
	values := map[string]string{
		"run.target": u.config.Target, "model.name": u.label, "model.alias": view.Table, "model.schema": view.Schema,
		"model.database": cmp.Or(u.Text(u.options.Get("database")), u.homeCatalog()),
	}
	value, ok := values[name]
	if !ok {
		for key := range runContext {
			values[key] = ""
		}
		if _, later := values[name]; later {
			return "", fmt.Errorf("%s is known only at run time: use @@CTX:%[1]s in a SQL hook", name)
		}
		return "", fmt.Errorf("unknown context variable %s%s", name, suggestKey(name, values))
	}
	return value, nil
}

func (l *loader) homeCatalog() string { return cmp.Or(l.settings.catalog, stem(l.config.Database)) }

func (l *loader) context() Context { return Context{Target: l.config.Target, Vars: l.config.Vars} }

// textMacros serves sqltext.ExpandMacros.
type textMacros struct{ l *loader }

func (t textMacros) IsSQL(name string) bool {
	return t.l.opts.Macros[name] == nil && t.l.macros.has(name)
}

func (t textMacros) Call(name string, args []any, named map[string]any) (sql string, err error) {
	macro := t.l.opts.Macros[name]
	if macro == nil {
		hint := cmp.Or(suggestKey(name, t.l.opts.Macros), suggestKey(name, t.l.macros.places))
		return "", fmt.Errorf("unknown macro @%s%s: define it in SQL under %s/, or in Go in project.Options.Macros", name, hint, macroFolder)
	}
	err = safely("@"+name, func() (err error) {
		sql, err = macro(MacroCall{Context: t.l.context(), Args: args, Named: named})
		return err
	})
	return sql, err
}

// source returns a setting's text as SQL.
func (u *unit) source(n *node.Node) sqltext.Source {
	if n == nil {
		return sqltext.Source{}
	}
	return sqltext.Source{Text: u.Text(n), At: n.Pos}
}
