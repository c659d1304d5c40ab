package materialize

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Written returns what the write methods of Build have done so far. A strategy
// that changes Target in no other way can return it from Write.
func (b *Build) Written() Outcome {
	o := b.written
	o.Unchanged = !b.created && !b.reshaped && o.changes() == 0
	return o
}

func (o Outcome) changes() int64 { return o.Inserted + o.Updated + o.Deleted }

// outcome is Written, unless there is an error.
func (b *Build) outcome(err error) (Outcome, error) {
	if err != nil {
		return Outcome{}, err
	}
	return b.Written(), nil
}

// Insert adds rows to Target, by column name.
func (b *Build) Insert(ctx context.Context, rows *Rows) error {
	if rows.Count == 0 {
		return nil
	}
	return b.insert(ctx, rows.Columns, "SELECT "+b.refs("", rows.Columns)+" FROM "+b.table(rows.Table))
}

// insert adds a query's rows, which it gives under the names of columns and in
// their order. With a change log, the query runs twice.
func (b *Build) insert(ctx context.Context, columns []engine.Column, query string) error {
	if b.draft() != nil {
		n, err := b.insertInDraft(ctx, columns, query)
		b.written.Inserted += n
		return err
	}
	if err := b.logRows(ctx, changeInsert, columns, subquery(query, "_rows")); err != nil {
		return err
	}
	n, err := b.Tx.Exec(ctx, "INSERT INTO "+b.target()+" ("+b.refs("", columns)+") "+query)
	b.written.Inserted += n
	return err
}

// Delete removes the rows of Target that meet a condition in the engine's
// dialect, which must not be volatile. See [Build.HasKey].
func (b *Build) Delete(ctx context.Context, where string) error {
	if b.draft() != nil {
		n, err := b.deleteInDraft(ctx, where)
		b.written.Deleted += n
		return err
	}
	from := b.target() + " WHERE " + where
	if err := b.logTarget(ctx, changeDelete, from); err != nil {
		return err
	}
	n, err := b.Tx.Exec(ctx, "DELETE FROM "+from)
	b.written.Deleted += n
	return err
}

// HasKey returns a condition, for Delete and Overwrite, that holds for the rows
// of Target whose key is among those of rows. NULL matches NULL.
func (b *Build) HasKey(ctx context.Context, rows *Rows, key []string) (string, error) {
	columns, err := pick(rows.Columns, key...)
	if err != nil {
		return "", err
	}
	return b.anyRow(b.table(rows.Table)+" AS "+b.other(), b.sameKey(b.self(), b.other(), columns, rows)), b.index(ctx, columns, rows.Table)
}

func (b *Build) anyRow(from, where string) string {
	return "EXISTS (SELECT 1 FROM " + from + " WHERE " + where + ")"
}

// Overwrite deletes the rows of Target that meet a condition and inserts rows
// in their place. If the two are the same, it writes nothing.
func (b *Build) Overwrite(ctx context.Context, where string, rows *Rows) error {
	return b.overwrite(ctx, where, rows, nil)
}

// overwrite takes a row that is alone with its values in some columns to be the same row as before.
func (b *Build) overwrite(ctx context.Context, where string, rows *Rows, identity []string) error {
	old := b.target() + " WHERE " + where
	n, err := b.count(ctx, old)
	if err != nil {
		return err
	}
	if n > 0 && n == rows.Count {
		if same, err := b.sameRows(ctx, rows.Columns, old, b.table(rows.Table)); same || err != nil {
			return err
		}
	}
	if n > 0 {
		if rows, err = b.keepValues(ctx, rows, where, identity); err != nil {
			return err
		}
		if err := b.Delete(ctx, where); err != nil {
			return err
		}
	}
	return b.Insert(ctx, rows)
}

// Upsert updates the rows of Target that share a key with one of rows and differ
// from it, and inserts the rest. Call [Build.CheckKey] first.
func (b *Build) Upsert(ctx context.Context, rows *Rows, key []string) error {
	return b.upsert(ctx, rows, key, without(rows.Columns, key...))
}

