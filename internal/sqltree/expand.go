package sqltree

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The limits of Expand.
const (
	// MaxMacroDepth is how long a chain of macros that call macros may be.
	MaxMacroDepth = 10
	// MaxExpansion is how many bytes macros may add to a statement.
	MaxExpansion = 1 << 20

	// maxWork bounds the bytes written, counting arguments that a macro drops.
	maxWork = 32 * MaxExpansion
)

// Expand replaces each call of a macro with its body, also inside query('…'). lookup gets folded names.
// A text that calls neither comes back as it is, without being parsed.
//
// Arguments keep their grouping and their meaning: no table, column or lambda in a body captures a
// name of the caller's, and no CTE of the caller's hides a table that a body reads. Such a table is
// then written main.name. Faults are an *Error at the outermost call.
//
// Only the database can tell whether a body's subquery takes a column from the caller: see Text.Fenced.
func Expand(ctx context.Context, p Parser, d Dialect, sql string, lookup func(name string) (Macro, bool)) (Text, error) {
	s, err := NewStream(d, sql)
	if err != nil {
		return Text{}, err
	}
	if lookup == nil || !s.callsAny(lookup) {
		return Text{SQL: sql}, nil
	}
	x := &expander{
		ctx: ctx, parser: p, dialect: d, lookup: lookup,
		bodies: map[[2]string]*template{}, parsed: map[string]Expr{}, limit: len(sql) + MaxExpansion,
	}
	t, err := x.template(sql, nil)
	if err != nil {
		return Text{}, err
	}
	text, err := x.statement(t)
	if err != nil {
		return Text{}, err
	}
	if err := checkNesting(d, text); err != nil || !x.hasSubquery {
		return text, err
	}
	x.fenced = true
	x.work = 0
	fenced, err := x.statement(t)
	text.Fenced = fenced.SQL
	return text, err
}

func (x *expander) statement(t *template) (Text, error) {
	var out fragment
	sql := t.sql
	whole := t.All()
	at := t.Span(whole)
	out.add(sql[:at.Start], 0, false)
	if err := x.render(&out, &frame{template: t, ctes: t.ctes}, whole); err != nil {
		return Text{}, err
	}
	out.add(sql[at.End:], at.End, false)
	return out.text(), nil
}

func (s *Stream) callsAny(lookup func(string) (Macro, bool)) bool {
	for i, t := range s.Tokens {
		if t.IsName() && s.Is(i+1, "(") {
			if _, ok := lookup(Fold(t.Value())); ok || sameName(t.Value(), "query") {
				return true
			}
		}
	}
	return false
}

func checkNesting(d Dialect, text Text) error {
	tokens, err := Lex(d, text.SQL)
	depth := 0
	for _, t := range tokens {
		switch t.Text {
		case "(", "[", "{":
			if depth++; depth > MaxNesting {
				return errorAt(text.Origin(t.Start), "with macros expanded, brackets nest more than %d deep: split the query", MaxNesting)
			}
		case ")", "]", "}":
			depth--
		}
	}
	return err
}

type expander struct {
	ctx         context.Context
	parser      Parser
	dialect     Dialect
	lookup      func(string) (Macro, bool)
	bodies      map[[2]string]*template // by macro and expression
	parsed      map[string]Expr         // rendered keys
	limit, work int
	hasSubquery bool // a body has one that names columns
	fenced      bool // Text.Fenced is being rendered
}

// frame is a template being rendered for one call.
type frame struct {
	*template
	args    []*fragment
	chain   []string // the macros being expanded, the outermost first
	ctes    []string // of this template and those around it
	origin  int      // the offset of the outermost call
	hoisted []bool   // in a subquery, the arguments that it reads from outside
}

// fragment is rendered SQL, with what matters if it has to move into a subquery.
type fragment struct {
	textBuilder
	moved  strings.Builder // the same, in a form that keeps its meaning there
	names  bool            // a source there could capture one of its names
	rooted bool            // it has no such form
}

func (f *fragment) write(text string, from int, made bool) {
	f.add(text, from, made)
	f.moved.WriteString(text)
}

