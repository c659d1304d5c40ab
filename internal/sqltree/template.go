package sqltree

import "strconv"

// template is a statement or a macro's body, with what Expand does at each of its tokens.
type template struct {
	*Stream
	macro *Macro // nil for the statement
	// The maps are keyed by token.
	calls   map[int][]*callSite // by the first token, the outermost first
	params  map[int]int         // the index of the parameter used
	renames map[int]string      // SQL that takes the token's place
	tables  map[int]string      // the folded name of a table that the caller's CTEs must not hide
	names   map[int]bool        // starts a reference to a column or a table
	across  map[int]acrossRows
	unnamed map[int]namedItem // select items that need an alias, by the token after them
	fields  map[int]string    // starts an argument of struct_pack that needs this name
	keys    map[int]*key      // a parameter that is a key
	queries map[int]quotedQuery
	ctes    []string // folded

	// The rest is for a body.
	columns      []string // the first part of each name that may be a column's, folded
	comparesRows bool     // it has (a, b) IN (SELECT …)
}

type namedItem struct {
	Run
	name string
}

// quotedQuery is the literal of a query('…').
type quotedQuery struct {
	*template
	end int // the token after it
}

// callSite is a call of a macro.
type callSite struct {
	Run
	macro Macro
	name  int   // the token
	args  []Run // with the receiver of x.f() first
	key   *key  // set if the call is one
}

// acrossRows is a call whose value depends on which SELECT it stands in.
type acrossRows struct {
	end       int
	aggregate bool   // otherwise a window function or an unnest
	anchored  string // for count(*), a form that names a source of its SELECT
}

func (x *expander) template(sql string, m *Macro) (*template, error) {
	s, err := NewStream(x.dialect, sql)
	if err != nil {
		return nil, err
	}
	if i := s.Unbalanced(Run{2, len(s.Tokens) - 1}); m != nil && i >= 0 {
		return nil, errorAt(-1, "unexpected %s", s.At(i).Text)
	}
	stmt, err := x.parser.Parse(x.ctx, sql)
	if err != nil {
		return nil, err
	}
	return x.templateOf(s, stmt, m, nil)
}

func (x *expander) templateOf(s *Stream, stmt *Statement, m *Macro, outer *scope) (_ *template, err error) {
	t := &template{
		Stream: s, macro: m,
		calls: map[int][]*callSite{}, params: map[int]int{}, renames: map[int]string{}, tables: map[int]string{},
		names: map[int]bool{}, across: map[int]acrossRows{}, unnamed: map[int]namedItem{},
		fields: map[int]string{}, keys: map[int]*key{}, queries: map[int]quotedQuery{},
	}
	if stmt.Query == nil {
		t.scanCalls(x.lookup)
		return t, nil
	}
	if m != nil && stmt.Kind != KindSelect {
		return nil, errorAt(-1, "a macro may only read")
	}
	calls := map[Node]*callSite{}
	tableCalls := map[*Call]bool{}
	scopeWalker(func(n Node, sc *scope) bool {
		if f, ok := n.(*TableFunc); ok {
			tableCalls[f.Call] = true
			if f.Query != nil && err == nil {
				err = x.noteQuery(t, f, sc)
			}
		}
		if c, ok := n.(*Call); ok && !tableCalls[c] && err == nil {
			calls[c], err = t.call(c, sc, x.lookup)
		}
		if err == nil {
			err = t.note(n, sc)
		}
		return err == nil
	}).walk(stmt.Query, outer)
	if err != nil {
		return nil, err
	}
	if m != nil {
		if t.hasBareStar(stmt.Query) {
			return nil, notParameter("a star")
		}
		t.noteColumns(stmt.Query)
	}
	eachKey(x.dialect, stmt.Query, func(e Expr, at *key) {
		if site := calls[e]; site != nil {
			site.key = at
		} else if t.isParam(e) {
			t.keys[t.Index(e.Pos().Start)] = at
		}
	})
	switch {
	case !x.dialect.isDuckDB():
	case m != nil:
		err = t.keepNames(stmt.Query)
	default:
		for _, item := range s.unnamedItems(stmt.Query, func(n Node) bool { return calls[n] != nil }) {
			t.unnamed[item.Hi] = namedItem{item, s.itemName(item)}
		}
	}
	return t, err
}

