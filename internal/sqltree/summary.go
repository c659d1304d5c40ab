package sqltree

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Summary is what a planner needs of a statement, without its tree. It survives a JSON round trip.
type Summary struct {
	Kind StatementKind `json:"kind"`
	// Tables holds, in the order of the text, every reference that is not a CTE in scope, a file or
	// the target of a write. Those in query_table('t') and query('…') are included.
	Tables []TableRef `json:"tables,omitempty"`
	// Writes holds the targets of INSERT, UPDATE, DELETE and MERGE, at any depth.
	Writes []TableRef `json:"writes,omitempty"`
	// Files holds the paths, globs and URLs that are read and written out as literals, sorted.
	Files []string `json:"files,omitempty"`
	// Params and Functions hold the names in use, folded and sorted.
	Params    []string `json:"params,omitempty"`
	Functions []string `json:"functions,omitempty"`
	// Volatile names the first construct whose result can change while the inputs do not, if any.
	// A scalar function for which IsBuiltin is false does not count; the caller decides about those.
	Volatile string `json:"volatile,omitempty"`
	// DataShaped says that the output columns depend on the rows, as in a PIVOT without a list.
	DataShaped bool `json:"data_shaped,omitempty"`
	// Limit is the offset of the first LIMIT, OFFSET or FETCH at any depth, or -1.
	Limit int `json:"limit"`

	layout layout // where Rewrite cuts the text
}

// summaryFields is a Summary without its methods.
type summaryFields Summary

type summaryJSON struct {
	*summaryFields
	Layout *layout `json:"layout"`
}

// MarshalJSON keeps all that Rewrite needs, for a cache that this version reads back.
func (s Summary) MarshalJSON() ([]byte, error) {
	return json.Marshal(summaryJSON{(*summaryFields)(&s), &s.layout})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *Summary) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &summaryJSON{(*summaryFields)(s), &s.layout})
}

// TableRef is one mention of a table.
type TableRef struct {
	// Name has the parts as written, unquoted.
	Name   []string `json:"name"`
	Offset int      `json:"offset"`
	// Path is set if the name may be a file's too, as in query_table('raw.json'). Rewrite takes it for
	// that file unless the table is replaced.
	Path string `json:"path,omitempty"`
}

// Summarize lists what a statement uses. It fails on a read that hides its table, such as query_table(expr).
func Summarize(s *Statement) (*Summary, error) {
	sum, err := summarize(s)
	if err != nil {
		return nil, err
	}
	return sum, nil
}

// summarize returns what it found even with an error.
func summarize(s *Statement) (*Summary, error) {
	z := &summarizer{
		sum:   &Summary{Kind: s.Kind, Limit: -1},
		files: map[string]bool{}, params: map[string]bool{}, functions: map[string]bool{},
	}
	z.sum.layout = z.statement(s, nil, -1)
	z.sortTables()
	z.sum.Files = slices.Sorted(maps.Keys(z.files))
	z.sum.Params = slices.Sorted(maps.Keys(z.params))
	z.sum.Functions = slices.Sorted(maps.Keys(z.functions))
	return z.sum, z.err
}

type summarizer struct {
	sum                      *Summary
	files, params, functions map[string]bool
	err                      error
}

// reader gathers the cuts of one text: the statement, or the literal of a query('…') in it.
type reader struct {
	*summarizer
	*Stream
	anchor  int // the offset to report for everything in a literal, or -1
	cuts    []cut
	tables  map[int]*mention // by offset, since a parser may repeat a node
	targets map[*TableName]bool
	seen    map[int]bool  // table functions, by offset
	rows    map[Node]bool // names of a whole row that have a schema
}

// mention is a table in FROM, with the qualifiers that refer to it.
type mention struct {
	node        *TableName
	index       int
	short, long []Span
	rows        []cut
	clashes     bool // its last name is not enough to tell it from another source
}

func (z *summarizer) fail(offset int, format string, args ...any) {
	if z.err == nil {
		z.err = errorAt(offset, format, args...)
	}
}

func (z *summarizer) volatile(what string) { z.sum.Volatile = cmp.Or(z.sum.Volatile, what) }

func (z *summarizer) statement(s *Statement, sc *scope, anchor int) layout {
	tokens, err := NewStream(s.Dialect, s.SQL)
	if err != nil {
		z.err = err
		return layout{}
	}
	r := &reader{
		summarizer: z, Stream: tokens, anchor: anchor,
		tables: map[int]*mention{}, targets: map[*TableName]bool{}, seen: map[int]bool{}, rows: map[Node]bool{},
	}
	r.scanTokens(s.Query)
	if s.Query == nil {
		z.volatile("a statement that is not a query")
	} else {
		scopeWalker(r.source).walk(s.Query, sc)
		scopeWalker(r.expr).walk(s.Query, sc)
		r.cutTables()
		r.nameItems(s.Query)
	}
	slices.SortStableFunc(r.cuts, func(a, b cut) int { return cmp.Or(a.Start-b.Start, a.End-b.End) })
	first := 0
	for r.Is(first, ";") {
		first++
	}
	return layout{Span: r.Span(Run{first, len(r.Tokens)}), Dialect: s.Dialect, Cuts: r.cuts}
}

