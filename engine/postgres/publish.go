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
	if err == nil {
		err = lockViews(ctx, tx, current)
	}
	if err != nil {
		return fmt.Errorf("publish: %w", sqldb.Unplaced(err))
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
}

const optionsClause = `coalesce(' WITH (' || array_to_string(c.reloptions, ', ') || ')', '')`

func currentViews(ctx context.Context, tx engine.Tx, views []engine.View) ([]currentView, error) {
	names, targets := make([]string, len(views)), make([]string, len(views))
	for i, v := range views {
		names[i], targets[i] = dialect.Table(v.Name), dialect.Table(v.Target)
	}
	const columns = `ARRAY(SELECT (attname, atttypid, atttypmod, attcollation)::text FROM pg_attribute
		WHERE attrelid = %s AND attnum > 0 AND NOT attisdropped ORDER BY attnum)`
	return sqldb.Collect(ctx, tx, func(rows engine.Rows, v *currentView) error { return rows.Scan(&v.oid, &v.options, &v.fits) },
		`SELECT coalesce(c.oid::bigint, 0), `+optionsClause+`,
			c.oid IS NULL OR `+fmt.Sprintf(columns, "c.oid")+` = (`+fmt.Sprintf(columns, "v.target")+`)[1:c.relnatts]
		FROM (SELECT to_regclass(name) AS name, to_regclass(nullif(target, '')) AS target, n
			FROM unnest(?::text[], ?::text[]) WITH ORDINALITY u(name, target, n) OFFSET 0) v
		LEFT JOIN pg_class c ON c.oid = v.name AND c.relkind = 'v'
		ORDER BY v.n`, names, targets)
}

// lockViews takes every view's lock, or lets go of them all and tries again.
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
		DECLARE v record; attempt int := 0; usual text := current_setting('lock_timeout');
		BEGIN
			LOOP
				attempt := attempt + 1;
				BEGIN
					PERFORM set_config('lock_timeout', (50 * attempt)::text, true);
					FOR v IN SELECT oid::regclass AS name, pg_get_userbyid(relowner) AS owner
						FROM pg_class WHERE oid = ANY ('{`+string(oids)+`}'::oid[]) ORDER BY oid
					LOOP
						EXECUTE format('ALTER VIEW %s OWNER TO %I', v.name, v.owner);
					END LOOP;
					EXIT;
				EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
					PERFORM pg_sleep(random() * 0.05 * attempt);
				END;
			END LOOP;
			PERFORM set_config('lock_timeout', usual, true);
		END $$`)
	return err
}

func publish(ctx context.Context, tx engine.Tx, v engine.View, current currentView) error {
	name := dialect.Table(v.Name)
	if v.Target == (engine.Name{}) {
		return execAll(ctx, tx, "DROP VIEW IF EXISTS "+name)
	}
	create := "CREATE OR REPLACE VIEW " + name + current.options + " AS SELECT * FROM " + dialect.Table(v.Target)
	if current.fits {
		return execAll(ctx, tx, create)
	}
	return replace(ctx, tx, v.Name, current.oid, create)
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

// attachmentsQuery writes the statements that give a new view the owner, the
// grants and the comments of an old one. What default privileges gave the new
// view is revoked first: the old one may have had it taken away.
const attachmentsQuery = `
	WITH old AS (SELECT * FROM pg_class WHERE oid = ?::oid),
	new AS (SELECT *, oid::regclass AS name FROM pg_class WHERE oid = ?::text::regclass),
	kept AS (
		SELECT o.attname, o.attnum, o.attacl FROM old, new, pg_attribute o, pg_attribute n
		WHERE o.attrelid = old.oid AND n.attrelid = new.oid AND o.attname = n.attname AND o.attnum > 0),
	grants AS (
		SELECT '' AS columns, a.* FROM old, aclexplode(coalesce(old.relacl, acldefault('r', old.relowner))) a
		UNION ALL SELECT format(' (%I)', attname), a.* FROM kept, aclexplode(attacl) a)
	SELECT statement FROM (
		SELECT 1 AS step, format('REVOKE ALL ON %s FROM %s', new.name, coalesce(nullif(a.grantee, 0)::regrole::text, 'PUBLIC')) AS statement
		FROM new, aclexplode(new.relacl) a WHERE a.grantee <> new.relowner
		UNION SELECT 2, format('ALTER VIEW %s OWNER TO %s', new.name, old.relowner::regrole)
		FROM old, new WHERE old.relowner <> new.relowner
		UNION SELECT 3, format('GRANT %s%s ON %s TO %s%s', privilege_type, columns, new.name,
			coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
		FROM grants, old, new WHERE grantee <> old.relowner
		UNION SELECT 3, format('COMMENT ON VIEW %s IS %L', new.name, comment)
		FROM old, new, obj_description(old.oid, 'pg_class') comment WHERE comment IS NOT NULL
		UNION SELECT 3, format('COMMENT ON COLUMN %s.%I IS %L', new.name, attname, comment)
		FROM old, new, kept, col_description(old.oid, attnum) comment WHERE comment IS NOT NULL
	) statements ORDER BY step, statement`

func execAll(ctx context.Context, tx engine.Tx, statements ...string) error {
	for _, s := range statements {
		if _, err := tx.Exec(ctx, s); err != nil {
			return err
		}
	}
	return nil
}
