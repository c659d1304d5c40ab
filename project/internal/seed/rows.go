package seed

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory/mallocator"
)

// version covers the names, types and values, but not how the file was saved.
// It enters the fingerprint, so how it is made is part of the stored format.
func (t *table) version() string {
	const chunk = 32 << 10
	h := sha256.New()
	var buf []byte
	for _, c := range t.columns {
		buf = fmt.Appendf(buf, "\n%q %q", c.name, c.typ)
		for row := range t.body.len() {
			switch v, ok := c.value(row); {
			case !ok:
				buf = append(buf, '-')
			case c.typ == "DOUBLE":
				buf = appendQuoted(buf, strings.TrimSuffix(v, ".0"))
			default:
				buf = appendQuoted(buf, v)
			}
			if len(buf) > chunk {
				h.Write(buf)
				buf = buf[:0]
			}
		}
	}
	h.Write(buf)
	return fmt.Sprintf("%x", h.Sum(buf[:0]))
}

// appendQuoted is strconv.AppendQuote, several times faster on plain ASCII.
func appendQuoted(buf []byte, text string) []byte {
	for i := range len(text) {
		if b := text[i]; b < ' ' || b > '~' || b == '"' || b == '\\' {
			return strconv.AppendQuote(buf, text)
		}
	}
	return append(append(append(buf, '"'), text...), '"')
}

// arrowTypes are the types that the rows are given in. Any other is given as text, and cast.
var arrowTypes = map[string]arrow.DataType{
	"VARCHAR":   arrow.BinaryTypes.String,
	"BOOLEAN":   arrow.FixedWidthTypes.Boolean,
	"BIGINT":    arrow.PrimitiveTypes.Int64,
	"DOUBLE":    arrow.PrimitiveTypes.Float64,
	"DATE":      arrow.FixedWidthTypes.Date32,
	"TIMESTAMP": &arrow.TimestampType{Unit: arrow.Microsecond},
}

// reader returns a new stream of the rows.
func (t *table) reader() array.RecordReader {
	const batchCells = 1 << 18
	fields := make([]arrow.Field, len(t.columns))
	for i, c := range t.columns {
		fields[i] = arrow.Field{Name: c.name, Type: arrow.BinaryTypes.String, Nullable: true}
		if typ := arrowTypes[c.typ]; typ != nil {
			fields[i].Type = typ
		}
	}
	schema := arrow.NewSchema(fields, nil)
	return array.ReaderFromIter(schema, func(yield func(arrow.RecordBatch, error) bool) {
		size := max(batchCells/len(fields), 1024)
		for from := 0; from < t.body.len(); from += size {
			if batch, err := t.batch(schema, from, min(from+size, t.body.len())); !yield(batch, err) || err != nil {
				return
			}
		}
	})
}

func (t *table) batch(schema *arrow.Schema, from, to int) (arrow.RecordBatch, error) {
	// C's memory is free once a batch is released, where Go's would pile up until a collection.
	b := array.NewRecordBuilder(mallocator.NewMallocator(), schema)
	defer b.Release()
	b.Reserve(to - from)
	for row := from; row < to; row++ {
		for i, c := range t.columns {
			if v, ok := c.value(row); !ok {
				b.Field(i).AppendNull()
			} else if err := appendValue(b.Field(i), v); err != nil {
				return nil, c.fault(row, "is not a valid %s: %v", c.typ, err)
			}
		}
	}
	return b.NewRecordBatch(), nil
}

func appendValue(b array.Builder, v string) error {
	switch b := b.(type) {
	case *array.StringBuilder:
		b.Append(v) // AppendValueFromString would take "(null)" for NULL
		return nil
	case *array.Date32Builder:
		if t, ok := isoTime(v[:len(time.DateOnly)]); ok {
			b.Append(arrow.Date32FromTime(t))
			return nil
		}
	case *array.TimestampBuilder:
		v = strings.TrimSuffix(v, utcSuffix)
		if t, ok := isoTime(v); ok {
			b.Append(arrow.Timestamp(t.UnixMicro()))
			return nil
		}
	}
	return b.AppendValueFromString(v)
}