func (r *reader) offset(n int) int {
	if r.anchor >= 0 {
		return r.anchor
	}
	return n
}

func (r *reader) scanTokens(q *Query) {
	limited := false
	Walk(q, func(n Node) bool {
		inner, ok := n.(*Query)
		limited = limited || ok && (inner.Limit != nil || inner.Offset != nil)
		return !limited
	})
	for i, t := range r.Tokens {
		switch {
		case t.Kind == TokenParam:
			name := Fold(t.Value())
			r.params[name] = true
			r.cuts = append(r.cuts, cut{Kind: cutParam, Span: Span{t.Start, t.End}, Name: name})
		case limited && r.sum.Limit < 0 && r.Keyword(i, "limit", "offset", "fetch"):
			r.sum.Limit = r.offset(t.Start)
		}
	}
}

func (r *reader) sample(s *Sample) {
	if s != nil {
		r.volatile("sampling")
	}
}

// source notes what each node reads and writes.
func (r *reader) source(n Node, sc *scope) bool {
	switch n := n.(type) {
	case *Write:
		if n.Target != nil {
			r.targets[n.Target] = true
			r.sum.Writes = append(r.sum.Writes, TableRef{Name: n.Target.Name, Offset: r.offset(n.Target.Offset())})
		}
	case *TableName:
		r.sample(n.Sample)
		if !r.targets[n] && sc.findCTE(n.Name) == nil {
			r.table(n)
		}
	case *TableFunc:
		r.sample(n.Sample)
		if !r.seen[n.Start] || n.Offset() < 0 {
			r.seen[n.Start] = true
			r.tableFunc(n, sc)
		}
	case *Derived:
		r.sample(n.Sample)
	case *Select:
		r.sample(n.Sample)
	case *Pivot:
		r.sum.DataShaped = r.sum.DataShaped || n.dataShaped()
	case *Opaque:
		r.volatile(n.What)
	case *Call:
		r.functions[n.Name] = true
		if n.volatile() {
			r.volatile(n.Name + "()")
		} else if r.dialect == MySQL && len(n.Qualifier) > 0 { // a stored function, whatever its name
			r.volatile(strings.Join(n.Qualifier, ".") + "." + n.Name + "()")
		}
	case *ColumnName:
		if n.volatile() && !sc.isLambdaParam(n.Name[0]) {
			r.volatile(Fold(n.Name[0]))
		}
	}
	return true
}

func (p *Pivot) dataShaped() bool {
	return slices.ContainsFunc(p.On, func(c PivotColumn) bool { return len(c.In) == 0 })
}

func (c *Call) volatile() bool {
	return volatiles[c.Name] || c.Name == "age" && len(c.Args)+min(len(c.Qualifier), 1) == 1 ||
		c.Name == "unix_timestamp" && len(c.Args) == 0
}

func (c *ColumnName) volatile() bool {
	name := Fold(c.Name[0])
	return len(c.Name) == 1 && niladic[name] && volatiles[name]
}

func (r *reader) table(t *TableName) {
	if t.Offset() < 0 {
		r.fail(r.anchor, "cannot find the table %s in the text: write it in a FROM clause", strings.Join(t.Name, "."))
		return
	}
	if r.tables[t.Start] != nil {
		return
	}
	m := &mention{node: t, index: -1}
	r.tables[t.Start] = m
	if r.dialect.isDuckDB() && len(t.Name) == 1 && IsPath(t.Name[0]) {
		c := r.fileCut(t, t.Name[0])
		r.files[c.Name], r.cuts = true, append(r.cuts, c)
		return
	}
	m.index = r.addTable(t.Name, t.Start)
	if path := strings.Join(t.Name, "."); r.dialect.isDuckDB() && IsPath(path) {
		c := r.fileCut(t, path)
		c.Kind = cutDottedFile
		c.Table = m.index
		r.cuts = append(r.cuts, c)
	}
}

func (r *reader) fileCut(t *TableName, path string) cut {
	c := fileTable(&TableName{Span: t.Span, Name: []string{path}, Alias: t.Alias, Bare: t.Bare})
	if prev := r.Index(t.Start) - 1; t.Bare && r.Is(prev, "table") {
		c.Start = r.At(prev).Start
	}
	return c
}

func (r *reader) addTable(name []string, offset int) int {
	r.sum.Tables = append(r.sum.Tables, TableRef{Name: name, Offset: r.offset(offset)})
	return len(r.sum.Tables) - 1
}

