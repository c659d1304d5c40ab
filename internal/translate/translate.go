// Package translate prints a query written in DuckDB's dialect for another
// engine, with its meaning kept.
//
// It works from tables of constructs that have a faithful form. Everything
// else is an error that names the construct. Names are resolved and types
// inferred on the way, because many forms depend on them.
package translate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// ErrNeedsColumns means that a query could be printed if the columns of its
// tables, and their types, were known.
var ErrNeedsColumns = errors.New("the columns of its inputs are not known")

// Table is what a table's name stands for in the target.
type Table struct {
	// SQL is a quoted name or a parenthesised query. Empty means the name as written.
	SQL string
	// Columns have the target's spellings of their types, or none. Nil means unknown.
	Columns []engine.Column
	// Original, if the table is a copy from another engine, has the types that the columns had there.
	Original []engine.Column
}

// Options configures Print.
type Options struct {
	// From is the statement's dialect. Empty means DuckDB.
	From sqltree.Dialect
	To   *engine.Dialect
	// Table, if set, is asked about every name in FROM that is not a CTE's.
	Table func(name []string) Table
}

// Print returns a SELECT in the target's dialect. Parameters are printed as
// they are. A construct with no faithful form gives a *sqltree.Error.
func Print(s *sqltree.Statement, opts Options) (string, error) {
	p, err := newPrinter(opts)
	if err != nil {
		return "", err
	}
	if s.Kind != sqltree.KindSelect || s.Query == nil {
		p.refuse("a statement that is not a SELECT", "write it in the engine's own dialect")
		return "", p.err
	}
	b := p.query(s.Query)
	for i, item := range b.items {
		if item.kind == nullKind {
			b.set(i, p.plainCast(item.value, intType)) // a table's column needs a type
		}
	}
	p.declareScales(b)
	return p.finish(p.render(b))
}

// declareScales gives computed decimals their scale, where each
// value would keep one of its own, and later models would print 0 for 0.00.
func (p *printer) declareScales(b *block) {
	scaled := func(c column) bool { return c.kind == decimalKind && c.scale != anyScale }
	if !p.LooseDecimals || len(opened(b.items)) > 0 || !slices.ContainsFunc(b.items, scaled) {
		return
	}
	p.nest(b) // GROUP BY and DISTINCT refer to the items as they are
	for i, item := range b.items {
		if scaled(item) {
			b.set(i, p.plainCast(item.value, item.typ))
		}
	}
}

// Macro returns a macro for models that are written in the target's dialect.
// Its body must call no other macro.
func Macro(ctx context.Context, parser sqltree.Parser, m sqltree.Macro, to *engine.Dialect) (sqltree.Macro, error) {
	out := sqltree.Macro{Name: m.Name, Offset: m.Offset}
	// The casts go into the body, since the target's own may round differently.
	print := func(text, returns string, params []sqltree.MacroParam) (string, error) {
		if returns != "" {
			text = "CAST((" + text + "\n) AS " + returns + ")"
		}
		sql, err := printExpr(ctx, parser, text, params, to)
		if err != nil {
			return "", fmt.Errorf("macro %s: %w", m.Name, err)
		}
		return sql, nil
	}
	var err error
	for _, param := range m.Params {
		translated := sqltree.MacroParam{Name: param.Name}
		if param.Default != "" {
			if translated.Default, err = print(param.Default, "", nil); err != nil {
				return m, err
			}
		}
		out.Params = append(out.Params, translated)
	}
	if out.Body, err = print(m.Body, m.Returns, m.Params); err != nil {
		return m, err
	}
	return out, nil
}

func printExpr(ctx context.Context, parser sqltree.Parser, text string, params []sqltree.MacroParam, to *engine.Dialect) (string, error) {
	p, err := newPrinter(Options{To: to})
	if err != nil {
		return "", err
	}
	s, err := parser.Parse(ctx, "SELECT ("+text+"\n)")
	if err != nil {
		return "", err
	}
	var body *sqltree.Select
	if s.Query != nil {
		body, _ = s.Query.Body.(*sqltree.Select)
	}
	if body == nil || len(body.Items) != 1 {
		return "", &sqltree.Error{Offset: -1, Message: "its body is not one expression"}
	}
	p.params = map[string]value{}
	for _, param := range params {
		v := value{sql: param.Name, typ: typ{kind: untypedKind}}
		if !plainName.MatchString(param.Name) {
			v.sql = to.Quote(param.Name)
		}
		if param.Type != "" {
			v = p.plainCast(v, writtenType(param.Type))
		}
		p.params[sqltree.Fold(param.Name)] = v
	}
	sql, err := p.finish(p.expr(body.Items[0].Expr).sql)
	if located := (*sqltree.Error)(nil); errors.As(err, &located) {
		located.Offset = -1 // it is not a place in the caller's text
	}
	return sql, err
}

