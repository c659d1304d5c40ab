package sqltree

// Macro is a named scalar expression with parameters.
type Macro struct {
	Name   string
	Params []MacroParam
	// Body is one expression. It may hold subqueries, $params and calls of other macros.
	Body string
	// Returns, if set, is the type that the result is cast to.
	Returns string
	// Offset is where ParseMacros found the definition.
	Offset int
}

// MacroParam is a parameter of a Macro.
type MacroParam struct {
	Name string
	// Type, if set, is the type that the argument is cast to.
	Type string
	// Default, if set, is the expression used when a call leaves the argument out.
	Default string
}

// ParseMacros reads a file of statements of the form
//
//	CREATE [OR REPLACE] MACRO|FUNCTION name(param [type] [:= default], …) [RETURNS type] AS expression;
//
// It does not parse the expressions; Expand does, when they are used.
func ParseMacros(src string) ([]Macro, error) {
	s, err := NewStream(DuckDB, src)
	if err != nil {
		return nil, err
	}
	p := macroParser{Cursor{Stream: s}}
	var macros []Macro
	for !p.Done() {
		if p.Accept(";") {
			continue
		}
		m, err := p.macro()
		if err != nil {
			return nil, err
		}
		macros = append(macros, m)
	}
	return macros, nil
}

type macroParser struct{ Cursor }

func (p *macroParser) fault(i int, format string, args ...any) error {
	return errorAt(p.At(min(i, len(p.Tokens)-1)).Start, format, args...)
}

func (p *macroParser) macro() (Macro, error) {
	m := Macro{Offset: p.At(p.Pos).Start}
	created := p.Accept("create")
	p.Accept("or", "replace")
	_ = p.Accept("temp") || p.Accept("temporary")
	if isMacro := p.Accept("macro") || p.Accept("function"); !created || !isMacro {
		return m, errorAt(m.Offset, "expected CREATE MACRO: a macro file holds nothing else")
	}
	p.Accept("if", "not", "exists")
	if sameName(p.At(p.Pos).Text, "main") && p.Is(p.Pos+1, ".") {
		p.Pos += 2
	}
	if !p.At(p.Pos).IsName() || !p.Is(p.Pos+1, "(") || !p.Is(p.Next(p.Pos+1)-1, ")") {
		return m, p.fault(p.Pos, "expected the macro's name, without a schema, and its parameters in parentheses")
	}
	m.Name = p.At(p.Pos).Value()
	for _, r := range p.Split(p.Inside(p.Pos+1), ",") {
		if err := p.param(&m, r); err != nil {
			return m, err
		}
	}
	p.Pos = p.Next(p.Pos + 1)
	if p.Accept("returns") {
		m.Returns = p.Text(p.Until("as"))
	}
	if !p.Accept("as") {
		return m, p.fault(p.Pos, "macro %s: expected AS and an expression", m.Name)
	}
	body := p.Until(",", "create")
	switch m.Body = p.Text(body); {
	case m.Body == "":
		return m, p.fault(p.Pos, "macro %s: expected an expression after AS", m.Name)
	case p.Is(body.Lo, "table"):
		return m, p.fault(body.Lo, "macro %s is a table macro: only scalar macros are supported, so make it a model", m.Name)
	case p.Is(p.Pos, ","):
		return m, p.fault(p.Pos, "macro %s has overloads: give each its own name, or use defaults", m.Name)
	case p.Is(p.Pos, "create"):
		return m, p.fault(p.Pos, "macro %s: expected a semicolon before the next CREATE", m.Name)
	}
	if i := p.Unbalanced(body); i >= 0 {
		return m, p.fault(i, "macro %s: unmatched %s", m.Name, p.At(i).Text)
	}
	return m, nil
}

func (p *macroParser) param(m *Macro, r Run) error {
	if !p.At(r.Lo).IsName() {
		return p.fault(r.Lo, "macro %s: expected the name of a parameter", m.Name)
	}
	sign := r.Lo + 1
	for sign < r.Hi && !p.Is(sign, ":=", "=>", "=", "default") {
		sign = p.Next(sign)
	}
	param := MacroParam{Name: p.At(r.Lo).Value(), Type: p.Text(Run{r.Lo + 1, sign}), Default: p.Text(Run{sign + 1, r.Hi})}
	if sign < r.Hi && param.Default == "" {
		return p.fault(sign, "macro %s: expected a default for %s", m.Name, param.Name)
	}
	if m.param(param.Name) >= 0 {
		return p.fault(r.Lo, "macro %s has two parameters named %s", m.Name, param.Name)
	}
	m.Params = append(m.Params, param)
	return nil
}

// param returns the index of a parameter, or -1.
func (m *Macro) param(name string) int {
	for i, p := range m.Params {
		if sameName(p.Name, name) {
			return i
		}
	}
	return -1
}
