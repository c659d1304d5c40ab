package mysql

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/interlace-go/interlace/internal/sqltree"
)

func (c *converter) token(i int) sqltree.Token {
	if i < 0 || i >= len(c.tokens) {
		return sqltree.Token{}
	}
	return c.tokens[i]
}

func nameOf(parts ...ast.CIStr) (name []string) {
	for _, p := range parts {
		if p.O != "" {
			name = append(name, p.O)
		}
	}
	return name
}

// spelled returns the span of a dotted name that starts at a token, or the zero Span.
func (c *converter) spelled(first int, name []string) sqltree.Span {
	last := first + 2*len(name) - 2
	for i, part := range name {
		at := first + 2*i
		if !strings.EqualFold(c.token(at).Value(), part) || at < last && !c.token(at+1).Is(".") {
			return sqltree.Span{}
		}
	}
	return sqltree.Span{Start: c.token(first).Start, End: c.token(last).End}
}

// first returns the token that an expression starts with, or -1.
func (c *converter) first(n ast.Node) int {
	if i, ok := c.starts[n.OriginTextPosition()]; ok && n.OriginTextPosition() > 0 {
		return i
	}
	return -1
}

// place is a span that serves to place an error.
func (c *converter) place(n ast.Node) sqltree.Span {
	t := c.token(c.first(n))
	return sqltree.Span{Start: t.Start, End: t.End}
}

// callSpan runs from a function's name to its closing parenthesis.
func (c *converter) callSpan(n ast.Node, name []string) sqltree.Span {
	first := c.first(n)
	span, open := c.spelled(first, name), first+2*len(name)-1
	if span.Offset() < 0 || !c.token(open).Is("(") {
		return span
	}
	for i, depth := open, 0; i < len(c.tokens); i++ {
		if c.tokens[i].Is("(") {
			depth++
		} else if c.tokens[i].Is(")") {
			if depth--; depth == 0 {
				span.End = c.tokens[i].End
				break
			}
		}
	}
	return span
}

// locateTables finds the tables' names in the text, since TiDB keeps no place
// for them. It replaces the words that could be one by numbered markers, parses
// again, and sees which markers turn up as tables.
func (c *converter) locateTables(root ast.Node) error {
	tables := find[*ast.TableName](root)
	names := map[string]bool{}
	for _, t := range tables {
		names[t.Name.O] = true
	}
	var candidates []int
	for i, t := range c.tokens {
		if (t.Kind == sqltree.TokenWord || t.Kind == sqltree.TokenQuoted) && names[t.Value()] && !c.token(i+1).Is(".") {
			candidates = append(candidates, i)
		}
	}
	c.tables = map[*ast.TableName]sqltree.Span{}
	c.probe(tables, candidates)
	for _, t := range tables {
		if c.tables[t].Offset() < 0 {
			return &sqltree.Error{Offset: -1, Message: fmt.Sprintf("cannot find the table %s in the text: put its name in backticks", t.Name.O)}
		}
	}
	return nil
}

// probe marks the candidates. If one was a keyword after all, it tries each half.
func (c *converter) probe(tables []*ast.TableName, candidates []int) {
	if len(candidates) == 0 {
		return
	}
	var text strings.Builder
	markers, done := map[string]int{}, 0
	for _, i := range candidates {
		marker := fmt.Sprintf("\x01%d", i)
		text.WriteString(c.text[done:c.tokens[i].Start] + " `" + marker + "` ")
		markers[marker], done = i, c.tokens[i].End
	}
	var marked []*ast.TableName
	if root, err := parse(text.String() + c.text[done:]); err == nil {
		marked = find[*ast.TableName](root)
	}
	if len(marked) != len(tables) {
		if half := len(candidates) / 2; half > 0 {
			c.probe(tables, candidates[:half])
			c.probe(tables, candidates[half:])
		}
		return
	}
	for k, t := range tables {
		if i, ok := markers[marked[k].Name.O]; ok {
			name := nameOf(t.Schema, t.Name)
			c.tables[t] = c.spelled(i-2*len(name)+2, name)
		}
	}
}

// confusable reports whether two names match in MySQL and not in package
// sqlast, or the other way round. MySQL heeds the case of tables' names, and
// ignores that of columns' names even outside ASCII.
func (c *converter) confusable(root ast.Node) bool {
	var tables []ast.CIStr
	for _, t := range find[*ast.TableName](root) {
		tables = append(tables, t.Name)
	}
	for _, t := range find[*ast.TableSource](root) {
		tables = append(tables, t.AsName)
	}
	for _, cte := range find[*ast.CommonTableExpression](root) {
		tables = append(tables, cte.Name)
	}
	spellings := map[string]string{}
	for _, t := range tables {
		if other, ok := spellings[t.L]; ok && other != t.O {
			return true
		}
		spellings[t.L] = t.O
	}
	for _, column := range find[*ast.ColumnNameExpr](root) {
		if name := sqltree.Fold(column.Name.Name.O); strings.ContainsFunc(name, hasOtherCase) {
			return true
		}
	}
	return false
}

func hasOtherCase(r rune) bool { return r > unicode.MaxASCII && unicode.SimpleFold(r) != r }
