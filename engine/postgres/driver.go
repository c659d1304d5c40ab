package postgres

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

type driver struct{}

func (driver) Dialect() *engine.Dialect { return dialect }

func unwrap(conn any) *pgconn.PgConn { return conn.(*stdlib.Conn).Conn().PgConn() }

// Setup changes nothing: settings go with each transaction.
func (driver) Setup(_ context.Context, conn *sql.Conn) (session sqldb.Session, err error) {
	err = conn.Raw(func(raw any) error {
		pg := unwrap(raw)
		// A failure to say goodbye closes the socket all the same.
		session.Sever = func(ctx context.Context) { _ = pg.Close(ctx) }
		return nil
	})
	return session, err
}

func (driver) Bind(text string, args []any) (sqldb.Statement, error) {
	s, err := sqldb.Replace(sqltree.Postgres, text, len(args), func(i int) (string, error) { return "$" + strconv.Itoa(i+1), nil })
	// This mode takes one round trip, and leaves no statement prepared on a host's connection.
	s.Args = append([]any{pgx.QueryExecModeExec}, args...)
	return s, err
}

func (driver) Explain(text string, err error) (string, int) {
	var server *pgconn.PgError
	if !errors.As(err, &server) {
		return err.Error(), -1
	}
	parts := []string{server.Message, server.Detail}
	// The server's hint here is to use CASCADE.
	if server.Code != dependentObjectsExist {
		parts = append(parts, server.Hint)
	}
	if strings.HasPrefix(text, "COPY ") {
		parts = append(parts, server.Where) // names the column
	}
	message := parts[0]
	for _, part := range parts[1:] {
		if part != "" {
			message += "; " + strings.ReplaceAll(part, "\n", "; ")
		}
	}
	if server.Position == 0 {
		return message, -1
	}
	return message, sqldb.ByteOffset(text, int(server.Position)-1)
}

// Values of SQLSTATE.
const (
	activeTransaction     = "25001"
	dependentObjectsExist = "2BP01"
	deadlockDetected      = "40P01"
	lockNotAvailable      = "55P03"
)

func hasCode(err error, codes ...string) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, server.Code)
}

// fields asks for a query's columns without running it.
func fields(ctx context.Context, c *sqldb.Conn, query string) (fields []pgconn.FieldDescription, err error) {
	err = c.Raw(ctx, query, func(ctx context.Context, conn any) error {
		description, err := unwrap(conn).Prepare(ctx, "", query, nil)
		if err != nil {
			return err
		}
		if fields = description.Fields; len(fields) == 0 {
			return errors.New("the statement has no columns")
		}
		return nil
	})
	return fields, err
}

func (driver) Describe(ctx context.Context, c *sqldb.Conn, query string) ([]engine.Column, error) {
	described, err := fields(ctx, c, query)
	if err != nil {
		return nil, err
	}
	var (
		names           []string
		oids, modifiers []int64
	)
	for _, f := range described {
		names = append(names, f.Name)
		oids = append(oids, int64(f.DataTypeOID))
		modifiers = append(modifiers, int64(f.TypeModifier))
	}
	return sqldb.Collect(ctx, c, func(rows engine.Rows, column *engine.Column) error { return rows.Scan(&column.Name, &column.Type) },
		`SELECT name, format_type(type, modifier)
		FROM unnest(?::text[], ?::oid[], ?::int[]) WITH ORDINALITY f(name, type, modifier, n) ORDER BY n`, names, oids, modifiers)
}

func (driver) Relations(ctx context.Context, c *sqldb.Conn, catalog, schema string, tables []string) ([]engine.Relation, error) {
	folded := make([]string, len(tables))
	for i, table := range tables {
		folded[i] = sqltree.Fold(table)
	}
	return sqldb.Collect(ctx, c, sqldb.ScanRelation(catalog, schema),
		`SELECT c.relname, c.relkind = 'v'
		FROM pg_class c JOIN pg_namespace s ON s.oid = c.relnamespace
		WHERE ?::text IN ('', current_database()) AND s.nspname = coalesce(nullif(?::text, ''), current_schema())
			AND c.relkind IN ('r', 'p', 'f', 'm', 'v') AND (? OR lower(c.relname::text COLLATE "C") = ANY (?::text[]))
		ORDER BY 1`, catalog, schema, len(tables) == 0, folded)
}