// Type returns the target's name, in a CAST, for one of DuckDB's types.
func Type(name string, to *engine.Dialect) (string, error) {
	if to.SQL == sqltree.DuckDB {
		return name, nil
	}
	p, err := newPrinter(Options{To: to})
	if err != nil {
		return "", err
	}
	if spelt := p.typeName(portable(engine.ParseType(name))); spelt != "" {
		return spelt, nil
	}
	return "", &sqltree.Error{Offset: -1, Message: fmt.Sprintf("the type %s has no faithful form in %s", name, to.SQL)}
}

// printer holds the state of one translation. After a fault it carries on
// with placeholders, and the first fault is reported.
type printer struct {
	*engine.Translation
	dialect *engine.Dialect
	to      sqltree.Dialect
	table   func(name []string) Table
	scope   *scope
	// params are a macro's, by folded name.
	params map[string]value

	// offset and construct say what is being printed, for errors.
	offset    int
	construct string
	// err outranks needs, which knowing the columns would cure.
	err, needs error
}

func newPrinter(opts Options) (*printer, error) {
	p := &printer{Translation: opts.To.Translation, dialect: opts.To, to: opts.To.SQL, table: opts.Table, scope: &scope{}, offset: -1}
	if p.table == nil {
		p.table = func([]string) Table { return Table{} }
	}
	switch {
	case opts.From != "" && opts.From != sqltree.DuckDB:
		p.fail(fmt.Sprintf("SQL in the %s dialect is not translated: run it on an engine of that kind, or write it in the default dialect", opts.From))
	case p.Translation == nil:
		p.fail(fmt.Sprintf("the engine's dialect, %s, has no Translation: write the model in that dialect", p.to))
	default:
		p.checkNames(p.Forms)
		p.checkNames(p.Lacks)
	}
	return p, p.err
}

var standardForms = engine.StandardForms()

// checkNames refuses a misspelt form, in whose place the standard one would be printed.
func (p *printer) checkNames(forms map[string]string) {
	for name := range forms {
		if _, ok := standardForms[name]; !ok {
			p.fail(fmt.Sprintf("the Translation of %s has a form %q, which is not among engine.StandardForms", p.to, name))
		}
	}
}

func (p *printer) finish(sql string) (string, error) {
	switch {
	case p.err != nil:
		return "", p.err
	case p.needs != nil:
		return "", p.needs
	}
	return sql, nil
}

// at makes errors point at a node, until the returned function is called.
func (p *printer) at(n sqltree.Node) (restore func()) {
	offset, construct := p.offset, p.construct
	if at := n.Pos().Offset(); at >= 0 {
		p.offset = at
	}
	return func() { p.offset, p.construct = offset, construct }
}

// naming makes errors name a construct, until the returned function is called.
func (p *printer) naming(construct string) (restore func()) {
	outer := p.construct
	p.construct = construct
	return func() { p.construct = outer }
}

func (p *printer) fail(message string) value {
	if p.err == nil {
		p.err = &sqltree.Error{Offset: p.offset, Message: message}
	}
	return value{sql: "NULL"}
}

func (p *printer) refuse(construct string, advice ...string) value {
	if len(advice) == 0 || advice[0] == "" {
		advice = []string{"rewrite it, or write the model in the engine's own dialect"}
	}
	return p.fail(fmt.Sprintf("%s has no faithful form in %s: %s", construct, p.to, advice[0]))
}

func (p *printer) need(construct string) {
	if p.needs == nil {
		located := &sqltree.Error{Offset: p.offset, Message: fmt.Sprintf("%s cannot be printed for %s", construct, p.to)}
		p.needs = fmt.Errorf("%w: %w", located, ErrNeedsColumns)
	}
}

// hint asks for the types of columns. A parameter, which has none, is let
// through to the form that suits the usual types.
func (p *printer) hint(values ...value) {
	for _, v := range values {
		if v.kind == unknownKind {
			p.need(p.construct)
		}
	}
}

// require is hint for where the form for one type gives wrong answers for another.
func (p *printer) require(values ...value) {
	p.hint(values...)
	for _, v := range values {
		if v.kind == untypedKind {
			p.refuse(p.construct+" on a parameter of unknown type", "cast the parameter, or declare its type")
		}
	}
}
