package materialize

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Rows is a working table of rows on their way to the target. It lasts until
// Write returns or calls [Build.Checkpoint].
type Rows struct {
	Table   engine.Name
	Columns []engine.Column
	Count   int64

	// notNull holds the folded names of the columns known to have no NULL.
	notNull map[string]bool
	// unique is a key that CheckKey has passed.
	unique []string
	// remainder is true if rows that Target has were taken out.
	remainder bool
}

// passed reports whether CheckKey has nothing more to find.
func (r *Rows) passed(key []string, nulls NullKeys) bool {
	return len(key) > 0 && slices.Equal(r.unique, key) &&
		(nulls == NullsMatch || !slices.ContainsFunc(key, func(name string) bool { return !r.notNull[sqltree.Fold(name)] }))
}

// Stage runs a query, once, into a working table.
func (b *Build) Stage(ctx context.Context, query string) (*Rows, error) {
	rows := &Rows{Table: b.Scratch()}
	var err error
	if rows.Count, err = b.createAs(ctx, b.createScratch(), rows.Table, query); err != nil {
		return nil, err
	}
	if rows.Columns, err = b.describe(ctx, rows.Table); err != nil {
		return nil, err
	}
	return rows, b.analyze(ctx, rows)
}

// StageSource is like Stage of Source, but does not copy a Go model's output.
func (b *Build) StageSource(ctx context.Context) (*Rows, error) {
	if b.isGiven() {
		return b.given, nil
	}
	if b.Staged == (engine.Name{}) {
		return b.Stage(ctx, b.Source)
	}
	rows, err := b.rowsOf(ctx, b.Staged)
	if err != nil {
		return nil, err
	}
	return rows, b.analyze(ctx, rows)
}

func (b *Build) rowsOf(ctx context.Context, table engine.Name) (rows *Rows, err error) {
	rows = &Rows{Table: table}
	if rows.Count, err = b.count(ctx, b.table(table)); err != nil {
		return nil, err
	}
	rows.Columns, err = b.describe(ctx, table)
	return rows, err
}

func (b *Build) targetRows(ctx context.Context) (*Rows, error) {
	n, err := b.count(ctx, b.target())
	return &Rows{Table: b.Target, Columns: b.Existing, Count: n}, err
}

// give makes rows the source.
func (b *Build) give(rows *Rows) {
	b.given = rows
	b.Source = b.selectAll(rows)
}

// isGiven is false again once a wrapper has changed Source.
func (b *Build) isGiven() bool { return b.given != nil && b.Source == b.selectAll(b.given) }

func (b *Build) givenUnique(key []string, nulls NullKeys) bool {
	return b.isGiven() && b.given.passed(key, nulls)
}

// writeRows has a strategy write rows in place of the source.
func (b *Build) writeRows(ctx context.Context, m Materializer, rows *Rows) (Outcome, error) {
	source, staged := b.Source, b.Staged
	defer func() { b.Source, b.Staged = source, staged }()
	b.give(rows)
	b.Staged = engine.Name{}
	return m.Write(ctx, b)
}

// derive stages a query that keeps the key columns of rows free of NULL, if they were.
func (b *Build) derive(ctx context.Context, rows *Rows, query string) (*Rows, error) {
	derived, err := b.Stage(ctx, query)
	if err != nil {
		return nil, err
	}
	derived.notNull = rows.notNull
	return derived, nil
}

func (b *Build) selectAll(rows *Rows) string { return "SELECT * FROM " + b.table(rows.Table) }

func (b *Build) createScratch() string {
	if b.dialect().TempTables {
		return "CREATE TEMPORARY TABLE "
	}
	return "CREATE TABLE "
}

func (b *Build) createAs(ctx context.Context, create string, table engine.Name, query string) (int64, error) {
	if b.dialect().DeclareColumns {
		columns, err := b.Tx.Describe(ctx, query)
		if err != nil {
			return 0, err
		}
		if err := b.exec(ctx, create+b.table(table)+b.definition(columns)); err != nil {
			return 0, err
		}
		return b.Tx.Exec(ctx, "INSERT INTO "+b.table(table)+" "+query)
	}
	n, err := b.Tx.Exec(ctx, create+b.table(table)+" AS "+query)
	if err != nil || n > 0 {
		return n, err
	}
	// Not every driver counts the rows of a CREATE.
	return b.count(ctx, b.table(table))
}

func (b *Build) analyze(ctx context.Context, rows *Rows) error {
	if analyze := b.dialect().Spelling.Analyze; analyze != nil {
		return b.exec(ctx, analyze(b.table(rows.Table)))
	}
	return nil
}

// index prepares tables to be searched by a key, on engines that need it.
// Another's table is left as it is, unless this write made it.
func (b *Build) index(ctx context.Context, key []engine.Column, tables ...engine.Name) error {
	index := b.dialect().Spelling.Index
	for _, table := range tables {
		if index == nil || table == b.Target && b.Foreign && !b.created {
			continue
		}
		if err := index(ctx, b.Tx, table, key); err != nil {
			return err
		}
	}
	return nil
}

