package materialize

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

func sameName(a, b string) bool { return sqltree.Fold(a) == sqltree.Fold(b) }

func find(columns []engine.Column, name string) (engine.Column, bool) {
	for _, c := range columns {
		if sameName(c.Name, name) {
			return c, true
		}
	}
	return engine.Column{}, false
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return sameName(other, name) })
}

// byName indexes columns by their folded names.
func byName(columns []engine.Column) map[string]engine.Column {
	index := make(map[string]engine.Column, len(columns))
	for _, c := range columns {
		index[sqltree.Fold(c.Name)] = c
	}
	return index
}

// pick returns the named columns, spelled as the table spells them.
func pick(columns []engine.Column, wanted ...string) ([]engine.Column, error) {
	index := byName(columns)
	picked := make([]engine.Column, len(wanted))
	for i, name := range wanted {
		c, ok := index[sqltree.Fold(name)]
		if !ok {
			return nil, fmt.Errorf("the strategy needs a column %q, but there are only %s", name, strings.Join(names(columns), ", "))
		}
		picked[i] = c
	}
	return picked, nil
}

func without(columns []engine.Column, unwanted ...string) []engine.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c engine.Column) bool { return hasName(unwanted, c.Name) })
}

// shared returns the columns that others have too.
func shared(columns, others []engine.Column) []engine.Column {
	return without(columns, names(without(columns, names(others)...))...)
}

func (b *Build) hasColumns(names []string) bool {
	_, err := pick(b.Existing, names...)
	return err == nil
}

func each(columns []engine.Column, f func(engine.Column) string) []string {
	out := make([]string, len(columns))
	for i, c := range columns {
		out[i] = f(c)
	}
	return out
}

func names(columns []engine.Column) []string {
	return each(columns, func(c engine.Column) string { return c.Name })
}

func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(slices.Clone(texts), func(s string) bool { return s == "" })
}

func commas(parts []string) string { return strings.Join(parts, ", ") }

