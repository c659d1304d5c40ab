package postgres

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Publish implements [engine.Engine]. A view keeps its owner, grants, options
// and comments. Views that others made over it follow it, unless they use a
// column that is gone or has another type: then Publish fails.
func (e *Engine) Publish(ctx context.Context, tx engine.Tx, views []engine.View) error {
	for _, v := range views {
		if err := sqldb.CheckNames(dialect, v.Name.Schema, v.Name.Table); err != nil {
			return sqldb.Fail(tx, err)
		}
	}
	current, err := currentViews(ctx, tx, views)
	if err != nil {
		return fmt.Errorf("publish: %w", sqldb.Unplaced(err))
	}
	if err := lockViews(ctx, tx, current); err != nil {
		return fmt.Errorf("publish: %w", err)
	}
	for i, v := range views {
		if err := publish(ctx, tx, v, current[i]); err != nil {
			return fmt.Errorf("publish %s: %w", v.Name, sqldb.Unplaced(err))
		}
	}
	return nil
}

// currentView is what holds a view's name now.
type currentView struct {
	oid int64 // zero if no view does
	// options is a WITH clause or empty; CREATE OR REPLACE would reset them.
	options string
	// fits is true if the view's columns are the first of the target's.
	fits bool
	// delegated is true if the view reads its table with rights other than those of the target's owner.
	delegated bool
}

const optionsClause = `coalesce(' WITH (' || array_to_string(c.reloptions, ', ') || ')', '')`

func currentViews(ctx context.Context, tx engine.Tx, views []engine.View) ([]currentView, error) {
	names, targets := make([]string, len(views)), make([]string, len(views))
	for i, v := range views {
		names[i], targets[i] = dialect.Table(v.Name), dialect.Table(v.Target)
	}
	const columns = `ARRAY(SELECT (attname, atttypid, atttypmod, attcollation)::text FROM pg_attribute
		WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum)`
	return sqldb.Collect(ctx, tx, func(rows engine.Rows, v *currentView) error {
		return rows.Scan(&v.oid, &v.options, &v.fits, &v.delegated)
	},
		`SELECT coalesce(c.oid::bigint, 0), `+optionsClause+`,
			c.oid IS NULL OR `+fmt.Sprintf(columns, "c.oid")+` = (`+fmt.Sprintf(columns, "v.target")+`)[1:c.relnatts],
			coalesce(c.reloptions::text LIKE '%security_invoker%' OR c.relowner <> (SELECT relowner FROM pg_class WHERE oid = v.target), false)
		FROM (SELECT to_regclass(name) AS name, to_regclass(nullif(target, '')) AS target, n
			FROM unnest(?::text[], ?::text[]) WITH ORDINALITY u(name, target, n) OFFSET 0) v
		LEFT JOIN pg_class c ON c.oid = v.name AND c.relkind = 'v'
		ORDER BY v.n`, names, targets)
}

// lockViews takes every view's lock, or lets go of them all and tries again,
// until the session's lock_timeout, if it has one, is used up.
// Plain waiting would deadlock with a reader that joins two of the views, and
// queue all other readers behind one slow query. LOCK TABLE would lock the
// tables too; giving a view to its own owner locks only the view.
func lockViews(ctx context.Context, tx engine.Tx, current []currentView) error {
	oids := []byte("0")
	for _, v := range current {
		if v.oid != 0 {
			oids = fmt.Append(oids, ",", v.oid)
		}
	}
	if len(oids) == 1 {
		return nil
	}
	_, err := tx.Exec(ctx, `DO $$
		DECLARE
			v record;
			patience int := `+lockTimeout+`;
			deadline timestamptz := clock_timestamp() + nullif(patience, 0) * interval '1 ms';
			attempt int := `+milliseconds(sqldb.FirstAttempt)+`;
			attempt_end timestamptz;
		BEGIN
			LOOP
				attempt_end := least(clock_timestamp() + attempt * interval '1 ms', deadline);
				BEGIN
					FOR v IN SELECT oid::regclass AS name, pg_get_userbyid(relowner) AS owner
						FROM pg_class WHERE oid = ANY ('{`+string(oids)+`}'::oid[]) ORDER BY oid
					LOOP
						PERFORM set_config('lock_timeout', greatest(extract(epoch FROM attempt_end - clock_timestamp()) * 1000, 10)::int::text, true);
						EXECUTE format('ALTER VIEW %s OWNER TO %I', v.name, v.owner);
					END LOOP;
					EXIT;
				EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
					IF clock_timestamp() >= deadline THEN
						RAISE lock_not_available USING MESSAGE = format('a query kept reading %s for all of lock_timeout (%s ms)', v.name, patience);
					END IF;
					PERFORM pg_sleep_until(least(clock_timestamp() + (1 + 2 * random()) * attempt * interval '1 ms', deadline));
					attempt := least(2 * attempt, `+milliseconds(sqldb.LongestAttempt)+`);
				END;
			END LOOP;
			PERFORM set_config('lock_timeout', patience::text, true);
		END $$`)
	if hasCode(err, lockNotAvailable) {
		return fmt.Errorf("%w: %w", engine.ErrLocked, sqldb.Unplaced(err))
	}
	return sqldb.Unplaced(err)
}

