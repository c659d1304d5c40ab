package project

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// macroSet gathers what the macro, function and config folders define. Its
// maps are keyed by folded name.
type macroSet struct {
	statements []string
	places     map[string]node.Pos
	// secrets are in the bodies, and so may be in any model.
	secrets        []string
	tableFunctions map[string]bool
	// bodies are the definitions, and readUnset says that one may still call getvariable.
	bodies    map[string]sqltext.Source
	readUnset bool
	// rules and variables come from config/.
	rules     map[string]sqltext.TableMacro
	variables map[string]sqltext.Source
}

func (s *macroSet) has(name string) bool {
	_, ok := s.places[sqltree.Fold(name)]
	return ok
}

const maskParameter = `"value"`

// masks are the masking macros that a project has without defining them.
var masks = map[string]string{
	"mask_email": `CASE WHEN strpos("value", '@') > 0 THEN substr("value", 1, 1) || '***@' || split_part("value", '@', 2) WHEN "value" IS NOT NULL THEN '***' END`,
	"mask_ssn":   `'***-**-' || right(CAST("value" AS VARCHAR), 4)`,
	"hash_pii":   `sha256(CAST("value" AS VARCHAR))`,
	"redact":     `'[REDACTED]'`,
}

// script returns every statement, with the masks that directive models
// use, and the names that they define.
func (s *macroSet) script(units []*unit) (sql string, names []string) {
	statements, names := slices.Clone(s.statements), slices.Sorted(maps.Keys(s.places))
	for _, name := range slices.Sorted(maps.Keys(masks)) {
		if !s.has(name) && slices.ContainsFunc(units, func(u *unit) bool { return slices.Contains(u.masks, name) }) {
			statements = append(statements, "CREATE MACRO "+name+"("+maskParameter+") AS "+masks[name])
			names = append(names, name)
		}
	}
	if len(statements) == 0 {
		return "", nil
	}
	return strings.Join(statements, ";\n") + ";\n", names
}

func (l *loader) readMacros() {
	l.macros = macroSet{
		places: map[string]node.Pos{}, tableFunctions: map[string]bool{},
		rules: map[string]sqltext.TableMacro{}, variables: map[string]sqltext.Source{}, bodies: map[string]sqltext.Source{},
	}
	var definitions []sqltext.Source
	var variables []sqltext.Variable
	for _, dir := range l.config.MacroPaths {
		for _, file := range l.find(dir, ".sql") {
			if s, ok := l.readSource(file); ok {
				definitions = append(definitions, s)
			}
		}
	}
	for _, file := range l.find("config", ".sql") {
		if s, ok := l.readSource(file); ok {
			script := l.readScript(s)
			definitions, variables = append(definitions, script.Scalar...), append(variables, script.Variables...)
		}
	}
	l.setVariables(variables)
	for _, s := range definitions {
		l.defineMacros(l.share(s))
	}
	l.readFunctions()
}

func (l *loader) readSource(file string) (sqltext.Source, bool) {
	text, err := l.readText(file)
	return sqltext.Source{Text: text, At: node.Pos{File: file, Line: 1}}, l.OK(node.Pos{File: file}, err)
}

func (l *loader) defineMacros(s sqltext.Source) {
	macros, err := sqltree.ParseMacros(s.Text)
	if syntax, ok := errors.AsType[*sqltree.Error](err); ok && syntax.Offset >= 0 {
		err = s.Errorf(min(syntax.Offset, len(s.Text)), "%s", syntax.Message)
	}
	if !l.OK(s.At, err) || len(macros) == 0 {
		return
	}
	at, offset := s.At, 0
	for i, m := range macros {
		at, offset = at.After(s.Text[offset:m.Offset]), m.Offset
		l.claim(m.Name, at)
		end := len(s.Text)
		if i+1 < len(macros) {
			end = macros[i+1].Offset
		}
		l.macros.keepBody(m.Name, sqltext.Source{Text: s.Text[offset:end], At: at})
	}
	l.macros.statements = append(l.macros.statements, sqltext.Trim(s.Text))
}

func (l *loader) claim(name string, at node.Pos) {
	if first, taken := l.macros.places[sqltree.Fold(name)]; taken {
		l.Fail(at, "duplicate macro or function %s: it is defined at %s too", name, first)
	}
	l.macros.places[sqltree.Fold(name)] = at
}

// readScript reads a file of config/, and keeps its rules. Nothing in it is run.
func (l *loader) readScript(s sqltext.Source) sqltext.Script {
	script, err := sqltext.ParseScript(s)
	if !l.OK(s.At, err) {
		return sqltext.Script{}
	}
	for _, m := range script.Tables {
		if first, taken := l.macros.rules[sqltree.Fold(m.Name)]; taken {
			l.Fail(m.At, "duplicate rule %s: it is defined at %s too", m.Name, first.At)
		}
		l.macros.rules[sqltree.Fold(m.Name)] = m
	}
	for _, other := range script.Others {
		l.Warn(other.At, "this statement is not run: config/ is read for CREATE MACRO and SET VARIABLE only; databases and settings go in interlace.yaml")
	}
	return script
}
