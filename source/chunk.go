package source

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// chunk is a table of net rows as text, which queries call _new. Its columns are
// deleted; unchanged, with a 1 for each such value; v0, v1… for the values; and
// o0, o1… for the origin's key.
type chunk struct {
	table   string
	dialect *engine.Dialect
	columns []engine.Column
}

func (a *applier) load(ctx context.Context) (chunk, error) {
	fields := []arrow.Field{{Name: "deleted", Type: arrow.FixedWidthTypes.Boolean}}
	text := func(name string) {
		fields = append(fields, arrow.Field{Name: name, Type: arrow.BinaryTypes.String, Nullable: true})
	}
	text("unchanged")
	for i := range a.columns {
		text(fmt.Sprint("v", i))
	}
	for i := range a.key {
		text(fmt.Sprint("o", i))
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	defer builder.Release()
	builder.Reserve(len(a.rows))
	for _, r := range a.rows {
		r.appendTo(builder.Fields())
	}
	batch := builder.NewRecordBatch()
	defer batch.Release()
	stream, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	if err != nil {
		return chunk{}, err
	}
	defer stream.Release()
	d := a.b.Tx.Dialect()
	name := engine.Name{Schema: a.b.Target.Schema, Table: d.Fit(a.b.Target.Table, "__chunk")}
	_, err = a.b.Tx.Load(ctx, name, stream)
	return chunk{table: d.Table(name), dialect: d, columns: a.columns}, err
}

func (r netRow) appendTo(fields []array.Builder) {
	fields[0].(*array.BooleanBuilder).Append(r.deleted)
	var mask []byte
	for i := 0; r.origin != nil && i < len(r.values); i++ {
		if mask = append(mask, '0'); isUnchanged(r.values[i]) {
			mask[i] = '1'
		}
	}
	fields[1].(*array.StringBuilder).Append(string(mask))
	for i, field := range fields[2:] {
		var v any
		if i < len(r.values) {
			v = r.values[i]
		} else if r.origin != nil {
			v = r.origin[i-len(r.values)]
		}
		if text, ok := v.(string); ok {
			field.(*array.StringBuilder).Append(text)
		} else {
			field.AppendNull()
		}
	}
}

// cast reads a column of the chunk as the type of one of the table's.
func (c chunk) cast(name string, column int) string {
	typ, text := c.columns[column].Type, "_new."+name
	switch kind, duck := c.dialect.ParseType(typ).Kind, c.dialect.SQL == sqltree.DuckDB; {
	case kind == engine.KindBlob && duck:
		return "unhex(" + text + ")"
	case kind == engine.KindBlob:
		return "decode(" + text + ", 'hex')"
	case duck && (kind == engine.KindDate || kind == engine.KindTimestamp): // it puts the era after the day
		text = fmt.Sprintf(`CASE WHEN suffix(%s, ' BC') THEN regexp_replace(%[1]s, '^(\S+)(.*) BC$', '\1 (BC)\2') ELSE %[1]s END`, text)
	}
	return c.dialect.Cast(text, typ)
}

func (c chunk) value(column int) string        { return c.cast(fmt.Sprint("v", column), column) }
func (c chunk) origin(part, column int) string { return c.cast(fmt.Sprint("o", part), column) }

// valueOrStored takes an unchanged value from _old.
func (c chunk) valueOrStored(column int) string {
	stored := "_old." + c.dialect.Quote(c.columns[column].Name)
	value := fmt.Sprintf("CASE WHEN substr(_new.unchanged, %d, 1) = '1' THEN %s ELSE %s END", column+1, stored, c.value(column))
	return c.dialect.Cast(value, c.columns[column].Type)
}