// noteQuery notes the text of a query('…'). It sees the CTEs around it, but no parameter.
func (x *expander) noteQuery(t *template, f *TableFunc, sc *scope) error {
	literal := t.Inside(t.partner[t.Index(f.Call.End)-1])
	s, err := NewStream(x.dialect, f.Query.SQL)
	if err == nil {
		var inner *template
		inner, err = x.templateOf(s, f.Query, nil, sc)
		t.queries[literal.Lo] = quotedQuery{inner, literal.Hi}
	}
	return atLiteral(err, t.At(literal.Lo).Start)
}

// isParam reports whether a node is just a parameter of the macro.
func (t *template) isParam(n Node) bool {
	c, ok := n.(*ColumnName)
	if !ok || len(c.Name) > 1 || c.Offset() < 0 {
		return false
	}
	_, ok = t.params[t.Index(c.Start)]
	return ok
}

// keepNames spells out the names that a body's fields and columns take from its parameters.
// They would otherwise be taken from the arguments.
func (t *template) keepNames(body *Query) (err error) {
	Walk(body, func(n Node) bool {
		switch n := n.(type) {
		case *Call:
			if n.Name == "struct_pack" && n.Offset() >= 0 && err == nil {
				err = t.nameFields(n)
			}
		case *Derived:
			t.nameColumns(n.Query, len(n.Alias.Columns))
		case *CTE:
			t.nameColumns(n.Query, len(n.Columns))
		}
		return true
	})
	return err
}

func (t *template) nameFields(c *Call) error {
	replaced := func(r Run) bool {
		for i := r.Lo; i < r.Hi; i++ {
			if _, isParam := t.params[i]; isParam || t.renames[i] == t.private("", t.At(i).Value()) {
				return true
			}
		}
		return false
	}
	refusal := errorAt(-1, "a field of struct_pack would be named after an argument: write name := value")
	name := t.Index(c.Start) + 2*len(c.Qualifier)
	if !sameName(t.At(name).Value(), c.Name) || !t.Is(name+1, "(") { // {a: 1} names every field
		return nil
	}
	if t.Is(name-1, ".") && replaced(Run{t.receiver(name - 2), name}) {
		return refusal
	}
	written := t.Split(t.Inside(name+1), ",")
	for i, arg := range c.Args[max(0, len(c.Args)-len(written)):] {
		if arg.Name != "" || !replaced(written[i]) {
			continue
		}
		column, ok := arg.Expr.(*ColumnName)
		if !ok {
			return refusal
		}
		t.fields[written[i].Lo] = column.Name[len(column.Name)-1]
	}
	return nil
}

// nameColumns covers a query in FROM or WITH, whose first columns may have been renamed.
func (t *template) nameColumns(q *Query, renamed int) {
	switch body := q.Body.(type) {
	case *SetOp:
		for i, operand := range body.Operands {
			if i == 0 || body.ByName {
				t.nameColumns(operand, renamed)
			}
		}
	case *Select:
		for _, it := range body.Items[min(renamed, len(body.Items)):] {
			if it.Name != "" || !t.isParam(it.Expr) {
				continue
			}
			at := it.Expr.Pos().Start
			if r, ok := t.around(t.selectItems(), Span{at, at}); ok {
				t.unnamed[r.Hi] = namedItem{r, it.Expr.(*ColumnName).Name[0]}
			}
		}
	}
}

// scanCalls finds the calls in a statement that has no tree, such as CREATE TABLE … AS.
func (t *template) scanCalls(lookup func(string) (Macro, bool)) {
	for i, tok := range t.Tokens {
		if !tok.IsName() || !t.Is(i+1, "(") {
			t.names[i] = tok.IsName() && !reserved[Fold(tok.Text)]
			continue
		}
		if t.Is(i-1, ".", "table", "view", "into", "exists", "references", "macro", "function", "call", "from", "join", "copy") {
			continue
		}
		if m, ok := lookup(Fold(tok.Value())); ok {
			t.calls[i] = []*callSite{{Run: Run{i, t.Next(i + 1)}, macro: m, name: i, args: t.Split(t.Inside(i+1), ",")}}
		}
	}
}

