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
	s, err := newStream(DuckDB, src)
	if err != nil {
		return nil, err
	}
	p := macroParser{stream: s, src: src}
	var macros []Macro
	for p.pos < len(s.tokens) {
		if p.accept(";") {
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

type macroParser struct {
	*stream
	src string
	pos int
}

func (p *macroParser) accept(words ...string) bool {
	for i, w := range words {
		if !p.is(p.pos+i, w) {
			return false
		}
	}
	p.pos += len(words)
	return true
}

func (p *macroParser) fault(i int, format string, args ...any) error {
	return errorAt(p.at(min(i, len(p.tokens)-1)).Start, format, args...)
}

func (p *macroParser) text(r run) string {
	if r.lo >= r.hi {
		return ""
	}
	at := p.span(r)
	return p.src[at.Start:at.End]
}

// until returns the tokens up to the first stop outside brackets, or the end of the statement.
func (p *macroParser) until(stops ...string) run {
	r := run{p.pos, p.pos}
	for r.hi < len(p.tokens) && !p.is(r.hi, ";") && !p.is(r.hi, stops...) {
		r.hi = p.next(r.hi)
	}
	p.pos = r.hi
	return r
}

func (p *macroParser) macro() (Macro, error) {
	m := Macro{Offset: p.at(p.pos).Start}
	created := p.accept("create")
	p.accept("or", "replace")
	_ = p.accept("temp") || p.accept("temporary")
	if isMacro := p.accept("macro") || p.accept("function"); !created || !isMacro {
		return m, errorAt(m.Offset, "expected CREATE MACRO: a macro file holds nothing else")
	}
	p.accept("if", "not", "exists")
	if sameName(p.at(p.pos).Text, "main") && p.is(p.pos+1, ".") {
		p.pos += 2
	}
	if !p.at(p.pos).isName() || !p.is(p.pos+1, "(") || !p.is(p.next(p.pos+1)-1, ")") {
		return m, p.fault(p.pos, "expected the macro's name, without a schema, and its parameters in parentheses")
	}
	m.Name = p.at(p.pos).Value()
	for _, r := range p.split(p.inside(p.pos + 1)) {
		if err := p.param(&m, r); err != nil {
			return m, err
		}
	}
	p.pos = p.next(p.pos + 1)
	if p.accept("returns") {
		m.Returns = p.text(p.until("as"))
	}
	if !p.accept("as") {
		return m, p.fault(p.pos, "macro %s: expected AS and an expression", m.Name)
	}
	body := p.until(",", "create")
	switch m.Body = p.text(body); {
	case m.Body == "":
		return m, p.fault(p.pos, "macro %s: expected an expression after AS", m.Name)
	case p.is(body.lo, "table"):
		return m, p.fault(body.lo, "macro %s is a table macro: only scalar macros are supported, so make it a model", m.Name)
	case p.is(p.pos, ","):
		return m, p.fault(p.pos, "macro %s has overloads: give each its own name, or use defaults", m.Name)
	case p.is(p.pos, "create"):
		return m, p.fault(p.pos, "macro %s: expected a semicolon before the next CREATE", m.Name)
	}
	if i := p.unbalanced(body); i >= 0 {
		return m, p.fault(i, "macro %s: unmatched %s", m.Name, p.at(i).Text)
	}
	return m, nil
}

// unbalanced returns a bracket in the run that has no partner in it, or a semicolon, or else -1.
func (s *stream) unbalanced(r run) int {
	for i := r.lo; i < r.hi; i++ {
		if j := s.partner[i]; s.is(i, ";") || s.is(i, "(", ")", "[", "]", "{", "}") && (j == i || j < r.lo || j >= r.hi) {
			return i
		}
	}
	return -1
}

func (p *macroParser) param(m *Macro, r run) error {
	if !p.at(r.lo).isName() {
		return p.fault(r.lo, "macro %s: expected the name of a parameter", m.Name)
	}
	sign := r.lo + 1
	for sign < r.hi && !p.is(sign, ":=", "=>", "=", "default") {
		sign = p.next(sign)
	}
	param := MacroParam{Name: p.at(r.lo).Value(), Type: p.text(run{r.lo + 1, sign}), Default: p.text(run{sign + 1, r.hi})}
	if sign < r.hi && param.Default == "" {
		return p.fault(sign, "macro %s: expected a default for %s", m.Name, param.Name)
	}
	if m.param(param.Name) >= 0 {
		return p.fault(r.lo, "macro %s has two parameters named %s", m.Name, param.Name)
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
