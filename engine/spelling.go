package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

// UpdateForm is a way to update one table from another.
type UpdateForm int

// The forms.
const (
	// UpdateMerge is MERGE INTO t USING s ON ….
	UpdateMerge UpdateForm = iota
	// UpdateFrom is UPDATE t SET … FROM s WHERE ….
	UpdateFrom
	// UpdateJoin is UPDATE t JOIN s ON … SET ….
	UpdateJoin
	// UpdateNone refuses, at plan time, the strategies that match rows by key.
	UpdateNone
)

// Types names the types of the columns that strategies add or widen.
type Types struct {
	// Text has no limit on its length.
	Text string
	// Timestamp has microseconds and no time zone. It is valid in a CAST.
	Timestamp string
	BigInt    string
	Double    string
	Boolean   string
	// Refine, if set, corrects what [ParseType] makes of a name that means
	// something else on this engine.
	Refine func(Type) Type
}

// OrStandard returns t with a standard name in place of each empty one.
func (t Types) OrStandard() Types {
	t.Text = cmp.Or(t.Text, "VARCHAR")
	t.Timestamp = cmp.Or(t.Timestamp, "TIMESTAMP")
	t.BigInt = cmp.Or(t.BigInt, "BIGINT")
	t.Double = cmp.Or(t.Double, "DOUBLE PRECISION")
	t.Boolean = cmp.Or(t.Boolean, "BOOLEAN")
	return t
}

// Spelling is where an adapter departs from standard SQL. A nil function means
// the standard form. Callers use the methods of [Dialect] of the same names.
// Arguments are SQL, already quoted; typ is a type as Describe spells it.
type Spelling struct {
	Same      func(a, b string) string
	SameKey   func(a, b, typ string) string
	Text      func(expr, typ string) string
	Bytewise  func(text string) string
	Cast      func(expr, typ string) string
	TryCast   func(expr, typ string) string
	AlterType func(table, column, typ string) string
	Rename    func(from, to Name) string
	Checksum  func(columns []Column) string
	Micros    func(timestamp string) string
	NoRows    func(columns []Column) string

	// Concat joins texts, giving NULL if any is NULL.
	Concat func(texts ...string) string
	// MD5 gives a text's digest as 32 lower-case hexadecimal digits.
	MD5 func(text string) string
	// HexNumber reads 15 hexadecimal digits as a number whose sum does not overflow.
	HexNumber func(text string) string
	// Analyze gathers a new table's statistics. Nil means that there is no need.
	Analyze func(table string) string
	// Compact gives the statements that merge the files which many small writes
	// have left in a table. Nil means that the engine sees to that itself.
	Compact func(table string) []string
	// Index makes sure that a table has an index on a key. Nil means that the
	// engine joins well without one.
	Index func(ctx context.Context, s Session, table Name, key []Column) error
	// Export is a query that writes another's rows to a local file, in the
	// format "parquet", "csv" or "json", and gives their number. Nil means that
	// the engine cannot.
	Export func(query, path, format string) string
}

// Same returns a condition that holds if a equals b, or both are NULL.
func (d *Dialect) Same(a, b string) string {
	if f := d.Spelling.Same; f != nil {
		return f(a, b)
	}
	return "(" + a + " IS NOT DISTINCT FROM " + b + ")"
}

// SameKey is like [Dialect.Same], in a form that the engine can join on quickly.
func (d *Dialect) SameKey(a, b, typ string) string {
	if f := d.Spelling.SameKey; f != nil {
		return f(a, b, typ)
	}
	return d.Same(a, b)
}

// Text returns expr as text, which differs for different values of the type.
func (d *Dialect) Text(expr, typ string) string {
	if f := d.Spelling.Text; f != nil {
		return f(expr, typ)
	}
	return "CAST(" + expr + " AS VARCHAR)"
}

// Bytewise returns text in a form that compares exactly, whatever its collation.
func (d *Dialect) Bytewise(text string) string {
	if f := d.Spelling.Bytewise; f != nil {
		return f(text)
	}
	return text
}

// Cast returns expr ready to be stored in a column of the type.
func (d *Dialect) Cast(expr, typ string) string {
	if f := d.Spelling.Cast; f != nil {
		return f(expr, typ)
	}
	return "CAST(" + expr + " AS " + typ + ")"
}

