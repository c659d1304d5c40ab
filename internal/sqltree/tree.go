package sqltree

import (
	"context"
	"fmt"
)

// Parser turns text into a tree.
type Parser interface {
	// Parse reads exactly one statement of any kind; a trailing semicolon and comments are fine.
	// It never runs the statement. A fault in the text is an *Error.
	Parse(ctx context.Context, sql string) (*Statement, error)
}

// MaxNesting is how deep the brackets of a DuckDB statement may nest, macros included.
const MaxNesting = 200

// Error is a fault in a SQL text.
type Error struct {
	// Offset is a byte in the text that was given, or -1.
	Offset  int
	Message string
}

func (e *Error) Error() string { return e.Message }

func errorAt(offset int, format string, args ...any) *Error {
	return &Error{Offset: offset, Message: fmt.Sprintf(format, args...)}
}

// StatementKind says what a statement does.
type StatementKind string

// The kinds of statement.
const (
	KindSelect StatementKind = "select" // only reads
	KindInsert StatementKind = "insert"
	KindUpdate StatementKind = "update"
	KindDelete StatementKind = "delete"
	KindMerge  StatementKind = "merge"
	KindOther  StatementKind = "other" // anything else, a SELECT with a write in a CTE included
)

// Statement is one parsed statement. Nothing in this package changes it.
type Statement struct {
	// SQL is the text that every Span points into.
	SQL     string
	Dialect Dialect
	Kind    StatementKind
	// Query is the tree. It is nil for statements other than SELECT, INSERT, UPDATE, DELETE and MERGE.
	Query *Query
}

// Span is a range of bytes in Statement.SQL. The zero Span marks a node with no known place.
// It is exact for a TableName, ColumnName and Param and for a Call written as name(…);
// elsewhere it only serves to place an error.
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Pos returns the span, and makes every struct that embeds one a Node.
func (s Span) Pos() Span { return s }

// Offset returns Start, or -1 for the zero Span.
func (s Span) Offset() int {
	if s == (Span{}) {
		return -1
	}
	return s.Start
}

// Node is a pointer to one of the tree's structs.
type Node interface{ Pos() Span }

// Body is the core of a Query: *Select, *SetOp, *Write or *Opaque.
type Body interface {
	Node
	body()
}

// Source is an item of a FROM clause: *TableName, *Derived, *TableFunc, *Values, *Join, *Pivot or *Opaque.
type Source interface {
	Node
	source()
}

// Query is a body with the clauses that any body may have.
type Query struct {
	Span
	With          []*CTE
	Body          Body
	OrderBy       []Order // ORDER BY ALL is one Order of a Star with Columns set and no place
	Limit, Offset Expr
	LimitPercent  bool
}

// CTE is one entry of a WITH clause. Later entries see it.
type CTE struct {
	Span
	Name    string
	Columns []string
	Query   *Query
	// Recursive is set for a UNION under WITH RECURSIVE. Its last operand sees the CTE itself.
	Recursive bool
	// Key is DuckDB's USING KEY.
	Key []Expr
	// Materialized is nil unless [NOT] MATERIALIZED is written.
	Materialized *bool
}

// Select is one SELECT block. Named windows are resolved into the calls that use them.
type Select struct {
	Span
	Distinct   bool
	DistinctOn []Expr
	Items      []Item
	From       Source // nil without a FROM clause
	Where      Expr
	GroupBy    []Expr
	// GroupingSets holds indexes into GroupBy, with ROLLUP and CUBE spelled out. It is nil for a plain GROUP BY.
	GroupingSets [][]int
	GroupByAll   bool
	Having       Expr
	Qualify      Expr
	Sample       *Sample
}

// Item is an expression with an optional name: an entry of a select list, or an argument.
type Item struct {
	Expr Expr
	Name string
}

// Order is one sort key.
type Order struct {
	Expr  Expr
	Desc  bool
	Nulls NullOrder
}

// NullOrder says where NULLs sort. It is empty when the query does not say.
type NullOrder string

// The places of NULLs.
const (
	NullsFirst NullOrder = "NULLS FIRST"
	NullsLast  NullOrder = "NULLS LAST"
)