// call notes a call, and returns its site if it is one of a macro.
func (t *template) call(c *Call, sc *scope, lookup func(string) (Macro, bool)) (*callSite, error) {
	if c.Offset() < 0 {
		return nil, nil
	}
	first := t.Index(c.Start)
	name := first + 2*len(c.Qualifier)
	schema := len(c.Qualifier) > 0 && (sameName(c.Qualifier[0], "system") || !t.dialect.isDuckDB())
	inMain := len(c.Qualifier) == 1 && sameName(c.Qualifier[0], "main")
	if len(c.Qualifier) > 0 && !schema && !inMain {
		t.names[first] = true
		if !t.local(first, c.Qualifier, sc) && t.isMethod(c, lookup) && t.bare(first) {
			return nil, notParameter(c.Qualifier[0])
		}
	}
	m, ok := lookup(c.Name)
	if !ok || schema || !sameName(t.At(name).Value(), c.Name) || !t.Is(name+1, "(") {
		t.noteAcross(c, first, sc)
		return nil, nil
	}
	if c.Over != nil || c.Filter != nil || c.Distinct || c.OrderBy != nil {
		return nil, errorAt(c.Start, "macro %s takes no OVER, FILTER, DISTINCT or ORDER BY: write them in its body or its arguments", m.Name)
	}
	site := &callSite{Run: Run{first, t.Next(name + 1)}, macro: m, name: name, args: t.Split(t.Inside(name+1), ",")}
	if t.Is(name-1, ".") && !inMain {
		site.Lo = t.receiver(name - 2)
		site.args = append([]Run{{site.Lo, name - 1}}, site.args...)
	}
	// A parser may repeat a node.
	for _, known := range t.calls[site.Lo] {
		if known.Run == site.Run {
			return known, nil
		}
	}
	t.calls[site.Lo] = append(t.calls[site.Lo], site)
	return site, nil
}

// receiver returns the first token of the chain of names, calls and subscripts that ends at token i.
func (t *template) receiver(i int) int {
	for i > 0 {
		if t.Is(i, "end") {
			for depth := 1; depth > 0 && i > 0; {
				if i--; t.Is(i, "end") {
					depth++
				} else if t.Is(i, "case") {
					depth--
				}
			}
		}
		i = min(i, t.partner[i])
		named := t.At(i-1).IsName() && (!reserved[Fold(t.At(i-1).Text)] || t.Is(i-2, ".") || t.Is(i-1, "cast", "left", "right", "array"))
		switch {
		case t.Is(i-1, "."):
			i -= 2
		case t.Is(i, "(") && named, t.Is(i, "[") && (named || t.Is(i-1, ")", "]")):
			i--
		default:
			return i
		}
	}
	return 0
}

func (t *template) noteAcross(c *Call, first int, sc *scope) {
	if c.Over == nil && !t.dialect.IsAggregate(c.Name) && !unnesting[c.Name] {
		return
	}
	a := acrossRows{end: t.Index(c.End), aggregate: c.Over == nil && t.dialect.IsAggregate(c.Name)}
	if sources := sc.visible(); a.aggregate && c.Name == "count_star" && c.Filter == nil && len(sources) > 0 && t.dialect.isDuckDB() {
		if alias := aliasOf(sources[0]); alias != "" {
			a.anchored = "count(" + t.dialect.Quote(alias) + " IS NULL)"
		}
	}
	t.across[first] = a
}

// private returns a name that only this macro uses.
func (t *template) private(kind, name string) string {
	return t.dialect.Quote("__" + Fold(t.macro.Name) + "_" + kind + Fold(name))
}

func (t *template) argName(i int) string { return t.private("arg", strconv.Itoa(i+1)) }

