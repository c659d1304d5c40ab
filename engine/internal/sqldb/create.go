package sqldb

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
)

// CreateTable creates an empty table for a stream. typeOf spells a plain Arrow
// type, and options end the statement.
func CreateTable(ctx context.Context, s engine.Session, table engine.Name, schema *arrow.Schema, typeOf func(arrow.DataType) (string, error), options string) error {
	columns, err := cell.Declare(schema, typeOf)
	if err != nil {
		return err
	}
	for i, typ := range columns {
		columns[i] = s.Dialect().Quote(schema.Field(i).Name) + " " + typ
	}
	_, err = s.Exec(ctx, "CREATE TABLE "+s.Dialect().Table(table)+" ("+strings.Join(columns, ", ")+")"+options)
	return Unplaced(err)
}
