package sqlast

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
	// File gives the path to read instead.
	File func(path string) string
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
	text, _ := s.Layout.apply(sql, r, tables)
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
	cutTable     cutKind = iota + 1 // Table goes between Before and After
	cutQualifier                    // becomes Name if Table is replaced
	cutParam                        // of Name
	cutFile                         // whose path is Name
	cutQuery                        // a call that stands for the query Name, laid out by Inner
	cutAlias                        // adds After to a select item, if anything since Item has changed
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
}

func (l *layout) renumber(rank []int) {
	for i := range l.Cuts {
		switch c := &l.Cuts[i]; c.Kind {
		case cutTable, cutQualifier:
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
	case c.Kind == cutParam && r.Param != nil:
		return r.Param(c.Name)
	case c.Kind == cutFile && r.File != nil:
		if path := r.File(c.Name); path != c.Name {
			return quoteString(path)
		}
	case c.Kind == cutQuery:
		if inner, changed := c.Inner.apply(c.Name, r, tables); changed {
			return "(" + inner.SQL + ")"
		}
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
		r.qualifier(n.Span, n.Name[:len(n.Name)-1], sc)
	case *Call:
		if len(n.Qualifier) > 1 {
			r.qualifier(n.Span, n.Qualifier[:len(n.Qualifier)-1], sc)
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

// qualifier finds the table that the leading parts of a name spell.
func (r *reader) qualifier(at Span, parts []string, sc *scope) {
	if len(parts) == 0 || at.Offset() < 0 {
		return
	}
	first, visible := r.index(at.Start), sc.visible()
	for n := len(parts); n >= 2; n-- {
		for i, s := range visible {
			if m := r.unaliased(s); m != nil && qualifies(parts[:n], m.node.Name) {
				m.long = append(m.long, r.span(run{first, first + 2*n - 1}))
				m.clashes = m.clashes || slices.ContainsFunc(visible[:i], m.confusedWith)
				return
			}
		}
	}
	if m := r.unaliased(sc.findSource(parts[0])); m != nil {
		m.short = append(m.short, r.span(run{first, first + 1}))
	}
}

func (r *reader) cutTables() {
	for _, start := range slices.Sorted(maps.Keys(r.tables)) {
		m := r.tables[start]
		if m.index < 0 {
			continue
		}
		t, qualifiers := m.node, m.long
		alias := r.spelling(t)
		if m.clashes && len(t.Name) > 1 {
			alias, qualifiers = r.dialect.Quote(strings.Join(t.Name, ".")), append(qualifiers, m.short...)
		}
		c := cut{Kind: cutTable, Span: t.Span, Table: m.index}
		if t.Alias.Name == "" {
			c.After = " AS " + alias
		}
		if t.Bare {
			c.Before = "SELECT * FROM "
			if prev := r.index(t.Start) - 1; r.is(prev, "table") {
				c.Start = r.at(prev).Start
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
	if last := r.at(r.index(t.End) - 1); r.dialect == Postgres && last.Kind == TokenWord {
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
		return false
	}
	for _, item := range r.unnamedItems(q, replaced) {
		at := r.span(item)
		r.cuts = append(r.cuts, cut{Kind: cutAlias, Span: Span{at.End, at.End}, Item: at.Start, After: " AS " + DuckDB.Quote(r.itemName(item))})
	}
}
