// Package seed reads CSV files as people save them. It never guesses between
// two readings: an ambiguous file is an error that names the setting to give.
package seed

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/textfile"
)

const maxColumns = 10_000

// Error is a fault at a line of the file.
type Error struct {
	Line    int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

func errorAt(line int, format string, args ...any) error {
	return &Error{line, fmt.Sprintf(format, args...)}
}

func clip(text string) string { return fmt.Sprintf("%.60s", text) }
func fold(name string) string { return sqltree.Fold(name) }

// Column is a column's name and DuckDB type.
type Column struct {
	Name, Type string
	// Cast means that [Table.Reader] gives the column as text, to be cast to Type.
	Cast bool
}

// Table is a file's content.
type Table struct {
	// Warnings name a doubtful header, and the values that keep a column from
	// being numbers or dates.
	Warnings []*Error
	columns  []*column
}

var arrowTypes = map[string]arrow.DataType{
	"VARCHAR":   arrow.BinaryTypes.String,
	"BOOLEAN":   arrow.FixedWidthTypes.Boolean,
	"BIGINT":    arrow.PrimitiveTypes.Int64,
	"DOUBLE":    arrow.PrimitiveTypes.Float64,
	"DATE":      arrow.FixedWidthTypes.Date32,
	"TIMESTAMP": &arrow.TimestampType{Unit: arrow.Microsecond},
}

// Parse reads a CSV file.
func Parse(data []byte, opts Options) (*Table, error) {
	text, err := textfile.DecodeAs(data, opts.Encoding)
	if err != nil {
		return nil, err
	}
	s, err := newScanner(text, opts.Settings)
	if err != nil {
		return nil, err
	}
	records, err := s.records(math.MaxInt)
	if err != nil {
		return nil, err
	}
	t, err := layOut(records, opts)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(t.refuseTotal(), t.refuseUnits()); err != nil {
		return nil, err
	}
	number := t.notation(notation{parse: readNumber, conventions: [2]string{".", ","}, setting: "decimal", given: opts.Decimal})
	date := t.notation(notation{parse: readTime, conventions: [2]string{"dmy", "mdy"}, setting: "date_order", given: opts.DateOrder})
	pointMark := t.markBetweenCommas(number)
	for _, c := range t.columns {
		number := number
		if s.Delimiter == "," && !c.contains(",") {
			number.likely = pointMark
		}
		if err := t.read(c, opts.Settings, number, date); err != nil {
			return nil, err
		}
		if err := c.finishNA(opts.Settings); err != nil {
			return nil, err
		}
		c.Cast = arrowTypes[c.Type] == nil
	}
	return t, nil
}

func (t *Table) read(c *column, set Settings, number, date notation) error {
	if c.Type != "" {
		return c.convert(set, number, date)
	}
	if err := c.infer(set, number, date); err != nil || c.Type != "VARCHAR" {
		return err
	}
	warning, err := c.explainText(number, date)
	if warning != nil {
		t.Warnings = append(t.Warnings, warning)
	}
	return err
}

func layOut(records []record, opts Options) (*Table, error) {
	t := &Table{}
	names, rows, err := t.header(records, opts)
	if err != nil {
		return nil, err
	}
	if strings.Join(names, "") == "" {
		return nil, errorAt(1, "the file is empty: it needs at least a header")
	}
	for _, r := range rows {
		if len(r.cells) < len(names) || r.used() > len(names) {
			return nil, errorAt(r.line, "the row has %d values for %d columns: quote values that hold the delimiter, or set csv_settings.delimiter or skip_rows", len(r.cells), len(names))
		}
	}
	for i, name := range names {
		if name != "" {
			t.columns = append(t.columns, &column{Column: Column{Name: name}, rows: rows, index: i})
		}
	}
	for _, d := range opts.Columns {
		i := t.index(d.Name)
		if i < 0 {
			return nil, errorAt(1, "the declared column %q is not among the file's: %s", d.Name, strings.Join(names, ", "))
		}
		// Quotes hold an enum's members or a struct's names, whose case counts.
		typ := strings.TrimSpace(d.Type)
		if !strings.ContainsAny(typ, `'"`) {
			typ = strings.ToUpper(typ)
		}
		t.columns[i].Name, t.columns[i].Type, t.columns[i].declared = d.Name, typ, declare(typ)
	}
	for _, name := range slices.Sorted(maps.Keys(opts.NA)) {
		if name != "" && t.index(name) < 0 {
			return nil, errorAt(1, "the column %q in csv_settings.na_values is not among the file's: %s", name, strings.Join(names, ", "))
		}
	}
	for _, c := range t.columns {
		c.collect(opts.Settings)
	}
	return t, nil
}

func (t *Table) index(name string) int {
	return slices.IndexFunc(t.columns, func(c *column) bool { return fold(c.Name) == fold(name) })
}

// markBetweenCommas returns the likely decimal mark for a column without commas
// in a comma-delimited file. A quoted "1,2" elsewhere may be a list, so it only
// casts doubt on the point: it takes a "1.234,5" to show that points group digits.
func (t *Table) markBetweenCommas(number notation) string {
	if number.likely != "," {
		return "."
	}
	if slices.ContainsFunc(t.columns, func(c *column) bool { return c.contains(".") && c.contains(",") && c.shown(number) == "," }) {
		return ","
	}
	return ""
}

// notation fills in the convention that the columns agree on, if they do.
func (t *Table) notation(n notation) notation {
	for _, c := range t.columns {
		switch shown := c.shown(n); {
		case shown == "":
		case n.likely == "":
			n.likely = shown
		case n.likely != shown:
			n.likely = ""
			return n
		}
	}
	return n
}

// Columns returns the columns in the file's order.
func (t *Table) Columns() []Column {
	cols := make([]Column, len(t.columns))
	for i, c := range t.columns {
		cols[i] = c.Column
	}
	return cols
}

// Hash covers the names, types and values, but not how the file was saved.
func (t *Table) Hash() string {
	h := sha256.New()
	var buf []byte
	for _, c := range t.columns {
		buf = fmt.Appendf(buf[:0], "\n%q %q", c.Name, c.Type)
		for _, v := range c.values {
			switch {
			case v == nil:
				buf = append(buf, '-')
			case c.Type == "DOUBLE":
				buf = fmt.Appendf(buf, "%q", strings.TrimSuffix(*v, ".0"))
			default:
				buf = fmt.Appendf(buf, "%q", *v)
			}
		}
		h.Write(buf)
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// Reader returns a new stream of the rows.
func (t *Table) Reader() (array.RecordReader, error) {
	fields := make([]arrow.Field, len(t.columns))
	for i, c := range t.columns {
		fields[i] = arrow.Field{Name: c.Name, Type: arrowTypes[c.Type], Nullable: true}
		if c.Cast {
			fields[i].Type = arrow.BinaryTypes.String
		}
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	defer b.Release()
	for i, c := range t.columns {
		for row, v := range c.values {
			if err := appendValue(b.Field(i), v); err != nil {
				return nil, errorAt(c.rows[row].line, "%q in column %s is not a valid %s", clip(*v), c.Name, c.Type)
			}
		}
	}
	batch := b.NewRecordBatch()
	defer batch.Release()
	return array.NewRecordReader(b.Schema(), []arrow.RecordBatch{batch})
}

func appendValue(b array.Builder, v *string) error {
	if v == nil {
		b.AppendNull()
		return nil
	}
	switch b := b.(type) {
	case *array.StringBuilder:
		b.Append(*v) // AppendValueFromString would take "(null)" for NULL
		return nil
	case *array.Date32Builder:
		return b.AppendValueFromString((*v)[:len(dateLayout)])
	case *array.TimestampBuilder:
		return b.AppendValueFromString(strings.TrimSuffix(*v, utcSuffix))
	}
	return b.AppendValueFromString(*v)
}
