package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/source"
)

// layout is the tables as the catalog has them.
type layout struct {
	tables []table
	// publication changes whenever it is altered, even if that is undone. published
	// is true if it sends all the changes of these tables and, if it is ours to alter, of no other.
	publication string
	published   bool
}

type table struct {
	// name is the host's spelling, and sql the server's.
	name, sql string
	oid       uint32
	columns   []column
}

type column struct {
	name     string
	number   int16
	typ      uint32
	modifier int32
	// base is typ, or the type beneath it if that is a domain.
	base         uint32
	baseModifier int32
	key          bool
	// as is the type in the warehouse.
	as string
}

// hash is stored. A new column may have a default that the stream never sends, so any change calls for a copy.
func (l layout) hash() string {
	h := sha256.New()
	fmt.Fprintln(h, l.publication, l.published)
	for _, t := range l.tables {
		fmt.Fprintf(h, "%q %d\n", t.name, t.oid)
		for _, c := range t.columns {
			fmt.Fprintf(h, "%q %d %d %d %t %q\n", c.name, c.number, c.typ, c.modifier, c.key, c.as)
		}
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

func (db session) layout(ctx context.Context) (layout, error) {
	var l layout
	var oids []uint32
	for _, name := range slices.Sorted(slices.Values(db.tables)) {
		t, err := db.table(ctx, name)
		if err == nil && slices.Contains(oids, t.oid) {
			err = fmt.Errorf("%w: it is listed twice", interlace.ErrInvalid)
		}
		if err != nil {
			return l, fmt.Errorf("table %s: %w", name, err)
		}
		l.tables = append(l.tables, t)
		oids = append(oids, t.oid)
	}
	if oids == nil {
		return l, fmt.Errorf("%w: no table is listed", interlace.ErrInvalid)
	}
	// A row filter or a column list, which newer servers have, would thin the stream.
	err := db.QueryRow(ctx, `
		SELECT concat_ws(' ', p.oid, p.xmin, r.entries), coalesce(pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT puballtables AND
			r.whole @> $2::oid[] AND (r.tables <@ $2::oid[] OR NOT pg_has_role(pubowner, 'USAGE')), false)
		FROM pg_publication p, LATERAL (
			SELECT array_agg(prrelid) AS tables, array_agg(oid ORDER BY oid) FILTER (WHERE prrelid = ANY ($2::oid[])) AS entries,
				array_agg(prrelid) FILTER (WHERE to_jsonb(e) ->> 'prqual' IS NULL AND to_jsonb(e) ->> 'prattrs' IS NULL) AS whole
			FROM pg_publication_rel e WHERE prpubid = p.oid) r
		WHERE pubname = $1`, db.name, oids).Scan(&l.publication, &l.published)
	if errors.Is(err, pgx.ErrNoRows) {
		return l, nil
	}
	return l, err
}

func (db session) table(ctx context.Context, name string) (table, error) {
	t := table{name: name}
	var plain bool
	err := db.QueryRow(ctx, `SELECT oid, format('%s.%I', relnamespace::regnamespace, relname), relkind = 'r' AND relpersistence = 'p'
		FROM pg_class WHERE oid = to_regclass($1)`, name).Scan(&t.oid, &t.sql, &plain)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return t, interlace.ErrNotFound
	case err != nil:
		return t, err
	case !plain:
		return t, fmt.Errorf("%w: only an ordinary, logged table can be followed; of a partitioned one, list the partitions", interlace.ErrInvalid)
	}
	// The stream leaves generated columns out.
	rows, err := db.Query(ctx, `
		SELECT attname, attnum, atttypid, atttypmod,
			CASE typtype WHEN 'd' THEN typbasetype ELSE atttypid END, CASE typtype WHEN 'd' THEN typtypmod ELSE atttypmod END,
			EXISTS (SELECT FROM pg_index i JOIN pg_class c ON c.oid = indrelid
				WHERE indrelid = attrelid AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]) AND indisvalid AND indimmediate
				AND CASE relreplident WHEN 'i' THEN indisreplident WHEN 'n' THEN false ELSE indisprimary END),
			attgenerated <> ''
		FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
		WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum`, t.oid)
	if err != nil {
		return t, err
	}
	var c column
	var generated, generatedKey bool
	_, err = pgx.ForEachRow(rows, []any{&c.name, &c.number, &c.typ, &c.modifier, &c.base, &c.baseModifier, &c.key, &generated}, func() error {
		c.as = cmp.Or(db.types[name][c.name], c.duckType())
		if !generated {
			t.columns = append(t.columns, c)
		}
		generatedKey = generatedKey || generated && c.key
		return nil
	})
	for typed := range db.types[name] {
		if err == nil && !slices.ContainsFunc(t.columns, func(c column) bool { return c.name == typed }) {
			err = fmt.Errorf("%w: a type is given for %q, which is not one of its columns", interlace.ErrInvalid, typed)
		}
	}
	if err == nil && (generatedKey || len(t.key()) == 0) {
		err = errors.Join(errNoKey, db.unpublish(ctx, t))
	}
	return t, err
}

var errNoKey = fmt.Errorf("%w: it has no key, and publishing it would make the application's updates fail: "+
	"give it a primary key that is not deferrable, or REPLICA IDENTITY USING INDEX", interlace.ErrInvalid)

// unpublish lets the application update a table again that has lost its key.
func (db session) unpublish(ctx context.Context, t table) error {
	var listed bool
	err := db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid WHERE pubname = $1 AND prrelid = $2::oid)`,
		db.name, t.oid).Scan(&listed)
	if err == nil && listed {
		_, err = db.Exec(ctx, "ALTER PUBLICATION "+db.name+" DROP TABLE ONLY "+t.sql)
	}
	return err
}

// publish makes the publication send the tables. One that does is left as it is, since the role may not own it.
func (db session) publish(ctx context.Context, l layout) error {
	if l.published {
		return nil
	}
	var names []string
	for _, t := range l.tables {
		names = append(names, "ONLY "+t.sql)
	}
	// The statements are one transaction, which gives up rather than queue ahead of the application.
	_, err := db.PgConn().Exec(ctx, fmt.Sprintf("SET LOCAL lock_timeout = '2s'; DROP PUBLICATION IF EXISTS %s; CREATE PUBLICATION %[1]s FOR TABLE %s",
		db.name, strings.Join(names, ", "))).ReadAll()
	return err
}

func (t table) key() []string {
	var names []string
	for _, c := range t.columns {
		if c.key {
			names = append(names, c.name)
		}
	}
	return names
}

func (t table) reset(w *source.Writer) {
	columns := make([]interlace.Column, len(t.columns))
	for i, c := range t.columns {
		columns[i] = interlace.Column{Name: c.name, Type: c.as}
	}
	w.Reset(t.name, columns, t.key()...)
}

var duckTypes = map[uint32]string{
	pgtype.BoolOID: "BOOLEAN", pgtype.Int2OID: "SMALLINT", pgtype.Int4OID: "INTEGER", pgtype.Int8OID: "BIGINT",
	pgtype.Float4OID: "FLOAT", pgtype.Float8OID: "DOUBLE", pgtype.ByteaOID: "BLOB", pgtype.UUIDOID: "UUID",
	pgtype.DateOID: "DATE", pgtype.TimeOID: "TIME", pgtype.TimestampOID: "TIMESTAMP", pgtype.TimestamptzOID: "TIMESTAMPTZ",
}

// duckType is VARCHAR, with the server's own text, unless another type holds the values.
func (c column) duckType() string {
	if name, ok := duckTypes[c.base]; ok {
		return name
	}
	const header, maxDigits = 4, 38
	precision, scale := (c.baseModifier-header)>>16, (c.baseModifier-header)&0xffff
	switch {
	case c.base != pgtype.NumericOID:
	case c.baseModifier < header:
		return "DECIMAL(38,9)" // as the engine reads it
	case precision <= maxDigits && scale <= precision:
		return fmt.Sprintf("DECIMAL(%d,%d)", precision, scale)
	}
	return "VARCHAR"
}

// value converts the server's text for a [source.Writer].
func (c column) value(text []byte) (any, error) {
	if c.base == pgtype.ByteaOID && c.as == duckTypes[c.base] {
		return hex.AppendDecode([]byte{}, text[len(`\x`):])
	}
	return string(text), nil
}
