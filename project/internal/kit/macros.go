package kit

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// Macros gathers what the macro, function and config folders define. Its maps
// are keyed by folded name.
type Macros struct {
	statements []string
	places     map[string]node.Pos
	// supplied are the statements of the macros that the project has without defining them.
	supplied map[string]string
	// secrets are in the bodies, and so may be in any model.
	secrets []Secret
	// bodies are the definitions, and readUnset says that one may still call getvariable.
	bodies    map[string]shared
	readUnset bool
	// Tables are the table macros of config/.
	Tables map[string]sqltext.TableMacro
}

func newMacros() *Macros {
	return &Macros{
		places: map[string]node.Pos{}, supplied: map[string]string{},
		bodies: map[string]shared{}, Tables: map[string]sqltext.TableMacro{},
	}
}

// Has reports whether a file defines a macro or function of that name.
func (s *Macros) Has(name string) bool {
	_, ok := s.places[sqltree.Fold(name)]
	return ok
}

// Suggest returns a hint at the defined name that is nearest to name, or "".
func (s *Macros) Suggest(name string) string { return SuggestKey(name, s.places) }

// Supply defines a macro, unless a file does.
func (s *Macros) Supply(name, statement string) {
	if !s.Has(name) {
		s.supplied[name] = statement
	}
}

// AddFunction adds the statement that defines a draft's function, whose name is claimed.
func (s *Macros) AddFunction(d *Draft, statement string) {
	s.keepBody(d.Label, shared{d.Body, d.Secrets})
	s.statements = append(s.statements, statement)
	s.secrets = append(s.secrets, d.Secrets...)
}

// Script returns every statement, and the names that they define.
func (s *Macros) Script() (sql string, names []string) {
	statements := slices.Clone(s.statements)
	names = slices.Sorted(maps.Keys(s.places))
	for _, name := range slices.Sorted(maps.Keys(s.supplied)) {
		statements = append(statements, s.supplied[name])
		names = append(names, name)
	}
	if len(statements) == 0 {
		return "", nil
	}
	return strings.Join(statements, ";\n") + ";\n", names
}

// ReadMacros reads the macro folders and config/.
func (p *Project) ReadMacros(folders []string) {
	var definitions []sqltext.Source
	var variables []sqltext.Variable
	for _, dir := range folders {
		for _, file := range p.Files.Find(dir, ".sql") {
			if s, ok := p.Files.Source(file); ok {
				definitions = append(definitions, s)
			}
		}
	}
	for _, file := range p.Files.Find("config", ".sql") {
		if s, ok := p.Files.Source(file); ok {
			script := p.readScript(s)
			definitions, variables = append(definitions, script.Scalar...), append(variables, script.Variables...)
		}
	}
	p.setVariables(variables)
	for _, s := range definitions {
		p.defineMacros(p.share(s))
	}
}

func (p *Project) defineMacros(s shared) {
	macros, err := sqltree.ParseMacros(s.Text)
	if syntax, ok := errors.AsType[*sqltree.Error](err); ok && syntax.Offset >= 0 {
		err = s.Errorf(min(syntax.Offset, len(s.Text)), "%s", syntax.Message)
	}
	if !p.OK(s.At, err) || len(macros) == 0 {
		return
	}
	at, offset := s.At, 0
	for i, m := range macros {
		at, offset = at.After(s.Text[offset:m.Offset]), m.Offset
		p.Claim(m.Name, at)
		end := len(s.Text)
		if i+1 < len(macros) {
			end = macros[i+1].Offset
		}
		p.Macros.keepBody(m.Name, s.part(sqltext.Source{Text: s.Text[offset:end], At: at}))
	}
	p.Macros.statements = append(p.Macros.statements, sqltext.Trim(s.Text))
}

// Claim reserves the name of a macro or function.
func (p *Project) Claim(name string, at node.Pos) {
	if first, taken := p.Macros.places[sqltree.Fold(name)]; taken {
		p.Fail(at, "duplicate macro or function %s: it is defined at %s too", name, first)
	}
	p.Macros.places[sqltree.Fold(name)] = at
}

// readScript reads a file of config/, and keeps its rules. Nothing in it is run.
func (p *Project) readScript(s sqltext.Source) sqltext.Script {
	script, err := sqltext.ParseScript(s)
	if !p.OK(s.At, err) {
		return sqltext.Script{}
	}
	for _, m := range script.Tables {
		if first, taken := p.Macros.Tables[sqltree.Fold(m.Name)]; taken {
			p.Fail(m.At, "duplicate rule %s: it is defined at %s too", m.Name, first.At)
		}
		p.Macros.Tables[sqltree.Fold(m.Name)] = m
	}
	for _, other := range script.Others {
		p.Warn(other.At, "this statement is not run: config/ is read for CREATE MACRO and SET VARIABLE only; databases and settings go in interlace.yaml")
	}
	return script
}

// keepBody remembers a macro's definition, its variables filled in.
func (s *Macros) keepBody(name string, body shared) {
	s.bodies[sqltree.Fold(name)] = body
	s.readUnset = s.readUnset || strings.Contains(sqltree.Fold(body.Text), GetVariable[0])
}
