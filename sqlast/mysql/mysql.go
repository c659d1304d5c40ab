// Package mysql parses MySQL's dialect for package sqlast, with
// TiDB's parser. Models in that dialect then get the same dependencies, macros,
// lineage and change proofs as any other:
//
//	interlace.Config{Parsers: map[sqlast.Dialect]sqlast.Parser{sqlast.MySQL: mysql.Parser{}}}
//
// Where MySQL resolves names in a way of its own, the tree holds an opaque node,
// so that nothing is proved that might be false.
//
// Syntax that TiDB lacks, such as JSON_TABLE and LATERAL, is a syntax error. A model with variables,
// executable comments, * over USING, HAVING without GROUP BY, or names that differ only in case gets
// no proofs. It is rebuilt on every refresh, as is one that reads the clock or calls a stored function.
package mysql

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser"
	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/sqlast"
)

// Parser is a [sqlast.Parser] for MySQL and MariaDB in their default SQL mode.
// The zero value is ready, and safe for concurrent use.
type Parser struct{}

// Parse reads exactly one statement, in which $name is a parameter.
func (Parser) Parse(ctx context.Context, sql string) (*sqlast.Statement, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c, err := newConverter(sql)
	if err != nil {
		return nil, err
	}
	node, err := parse(c.text)
	if err != nil {
		return nil, err
	}
	s := &sqltree.Statement{SQL: sql, Dialect: sqltree.MySQL, Kind: kindOf(node)}
	if _, ok := node.(ast.DMLNode); !ok {
		return s, nil
	}
	if _, ok := node.(*ast.ShowStmt); ok {
		return s, nil
	}
	if err := c.locateTables(node); err != nil {
		return nil, err
	}
	s.Query = c.statement(node, s.Kind)
	return s, nil
}

// converter turns TiDB's tree for one statement into ours.
type converter struct {
	// text is the statement with each parameter replaced by a marker of the same length.
	text   string
	tokens []sqltree.Token
	// starts gives the token that starts at a byte.
	starts map[int]int
	tables map[*ast.TableName]sqltree.Span
	// windows are the named windows of the SELECT that is being converted.
	windows []ast.WindowSpec
	// doubt names something in the statement that rules out every proof.
	doubt string
}

var hidesQuery = regexp.MustCompile(`(?i)\b(from|join)\b`)

func newConverter(sql string) (*converter, error) {
	tokens, err := sqltree.Lex(sqltree.MySQL, sql)
	if err != nil {
		return nil, err
	}
	c, text, depth := &converter{starts: map[int]int{}}, []byte(sql), 0
	for _, t := range tokens {
		switch {
		case t.Kind == sqltree.TokenComment:
			if strings.HasPrefix(t.Text, "/*!") || strings.HasPrefix(t.Text, "/*M!") {
				if c.doubt = "an executable comment"; hidesQuery.MatchString(t.Text) {
					return nil, &sqltree.Error{Offset: t.Start, Message: "an executable comment may hide a table: move its SQL out of the comment"}
				}
			}
			continue
		case t.Kind == sqltree.TokenParam:
			copy(text[t.Start:], "?"+strings.Repeat(" ", len(t.Text)-1))
		case t.Is("?"):
			return nil, &sqltree.Error{Offset: t.Start, Message: "a parameter needs a name: write $name"}
		case t.Is(")"):
			depth--
		case t.Is("("):
			if depth++; depth > sqltree.MaxNesting {
				return nil, &sqltree.Error{Offset: t.Start, Message: fmt.Sprintf("brackets nest more than %d deep", sqltree.MaxNesting)}
			}
		}
		c.starts[t.Start] = len(c.tokens)
		c.tokens = append(c.tokens, t)
	}
	c.text = string(text)
	return c, nil
}

func parse(text string) (node ast.StmtNode, err error) {
	defer func() {
		// TiDB's stand-alone value types panic on a number of very many digits.
		if cause := recover(); cause != nil {
			err = &sqltree.Error{Offset: -1, Message: fmt.Sprintf("the MySQL parser cannot read this statement: %v", cause)}
		}
	}()
	nodes, _, err := parser.New().ParseSQL(text)
	if err != nil {
		return nil, syntaxError(text, err)
	}
	if len(nodes) != 1 {
		return nil, &sqltree.Error{Offset: -1, Message: fmt.Sprintf("found %d statements where one is needed", len(nodes))}
	}
	return nodes[0], nil
}

// near matches the only place where TiDB gives a position: it quotes the rest
// of the text, or as much as fits and then the length of the rest.
var near = regexp.MustCompile(`(?s)^line \d+ column \d+ near "(.*)"[^"]*?(?:\(total length (\d+)\))?\s*$`)

func syntaxError(text string, err error) *sqltree.Error {
	m := near.FindStringSubmatch(err.Error())
	if m == nil {
		return &sqltree.Error{Offset: -1, Message: err.Error()}
	}
	rest := len(m[1])
	if n, err := strconv.Atoi(m[2]); err == nil {
		rest = n
	}
	offset := max(len(text)-rest, 0)
	if words := strings.Fields(text[offset:]); len(words) > 0 {
		return &sqltree.Error{Offset: offset, Message: fmt.Sprintf("syntax error at or near %q", words[0])}
	}
	return &sqltree.Error{Offset: offset, Message: "syntax error at end of input"}
}

func kindOf(node ast.StmtNode) sqltree.StatementKind {
	switch n := node.(type) {
	case *ast.SelectStmt, *ast.SetOprStmt:
		for _, s := range find[*ast.SelectStmt](n) {
			if s.SelectIntoOpt != nil {
				return sqltree.KindOther
			}
		}
		return sqltree.KindSelect
	case *ast.InsertStmt:
		return sqltree.KindInsert
	case *ast.UpdateStmt:
		return sqltree.KindUpdate
	case *ast.DeleteStmt:
		return sqltree.KindDelete
	}
	return sqltree.KindOther
}

// visitor adapts a function that says whether to look inside a node.
type visitor func(ast.Node) bool

func (v visitor) Enter(n ast.Node) (ast.Node, bool) { return n, !v(n) }
func (v visitor) Leave(n ast.Node) (ast.Node, bool) { return n, true }

// find lists the nodes of one type, at any depth.
func find[T ast.Node](root ast.Node) (found []T) {
	root.Accept(visitor(func(n ast.Node) bool {
		if match, ok := n.(T); ok {
			found = append(found, match)
		}
		return true
	}))
	return found
}