// upsert takes rows to differ only if they do in the compared columns.
func (b *Build) upsert(ctx context.Context, rows *Rows, key []string, compared []engine.Column) error {
	columns, err := pick(rows.Columns, key...)
	if err != nil || rows.Count == 0 {
		return err
	}
	u := update{
		from: b.table(rows.Table), key: columns,
		on: b.sameKey("_old", "_new", columns, rows), when: b.differs("_old", "_new", compared),
	}
	for _, c := range without(rows.Columns, key...) {
		u.assign(c.Name, b.ref("_new", c.Name))
	}
	if b.draft() != nil {
		return b.upsertInDraft(ctx, u, rows)
	}
	if err := b.index(ctx, columns, b.Target); err != nil {
		return err
	}
	if rows, err = b.worthLogging(ctx, u, rows); err != nil || rows.Count == 0 {
		return err
	}
	u.from = b.table(rows.Table)
	updated := b.written.Updated
	if b.dialect().Update == engine.UpdateMerge && !b.logging() {
		err = b.merge(ctx, u, rows.Columns)
	} else {
		err = b.updateThenInsert(ctx, u, rows)
	}
	if err != nil || b.written.Updated == updated {
		return err
	}
	return b.storeLookalikes(ctx, u, without(rows.Columns, key...))
}

// sampleRows is how many rows tell what share of a large batch has changed.
const sampleRows = 1000

// worthLogging narrows many rows to those that are new or differ, since a logged
// upsert joins them four times. If those are many too, it ends the log instead.
func (b *Build) worthLogging(ctx context.Context, u update, rows *Rows) (*Rows, error) {
	if !b.logging() || b.LogLimit == 0 || rows.Count <= b.LogLimit {
		return rows, nil
	}
	differing := " AS _new WHERE NOT " + b.anyRow(b.targetAs("_old"), u.on+" AND NOT ("+u.when+")")
	var estimate int64
	// Finding them all would cost as much as the upsert. A round step could fall in with a pattern in the data.
	if step := rows.Count/sampleRows/30*30 + 1; step > 100 {
		numbered := subquery("SELECT *, row_number() OVER () AS "+multiset.Order+" FROM "+u.from, "_all")
		sample, err := b.Stage(ctx, fmt.Sprintf("SELECT * FROM %s WHERE %s %% %d = 0", numbered, multiset.Order, step))
		if err == nil {
			estimate, err = b.count(ctx, b.table(sample.Table)+differing)
		}
		if estimate *= step; err != nil {
			return nil, err
		}
	}
	if estimate <= 2*b.LogLimit {
		changed, err := b.derive(ctx, rows, fmt.Sprint("SELECT * FROM ", u.from, differing, " LIMIT ", b.LogLimit+1))
		if err != nil || changed.Count <= b.LogLimit {
			return changed, err
		}
	}
	b.ChangeLog = engine.Name{}
	return rows, nil
}

func (b *Build) updateThenInsert(ctx context.Context, u update, rows *Rows) error {
	if err := b.update(ctx, u); err != nil {
		return err
	}
	rows, err := b.newKeys(ctx, rows, u.key)
	if err != nil {
		return err
	}
	return b.Insert(ctx, rows)
}

// loose is true of types whose values can be equal but differ, such as 30 days and 1 month, or the two zeros in a struct.
func loose(t engine.Type) bool {
	return t.Contains(func(part engine.Type) bool {
		return part.Kind == engine.KindInterval || part.Kind == engine.KindFloat && len(t.Fields) > 0
	})
}

// lookalikeColumns returns those in which an UPDATE may skip a value that differs.
func (b *Build) lookalikeColumns(columns []engine.Column) []engine.Column {
	if b.dialect().SQL != sqltree.DuckDB {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(columns), func(c engine.Column) bool { return !loose(engine.ParseType(c.Type)) })
}