// stringList returns the strings of a literal, or of a list of literals.
func stringList(e Expr) ([]*Const, bool) {
	items := []Item{{Expr: e}}
	if list, ok := e.(*Call); ok && list.Name == "list_value" {
		items = list.Args
	}
	var out []*Const
	for _, it := range items {
		c, ok := it.Expr.(*Const)
		if !ok || c.Kind != StringConst {
			return nil, false
		}
		out = append(out, c)
	}
	return out, len(out) > 0
}

func (c *Call) firstArg() Expr {
	if len(c.Args) == 0 || c.Args[0].Name != "" {
		return nil
	}
	return c.Args[0].Expr
}

func (r *reader) tableFunc(f *TableFunc, sc *scope) {
	at := r.offset(f.Offset())
	switch name := f.Call.Name; {
	case f.Query != nil:
		inner := r.statement(f.Query, sc, at)
		r.cuts = append(r.cuts, cut{Kind: cutQuery, Span: f.Call.Span, Name: f.Query.SQL, Inner: &inner})
	case name == "query_table":
		r.queryTable(f, sc)
	case name == "query", hidingTables[name]:
		r.fail(at, "%s() hides which tables it reads: write the query out", name)
	case writingTables[name]:
		r.sum.Kind = KindOther
		r.volatile(name + "()")
	case fileReaders[name]:
		r.fileReader(f.Call)
	case untrackedReaders[name]:
		r.volatile(name + "()")
		r.fileReader(f.Call)
	case !pureTables[name]:
		r.volatile(name + "()")
	}
}

// queryTableNames returns the tables that a call of query_table unites.
func queryTableNames(c *Call) (names [][]string, byName, ok bool) {
	if len(c.Args) > 1 {
		flag, isConst := c.Args[1].Expr.(*Const)
		if !isConst || flag.Kind != BoolConst || len(c.Args) > 2 {
			return nil, false, false
		}
		byName = flag.Value == "true"
	}
	texts, ok := stringList(c.firstArg())
	for _, t := range texts {
		names = append(names, splitName(t.Value))
	}
	return names, byName, ok
}

// splitName reads a dotted name, whose parts may be in double quotes. What can only be a path is one part.
func splitName(text string) []string {
	if IsPath(text) && strings.ContainsAny(text, `/\*?[`) || strings.HasPrefix(text, ".") {
		return []string{text}
	}
	parts, quoted := []string{""}, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"' && quoted && strings.HasPrefix(text[i+1:], `"`):
			parts[len(parts)-1] += `"`
			i++
		case c == '"':
			quoted = !quoted
		case c == '.' && !quoted:
			parts = append(parts, "")
		default:
			parts[len(parts)-1] += text[i : i+1]
		}
	}
	return parts
}

// queryTable treats the call as the query that it stands for.
func (r *reader) queryTable(f *TableFunc, sc *scope) {
	names, byName, ok := queryTableNames(f.Call)
	if !ok {
		r.fail(r.offset(f.Offset()), "query_table() hides which table it reads: give it a string literal")
		return
	}
	union := " UNION ALL "
	if byName {
		union += "BY NAME "
	}
	var text string
	var cuts []cut
	texts, _ := stringList(f.Call.firstArg())
	for i, name := range names {
		if i > 0 {
			text += union
		}
		text += "SELECT * FROM "
		quoted := DuckDB.Quote(name...)
		at := Span{len(text), len(text) + len(quoted)}
		text += quoted
		switch {
		case sc.findCTE(name) != nil:
		case len(name) == 1 && IsPath(name[0]):
			r.files[name[0]] = true
			cuts = append(cuts, fileTable(&TableName{Span: at, Name: name}))
		default:
			index := r.addTable(name, f.Call.firstArg().Pos().Start)
			cuts = append(cuts, cut{Kind: cutTable, Span: at, Table: index, After: " AS " + DuckDB.Quote(name[len(name)-1])})
			if IsPath(texts[i].Value) {
				path := strings.Join(name, ".")
				r.sum.Tables[index].Path = path
				cuts = append(cuts, fileTable(&TableName{Span: at, Name: []string{path}}))
			}
		}
	}
	r.cuts = append(r.cuts, cut{Kind: cutQuery, Span: f.Call.Span, Name: text, Inner: &layout{Span: Span{0, len(text)}, Cuts: cuts}})
}

// sortTables puts the tables in the order of the text, and renumbers the cuts to match.
func (z *summarizer) sortTables() {
	tables := slices.Clone(z.sum.Tables)
	order := make([]int, len(tables))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return tables[a].Offset - tables[b].Offset })
	rank := make([]int, len(order))
	for to, from := range order {
		z.sum.Tables[to], rank[from] = tables[from], to
	}
	z.sum.layout.renumber(rank)
}
