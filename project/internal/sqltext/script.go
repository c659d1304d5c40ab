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
func ParseScript(src Source) (Script, error) {
	var out Script
	s, err := sqltree.NewStream(sqltree.DuckDB, src.Text)
	if err != nil {
		return out, src.Errorf(0, "%w", err)
	}
	at, offset := src.At, 0
	for _, r := range parts(s, s.All(), ";") {
		at, offset = at.After(src.Text[offset:s.At(r.Lo).Start]), s.At(r.Lo).Start
		statement := Source{s.Text(r), at}
		name := s.Find(r, "macro", "function") + 1
		afterParams := s.Next(name + 1)
		switch {
		case s.Is(r.Lo, "set") && s.Is(r.Lo+1, "variable") && r.Hi > r.Lo+4:
			value := Source{oneLine(s.Text(run(r.Lo+4, r.Hi))), at}
			out.Variables = append(out.Variables, Variable{value, sqltree.Fold(s.At(r.Lo + 2).Value())})
		case !s.Is(r.Lo, "create") || name > r.Hi:
			out.Others = append(out.Others, statement)
		case s.Is(name+1, "(") && s.Is(afterParams, "as") && s.Is(afterParams+1, "table"):
			m := TableMacro{Source: Source{s.Text(run(afterParams+2, r.Hi)), at}, Name: s.At(name).Value()}
			for _, param := range parts(s, s.Inside(name+1), ",") {
				m.params = append(m.params, sqltree.Fold(s.At(param.Lo).Value()))
				m.defaults = append(m.defaults, s.Text(run(s.Find(param, ":=")+1, param.Hi)))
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
	e, s := editor{source: m.Text}, lex(m.Text)
	for i, t := range s.Tokens {
		value, ok := values[sqltree.Fold(t.Value())]
		if ok && t.IsName() && !s.Is(i-1, ".", "as") && !s.Is(i+1, ".", "(", ":=") {
			e.replace(t.Start, t.End, value)
		}
	}
	return e.String(), nil
}
