package sqltext

import (
	"fmt"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Script is a configuration file's statements, sorted by what they define.
type Script struct {
	// Scalar are the statements that define scalar macros.
	Scalar []Source
	Tables []TableMacro
	// Variables are the SET VARIABLE statements, in order.
	Variables []Variable
	Others    []Source
}

// Variable is a folded name with its expression, on one line.
type Variable struct {
	Source
	Name string
}

// TableMacro is CREATE MACRO name(params) AS TABLE body.
type TableMacro struct {
	Source
	Name   string
	params []string
	// defaults has "" for a parameter that has none.
	defaults []string
}

// ParseScript sorts a file's statements.
func ParseScript(s Source) (Script, error) {
	var out Script
	if _, err := sqltree.Lex(sqltree.DuckDB, s.Text); err != nil {
		return out, s.Errorf(0, "%w", err)
	}
	at, offset := s.At, 0
	for _, ts := range lex(s.Text).split(";") {
		at, offset = at.After(s.Text[offset:ts[0].Start]), ts[0].Start
		statement := Source{ts.text(s.Text), at}
		name := ts.find("macro", "function") + 1
		end := ts.closing(name + 1)
		switch {
		case ts[0].Is("set") && ts.at(1).Is("variable") && len(ts) > 4:
			out.Variables = append(out.Variables, Variable{Source{oneLine(ts[4:].text(s.Text)), at}, sqltree.Fold(ts[2].Value())})
		case !ts[0].Is("create") || name > len(ts):
			out.Others = append(out.Others, statement)
		case ts.at(name+1).Is("(") && ts.at(end+1).Is("as") && ts.at(end+2).Is("table"):
			m := TableMacro{Source: Source{ts[end+3:].text(s.Text), at}, Name: ts[name].Value()}
			for _, param := range ts[name+2 : end].split(",") {
				m.params = append(m.params, sqltree.Fold(param[0].Value()))
				m.defaults = append(m.defaults, param[min(param.find(":=")+1, len(param)):].text(s.Text))
			}
			out.Tables = append(out.Tables, m)
		default:
			out.Scalar = append(out.Scalar, statement)
		}
	}
	return out, nil
}

// Apply returns the macro's query with SQL expressions in place of its parameters.
func (m TableMacro) Apply(args []string) (string, error) {
	if len(args) > len(m.params) {
		return "", fmt.Errorf("%s (%s) takes %d arguments after the table, not %d", m.Name, m.At, len(m.params)-1, len(args)-1)
	}
	values := map[string]string{}
	for i, param := range m.params {
		if values[param] = m.defaults[i]; i < len(args) {
			values[param] = args[i]
		} else if m.defaults[i] == "" {
			return "", fmt.Errorf("%s (%s) needs the argument %s", m.Name, m.At, param)
		}
	}
	e, ts := editor{source: m.Text}, lex(m.Text)
	for i, t := range ts {
		before, after := ts.at(i-1), ts.at(i+1)
		value, ok := values[sqltree.Fold(t.Value())]
		if ok && isName(t) && !before.Is(".") && !before.Is("as") && !after.Is(".") && !after.Is("(") && !after.Is(":=") {
			e.replace(t.Start, t.End, value)
		}
	}
	return e.String(), nil
}