func publish(ctx context.Context, tx engine.Tx, v engine.View, current currentView) error {
	name := dialect.Table(v.Name)
	if v.Target == (engine.Name{}) {
		return execAll(ctx, tx, "DROP VIEW IF EXISTS "+name)
	}
	query, err := viewQuery(v)
	if err != nil {
		return err
	}
	if current.delegated {
		if err := carryAccess(ctx, tx, current.oid, v.Target); err != nil {
			return err
		}
	}
	create := "CREATE OR REPLACE VIEW " + name + current.options + " AS " + query
	if current.fits {
		return execAll(ctx, tx, create)
	}
	return replace(ctx, tx, v.Name, current.oid, create)
}

// viewQuery selects the target's rows. A REPEATABLE READ transaction follows the
// latest definition of a view, but sees no rows in a table that is newer than its
// snapshot. So the view fails unless that snapshot has some view over the table.
// A failed cast is how to raise an error without installing a function.
func viewQuery(v engine.View) (string, error) {
	target := dialect.Table(v.Target)
	name, err := sqltree.Postgres.Literal(target)
	return "SELECT * FROM " + target + ` WHERE (SELECT CAST(CASE WHEN EXISTS (
		SELECT FROM pg_catalog.pg_depend d WHERE d.refclassid = 'pg_catalog.pg_class'::regclass
			AND d.refobjid = ` + name + `::regclass AND d.classid = 'pg_catalog.pg_rewrite'::regclass)
		THEN 'true' ELSE 'this view was published after the transaction began: run the transaction again' END AS boolean))`, err
}

// replace makes a new view in the place of one whose columns cannot change as
// they must, and moves everything that was attached to the old one.
func replace(ctx context.Context, tx engine.Tx, view engine.Name, old int64, create string) error {
	// Their definitions are read while they still spell the view's own name.
	dependents, err := sqldb.Collect(ctx, tx, func(rows engine.Rows, d *[2]string) error { return rows.Scan(&d[0], &d[1]) },
		`SELECT c.oid::regclass::text, format('CREATE OR REPLACE VIEW %s%s AS %s', c.oid::regclass, `+optionsClause+`, pg_get_viewdef(c.oid))
		FROM pg_class c WHERE c.relkind = 'v' AND c.oid <> ?::oid AND c.oid IN (
			SELECT r.ev_class FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid
			WHERE d.classid = 'pg_rewrite'::regclass AND d.refclassid = 'pg_class'::regclass AND d.refobjid = ?::oid)
		ORDER BY c.oid`, old, old)
	if err != nil {
		return err
	}
	name, aside := dialect.Table(view), view
	aside.Table = dialect.Fit(view.Table, "_old_"+sqltree.Fold(rand.Text()[:8]))
	if err := execAll(ctx, tx, "ALTER VIEW "+name+" RENAME TO "+dialect.Quote(aside.Table), create); err != nil {
		return err
	}
	attachments, err := sqldb.Collect(ctx, tx, sqldb.ScanValue[string], attachmentsQuery, old, name)
	if err != nil {
		return err
	}
	if err := execAll(ctx, tx, attachments...); err != nil {
		return err
	}
	for _, d := range dependents {
		if err := execAll(ctx, tx, d[1]); err != nil {
			return &engine.Error{Offset: -1, Err: err, Message: fmt.Sprintf(
				"the view %s reads it and cannot follow its new columns; change or drop that view first: %v", d[0], err)}
		}
	}
	return execAll(ctx, tx, "DROP VIEW "+dialect.Table(aside))
}

func execAll(ctx context.Context, tx engine.Tx, statements ...string) error {
	for _, s := range statements {
		if _, err := tx.Exec(ctx, s); err != nil {
			return err
		}
	}
	return nil
}