// convert copies rows into a working table with other columns. Those that rows lacks are NULL.
func (b *Build) convert(ctx context.Context, rows *Rows, columns []engine.Column, cast func(expr, typ string) string) (*Rows, error) {
	converted := &Rows{Table: b.Scratch(), Columns: columns, Count: rows.Count, notNull: rows.notNull}
	table := b.table(converted.Table)
	if err := b.exec(ctx, b.createScratch()+table+b.definition(columns), "INSERT INTO "+table+" "+b.selectAs(rows, columns, cast)); err != nil {
		return nil, err
	}
	return converted, b.analyze(ctx, converted)
}

func (b *Build) selectAs(rows *Rows, columns []engine.Column, cast func(expr, typ string) string) string {
	have := byName(rows.Columns)
	return "SELECT " + commas(each(columns, func(c engine.Column) string {
		from, ok := have[sqltree.Fold(c.Name)]
		value := "NULL"
		if ok {
			value = b.ref("", from.Name)
		}
		if from.Type != c.Type {
			value = cast(value, c.Type)
		}
		return value + " AS " + b.ref("", c.Name)
	})) + " FROM " + b.table(rows.Table)
}

// CheckKey returns a [DuplicateKeyError] if two rows share a key, and a
// [NullKeyError] if nulls refuses one. Writes of rows that passed join faster.
func (b *Build) CheckKey(ctx context.Context, rows *Rows, key []string, nulls NullKeys) error {
	columns, err := pick(rows.Columns, key...)
	if err != nil || rows.passed(key, nulls) {
		return err
	}
	list := b.refs("", columns)
	groups := subquery("SELECT "+list+", count(*) AS _copies FROM "+b.table(rows.Table)+" GROUP BY "+list, "_keys")
	distinct, err := b.surveyNulls(ctx, rows, groups, columns, nulls)
	if err != nil {
		return err
	}
	if distinct == rows.Count {
		rows.unique = key
		return nil
	}
	duplicate := &DuplicateKeyError{Key: names(columns)}
	values := make([]sql.NullString, len(columns))
	dest := []any{&duplicate.Count}
	for i := range values {
		dest = append(dest, &values[i])
	}
	texts := each(columns, func(c engine.Column) string { return b.dialect().Text(b.ref("", c.Name), c.Type) })
	if err := b.scan(ctx, "SELECT _copies, "+commas(texts)+" FROM "+groups+" WHERE _copies > 1 ORDER BY 2 LIMIT 1", dest...); err != nil {
		return err
	}
	for _, v := range values {
		if !v.Valid {
			v.String = "NULL"
		}
		duplicate.Values = append(duplicate.Values, v.String)
	}
	return duplicate
}

// checkNulls is CheckKey for columns whose values may repeat.
func (b *Build) checkNulls(ctx context.Context, rows *Rows, wanted []string, nulls NullKeys) error {
	columns, err := pick(rows.Columns, wanted...)
	if err != nil || len(columns) == 0 {
		return err
	}
	_, err = b.surveyNulls(ctx, rows, b.table(rows.Table), columns, nulls)
	return err
}

// surveyNulls notes in rows which columns of from have no NULL, and counts from's rows.
func (b *Build) surveyNulls(ctx context.Context, rows *Rows, from string, columns []engine.Column, nulls NullKeys) (int64, error) {
	counts := make([]int64, len(columns)+1)
	dest := make([]any, len(counts))
	for i := range counts {
		dest[i] = &counts[i]
	}
	list := each(columns, func(c engine.Column) string { return "count(" + b.ref("", c.Name) + ")" })
	if err := b.scan(ctx, "SELECT "+commas(slices.Insert(list, 0, "count(*)"))+" FROM "+from, dest...); err != nil {
		return 0, err
	}
	if rows.notNull == nil {
		rows.notNull = map[string]bool{}
	}
	for i, c := range columns {
		full := counts[i+1] == counts[0]
		if !full && nulls == NullsRefused {
			return 0, &NullKeyError{Column: c.Name}
		}
		rows.notNull[sqltree.Fold(c.Name)] = full
	}
	return counts[0], nil
}

// checkCarriedKey makes sure that the key also identifies the rows, among those
// that meet a condition, which another definition left in Target.
func (b *Build) checkCarriedKey(ctx context.Context, key []string, where string) error {
	if !b.QueryChanged || b.Foreign {
		return nil
	}
	columns, err := pick(b.Existing, key...)
	if err != nil {
		return err
	}
	kept, err := b.Stage(ctx, "SELECT "+b.refs("", columns)+" FROM "+b.target()+" WHERE "+where)
	if err != nil {
		return err
	}
	if err := b.CheckKey(ctx, kept, key, NullsMatch); err != nil {
		return fmt.Errorf("the rows carried forward do not fit the new key, so keep the old one or discard the history: %w", err)
	}
	return nil
}
