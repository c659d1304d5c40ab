package sqltree

import (
	"maps"
	"slices"
	"strings"
)

// Rewrites says what Rewrite puts in a statement. A nil function leaves its part alone.
type Rewrites struct {
	// Table gives SQL for Tables[i]: a quoted name or a parenthesised subquery, or "" to leave it. The
	// old name stays usable as its alias, and columns qualified by the full name keep working.
	Table func(i int) string
	// Param gives the literal for a folded name, or "" to leave it.
	Param func(name string) string
	// File gives the path or pattern to read instead. Computed paths that are relative start from
	// File("."). A folder named key=value that it adds is not taken for a partition; a read that may have
	// partitions of its own, or whose path File ends with a slash, then becomes SQL that fails.
	File func(path string) string
	// IsFile reports whether a dotted name that reads like a path, as in FROM s.csv, is one. It is
	// asked only if Table leaves the name alone.
	IsFile func(path string) bool
	// MayBeColumn reports whether a table or file that the statement reads may have a column of that
	// name. Only if none has does schema.table surely mean a whole row, and follow the table's replacement.
	MayBeColumn func(name string) bool
}

// Rewrite splices the text that the summary was made from. The result has no trailing semicolon or
// comment, so it can go in parentheses. In DuckDB, a select item that would be named after a
// replacement gets an alias made from the text as it was.
func (s *Summary) Rewrite(sql string, r Rewrites) Text {
	tables := make([]string, len(s.Tables))
	if r.Table != nil {
		for i := range tables {
			tables[i] = r.Table(i)
		}
	}
	text, _ := s.layout.apply(sql, r, tables)
	return text
}

// layout is the extent of a statement in its text, and the places where it can be cut, in order.
type layout struct {
	Span
	Dialect Dialect `json:"dialect,omitempty"`
	Cuts    []cut   `json:"cuts,omitempty"`
}

type cutKind int

const (
	cutTable        cutKind = iota + 1 // Table goes between Before and After
	cutQualifier                       // becomes Name if Table is replaced
	cutParam                           // of Name
	cutFile                            // whose path is Name
	cutQuery                           // a call that stands for the query Name, laid out by Inner
	cutAlias                           // adds After to a select item, if anything since Item has changed
	cutRow                             // becomes After if Table is replaced, unless Name may be a column
	cutNoPartitions                    // turns partitions off, if one of Paths would gain some
	cutPathsStart                      // before computed paths
	cutPathsEnd                        // after them, in a call of Name
	cutDottedFile                      // a cutFile that may be Table instead
)

type cut struct {
	Span
	Kind   cutKind `json:"kind"`
	Table  int     `json:"table,omitempty"`
	Item   int     `json:"item,omitempty"`
	Name   string  `json:"name,omitempty"`
	Before string  `json:"before,omitempty"`
	After  string  `json:"after,omitempty"`
	Inner  *layout `json:"inner,omitempty"`
	// Reader is the function that can stand for a path in FROM.
	Reader     string       `json:"reader,omitempty"`
	Paths      []string     `json:"paths,omitempty"`
	Partitions partitioning `json:"partitions,omitempty"`
}

func (l *layout) renumber(rank []int) {
	for i := range l.Cuts {
		switch c := &l.Cuts[i]; c.Kind {
		case cutTable, cutQualifier, cutRow, cutDottedFile:
			c.Table = rank[c.Table]
		case cutQuery:
			c.Inner.renumber(rank)
		}
	}
}

