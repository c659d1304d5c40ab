package diff

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"time"

	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/materialize"
)

// bound limits the query to recent rows, and returns where they start. It counts
// back from the data rather than the clock, so that a stale table is not found
// equal for want of rows. Rows with no cursor value are always compared.
func (q *query) bound(ctx context.Context) (string, error) {
	if q.Bound == (materialize.Span{}) || !q.inBoth(q.Cursor) {
		return "", nil
	}
	left, _ := contract.Find(q.Left.Columns, q.Cursor)
	right, _ := contract.Find(q.Right.Columns, q.Cursor)
	cursor, find := q.d.Quote(right.Name), q.integerStart
	if commonNumber(left.Type, right.Type) != integer {
		cursor, find = "CAST("+cursor+" AS "+q.d.Types.OrStandard().Timestamp+")", q.timeStart
	}
	start, err := find(ctx, fmt.Sprintf("SELECT max(m) FROM (SELECT max(%[1]s) AS m FROM %s UNION ALL SELECT max(%[1]s) FROM %[3]s) latest",
		cursor, q.d.Table(q.Left.Name), q.d.Table(q.Right.Name)))
	if err != nil || start == nil {
		return "", err
	}
	literal, err := q.d.SQL.Literal(start)
	q.where = fmt.Sprintf(" WHERE %[1]s >= %s OR %[1]s IS NULL", cursor, literal)
	if t, ok := start.(time.Time); ok {
		return t.Format(time.RFC3339Nano), err
	}
	return fmt.Sprint(start), err
}

func (q *query) integerStart(ctx context.Context, latest string) (any, error) {
	if q.Bound.Months != 0 {
		return nil, model.Invalid("the cursor %s is an integer, so the bound cannot be in months or years", q.Cursor)
	}
	var n sql.NullInt64
	back := q.Bound.Count + int64(q.Bound.Duration/time.Second)
	if err := q.scan(ctx, latest, []any{&n}, nil); err != nil || !n.Valid || n.Int64 < math.MinInt64+back {
		return nil, err
	}
	return n.Int64 - back, nil
}

func (q *query) timeStart(ctx context.Context, latest string) (any, error) {
	if q.Bound.Count != 0 {
		return nil, model.Invalid("the cursor %s is a time, so the bound needs a unit, as in 7d", q.Cursor)
	}
	var t sql.NullTime
	if err := q.scan(ctx, latest, []any{&t}, nil); err != nil || !t.Valid {
		return nil, err
	}
	start := t.Time.UTC().AddDate(0, -q.Bound.Months, 0)
	if start.Day() != t.Time.UTC().Day() { // that month is too short
		start = start.AddDate(0, 0, -start.Day())
	}
	return start.Add(-q.Bound.Duration), nil
}
