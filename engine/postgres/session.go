package postgres

import (
	"context"
	"database/sql"
	"strconv"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// pinned are the settings that decide how a value prints, and so what it hashes
// to. They last for one transaction, so a pool's other users never see them.
// A build may wait for a Go model, which is not idling.
const pinned = `SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres;
	SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = hex; SET LOCAL client_encoding = 'UTF8';
	SET LOCAL standard_conforming_strings = on; SET LOCAL idle_in_transaction_session_timeout = 0`

// forget undoes what statements can do to a session, as far as a transaction allows.
const forget = `SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; CLOSE ALL; DISCARD TEMP`

// session is what Open learns of a new connection.
type session struct {
	// settings is pinned, and what else each transaction sets.
	settings string
	// hostSettings sets again what the host's pool did on connecting.
	hostSettings string
	// pooler is true if a proxy such as PgBouncer stands before the server.
	pooler bool
}

func inspect(ctx context.Context, db *sql.DB) (s session, err error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return s, err
	}
	defer conn.Close()
	err = conn.Raw(func(raw any) error {
		pg := unwrap(raw)
		results, err := pg.Exec(ctx, `SELECT pg_backend_pid(),
			(SELECT source FROM pg_settings WHERE name = 'row_security'),
			(SELECT string_agg(format('SELECT set_config(%L, %L, true);', name, setting), '')
				FROM (SELECT name, setting FROM pg_settings WHERE source = 'session' AND name NOT LIKE 'transaction%'
					UNION ALL SELECT 'role', current_setting('role')) s)`).ReadAll()
		if err != nil {
			return err
		}
		row := results[0].Rows[0]
		s = session{settings: pinned, hostSettings: string(row[2]), pooler: string(row[0]) != strconv.Itoa(int(pg.PID()))}
		// With this, a query fails where a policy would hide rows from it. Setting it is how a user accepts the policies.
		if string(row[1]) == "default" {
			s.settings += "; SET LOCAL row_security = off"
		}
		return nil
	})
	return s, err
}

// begin names the level whatever the server's default, because a statement must
// usually see what was committed before it: locks may be taken after BEGIN.
func (s session) begin(opts engine.TxOptions) string {
	if opts.Snapshot {
		return "BEGIN ISOLATION LEVEL REPEATABLE READ; " + s.settings
	}
	return "BEGIN ISOLATION LEVEL READ COMMITTED; " + s.settings
}

// tx is a transaction.
type tx struct {
	*sqldb.Conn
	session session
}

// Begin implements [engine.Engine].
func (e *Engine) Begin(ctx context.Context, opts engine.TxOptions) (engine.Tx, error) {
	c, err := e.core.Begin(ctx, opts)
	if err != nil {
		return nil, err
	}
	return tx{c.(*sqldb.Conn), e.session}, nil
}

// Reset implements [engine.Resetter].
func (t tx) Reset(ctx context.Context) error {
	t.Discard()
	_, err := t.Exec(ctx, forget+"; "+t.session.hostSettings+t.session.settings)
	return sqldb.Unplaced(err)
}

// beforeCommit also cleans a session that is to be discarded. Behind a pooler,
// closing our connection would leave the server's to the next client as it is.
func (e *Engine) beforeCommit(ctx context.Context, c *sqldb.Conn) error {
	if e.session.pooler && c.Discarding() {
		// Deferred triggers still need the settings, and would keep their tables from being dropped.
		if _, err := c.Exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE; "+forget+"; DEALLOCATE ALL; UNLISTEN *; SELECT pg_advisory_unlock_all()"); err != nil {
			return sqldb.Unplaced(err)
		}
	}
	return e.locks.check(ctx, c)
}

// Exec implements [engine.Session].
func (e *Engine) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	n, err := e.core.Exec(ctx, sql, args...)
	if hasCode(err, activeTransaction) { // such as VACUUM
		return sqldb.ExecAlone(ctx, e.core, sql, args...)
	}
	return n, err
}

// yielder undoes an attempt with a savepoint.
type yielder struct{}

func (yielder) Attempt(ctx context.Context, conn *sql.Conn, _ string, wait time.Duration, run func() error) (busy bool, patience time.Duration, err error) {
	var limit int // lock_timeout, in milliseconds
	err = conn.Raw(func(raw any) error {
		results, err := unwrap(raw).Exec(ctx, `SELECT `+lockTimeout+`; SAVEPOINT attempt;
			SELECT set_config('lock_timeout', least(nullif(`+lockTimeout+`, 0), `+milliseconds(wait)+`)::text, true)`).ReadAll()
		if err == nil {
			limit, err = strconv.Atoi(string(results[0].Rows[0][0]))
		}
		return err
	})
	if err != nil {
		return false, 0, err
	}
	failure := run()
	if failure == nil {
		_, err = conn.ExecContext(ctx, "RELEASE attempt; SET LOCAL lock_timeout = "+strconv.Itoa(limit))
		return false, 0, err
	}
	if !hasCode(failure, lockNotAvailable, deadlockDetected) {
		return false, 0, failure
	}
	if _, err := conn.ExecContext(ctx, "ROLLBACK TO attempt; RELEASE attempt"); err != nil {
		return false, 0, err
	}
	if limit == 0 {
		return true, sqldb.UsualPatience, failure
	}
	return true, time.Duration(limit) * time.Millisecond, failure
}

// lockTimeout is the session's, in milliseconds.
const lockTimeout = `(extract(epoch FROM current_setting('lock_timeout')::interval) * 1000)::int`

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