// anyOf nests OR as a shallow tree, because parsers limit an expression's depth.
func anyOf(conditions []string) string {
	switch n := len(conditions); {
	case n == 0:
		return "FALSE"
	case n > 8:
		conditions = []string{anyOf(conditions[:n/2]), anyOf(conditions[n/2:])}
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

// filter returns the rows of a query that meet a condition, which may be empty.
func filter(query, where string) string {
	if where == "" {
		return query
	}
	return "SELECT * FROM " + subquery(query, "_source") + " WHERE " + where
}

// subquery puts its parenthesis on a new line, in case the query ends in a comment.
func subquery(query, alias string) string { return "(" + query + "\n) AS " + alias }

func (b *Build) dialect() *engine.Dialect { return b.Tx.Dialect() }

// table returns a table for a FROM clause. Target comes with the changes in its draft.
func (b *Build) table(n engine.Name) string {
	if n == b.Target && b.draft() != nil {
		return b.targetAs(b.self())
	}
	return b.dialect().Table(n)
}

func (b *Build) target() string { return b.table(b.Target) }

func (b *Build) targetAs(alias string) string {
	if d := b.draft(); d != nil && d.Begun {
		return subquery(d.Result(b.dialect()), alias)
	}
	return b.published(alias)
}

// self qualifies Target's columns in a DELETE, where not every engine takes an
// alias. With a draft, that is the table from which rows are deleted.
func (b *Build) self() string {
	if d := b.draft(); d != nil {
		return b.dialect().Quote(d.Rows.Table)
	}
	return b.dialect().Quote(b.Target.Table)
}

// other is an alias that cannot hide self.
func (b *Build) other() string {
	if sameName(b.Target.Table, "_other") {
		return "_another"
	}
	return "_other"
}

// ref returns a quoted column, qualified unless alias is empty.
func (b *Build) ref(alias, column string) string {
	if alias == "" {
		return b.dialect().Quote(column)
	}
	return alias + "." + b.dialect().Quote(column)
}

func (b *Build) refs(alias string, columns []engine.Column) string {
	return commas(each(columns, func(c engine.Column) string { return b.ref(alias, c.Name) }))
}

// sameKey joins two relations on a key. Plain equality is faster everywhere,
// and is right wherever one side, known from rows, has no NULL.
func (b *Build) sameKey(left, right string, key []engine.Column, rows *Rows) string {
	return strings.Join(each(key, func(c engine.Column) string {
		l, r := b.ref(left, c.Name), b.ref(right, c.Name)
		if rows != nil && rows.notNull[sqltree.Fold(c.Name)] {
			return l + " = " + r
		}
		return b.dialect().SameKey(l, r, c.Type)
	}), " AND ")
}

// differs holds if any of the columns differs. Where equality is looser than
// identity (collations, intervals) or missing (JSON), it compares text.
func (b *Build) differs(left, right string, columns []engine.Column) string {
	d := b.dialect()
	return anyOf(each(columns, func(c engine.Column) string {
		l, r := b.ref(left, c.Name), b.ref(right, c.Name)
		if !comparesExactly(d.ParseType(c.Type)) {
			l, r = d.Bytewise(d.Text(l, c.Type)), d.Bytewise(d.Text(r, c.Type))
		}
		return "NOT " + d.Same(l, r)
	}))
}

// instant returns a column as something that compares with a timestamp.
func (b *Build) instant(alias string, c engine.Column) string {
	if isTime(engine.ParseType(c.Type)) {
		return b.ref(alias, c.Name)
	}
	return b.timestamp(b.ref(alias, c.Name))
}

func (b *Build) timestamp(expr string) string {
	return "CAST(" + expr + " AS " + b.dialect().Types.OrStandard().Timestamp + ")"
}

func (b *Build) timeLiteral(t time.Time) string {
	return b.timestamp(t.UTC().Format("'2006-01-02 15:04:05.999999'"))
}

func (b *Build) exec(ctx context.Context, statements ...string) error {
	for _, s := range statements {
		if _, err := b.Tx.Exec(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// scan reads a query's first row, or returns sql.ErrNoRows.
func (b *Build) scan(ctx context.Context, query string, dest ...any) error {
	rows, err := b.Tx.Query(ctx, query)
	if err != nil {
		return err
	}
	if rows.Next() {
		err = rows.Scan(dest...)
	} else if err = rows.Err(); err == nil {
		err = sql.ErrNoRows
	}
	return errors.Join(err, rows.Close())
}

// eachRow reads a query's rows into dest, and calls f after each.
func (b *Build) eachRow(ctx context.Context, query string, dest []any, f func()) error {
	rows, err := b.Tx.Query(ctx, query)
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		if err = rows.Scan(dest...); err == nil {
			f()
		}
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

// any reports whether there is a row, and reads no further.
func (b *Build) any(ctx context.Context, from string) (found bool, err error) {
	err = b.eachRow(ctx, "SELECT 1 FROM "+from+" LIMIT 1", []any{new(int64)}, func() { found = true })
	return found, err
}

func (b *Build) count(ctx context.Context, from string) (n int64, err error) {
	err = b.scan(ctx, "SELECT count(*) FROM "+from, &n)
	return n, err
}

func (b *Build) checksum(ctx context.Context, columns []engine.Column, from string) (sum string, err error) {
	err = b.scan(ctx, "SELECT "+b.dialect().Checksum(columns)+" FROM "+from, &sum)
	return sum, err
}

func (b *Build) describe(ctx context.Context, table engine.Name) ([]engine.Column, error) {
	return b.Tx.Describe(ctx, "SELECT * FROM "+b.table(table))
}

// definition returns columns as CREATE TABLE wants them.
func (b *Build) definition(columns []engine.Column) string {
	return " (" + commas(each(columns, func(c engine.Column) string { return b.ref("", c.Name) + " " + c.Type })) + ")"
}