func (f *fragment) include(g *fragment) {
	f.append(g.text())
	f.moved.WriteString(g.moved.String())
	f.names, f.rooted = f.names || g.names, f.rooted || g.rooted
}

func (f *frame) offset(token int) int {
	if f.macro != nil {
		return f.origin
	}
	return f.At(token).Start
}

// copy writes the template's own text.
func (f *frame) copy(out *fragment, start, end int) {
	if f.macro != nil {
		out.write(f.sql[start:end], f.origin, true)
	} else {
		out.write(f.sql[start:end], start, false)
	}
}

func (x *expander) render(out *fragment, f *frame, r Run) error {
	for i := r.Lo; i < r.Hi; {
		if i > r.Lo {
			f.copy(out, f.At(i-1).End, f.At(i).Start)
		}
		before := out.sql.Len()
		next, err := x.step(out, f, Run{i, r.Hi})
		if err != nil {
			return err
		}
		// The alias follows the whole item, not a part that ends with it.
		if item, ok := f.unnamed[next]; ok && item.Lo >= r.Lo {
			out.write(" AS "+x.dialect.Quote(item.name), f.offset(next-1), true)
		}
		if x.work += out.sql.Len() - before; out.sql.Len() > x.limit || x.work > maxWork+x.limit {
			return errorAt(f.offset(i), "macros%s expand to more than %d bytes: compute repeated arguments in a CTE", via(f.chain), MaxExpansion)
		}
		i = next
	}
	return nil
}

func via(chain []string) string {
	if len(chain) == 0 {
		return ""
	}
	return " (" + strings.Join(chain, " → ") + ")"
}

// step renders the construct that starts a run, and returns the token after it.
func (x *expander) step(out *fragment, f *frame, r Run) (int, error) {
	i := r.Lo
	if field, ok := f.fields[i]; ok {
		out.write(x.dialect.Quote(field)+" := ", f.origin, true)
	}
	if q, ok := f.queries[i]; ok {
		return q.end, x.quotedQuery(out, f, i, q)
	}
	for _, site := range f.calls[i] {
		if site.Hi <= r.Hi {
			return site.Hi, x.call(out, f, site)
		}
	}
	if a, ok := f.across[i]; ok && a.end > i && a.end <= r.Hi {
		return a.end, x.acrossRows(out, f, i, a)
	}
	if f.opensQuery(i) && f.Next(i) <= r.Hi {
		return f.Next(i), x.subquery(out, f, i)
	}
	x.token(out, f, i)
	return i + 1, nil
}

func (x *expander) token(out *fragment, f *frame, i int) {
	t := f.At(i)
	param, isParam := f.params[i]
	switch {
	case isParam && f.hoisted != nil && (f.args[param].names || f.args[param].rooted):
		f.hoisted[param], out.names = true, true
		out.write(f.opener(i)+f.private("args", "")+"."+f.argName(param)+")", f.origin, true)
		return
	case isParam:
		x.group(out, f, i, f.args[param], f.keys[i])
		return
	case f.renames[i] != "":
		out.write(f.renames[i], f.origin, true)
	case len(f.chain) > 0 && slices.Contains(f.ctes, f.tables[i]):
		name := "main." + x.dialect.Quote(t.Value())
		if f.Is(i-2, "query_table") {
			name = quoteString(name)
		}
		out.write(name, f.origin, true)
	default:
		f.copy(out, t.Start, t.End)
	}
	out.names = out.names || f.names[i]
}

// group writes an expression in the place of token i, as one operand.
func (x *expander) group(out *fragment, f *frame, i int, e *fragment, at *key) {
	opener, closer := f.opener(i), ")"
	if at != nil && at.misreads(x.expr(e.sql.String())) {
		// Trino refuses a coalesce of one argument, and translation drops it.
		opener, closer = "coalesce(", ", NULL)"
	}
	out.write(opener, f.offset(i), true)
	out.include(e)
	out.write(closer, f.offset(i), true)
}

