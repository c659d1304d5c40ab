package postgres

import (
	"context"
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// carryAccess lets those read the target who could read the table that the view has now.
func carryAccess(ctx context.Context, tx engine.Tx, view int64, target engine.Name) error {
	const tables = `WITH old AS (
			SELECT c.* FROM pg_class c WHERE c.oid <> ?::oid AND c.relnamespace <> 'pg_catalog'::regnamespace AND c.oid IN (
				SELECT d.refobjid FROM pg_rewrite r JOIN pg_depend d ON d.objid = r.oid AND d.classid = 'pg_rewrite'::regclass
				WHERE r.ev_class = ?::oid AND d.refclassid = 'pg_class'::regclass)),
		new AS (SELECT *, oid::regclass AS name FROM pg_class WHERE oid = ?::text::regclass) `
	args := []any{view, view, dialect.Table(target)}
	protected, err := sqldb.Collect(ctx, tx, sqldb.ScanValue[string],
		tables+`SELECT old.oid::regclass::text FROM old, new WHERE old.relrowsecurity AND NOT new.relrowsecurity`, args...)
	if err != nil {
		return err
	}
	if len(protected) > 0 {
		return sqldb.Fail(tx, fmt.Errorf("its table %s has row-level security, which the new one lacks: enable it in a hook of the model", protected[0]))
	}
	grants, err := sqldb.Collect(ctx, tx, sqldb.ScanValue[string], tables+`
		SELECT DISTINCT format('GRANT SELECT%s ON %s TO %s', columns, new.name, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
		FROM new, LATERAL (
			SELECT '' AS columns, a.* FROM old, aclexplode(coalesce(old.relacl, acldefault('r', old.relowner))) a
			UNION ALL SELECT format(' (%I)', o.attname), a.* FROM old, pg_attribute o, pg_attribute n, aclexplode(o.attacl) a
			WHERE o.attrelid = old.oid AND n.attrelid = new.oid AND o.attname = n.attname) grants
		WHERE privilege_type = 'SELECT' AND grantee <> new.relowner`, args...)
	if err != nil {
		return err
	}
	return execAll(ctx, tx, grants...)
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