func (l *layout) apply(sql string, r Rewrites, tables []string) (text Text, changed bool) {
	var b textBuilder
	done, lastCut := l.Start, -1
	for _, c := range l.Cuts {
		with := l.replacement(c, r, tables)
		if c.Kind == cutAlias && lastCut >= c.Item {
			with = c.After
		}
		if with == "" || c.Start < done {
			continue
		}
		b.add(sql[done:c.Start], done, false)
		// FROM"t" and LIMIT$n need no space until they are replaced.
		if c.Start > 0 && fuses(sql[c.Start-1], with[0]) {
			with = " " + with
		}
		if c.End < l.End && fuses(with[len(with)-1], sql[c.End]) {
			with += " "
		}
		b.add(with, c.Start, true)
		done, lastCut = c.End, c.Start
	}
	b.add(sql[done:l.End], done, false)
	return b.text(), lastCut >= 0
}

// fuses reports whether two characters side by side could belong to one token.
func fuses(a, b byte) bool {
	sticky := func(c byte) bool { return isLetter(c) || isDigit(c) || strings.IndexByte("'\"`$", c) >= 0 }
	return sticky(a) && sticky(b)
}

func (l *layout) replacement(c cut, r Rewrites, tables []string) string {
	switch {
	case c.Kind == cutTable && tables[c.Table] != "":
		return c.Before + tables[c.Table] + c.After
	case c.Kind == cutQualifier && tables[c.Table] != "":
		return c.Name
	case c.Kind == cutRow && tables[c.Table] != "" && r.MayBeColumn != nil && !r.MayBeColumn(c.Name):
		return c.After
	case c.Kind == cutParam && r.Param != nil:
		return r.Param(c.Name)
	case c.Kind == cutQuery:
		if inner, changed := c.Inner.apply(c.Name, r, tables); changed {
			return "(" + inner.SQL + ")"
		}
	case c.Kind == cutDottedFile:
		if r.File != nil && r.IsFile != nil && tables[c.Table] == "" && r.IsFile(c.Name) {
			return c.file(r.File(c.Name))
		}
	case r.File != nil:
		return pathReplacement(c, r.File)
	}
	return ""
}

// expr notes the qualifiers that name a table, and the tables that cannot keep their last name as an alias.
func (r *reader) expr(n Node, sc *scope) bool {
	switch n := n.(type) {
	case *Select:
		sources := leaves(n.From)
		for _, s := range sources {
			if m := r.unaliased(s); m != nil {
				m.clashes = m.clashes || slices.ContainsFunc(sources, m.confusedWith)
			}
		}
	case *ColumnName:
		r.columnName(n, n.Name, sc)
	case *Call:
		if len(n.Qualifier) > 1 {
			r.columnName(n, n.Qualifier, sc)
		}
	case *Star:
		if n.Table != "" && !n.Columns {
			r.qualifier(n.Span, []string{n.Table}, sc)
		}
	}
	return true
}

func (r *reader) unaliased(s Source) *mention {
	if t, ok := s.(*TableName); ok && t.Alias.Name == "" {
		if m := r.tables[t.Start]; m != nil && m.index >= 0 {
			return m
		}
	}
	return nil
}

func (m *mention) confusedWith(s Source) bool {
	t, ok := s.(*TableName)
	same := ok && t.Alias.Name == "" && slices.EqualFunc(t.Name, m.node.Name, sameName)
	return !same && sameName(aliasOf(s), aliasOf(m.node))
}

// columnName finds the table that the name at the start of a node belongs to, or is the whole row of.
func (r *reader) columnName(n Node, name []string, sc *scope) {
	at := n.Pos()
	if r.qualifier(at, name[:len(name)-1], sc) || at.Offset() < 0 || !r.dialect.isDuckDB() {
		return
	}
	for _, s := range sc.visible() {
		if m := r.unaliased(s); m != nil && qualifies(name, m.node.Name) && r.onlyQualifies(name[0]) {
			first := r.Index(at.Start)
			m.rows = append(m.rows, cut{Kind: cutRow, Span: r.Span(Run{first, first + 2*len(name) - 1}), Table: m.index, Name: name[0]})
			r.rows[n] = true
			return
		}
	}
}

