package mysql

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// An INSERT stays well under the server's limits on packets and placeholders.
const (
	insertBytes  = 1 << 20
	insertValues = 30_000
)

// Load uses INSERT, because LOAD DATA LOCAL turns bad values into warnings.
func (d *driver) Load(ctx context.Context, c *sqldb.Conn, table engine.Name, rows array.RecordReader, created func()) (int64, error) {
	schema := rows.Schema()
	if err := sqldb.CreateTable(ctx, c, table, schema, loadType, " CHARACTER SET utf8mb4 COLLATE "+d.collation); err != nil {
		return 0, err
	}
	created()

	var (
		args  []any
		size  int
		total int64
	)
	tuple := ",(" + sqldb.Marks(schema.NumFields()) + ")"
	send := func() error {
		n, err := c.Exec(ctx, "INSERT INTO "+dialect.Table(table)+" VALUES "+strings.Repeat(tuple, len(args)/schema.NumFields())[1:], args...)
		total, args, size = total+n, args[:0], 0
		return err
	}
	err := cell.EachRow(rows, func(row []any) error {
		for i, v := range row {
			arg, err := argument(v)
			if err != nil {
				return cell.ColumnError(schema.Field(i).Name, err)
			}
			args, size = append(args, arg), size+sqldb.Size(arg)
		}
		if size < insertBytes && len(args) < insertValues {
			return nil
		}
		return send()
	})
	if err == nil && len(args) > 0 {
		err = send()
	}
	return total, err
}

// argument turns a cell's value into one for the driver that outlives its batch.
func argument(v any) (any, error) {
	switch v := v.(type) {
	case string:
		return strings.Clone(v), nil
	case float32:
		return argument(float64(v))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("MySQL has no %v", v)
		}
	case time.Time:
		if v.Year() < 1 || v.Year() > 9999 {
			return nil, fmt.Errorf("MySQL has no year %d", v.Year())
		}
		// As text, since the driver would send Go's zero time as 0000-00-00.
		return strings.TrimSuffix(v.Format("2006-01-02 15:04:05.999999"), " 00:00:00"), nil
	case cell.Infinity:
		return nil, errors.New("MySQL has no infinite dates")
	case fmt.Stringer:
		return v.String(), nil
	}
	return v, nil
}