// storeLookalikes finishes an update of some columns. DuckDB skips a value that
// equals the stored one, so the rows that still differ are taken out and put back.
func (b *Build) storeLookalikes(ctx context.Context, u update, columns []engine.Column) error {
	if columns = b.lookalikeColumns(columns); len(columns) == 0 {
		return nil
	}
	values := each(b.Existing, func(c engine.Column) string {
		return cmp.Or(u.set[c.Name], b.ref("_old", c.Name)) + " AS " + b.ref("", c.Name)
	})
	missed := u.from + " AS _new WHERE " + u.on + " AND " + b.differs("_old", "_new", columns)
	rows, err := b.Stage(ctx, "SELECT "+commas(values)+" FROM "+b.target()+" AS _old, "+missed)
	if err != nil || rows.Count == 0 {
		return err
	}
	return b.exec(ctx, "DELETE FROM "+b.target()+" AS _old USING "+missed, "INSERT INTO "+b.target()+" "+b.selectAll(rows))
}

// newKeys stages those of rows whose key Target lacks. An INSERT that looked
// for itself could be planned for a small table, and scan it as it grew.
func (b *Build) newKeys(ctx context.Context, rows *Rows, key []engine.Column) (*Rows, error) {
	return b.derive(ctx, rows, "SELECT * FROM "+b.table(rows.Table)+" AS _new WHERE NOT "+
		b.anyRow(b.targetAs("_old"), b.sameKey("_old", "_new", key, rows)))
}

// update changes the rows of Target, called _old, that join another relation, called _new.
type update struct {
	from     string
	on, when string
	// key orders the rows that change.
	key []engine.Column
	// set maps each of columns to its new value.
	columns []string
	set     map[string]string
}

func (u *update) assign(column, value string) {
	if u.set == nil {
		u.set = map[string]string{}
	}
	u.columns, u.set[column] = append(u.columns, column), value
}

func (b *Build) assignments(u update, alias string) string {
	list := slices.Clone(u.columns)
	for i, c := range list {
		list[i] = b.ref(alias, c) + " = " + u.set[c]
	}
	return commas(list)
}

func (b *Build) mergeInto(table engine.Name, u update) string {
	s := "MERGE INTO " + b.table(table) + " AS _old USING " + u.from + " AS _new ON " + u.on
	if len(u.columns) == 0 {
		return s
	}
	return s + " WHEN MATCHED AND " + u.when + " THEN UPDATE SET " + b.assignments(u, "")
}

func (b *Build) update(ctx context.Context, u update) error {
	if len(u.columns) == 0 {
		return nil
	}
	if b.draft() != nil {
		n, err := b.updateInDraft(ctx, u)
		b.written.Updated += n
		return err
	}
	if err := b.logUpdate(ctx, u); err != nil {
		return err
	}
	n, err := b.Tx.Exec(ctx, b.updateStatement(b.Target, u))
	b.written.Updated += n
	return err
}

func (b *Build) updateStatement(table engine.Name, u update) string {
	statement := "UPDATE " + b.table(table) + " AS _old "
	switch b.dialect().Update {
	case engine.UpdateFrom:
		return statement + "SET " + b.assignments(u, "") + " FROM " + u.from + " AS _new WHERE " + u.on + " AND " + u.when
	case engine.UpdateJoin:
		return statement + "JOIN " + u.from + " AS _new ON " + u.on + " SET " + b.assignments(u, "_old") + " WHERE " + u.when
	}
	return b.mergeInto(table, u)
}

// merge updates and inserts with one join. MERGE gives one count for both, so
// the growth of the table tells them apart.
func (b *Build) merge(ctx context.Context, u update, columns []engine.Column) error {
	before, err := b.count(ctx, b.target())
	if err != nil {
		return err
	}
	n, err := b.Tx.Exec(ctx, b.mergeInto(b.Target, u)+" WHEN NOT MATCHED THEN INSERT ("+b.refs("", columns)+") VALUES ("+b.refs("_new", columns)+")")
	if err != nil || n == 0 {
		return err
	}
	after, err := b.count(ctx, b.target())
	b.written.Inserted += after - before
	b.written.Updated += n - (after - before)
	return err
}