// onlyQualifies reports whether a dot follows every use of a name, so that the text itself gives
// no column, source or lambda parameter that name.
func (r *reader) onlyQualifies(name string) bool {
	for i, t := range r.Tokens {
		if t.IsName() && sameName(t.Value(), name) && !r.Is(i+1, ".") {
			return false
		}
	}
	return true
}

// qualifier finds the table that the leading parts of a name spell, and reports whether there is one.
func (r *reader) qualifier(at Span, parts []string, sc *scope) bool {
	if len(parts) == 0 || at.Offset() < 0 {
		return false
	}
	first, visible := r.Index(at.Start), sc.visible()
	for n := len(parts); n >= 2; n-- {
		for i, s := range visible {
			if m := r.unaliased(s); m != nil && qualifies(parts[:n], m.node.Name) {
				m.long = append(m.long, r.Span(Run{first, first + 2*n - 1}))
				m.clashes = m.clashes || slices.ContainsFunc(visible[:i], m.confusedWith)
				return true
			}
		}
	}
	m := r.unaliased(sc.findSource(parts[0]))
	if m != nil {
		m.short = append(m.short, r.Span(Run{first, first + 1}))
	}
	return m != nil
}

func (r *reader) cutTables() {
	for _, start := range slices.Sorted(maps.Keys(r.tables)) {
		m := r.tables[start]
		if m.index < 0 {
			continue
		}
		t, qualifiers := m.node, m.long
		alias := r.spelling(t)
		// A column with the table's last name would hide the whole row.
		if m.clashes && len(t.Name) > 1 || len(m.rows) > 0 {
			alias, qualifiers = r.dialect.Quote(strings.Join(withSchema(t.Name), ".")), append(qualifiers, m.short...)
		}
		for _, row := range m.rows {
			row.After = alias
			r.cuts = append(r.cuts, row)
		}
		c := cut{Kind: cutTable, Span: t.Span, Table: m.index}
		if t.Alias.Name == "" {
			c.After = " AS " + alias
		}
		if t.Bare {
			c.Before = "SELECT * FROM "
			if prev := r.Index(t.Start) - 1; r.Is(prev, "table") {
				c.Start = r.At(prev).Start
			}
		}
		r.cuts = append(r.cuts, c)
		for _, q := range qualifiers {
			r.cuts = append(r.cuts, cut{Kind: cutQualifier, Span: q, Table: m.index, Name: alias})
		}
	}
}

// spelling returns a table's last name as an alias that matches the qualifiers that matched the table.
func (r *reader) spelling(t *TableName) string {
	name := t.Name[len(t.Name)-1]
	if last := r.At(r.Index(t.End) - 1); r.dialect == Postgres && last.Kind == TokenWord {
		name = Fold(name)
	}
	return r.dialect.Quote(name)
}

func (r *reader) nameItems(q *Query) {
	if !r.dialect.isDuckDB() || len(r.cuts) == 0 {
		return
	}
	replaced := func(n Node) bool {
		switch n := n.(type) {
		case *TableName:
			return r.tables[n.Start] != nil
		case *Param, *TableFunc:
			return true
		}
		return r.rows[n]
	}
	alias := func(item Run, name string) {
		at := r.Span(item)
		r.cuts = append(r.cuts, cut{Kind: cutAlias, Span: Span{at.End, at.End}, Item: at.Start, After: " AS " + DuckDB.Quote(name)})
	}
	for _, item := range r.unnamedItems(q, replaced) {
		alias(item, r.itemName(item))
	}
	if len(r.rows) == 0 {
		return
	}
	Walk(q, func(n Node) bool {
		if sel, ok := n.(*Select); ok {
			for _, it := range sel.Items {
				if row, ok := it.Expr.(*ColumnName); ok && it.Name == "" && r.rows[row] {
					if item, ok := r.around(r.selectItems(), Span{row.Start, row.Start}); ok {
						alias(item, row.Name[len(row.Name)-1])
					}
				}
			}
		}
		return true
	})
}