// TryCast is like [Dialect.Cast], but gives NULL rather than failing if the engine can.
func (d *Dialect) TryCast(expr, typ string) string {
	if f := d.Spelling.TryCast; f != nil {
		return f(expr, typ)
	}
	return d.Cast(expr, typ)
}

// AlterType returns the statement that gives a column another type.
func (d *Dialect) AlterType(table Name, c Column) string {
	if f := d.Spelling.AlterType; f != nil {
		return f(d.Table(table), d.Quote(c.Name), c.Type)
	}
	return "ALTER TABLE " + d.Table(table) + " ALTER COLUMN " + d.Quote(c.Name) + " SET DATA TYPE " + c.Type
}

// Rename returns the statement that renames a table within its schema.
func (d *Dialect) Rename(from, to Name) string {
	if f := d.Spelling.Rename; f != nil {
		return f(from, to)
	}
	return "ALTER TABLE " + d.Table(from) + " RENAME TO " + d.Quote(to.Table)
}

// Micros returns a timestamp that has no zone as a BIGINT of microseconds since 1970.
func (d *Dialect) Micros(timestamp string) string {
	if f := d.Spelling.Micros; f != nil {
		return f(timestamp)
	}
	return "CAST(EXTRACT(EPOCH FROM " + timestamp + ") * 1000000 AS BIGINT)"
}

// NoRows returns a subquery or a call, for a FROM clause, with these columns and no rows.
func (d *Dialect) NoRows(columns []Column) string {
	if f := d.Spelling.NoRows; f != nil {
		return f(columns)
	}
	items := make([]string, len(columns))
	for i, c := range columns {
		items[i] = "CAST(NULL AS " + c.Type + ") AS " + d.Quote(c.Name)
	}
	return "(SELECT " + strings.Join(items, ", ") + " WHERE false)"
}

// RowHash returns an expression for a digest, as text, of a row's values in
// these columns. NULL differs from every value, and a value from its neighbour.
// Strategies store it, so it must never change.
func (d *Dialect) RowHash(columns []Column) string {
	cells := []string{"''"}
	for _, c := range columns {
		text := d.Text(d.Quote(c.Name), c.Type)
		length := d.Text("length("+text+")", d.Types.OrStandard().BigInt)
		cells = append(cells, "coalesce("+d.concat(length, "':'", text)+", '-')")
	}
	return d.md5(d.concat(cells...))
}

// GroupHash returns an aggregate, as text, of a column that holds [Dialect.RowHash].
// It ignores the order of rows and counts repeats. Like RowHash, it may be stored.
func (d *Dialect) GroupHash(rowHash string) string {
	bigint := d.Types.OrStandard().BigInt
	parts := []string{d.Text("count(*)", bigint)}
	for _, from := range []int{1, 16} {
		number := d.hexNumber(fmt.Sprintf("substr(%s, %d, 15)", rowHash, from))
		parts = append(parts, "':'", d.Text("coalesce(sum("+number+"), 0)", bigint))
	}
	return d.md5(d.concat(parts...))
}

// Checksum returns an aggregate, as text, that is equal for equal multisets of
// rows in these columns. Compare it only with another from the same process.
func (d *Dialect) Checksum(columns []Column) string {
	if f := d.Spelling.Checksum; f != nil {
		return f(columns)
	}
	return d.GroupHash(d.RowHash(columns))
}

func (d *Dialect) concat(texts ...string) string {
	if f := d.Spelling.Concat; f != nil {
		return f(texts...)
	}
	return balanced(texts)
}

// balanced nests || as a shallow tree: parsers limit the depth of an expression.
func balanced(texts []string) string {
	if len(texts) <= 8 {
		return "(" + strings.Join(texts, " || ") + ")"
	}
	half := len(texts) / 2
	return "(" + balanced(texts[:half]) + " || " + balanced(texts[half:]) + ")"
}

func (d *Dialect) md5(text string) string {
	if f := d.Spelling.MD5; f != nil {
		return f(text)
	}
	return "md5(" + text + ")"
}

func (d *Dialect) hexNumber(text string) string {
	if f := d.Spelling.HexNumber; f != nil {
		return f(text)
	}
	return "CAST('0x' || " + text + " AS BIGINT)"
}
