package materialize

import (
	"context"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/patch"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// A write outside the home engine leaves Target alone, and fills a draft. The rows
// of a key are copied into the draft before any of them changes, and are changed there.

// drafting is how the executor gives a Build its draft.
type drafting = hidden.Box[*patch.Draft]

// draft is nil if the write goes to Target itself.
func (b *Build) draft() *patch.Draft { return *hidden.In(&b.drafting) }

// beginDraft creates the draft's table, at the first write.
func (b *Build) beginDraft(ctx context.Context) error {
	d := b.draft()
	if d.Begun {
		return nil
	}
	columns := append(slices.Clone(d.Columns), engine.Column{Name: patch.Op, Type: "integer"})
	if err := b.exec(ctx, "CREATE TABLE "+b.table(d.Rows)+b.definition(columns)); err != nil {
		return err
	}
	d.Begun = true
	return b.index(ctx, d.Key, d.Rows, d.Table)
}

// addToDraft inserts the rows of a query that gives some columns and then their patch.Op.
func (b *Build) addToDraft(ctx context.Context, columns []engine.Column, query string) (int64, error) {
	if err := b.beginDraft(ctx); err != nil {
		return 0, err
	}
	rows := &Rows{Table: b.draft().Rows}
	n, err := b.Tx.Exec(ctx, "INSERT INTO "+b.table(rows.Table)+" ("+b.refs("", columns)+", "+patch.Op+") "+query)
	if err != nil || n == 0 {
		return 0, err
	}
	return n, b.analyze(ctx, rows)
}

// published is Target without its draft, under an alias.
func (b *Build) published(alias string) string { return b.dialect().Table(b.Target) + " AS " + alias }

// copyKeys copies into the draft the rows of the keys that it lacks, among those
// of a relation's rows that meet a condition.
func (b *Build) copyKeys(ctx context.Context, from, alias, where string) error {
	d := b.draft()
	if len(d.Key) == 0 {
		return patch.ErrNeedsCopy
	}
	if d.Begun {
		where = "(" + where + ") AND NOT " + d.Has(b.dialect(), alias)
	}
	keys, err := b.Stage(ctx, "SELECT DISTINCT "+b.refs(alias, d.Key)+" FROM "+from+" WHERE "+where)
	if err != nil || keys.Count == 0 {
		return err
	}
	if err := b.checkNulls(ctx, keys, names(d.Key), NullsMatch); err != nil {
		return err
	}
	b.noteNullKeys(keys)
	_, err = b.addToDraft(ctx, d.Columns, "SELECT "+b.refs("_old", d.Columns)+", "+patch.Kept+" FROM "+b.table(keys.Table)+" AS _new JOIN "+
		b.published("_old")+" ON "+b.sameKey("_old", "_new", d.Key, keys))
	return err
}

func (b *Build) noteNullKeys(rows *Rows) {
	d := b.draft()
	d.NullKeys = d.NullKeys || slices.ContainsFunc(d.Key, func(c engine.Column) bool { return !rows.notNull[sqltree.Fold(c.Name)] })
}

func (b *Build) insertInDraft(ctx context.Context, columns []engine.Column, query string) (int64, error) {
	b.draft().Mixed = true
	b.draft().Unique = false
	key, from := b.draft().Key, subquery(query, "_rows")
	if len(without(key, names(columns)...)) > 0 {
		return 0, patch.ErrNeedsCopy
	}
	if len(key) > 0 {
		if err := b.copyKeys(ctx, from, "_rows", "TRUE"); err != nil {
			return 0, err
		}
	}
	return b.addToDraft(ctx, columns, "SELECT "+b.refs("", columns)+", "+patch.Kept+" FROM "+from)
}

func (b *Build) deleteInDraft(ctx context.Context, where string) (int64, error) {
	d := b.draft()
	if err := b.copyKeys(ctx, b.published(b.self()), b.self(), where); err != nil || !d.Begun {
		return 0, err
	}
	return b.Tx.Exec(ctx, fmt.Sprintf("UPDATE %s SET %s = %s WHERE %[2]s <> %[3]s AND (%s)", b.table(d.Rows), patch.Op, patch.Removed, where))
}

func (b *Build) updateInDraft(ctx context.Context, u update) (int64, error) {
	d := b.draft()
	if err := b.copyKeys(ctx, b.published("_old")+" JOIN "+u.from+" AS _new ON "+u.on, "_old", u.when); err != nil || !d.Begun {
		return 0, err
	}
	u.when = "_old." + patch.Op + " <> " + patch.Removed + " AND (" + u.when + ")"
	return b.Tx.Exec(ctx, b.updateStatement(d.Rows, u))
}

// upsertInDraft writes the rows that are new or differ with one join, since a
// key has one row in Target and so nothing else need be copied.
func (b *Build) upsertInDraft(ctx context.Context, u update, rows *Rows) (err error) {
	d := b.draft()
	if !slices.Equal(u.key, d.Key) {
		return patch.ErrNeedsCopy
	}
	if d.Begun {
		if rows, err = b.upsertAgain(ctx, u, rows); err != nil {
			return err
		}
	}
	b.noteNullKeys(rows)
	d.Unique = !d.Mixed
	old, isNew := b.published("_old"), b.ref("_old", d.Key[0].Name)+" IS NULL"
	if !rows.notNull[sqltree.Fold(d.Key[0].Name)] {
		old, isNew = subquery("SELECT _all.*, 1 AS __il_found FROM "+b.published("_all"), "_old"), "_old.__il_found IS NULL"
	}
	values := each(d.Columns, func(c engine.Column) string {
		if value, ok := u.set[c.Name]; ok {
			return value
		}
		if slices.Contains(d.Key, c) {
			return "coalesce(" + b.ref("_old", c.Name) + ", " + b.ref("_new", c.Name) + ")"
		}
		return b.ref("_old", c.Name)
	})
	before, err := b.addedToDraft(ctx)
	if err != nil {
		return err
	}
	n, err := b.addToDraft(ctx, d.Columns, fmt.Sprintf("SELECT %s, CASE WHEN %s THEN %s ELSE %s END FROM %s AS _new LEFT JOIN %s ON %s WHERE %[2]s OR %[8]s",
		commas(values), isNew, patch.Added, patch.Kept, b.table(rows.Table), old, u.on, u.when))
	if err != nil || n == 0 {
		return err
	}
	after, err := b.addedToDraft(ctx)
	b.written.Inserted += after - before
	b.written.Updated += n - (after - before)
	return err
}

func (b *Build) addedToDraft(ctx context.Context) (int64, error) {
	if !b.draft().Begun {
		return 0, nil
	}
	return b.count(ctx, b.table(b.draft().Rows)+" WHERE "+patch.Op+" = "+patch.Added)
}

// upsertAgain writes those of rows whose key the draft has already, and returns the others.
func (b *Build) upsertAgain(ctx context.Context, u update, rows *Rows) (*Rows, error) {
	from, has := "SELECT * FROM "+b.table(rows.Table)+" AS _new WHERE ", b.draft().Has(b.dialect(), "_new")
	again, err := b.derive(ctx, rows, from+has)
	if err != nil || again.Count == 0 {
		return rows, err
	}
	if len(b.lookalikeColumns(rows.Columns)) > 0 {
		return nil, patch.ErrNeedsCopy
	}
	others, err := b.derive(ctx, rows, from+"NOT "+has)
	if err != nil {
		return nil, err
	}
	u.from = b.table(again.Table)
	return others, b.updateThenInsert(ctx, u, again)
}
