package sqltree

// Expr is an expression. Parentheses leave no node.
type Expr interface {
	Node
	expr()
}

// ColumnName is a dotted name: a column, a field of one, an alias, a whole row or a lambda's
// parameter. DuckDB also parses current_date and its kin as names.
type ColumnName struct {
	Span
	Name []string
}

// ConstKind is the lexical class of a Const.
type ConstKind string

// The kinds of constant.
const (
	NullConst    ConstKind = "null"
	BoolConst    ConstKind = "bool"    // true or false
	IntegerConst ConstKind = "integer" // digits, perhaps after a minus sign
	NumberConst  ConstKind = "number"  // with a point or an exponent, as written
	StringConst  ConstKind = "string"  // the value, without quotes or escapes
	HexConst     ConstKind = "hex"     // the digits of x'…'
	BitConst     ConstKind = "bit"     // the digits of b'…'
)

// Const is a literal. A typed literal, such as DATE '2020-01-01', is a Cast of a string.
type Const struct {
	Span
	Kind  ConstKind
	Value string
}

// Param is $name. A positional parameter has its number as its name.
type Param struct {
	Span
	Name string
}

// Positional is DuckDB's #n, counted from 1.
type Positional struct {
	Span
	Index int
}

// Operator names an Operation. One without a constant here is its own symbol, such as "+", "||",
// "//", "->>" or "<<"; with one argument it is a prefix.
type Operator string

// The operators with a fixed spelling. NOT BETWEEN, NOT IN, NOT LIKE and so on are OpNot of the plain form.
const (
	OpAnd         Operator = "AND" // two or more arguments
	OpOr          Operator = "OR"  // two or more arguments
	OpNot         Operator = "NOT"
	OpEq          Operator = "="
	OpNe          Operator = "<>"
	OpLt          Operator = "<"
	OpLe          Operator = "<="
	OpGt          Operator = ">"
	OpGe          Operator = ">="
	OpDistinct    Operator = "IS DISTINCT FROM"
	OpNotDistinct Operator = "IS NOT DISTINCT FROM"
	OpIsNull      Operator = "IS NULL"
	OpIsNotNull   Operator = "IS NOT NULL"
	OpBetween     Operator = "BETWEEN" // value, low, high
	OpIn          Operator = "IN"      // value, then the list
	OpLike        Operator = "LIKE"    // value, pattern and perhaps an escape
	OpILike       Operator = "ILIKE"   // likewise
	OpGlob        Operator = "GLOB"
	OpIndex       Operator = "[]"      // value, index
	OpSlice       Operator = "[:]"     // value, from, to and perhaps a step; a missing bound is nil
	OpField       Operator = "."       // value, a string Const
	OpCollate     Operator = "COLLATE" // value, a string Const
	OpUnpack      Operator = "UNPACK"  // *COLUMNS(…)
)

// Operation applies an operator.
type Operation struct {
	Span
	Op   Operator
	Args []Expr
}

// Call is a scalar, aggregate, window or table function. Special syntax arrives as the function that
// DuckDB makes of it: EXTRACT is date_part, [1] is list_value, {a: 1} is struct_pack, (a, b) is row,
// and count(*) is count_star.
type Call struct {
	Span
	// Qualifier is a schema or, in DuckDB's x.f(), the column that is the first argument.
	Qualifier   []string
	Name        string // folded
	Args        []Item
	Distinct    bool
	OrderBy     []Order // inside the parentheses, or WITHIN GROUP
	Filter      Expr
	IgnoreNulls bool
	Over        *Window
}

// Window is an OVER clause.
type Window struct {
	PartitionBy []Expr
	OrderBy     []Order
	Frame       *Frame // nil for the default frame
}

// FrameUnit is what a Frame counts.
type FrameUnit string

// The units of a frame.
const (
	FrameRows   FrameUnit = "ROWS"
	FrameRange  FrameUnit = "RANGE"
	FrameGroups FrameUnit = "GROUPS"
)

// FrameExclusion is what follows EXCLUDE in a Frame. It is empty for no exclusion.
type FrameExclusion string

// The exclusions.
const (
	ExcludeCurrentRow FrameExclusion = "CURRENT ROW"
	ExcludeGroup      FrameExclusion = "GROUP"
	ExcludeTies       FrameExclusion = "TIES"
)

// Frame bounds a window.
type Frame struct {
	Unit       FrameUnit
	Start, End Bound
	Exclude    FrameExclusion
}

// BoundKind is the form of a Bound.
type BoundKind string

// The forms of a bound.
const (
	UnboundedPreceding BoundKind = "UNBOUNDED PRECEDING"
	Preceding          BoundKind = "PRECEDING"
	CurrentRow         BoundKind = "CURRENT ROW"
	Following          BoundKind = "FOLLOWING"
	UnboundedFollowing BoundKind = "UNBOUNDED FOLLOWING"
)

// Bound is one end of a Frame.
type Bound struct {
	Kind   BoundKind
	Offset Expr // for Preceding and Following
}

// Cast converts a value.
type Cast struct {
	Span
	Expr Expr
	// Type is SQL text with the type names in upper case, such as DECIMAL(18, 2) or TEXT[]. Synonyms are not unified.
	Type string
	Try  bool
}

// Interval is INTERVAL value unit. INTERVAL '1 day' is a Cast.
type Interval struct {
	Span
	Value Expr
	Unit  string // singular and in upper case, such as DAY
}

// Case is a searched CASE; CASE x WHEN y arrives as WHEN x = y.
type Case struct {
	Span
	Whens []When
	Else  Expr // nil when left out
}

// When is one branch of a Case.
type When struct{ If, Then Expr }

// SubqueryKind says how a Subquery's rows become a value.
type SubqueryKind string

// The kinds of subquery. x IN (…) is x = ANY (…), and x > ALL (…) is NOT x <= ANY (…).
const (
	ScalarSubquery SubqueryKind = "SCALAR"
	ExistsSubquery SubqueryKind = "EXISTS"
	AnySubquery    SubqueryKind = "ANY"
)

// Subquery is a query used as a value.
type Subquery struct {
	Span
	Kind  SubqueryKind
	Query *Query
	Left  Expr     // for AnySubquery
	Op    Operator // for AnySubquery
}

// Star is *, t.* or COLUMNS(…).
type Star struct {
	Span
	Table   string
	Exclude [][]string // dotted names
	Replace []Item
	Rename  []Rename
	Columns bool // written as COLUMNS(…)
	Pattern Expr // the argument of COLUMNS, unless that is a star
}

// Rename is one entry of a Star's RENAME.
type Rename struct {
	From []string
	To   string
}

// Lambda is lambda x: body. An arrow is a Lambda only as an argument of a function that takes one;
// elsewhere it extracts JSON and is an Operation.
type Lambda struct {
	Span
	Params []string
	Body   Expr
}

func (*ColumnName) expr() {}
func (*Const) expr()      {}
func (*Param) expr()      {}
func (*Positional) expr() {}
func (*Operation) expr()  {}
func (*Call) expr()       {}
func (*Cast) expr()       {}
func (*Interval) expr()   {}
func (*Case) expr()       {}
func (*Subquery) expr()   {}
func (*Star) expr()       {}
func (*Lambda) expr()     {}
func (*Opaque) expr()     {}
