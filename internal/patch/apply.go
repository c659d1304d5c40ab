package patch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// Seal readies a finished patch for Apply. It may create a table of the given name.
func (p *Patch) Seal(ctx context.Context, s engine.Session, token engine.Name) error {
	d := s.Dialect()
	if d.Atomic == engine.AtomicTransaction {
		p.Token = token
		return exec(ctx, s, "CREATE TABLE "+d.Table(token)+" (n integer)", "INSERT INTO "+d.Table(token)+" (n) VALUES (1)")
	}
	if len(p.Key) > 0 {
		return nil
	}
	rows, err := s.Query(ctx, "SELECT count(*) FROM ("+p.Result(d)+") AS _rows")
	if err != nil {
		return err
	}
	for err == nil && rows.Next() {
		err = rows.Scan(&p.After)
	}
	return errors.Join(err, rows.Err(), rows.Close())
}

// Begin starts a transaction in which patches can be applied together. On an
// engine with [engine.AtomicMerge], each takes effect at once.
func Begin(ctx context.Context, db engine.Engine, opts engine.TxOptions) (engine.Tx, error) {
	if d := db.Dialect(); d.Transactional || d.Atomic != engine.AtomicTransaction {
		return db.Begin(ctx, opts)
	}
	opts.Discard = true // which rolls back what a statement began
	tx, err := db.Begin(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err := exec(ctx, tx, "START TRANSACTION"); err != nil {
		return nil, errors.Join(err, tx.Rollback())
	}
	return explicitTx{tx}, nil
}

// explicitTx is a transaction that a statement began.
type explicitTx struct{ engine.Tx }

func (tx explicitTx) Commit() error {
	if err := exec(context.Background(), tx, "COMMIT"); err != nil {
		return err
	}
	return tx.Tx.Commit()
}

// Apply changes the table, in a transaction from Begin. Applying it again changes
// nothing more, even while the server is still working for a client that has died.
func (p *Patch) Apply(ctx context.Context, tx engine.Tx) error {
	d := tx.Dialect()
	if d.Atomic == engine.AtomicMerge {
		return exec(ctx, tx, p.merge(d))
	}
	// This waits for any other transaction that has taken the token.
	if taken, err := tx.Exec(ctx, "DELETE FROM "+d.Table(p.Token)); err != nil || taken == 0 {
		return err
	}
	return exec(ctx, tx, p.statements(d)...)
}

func (p *Patch) statements(d *engine.Dialect) []string {
	table, rows := d.Table(p.Table), d.Table(p.Rows)
	insert := "INSERT INTO " + table + " (" + list(d, "", p.Columns) + ") " + p.kept(d)
	on := p.sameKey(d, "_old", "_new") + " AND _new." + Op
	// On MySQL a subquery would be run for every row of the table.
	join := rows + " AS _new STRAIGHT_JOIN " + table + " AS _old ON " + on
	switch {
	case len(p.Key) == 0:
		return []string{insert}
	case d.Update != engine.UpdateJoin: // one scan of the table
		return []string{"DELETE FROM " + table + " AS _old WHERE EXISTS (SELECT 1 FROM " + rows + " AS _new WHERE " + on + " <> " + Added + ")", insert}
	case p.Unique: // an update leaves the key's index alone
		return []string{
			"DELETE _old FROM " + join + " = " + Removed,
			"UPDATE " + join + " = " + Kept + " SET " + p.assignments(d, "_old."),
			insert + " AND " + Op + " = " + Added,
		}
	}
	keys := fmt.Sprintf("(SELECT DISTINCT %s FROM %s WHERE %s <> %s)", list(d, "", p.Key), rows, Op, Added)
	return []string{"DELETE _old FROM " + keys + " AS _new STRAIGHT_JOIN " + table + " AS _old ON " + p.sameKey(d, "_old", "_new"), insert}
}

func (p *Patch) assignments(d *engine.Dialect, qualifier string) string {
	var set []string
	for _, c := range p.Columns {
		if !slices.Contains(p.Key, c) || len(p.Key) == len(p.Columns) {
			set = append(set, qualifier+d.Quote(c.Name)+" = _new."+d.Quote(c.Name))
		}
	}
	return strings.Join(set, ", ")
}

// merge needs no token. With a key it gives the same table when it is repeated,
// and without one it adds its rows only if the table is short of them.
func (p *Patch) merge(d *engine.Dialect) string {
	table := d.Table(p.Table)
	insert := "INSERT (" + list(d, "", p.Columns) + ") VALUES (" + list(d, "_new.", p.Columns) + ")"
	if len(p.Key) == 0 {
		return fmt.Sprintf("MERGE INTO %s AS _old USING (%s AND (SELECT count(*) FROM %[1]s) <> %[3]d) AS _new ON FALSE WHEN NOT MATCHED THEN %s",
			table, p.kept(d), p.After, insert)
	}
	if p.Unique {
		return fmt.Sprintf("MERGE INTO %s AS _old USING %s AS _new ON %s WHEN MATCHED AND _new.%s = %s THEN DELETE "+
			"WHEN MATCHED THEN UPDATE SET %s WHEN NOT MATCHED AND _new.%[4]s <> %[5]s THEN %[7]s",
			table, d.Table(p.Rows), p.sameKey(d, "_old", "_new"), Op, Removed, p.assignments(d, ""), insert)
	}
	// Each key comes once to delete its old rows. The new rows match none.
	keys := make([]string, len(p.Columns))
	for i, c := range p.Columns {
		keys[i] = "NULL"
		if slices.Contains(p.Key, c) {
			keys[i] = d.Quote(c.Name)
		}
	}
	source := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %[2]s <> %[4]s UNION ALL SELECT %s, %[4]s FROM %[3]s GROUP BY %[6]s",
		list(d, "", p.Columns), Op, d.Table(p.Rows), Removed, strings.Join(keys, ", "), list(d, "", p.Key))
	return fmt.Sprintf("MERGE INTO %s AS _old USING (%s) AS _new ON %s AND _new.%s = %s WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND _new.%[4]s <> %[5]s THEN %s",
		table, source, p.sameKey(d, "_old", "_new"), Op, Removed, insert)
}

func exec(ctx context.Context, s engine.Session, statements ...string) error {
	for _, statement := range statements {
		if _, err := s.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