// expr parses a rendered expression. It returns nil for one that cannot stand alone.
func (x *expander) expr(sql string) Expr {
	e, known := x.parsed[sql]
	if known {
		return e
	}
	if stmt, err := x.parser.Parse(x.ctx, "SELECT ("+sql+"\n)"); err == nil && stmt.Query != nil {
		if sel, ok := stmt.Query.Body.(*Select); ok && len(sel.Items) == 1 {
			e = sel.Items[0].Expr
		}
	}
	x.parsed[sql] = e
	return e
}

// quotedQuery renders the literal of a query('…'), which starts at token i.
func (x *expander) quotedQuery(out *fragment, f *frame, i int, q quotedQuery) error {
	var text fragment
	whole := q.All()
	if err := x.render(&text, &frame{template: q.template, chain: f.chain, ctes: slices.Concat(f.ctes, q.ctes)}, whole); err != nil {
		return atLiteral(err, f.offset(i))
	}
	if at := q.Span(whole); text.sql.String() != q.sql[at.Start:at.End] {
		out.write(quoteString(text.sql.String()), f.offset(i), true)
	} else {
		f.copy(out, f.At(i).Start, f.At(q.end-1).End)
	}
	return nil
}

// atLiteral moves a fault in the text of query('…') to that literal.
func atLiteral(err error, offset int) error {
	if e, ok := errors.AsType[*Error](err); ok {
		return errorAt(offset, "in query(): %s", e.Message)
	}
	return err
}

// opener starts a group at token i. After IN, a bare parenthesis would start a list instead.
func (f *frame) opener(i int) string {
	if f.Is(i-1, "in") {
		return "coalesce("
	}
	return "("
}

// acrossRows renders an aggregate, a window function or an unnest. An aggregate that names a column
// stays with that column's SELECT even inside a subquery; the others would change their meaning.
func (x *expander) acrossRows(out *fragment, f *frame, i int, a acrossRows) error {
	var call fragment
	x.token(&call, f, i)
	if i+1 < a.end {
		f.copy(&call, f.At(i).End, f.At(i+1).Start)
		if err := x.render(&call, f, Run{i + 1, a.end}); err != nil {
			return err
		}
	}
	if a.anchored != "" {
		call.moved.Reset()
		call.moved.WriteString(a.anchored)
		call.names = true
	}
	call.rooted = call.rooted || !a.aggregate || !call.names
	out.include(&call)
	return nil
}

// subquery renders the query in the parentheses at token i. In a body, the arguments that it uses
// are computed beside it, where its tables are out of sight.
func (x *expander) subquery(out *fragment, f *frame, i int) error {
	g := *f
	outermost := f.macro != nil && f.hoisted == nil
	if outermost {
		g.hoisted = make([]bool, len(f.args))
	}
	var query fragment
	r := f.Inside(i)
	if err := x.render(&query, &g, r); err != nil {
		return err
	}
	if outermost && len(f.columns) > 0 {
		x.hasSubquery = true
		if x.fenced {
			inner := query.sql.String()
			query.textBuilder = textBuilder{}
			query.add(f.fence(i, inner), f.origin, true)
		}
	}
	var args []string
	for n, used := range g.hoisted {
		if !used || !outermost {
			continue
		}
		if f.args[n].rooted {
			return errorAt(f.origin, "macro %s uses %s in a subquery, so that argument cannot hold a window function, "+
				"an unnest or an aggregate of no column: compute it in a CTE first", f.macro.Name, f.macro.Params[n].Name)
		}
		args = append(args, f.args[n].moved.String()+" AS "+f.argName(n))
	}
	f.copy(out, f.At(i).Start, f.At(r.Lo).Start)
	start := out.sql.Len()
	if len(args) > 0 {
		from := "(SELECT " + strings.Join(args, ", ") + ") AS " + f.private("args", "")
		rows := f.private("rows", "")
		out.add("SELECT "+rows+".* FROM "+from+", LATERAL ("+query.sql.String()+") AS "+rows, f.origin, true)
	} else {
		out.append(query.text())
	}
	// What is inside a subquery moves with it unchanged.
	out.moved.WriteString(out.sql.String()[start:])
	out.names = out.names || query.names
	f.copy(out, f.At(r.Hi-1).End, f.At(r.Hi).End)
	return nil
}

