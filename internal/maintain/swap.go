package maintain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// KeyColumn is the one column of the queries that a Stager is given.
const KeyColumn = "__il_key"

// Stager runs a query of distinct values into a working table.
type Stager func(ctx context.Context, query string) (Values, error)

// Values is a working table of the values of one key.
type Values struct {
	// Table is its quoted name.
	Table string
	// Count includes NULL, and Null says whether that is among them.
	Count int64
	Null  bool
	// Min and Max are expressions for the ends of a key that is an integer or a time. They are optional, and help to skip blocks.
	Min, Max string
	Time     bool
}

// has returns a condition that holds if an expression has one of the values. It is standard SQL.
func (v Values) has(expr string) string {
	in := expr + " IN (SELECT " + KeyColumn + " FROM " + v.Table + ")"
	if v.Min != "" && !v.Null {
		return "(" + expr + " BETWEEN " + v.Min + " AND " + v.Max + " AND " + in + ")"
	}
	if v.Null {
		return "(" + in + " OR " + expr + " IS NULL)"
	}
	return in
}

// Swap is the rows of the query that some changes touch. It reads only the inputs' present rows.
type Swap struct {
	// Where picks the old rows by their Columns, in any dialect. Query gives those that take their place.
	Where, Query string
	Columns      []string
}

// Swap returns what brings the table up to date, or nil if no row is touched. changed maps the name of each
// input that has changed to that of a table of the rows that came or went. None of them may have an Obstacle.
func (p *Plan) Swap(ctx context.Context, changed map[string]string, stage Stager) (*Swap, error) {
	f := &finder{Plan: p, changed: changed, stager: stage, staged: map[string]Values{}}
	// Mentions with the same keys share a query.
	groups := map[string][]sqltree.TableRef{}
	for _, ref := range p.summary.Tables {
		if changed[sqltree.DuckDB.Quote(ref.Name...)] == "" {
			continue
		}
		var columns []string
		for _, k := range p.keysOf(ref).keys {
			columns = append(columns, k.column)
		}
		name := sqltree.DuckDB.Quote(columns...)
		groups[name] = append(groups[name], ref)
	}
	var wheres, queries, columns []string
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		keys, err := f.touched(ctx, groups[name])
		if err != nil {
			return nil, err
		}
		if keys == nil {
			continue
		}
		var picks []string
		for _, k := range keys {
			picks = append(picks, k.values.has(sqltree.DuckDB.Quote(k.column)))
			columns = append(columns, k.column)
		}
		where := strings.Join(picks, " AND ")
		text := p.summary.Rewrite(p.query.Tree.SQL, sqltree.Rewrites{Table: func(i int) string { return p.cut(p.summary.Tables[i], keys) }})
		query := "SELECT * FROM (\n" + text.SQL + "\n) AS _model WHERE " + where
		if len(wheres) > 0 { // an earlier query has given those rows
			query += " AND NOT coalesce(" + strings.Join(wheres, " OR ") + ", FALSE)"
		}
		wheres = append(wheres, where)
		queries = append(queries, query)
	}
	if wheres == nil {
		return nil, nil
	}
	slices.Sort(columns)
	return &Swap{Where: "(" + strings.Join(wheres, " OR ") + ")", Query: strings.Join(queries, "\nUNION ALL\n"), Columns: slices.Compact(columns)}, nil
}

// finder finds the keys that one set of changes touches.
type finder struct {
	*Plan
	changed map[string]string
	stager  Stager
	staged  map[string]Values // by query
}

type touchedKey struct {
	column string
	values Values
}

// touched returns the values of each key that some mentions' changes touch, or nil if they touch no row.
func (f *finder) touched(ctx context.Context, mentions []sqltree.TableRef) ([]touchedKey, error) {
	var keys []touchedKey
	for i, k := range f.keysOf(mentions[0]).keys {
		var parts []string
		for _, ref := range mentions {
			for _, path := range f.keysOf(ref).keys[i].route.Paths {
				found, err := f.follow(ctx, ref, path)
				if err != nil {
					return nil, err
				}
				parts = append(parts, found...)
			}
		}
		values, err := f.stage(ctx, parts)
		if err != nil || values.Count == 0 {
			return nil, err
		}
		keys = append(keys, touchedKey{k.column, values})
	}
	return keys, nil
}

// follow returns the queries whose union has the values at the end of a path.
func (f *finder) follow(ctx context.Context, ref sqltree.TableRef, path sqltree.Path) ([]string, error) {
	from := f.changed[sqltree.DuckDB.Quote(ref.Name...)]
	if filter, ok := f.cuts.Filter(ref); ok && f.filters(ref) {
		from += " WHERE " + filter.SQL()
	}
	parts := []string{selectKey(path.First, from)}
	for _, hop := range path.Hops {
		values, err := f.stage(ctx, parts)
		if err != nil || values.Count == 0 {
			return nil, err
		}
		table, where := sqltree.DuckDB.Quote(hop.Table...), " WHERE "+values.has(hop.From)
		parts = []string{selectKey(hop.To, table+where)}
		if changes := f.changed[table]; changes != "" {
			parts = append(parts, selectKey(hop.To, changes+where))
		}
	}
	return parts, nil
}

// filters reports whether a table's filter is of a kind that can fail on no row.
func (f *finder) filters(ref sqltree.TableRef) bool {
	_, _, ok := f.Filter(sqltree.DuckDB.Quote(ref.Name...))
	return ok
}

func selectKey(expr, from string) string {
	return "SELECT " + expr + " AS " + KeyColumn + " FROM " + from
}

func (f *finder) stage(ctx context.Context, parts []string) (Values, error) {
	if len(parts) == 0 {
		return Values{}, nil
	}
	query := "SELECT DISTINCT " + KeyColumn + " FROM (" + strings.Join(parts, " UNION ALL ") + ") AS _keys"
	values, known := f.staged[query]
	if known {
		return values, nil
	}
	values, err := f.stager(ctx, query)
	f.staged[query] = values
	return values, err
}

// cut returns the rows of a mention that decide the keys' rows, or "" if that takes all of them.
func (p *Plan) cut(ref sqltree.TableRef, keys []touchedKey) string {
	var conditions []string
	for _, k := range keys {
		cut := p.cuts.Cut(k.column, ref)
		if cut.Obstacle != "" || k.values.Null && !cut.Nulls || !p.evaluates(cut.SQL()) {
			continue
		}
		conditions = append(conditions, k.values.has(cut.SQL()))
		if cut.Column != "" && k.values.Time && !k.values.Null {
			conditions = append(conditions, fmt.Sprintf("%s BETWEEN %s - to_microseconds(%d) AND %s + to_microseconds(%d)",
				sqltree.DuckDB.Quote(cut.Column), k.values.Min, cut.Before.Microseconds(), k.values.Max, cut.After.Microseconds()))
		}
	}
	if conditions == nil {
		return ""
	}
	table, where := sqltree.DuckDB.Quote(ref.Name...), strings.Join(conditions, " AND ")
	if p.query.Small[table] { // as a semi join, the cut can lead DuckDB to a far worse order for a query's many joins
		where = "coalesce(" + where + ", FALSE)"
	}
	return "(SELECT * FROM " + table + " WHERE " + where + ")"
}