// Sample is a TABLESAMPLE or USING SAMPLE clause.
type Sample struct {
	Size    string
	Percent bool
	Method  string
	Seed    string // empty unless given
}

// SetOperator joins the operands of a SetOp.
type SetOperator string

// The set operators.
const (
	Union     SetOperator = "UNION"
	Intersect SetOperator = "INTERSECT"
	Except    SetOperator = "EXCEPT"
)

// SetOp combines two or more queries, from left to right.
type SetOp struct {
	Span
	Op       SetOperator
	All      bool
	ByName   bool
	Operands []*Query
}

// Write is an INSERT, UPDATE, DELETE or MERGE. It keeps what it reads and writes, not its clauses.
type Write struct {
	Span
	Kind   StatementKind
	Target *TableName // nil for a write to a file
	// Reads holds the statement's queries, sources and expressions.
	Reads []Node
}

// Alias renames a source and, optionally, its first columns.
type Alias struct {
	Name    string
	Columns []string
}

// TableName reads a table, a view, a CTE or, in DuckDB, a file. Its Span covers the name alone.
type TableName struct {
	Span
	Name   []string // parts as written, unquoted
	Alias  Alias
	Sample *Sample
	// Bare is set where the grammar takes a name and no alias, as in TABLE t and DESCRIBE t.
	Bare bool
	// At is DuckDB's AT (unit => value).
	At *Item
}

// Derived is a subquery in FROM. In DuckDB any of them may see the sources to its left.
type Derived struct {
	Span
	Query   *Query
	Lateral bool // set by parsers that keep the keyword
	Alias   Alias
	Sample  *Sample
}

// TableFunc is a function in FROM.
type TableFunc struct {
	Span
	Call       *Call
	Ordinality bool
	Alias      Alias
	Sample     *Sample
	// Query is what DuckDB's query('…') runs, if the argument is a literal. Its spans point into that literal's value.
	Query *Statement
}

// Values is a list of rows. A VALUES query is a Select of * from it.
type Values struct {
	Span
	Rows  [][]Expr
	Alias Alias
}

// JoinKind says which rows a Join keeps.
type JoinKind string

// The kinds of join.
const (
	InnerJoin      JoinKind = "INNER"
	LeftJoin       JoinKind = "LEFT"
	RightJoin      JoinKind = "RIGHT"
	FullJoin       JoinKind = "FULL"
	CrossJoin      JoinKind = "CROSS"
	SemiJoin       JoinKind = "SEMI"
	AntiJoin       JoinKind = "ANTI"
	PositionalJoin JoinKind = "POSITIONAL"
)

// Join combines two sources.
type Join struct {
	Span
	Kind        JoinKind
	Left, Right Source
	On          Expr
	Using       []string
	Natural     bool
	AsOf        bool
	Comma       bool // a CrossJoin written as a comma
}

// Pivot is a PIVOT or UNPIVOT, in either syntax.
type Pivot struct {
	Span
	Unpivot      bool
	Source       Source
	On           []PivotColumn
	Using        []Item   // PIVOT: the aggregates
	GroupBy      []string // PIVOT: empty means every column that On and Using leave
	ValueNames   []string // UNPIVOT: the columns that get the values
	IncludeNulls bool
	Alias        Alias
}

// PivotColumn is one entry of a Pivot's ON or FOR clause.
type PivotColumn struct {
	Exprs []Expr   // PIVOT: what is spread
	Names []string // UNPIVOT: the column that gets the names
	// In lists the values (PIVOT) or columns (UNPIVOT). With no In and no Enum, the data decides.
	In    []Item
	Enum  string
	Query *Query // IN (subquery)
}

// Opaque is a construct that the tree has no type for. It can stand for a Body, a Source or an
// Expr. The tables below it still count, and nothing is proved about it.
type Opaque struct {
	Span
	What     string // names the construct, for messages
	Children []Node
}

func (*Select) body() {}
func (*SetOp) body()  {}
func (*Write) body()  {}
func (*Opaque) body() {}

func (*TableName) source() {}
func (*Derived) source()   {}
func (*TableFunc) source() {}
func (*Values) source()    {}
func (*Join) source()      {}
func (*Pivot) source()     {}
func (*Opaque) source()    {}