func (x *expander) call(out *fragment, f *frame, site *callSite) error {
	m := &site.macro
	g := &frame{chain: append(slices.Clip(f.chain), m.Name), ctes: f.ctes, origin: f.offset(site.name)}
	switch {
	case x.ctx.Err() != nil:
		return x.ctx.Err()
	case hasName(f.chain, m.Name):
		return errorAt(g.origin, "macro %s is recursive%s", m.Name, via(g.chain))
	case len(g.chain) > MaxMacroDepth:
		return errorAt(g.origin, "macros nest more than %d deep%s", MaxMacroDepth, via(g.chain))
	}
	args, err := x.arguments(f, g, site)
	if err != nil {
		return err
	}
	g.args = args
	body, err := x.body(g, m, m.Body)
	if err != nil {
		return err
	}
	x.group(out, f, site.Lo, cast(body, m.Returns, g.origin), site.key)
	return nil
}

func cast(f *fragment, typ string, origin int) *fragment {
	if typ == "" {
		return f
	}
	var out fragment
	out.write("CAST(", origin, true)
	out.include(f)
	out.write(" AS "+typ+")", origin, true)
	return &out
}

// body renders an expression from a macro's definition.
func (x *expander) body(call *frame, m *Macro, expr string) (*fragment, error) {
	key := [2]string{fmt.Sprint(m.Name, len(m.Params)), expr}
	t := x.bodies[key]
	if t == nil {
		var err error
		if t, err = x.template("SELECT ("+expr+"\n)", m); err != nil {
			if _, ours := errors.AsType[*Error](err); !ours {
				return nil, err
			}
			return nil, errorAt(call.origin, "in macro %s: %v", m.Name, err)
		}
		x.bodies[key] = t
	}
	f := *call
	f.template, f.ctes = t, slices.Concat(call.ctes, t.ctes)
	r := t.Inside(1)
	if t.opensQuery(1) {
		r = Run{1, len(t.Tokens)}
	}
	var out fragment
	return &out, x.render(&out, &f, r)
}

// arguments renders a call's arguments in the caller's frame f, in the order of the parameters.
func (x *expander) arguments(f, call *frame, site *callSite) ([]*fragment, error) {
	m := &site.macro
	fault := func(format string, args ...any) error {
		return errorAt(call.origin, "macro %s%s: %s", m.signature(), via(f.chain), fmt.Sprintf(format, args...))
	}
	args, named := make([]*fragment, len(m.Params)), false
	for n, r := range site.args {
		if f.At(r.Lo).IsName() && f.Is(r.Lo+1, ":=", "=>") {
			name := f.At(r.Lo).Value()
			if n, named = m.param(name), true; n < 0 {
				return nil, fault("there is no parameter %s", name)
			}
			r.Lo += 2
		} else if named {
			return nil, fault("an argument without a name follows one with a name")
		}
		switch {
		case n >= len(args):
			return nil, fault("too many arguments: got %d, want at most %d", len(site.args), len(args))
		case args[n] != nil:
			return nil, fault("the argument %s is given twice", m.Params[n].Name)
		}
		args[n] = &fragment{}
		if err := x.render(args[n], f, r); err != nil {
			return nil, err
		}
	}
	for n, p := range m.Params {
		if args[n] == nil {
			if p.Default == "" {
				return nil, fault("the argument %s is missing", p.Name)
			}
			var err error
			if args[n], err = x.body(call, &Macro{Name: m.Name}, p.Default); err != nil {
				return nil, err
			}
		}
		args[n] = cast(args[n], p.Type, call.origin)
	}
	return args, nil
}

func (m *Macro) signature() string {
	names := make([]string, len(m.Params))
	for i, p := range m.Params {
		names[i] = p.Name
	}
	return m.Name + "(" + strings.Join(names, ", ") + ")"
}
