package generic

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// An INSERT ends at whichever comes first. SQL Server takes no more rows, and the others about 1 MB.
const insertRows, insertBytes = 1000, 256 << 10

// loadKinds is keyed by cell.Kind, and has DuckDB's names.
var loadKinds = map[string]string{
	"bool": "boolean", "float32": "double", "float64": "double", "binary": "blob", "utf8": "text", "arrow.json": "text", "arrow.uuid": "text",
	"int8": "int", "int16": "int", "int32": "int", "int64": "bigint", "uint8": "int", "uint16": "int", "uint32": "bigint", "uint64": "decimal(20,0)",
	"date32": "date", "timestamp": "timestamp", "timestamptz": "timestamptz",
}

func loadType(dt arrow.DataType) engine.Type {
	if t, ok := dt.(*arrow.Decimal128Type); ok && t.Precision <= cell.MaxDigits {
		return engine.Type{Kind: engine.KindDecimal, Precision: int(t.Precision), Scale: int(t.Scale)}
	}
	return engine.ParseType(loadKinds[cell.Kind(dt)])
}

func (d driver) Load(ctx context.Context, c *sqldb.Conn, table engine.Name, rows array.RecordReader, created func()) (n int64, err error) {
	var types []engine.Type
	err = sqldb.CreateTable(ctx, c, table, rows.Schema(), func(dt arrow.DataType) (string, error) {
		t := loadType(dt)
		if types = append(types, t); t.Kind == engine.KindOther || d.p.ColumnType(t) == "" {
			return "", cell.Unsupported(string(d.p.SQL), dt)
		}
		return d.p.ColumnType(t), nil
	}, "")
	if err != nil {
		return 0, err
	}
	created()
	var batch []string
	size := 0
	flush := func() error {
		_, err := c.Exec(ctx, "INSERT INTO "+d.p.Table(table)+" VALUES "+strings.Join(batch, ",\n"))
		batch = batch[:0]
		size = 0
		return err
	}
	values := make([]string, len(types))
	err = cell.EachRow(rows, func(row []any) (err error) {
		for i, v := range row {
			if values[i], err = d.p.literal(v, types[i]); err != nil {
				return cell.ColumnError(rows.Schema().Field(i).Name, err)
			}
			size += len(values[i])
		}
		n++
		if batch = append(batch, "("+strings.Join(values, ", ")+")"); len(batch) < insertRows && size < insertBytes {
			return nil
		}
		return flush()
	})
	if err == nil && len(batch) > 0 {
		err = flush()
	}
	return n, err
}

func (p *Product) literal(value any, t engine.Type) (string, error) {
	switch v := value.(type) {
	case bool:
		if p.NumericBooleans {
			return map[bool]string{false: "0", true: "1"}[v], nil
		}
	case int64:
		return strconv.FormatInt(v, 10), nil
	case float32:
		value = float64(v)
	case uuid.UUID:
		value = v.String()
	case []byte:
		if _, err := p.SQL.Literal(""); len(v) == 0 && err != nil {
			return "", err
		}
	case cell.Decimal:
		name, _, _ := strings.Cut(p.Translation.TypeName(t), "(")
		return p.form("decimal literal", v.String(), v.String(), name)
	case cell.Infinity:
		return "", fmt.Errorf("%s has no infinite dates", p.SQL)
	case time.Time:
		switch {
		case v.Year() < 1 || v.Year() > 9999: // Literal refuses it
		case t.Kind == engine.KindDate:
			return p.form("date literal", v.Format(time.DateOnly))
		case t.Zoned:
			return p.form("timestamptz literal", v.UTC().Format("2006-01-02 15:04:05.000000"))
		}
	}
	return p.SQL.Literal(value)
}

func (p *Product) form(name string, args ...string) (string, error) {
	text := p.Translation.Form(name)
	if text == "" {
		return "", fmt.Errorf("%s has no %s", p.SQL, name)
	}
	for i, arg := range args {
		text = strings.ReplaceAll(text, "{"+strconv.Itoa(i)+"}", arg)
	}
	return text, nil
}
