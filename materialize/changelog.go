package materialize

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// The columns that [Build.ChangeLog] has beside the target's.
const (
	// ChangeTypeColumn is insert, update_preimage, update_postimage or delete.
	ChangeTypeColumn = "_change_type"
	// ChangeIDColumn numbers the changes in the order in which they apply. An
	// update's two images share a number, and no other is ever used twice.
	ChangeIDColumn = "_change_id"
)

const (
	changeInsert = "insert"
	changeBefore = "update_preimage"
	changeAfter  = "update_postimage"
	changeDelete = "delete"

	// stateChangeID outlives the log's rows, which consumers trim.
	stateChangeID = "change_id"
)

func (b *Build) logging() bool { return b.ChangeLog != engine.Name{} }

// logTarget logs rows of Target.
func (b *Build) logTarget(ctx context.Context, change, from string) error {
	if !b.logging() {
		return nil
	}
	columns, err := b.columns(ctx)
	if err != nil {
		return err
	}
	return b.logRows(ctx, change, columns, from)
}

func (b *Build) logRows(ctx context.Context, change string, columns []engine.Column, from string) error {
	if !b.logging() {
		return nil
	}
	last, err := b.openLog(ctx)
	if err != nil {
		return err
	}
	value := func(c engine.Column) string { return b.ref("", c.Name) }
	n, err := b.Tx.Exec(ctx, b.logStatement(change, columns, value, fmt.Sprintf("%d + row_number() OVER ()", last), from))
	b.State[stateChangeID] = strconv.FormatInt(last+n, 10)
	return err
}

// logUpdate logs both images of an update that has yet to run.
func (b *Build) logUpdate(ctx context.Context, u update) error {
	if !b.logging() {
		return nil
	}
	last, err := b.openLog(ctx)
	if err != nil {
		return err
	}
	id := fmt.Sprintf("%d + row_number() OVER (ORDER BY %s)", last, b.refs("_old", u.key))
	from := b.targetAs("_old") + " JOIN " + u.from + " AS _new ON " + u.on + " WHERE " + u.when
	before := func(c engine.Column) string { return b.ref("_old", c.Name) }
	after := func(c engine.Column) string {
		if value, ok := u.set[c.Name]; ok {
			return value
		}
		return before(c)
	}
	n, err := b.Tx.Exec(ctx, b.logStatement(changeBefore, b.Existing, before, id, from))
	if err != nil || n == 0 {
		return err
	}
	b.State[stateChangeID] = strconv.FormatInt(last+n, 10)
	return b.exec(ctx, b.logStatement(changeAfter, b.Existing, after, id, from))
}

func (b *Build) logStatement(change string, columns []engine.Column, value func(engine.Column) string, id, from string) string {
	logged := byName(b.logColumns)
	var into, values []string
	for _, c := range columns {
		to, v := logged[sqltree.Fold(c.Name)], value(c)
		if to.Type != c.Type {
			v = b.dialect().Cast(v, to.Type)
		}
		into, values = append(into, b.ref("", to.Name)), append(values, v)
	}
	return fmt.Sprintf("INSERT INTO %s (%s, %s, %s) SELECT %s, '%s', %s FROM %s",
		b.table(b.ChangeLog), commas(into), ChangeTypeColumn, ChangeIDColumn, commas(values), change, id, from)
}

// openLog makes the log ready for Target's rows, and returns the last number issued.
func (b *Build) openLog(ctx context.Context) (int64, error) {
	last, _, err := b.State.integer(stateChangeID)
	if err != nil || b.logColumns != nil {
		return last, err
	}
	columns, err := b.columns(ctx)
	if err != nil {
		return 0, err
	}
	if columns == nil {
		return 0, fmt.Errorf("%s has no columns to log: call Build.Align before writing", b.Target)
	}
	if err := b.alignLog(ctx, columns); err != nil {
		return 0, err
	}
	var highest int64
	err = b.scan(ctx, "SELECT coalesce(max("+ChangeIDColumn+"), 0) FROM "+b.table(b.ChangeLog), &highest)
	last = max(last, highest)
	b.State[stateChangeID] = strconv.FormatInt(last, 10)
	return last, err
}

// alignLog creates the log, or gives it these columns without spoiling the changes that wait in it.
func (b *Build) alignLog(ctx context.Context, columns []engine.Column) error {
	types := b.dialect().Types.OrStandard()
	own := []engine.Column{{Name: ChangeTypeColumn, Type: types.Text}, {Name: ChangeIDColumn, Type: types.BigInt}}
	if err := refuseClash(columns, own); err != nil {
		return err
	}
	wanted := slices.Concat(columns, own)
	found, err := b.Tx.Relations(ctx, b.ChangeLog.Catalog, b.ChangeLog.Schema, b.ChangeLog.Table)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return b.createLog(ctx, wanted)
	}
	existing, err := b.describe(ctx, b.ChangeLog)
	if err != nil {
		return err
	}
	changes := CompareColumns(existing, wanted)
	if slices.ContainsFunc(changes, ColumnChange.retyped) {
		// An empty log starts afresh: there may be no cast between the types.
		switch n, err := b.count(ctx, b.table(b.ChangeLog)); {
		case err != nil:
			return err
		case n == 0:
			return b.createLog(ctx, wanted, "DROP TABLE "+b.table(b.ChangeLog))
		}
	}
	for _, c := range changes {
		if !c.retyped() {
			continue
		}
		typ, err := b.logType(ctx, existing, c)
		if err != nil {
			return err
		}
		fresh, _ := find(wanted, c.Column)
		wanted = withType(wanted, fresh.Name, typ)
	}
	b.logColumns, err = b.alter(ctx, b.ChangeLog, existing, wanted)
	return err
}

func (b *Build) createLog(ctx context.Context, columns []engine.Column, first ...string) error {
	b.logColumns = columns
	return b.exec(ctx, append(first, "CREATE TABLE "+b.table(b.ChangeLog)+b.definition(columns))...)
}

// logType returns the target's type for a retyped column, unless waiting changes need another.
func (b *Build) logType(ctx context.Context, existing []engine.Column, c ColumnChange) (string, error) {
	switch {
	case holds(b.dialect(), c.To, c.From):
		return c.To, nil
	case holds(b.dialect(), c.From, c.To):
		return c.From, nil
	}
	if typ, _ := widen(b.dialect(), c.From, c.To); typ != c.From {
		if ok, err := b.survives(ctx, &Rows{Table: b.ChangeLog, Columns: existing}, c.Column, typ); ok || err != nil {
			return typ, err
		}
	}
	return b.dialect().Types.OrStandard().Text, nil
}

func (s State) integer(key string) (n int64, ok bool, err error) {
	text, ok := s[key]
	if !ok {
		return 0, false, nil
	}
	if n, err = strconv.ParseInt(text, 10, 64); err != nil {
		return 0, false, fmt.Errorf("stored %s is damaged; rebuild with a full refresh: %w", key, err)
	}
	return n, true, nil
}