// note records the names in a node and, in a body, keeps them apart from the caller's.
func (t *template) note(n Node, sc *scope) error {
	first, placed := t.Index(n.Pos().Start), n.Pos().Offset() >= 0
	switch n := n.(type) {
	case *CTE:
		t.ctes = append(t.ctes, Fold(n.Name))
	case *Positional:
		if placed && t.bare(first) {
			return notParameter("#" + strconv.Itoa(n.Index))
		}
		t.across[first] = acrossRows{end: t.Index(n.End)}
	case *TableName:
		t.names[first] = true
		if placed && len(n.Name) == 1 && !IsPath(n.Name[0]) && sc.findCTE(n.Name) == nil {
			t.tables[first] = Fold(n.Name[0])
		}
	case *TableFunc:
		t.names[first] = true
		if c, ok := n.Call.firstArg().(*Const); ok && n.Call.Name == "query_table" && sc.findCTE([]string{c.Value}) == nil {
			t.tables[t.Index(c.Start)] = Fold(c.Value)
		}
	case *Lambda:
		if t.macro != nil {
			t.renameLambda(n)
		}
	case *ColumnName:
		if placed {
			return t.column(first, n, sc)
		}
	}
	return nil
}

// local handles a name that starts with a parameter of a lambda or of the macro.
func (t *template) local(first int, name []string, sc *scope) bool {
	switch {
	case t.macro == nil, len(name) > 1 && sc.findSource(name[0]) != nil:
		return false
	case sc.isLambdaParam(name[0]):
		t.renames[first] = t.private("", name[0])
	case t.macro.param(name[0]) >= 0:
		t.params[first] = t.macro.param(name[0])
	default:
		return false
	}
	return true
}

func (t *template) column(first int, c *ColumnName, sc *scope) error {
	name := c.Name[0]
	t.names[first] = true
	if t.macro == nil || t.local(first, c.Name, sc) || len(c.Name) == 1 && niladic[Fold(name)] || sc.isItemAlias(name) {
		return nil
	}
	switch sources := sc.visible(); {
	case len(sources) == 0 && !t.inQuery(first):
		return notParameter(name)
	case len(sources) == 1 && len(c.Name) == 1 && sc.findSource(name) == nil && !t.hasPivot():
		// If the source lacks the column, this is an error rather than a column of the caller's.
		if table, ok := sources[0].(*TableName); ok && (table.Alias.Name != "" || !IsPath(table.Name[0])) {
			t.renames[first] = t.dialect.Quote(aliasOf(table)) + "." + t.At(first).Text
		}
	}
	return nil
}

// renameLambda renames a lambda's parameters where they are declared.
func (t *template) renameLambda(l *Lambda) {
	declare := func(i int) {
		for ; t.At(i).IsName() && hasName(l.Params, t.At(i).Value()); i += 2 {
			t.renames[i] = t.private("", t.At(i).Value())
			if !t.Is(i+1, ",") {
				break
			}
		}
	}
	if l.Offset() >= 0 {
		i := t.Index(l.Start)
		if t.Is(i, "lambda", "(") {
			i++
		}
		declare(i)
		return
	}
	// A list comprehension has no place of its own.
	for i := range t.Tokens {
		if t.Is(i, "for") && t.Is(i+2, "in", ",") && !t.hasPivot() {
			declare(i + 1)
		}
	}
}

// opensQuery reports whether token i is the parenthesis around a subquery.
func (s *Stream) opensQuery(i int) bool {
	if !s.Is(i, "(") || s.Is(i-1, "trim") {
		return false
	}
	return s.Is(i+1, "select", "from", "with", "table", "pivot", "unpivot") || s.Is(i+1, "values") && s.Is(i+2, "(") ||
		s.Is(i+1, "(") && s.Is(s.Next(i+1), "union", "except", "intersect", "limit")
}

func (s *Stream) inQuery(token int) bool {
	for i := range token {
		if s.partner[i] > token && s.opensQuery(i) {
			return true
		}
	}
	return false
}

func (s *Stream) hasPivot() bool {
	for i := range s.Tokens {
		if s.Is(i, "pivot", "unpivot", "pivot_wider", "pivot_longer") {
			return true
		}
	}
	return false
}
