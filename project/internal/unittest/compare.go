package unittest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/rowdiff"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// compare looks at the expected columns, by name. The order of rows does not count, but repeats do.
func (c comparison) compare(ctx context.Context, wh *interlace.Warehouse, i int) error {
	db := model.EnginesOf(wh).Home
	gotFrom, wantFrom := gotName(i), wantName(i)
	if c.want == nil {
		wantFrom = gotFrom + " WHERE false"
	}
	got, err1 := db.Describe(ctx, "FROM "+gotFrom)
	want, err2 := db.Describe(ctx, "FROM "+wantFrom)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	byName := map[string]engine.Column{}
	var has []string
	for _, column := range got {
		byName[sqltree.Fold(column.Name)] = column
		has = append(has, column.Name)
	}
	var names, gotList, wantList []string
	var text []bool
	for _, w := range want {
		g, ok := byName[sqltree.Fold(w.Name)]
		if !ok {
			return fmt.Errorf("%s has no column %s, only %s", c.label, w.Name, strings.Join(has, ", "))
		}
		form := commonForm(g.Type, w.Type)
		names = append(names, w.Name)
		gotList = append(gotList, form(sqltree.DuckDB.Quote(g.Name)))
		wantList = append(wantList, form(sqltree.DuckDB.Quote(w.Name)))
		text = append(text, !engine.ParseType(g.Type).Numeric() && engine.ParseType(g.Type).Kind != engine.KindBoolean)
	}
	// The union gives both sides one type, and so one spelling.
	query := fmt.Sprintf("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM (SELECT true, %s FROM %s UNION ALL SELECT false, %s FROM %s)",
		strings.Join(gotList, ", "), gotFrom, strings.Join(wantList, ", "), wantFrom)
	sides, err := readSides(ctx, db, query, text)
	if err != nil {
		return fmt.Errorf("compare the rows of %s: %w", c.label, err)
	}
	if diff := rowdiff.Lines(strings.Join(names, "\t"), sides[true], sides[false]); diff != "" {
		return fmt.Errorf("the rows of %s differ:\n%s", c.label, diff)
	}
	return nil
}

// commonForm returns how to write a column of either type so that equal values
// come out alike, and none is rounded into another.
func commonForm(gotType, wantType string) func(column string) string {
	got, want := engine.ParseType(gotType), engine.ParseType(wantType)
	cast := func(typ string) func(string) string {
		return func(column string) string { return "CAST(" + column + " AS " + typ + ")" }
	}
	switch {
	case got.Kind == engine.KindFloat && want.Numeric():
		// Through text, 0.1 becomes the float nearest to it. Adding 0 makes -0 into 0.
		return func(column string) string { return cast(gotType)(cast("VARCHAR")(column)) + " + 0" }
	case got.Numeric() && want.Kind == engine.KindFloat:
		return func(column string) string { return cast("DOUBLE")(cast("VARCHAR")(column)) + " + 0" }
	case got.Numeric() && want.Numeric():
		return func(column string) string {
			return "regexp_replace(" + cast("VARCHAR")(column) + `, '\.0*$|(\.\d*[1-9])0+$', '\1')`
		}
	case want.Kind != engine.KindText:
	case got.Kind == engine.KindDate, got.Kind == engine.KindTimestamp && !got.Zoned && got.Scale < 6:
		return cast("TIMESTAMP")
	case got.Kind == engine.KindTimestamp, got.Kind == engine.KindTime, got.Kind == engine.KindInterval, got.Kind == engine.KindUUID:
		return cast(gotType)
	}
	return func(column string) string { return column }
}

// readSides returns the rows as lines, by their first column. Text is quoted, so that it cannot pass for NULL.
func readSides(ctx context.Context, db engine.Session, query string, text []bool) (sides map[bool][]string, err error) {
	rows, err := db.Query(ctx, query)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	var side bool
	values, dest := make([]sql.NullString, len(text)), []any{&side}
	for i := range values {
		dest = append(dest, &values[i])
	}
	sides = map[bool][]string{}
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return nil, err
		}
		cells := make([]string, len(values))
		for i, v := range values {
			switch {
			case !v.Valid:
				cells[i] = "NULL"
			case text[i] || v.String == "NULL":
				cells[i] = strconv.Quote(v.String)
			default:
				cells[i] = v.String
			}
		}
		sides[side] = append(sides[side], strings.Join(cells, "\t"))
	}
	return sides, rows.Err()
}
