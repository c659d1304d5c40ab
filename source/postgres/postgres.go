// Package postgres follows tables of a PostgreSQL database by logical replication.
//
// The server needs wal_level=logical. The role needs REPLICATION and SELECT on
// the tables, and must own them unless the publication has been made for it.
// Nothing is created there but one slot and one publication.
package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/source"
)

// Source is a [source.Source]. It connects only while one of its methods runs.
type Source struct {
	// DSN is a URL or a list of keyword=value. It must reach the server itself, not a pooler.
	DSN string
	// Slot, after interlace_, names the slot and the publication. It has
	// lower-case letters, digits and _. Each warehouse needs its own.
	Slot string
	// Tables are named as in SQL, such as orders or billing."Line Items". Give
	// the same spelling to [source.Feed.Model].
	Tables []string
	// Types gives some columns another DuckDB type, by table and then by column. It
	// is for a numeric that DECIMAL cannot hold, such as NaN: say DOUBLE or VARCHAR.
	Types map[string]map[string]string
}

// position is how far the stream has been stored, and what it is a stream of.
type position struct {
	LSN pglogrepl.LSN `json:"lsn"`
	// Layout is a hash of the server's identity and the tables' definitions.
	Layout string `json:"layout"`
}

func (p position) commit(w *source.Writer) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return w.Commit(string(text))
}

var slotName = regexp.MustCompile(`^[a-z0-9_]{1,53}$`)

// settings fix how values are written as text, whatever the role's own are.
// With row_security off, a policy fails the copy in place of thinning it.
var settings = map[string]string{
	"client_encoding": "UTF8", "DateStyle": "ISO", "IntervalStyle": "postgres", "TimeZone": "UTC", "bytea_output": "hex", "extra_float_digits": "3",
	"row_security": "off", "statement_timeout": "0", "idle_in_transaction_session_timeout": "0",
}

// session is a connection for SQL.
type session struct {
	*pgx.Conn
	name   string
	tables []string
	types  map[string]map[string]string
}

func (s Source) connect(ctx context.Context) (session, error) {
	if !slotName.MatchString(s.Slot) {
		return session{}, fmt.Errorf("%w: the slot's name %q must be 1 to 53 lower-case letters, digits or _", interlace.ErrInvalid, s.Slot)
	}
	config, err := pgx.ParseConfig(s.DSN)
	if err != nil {
		return session{}, fmt.Errorf("%w: the DSN is malformed", interlace.ErrInvalid) // the cause may quote a password
	}
	maps.Copy(config.RuntimeParams, settings)
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	conn, err := pgx.ConnectConfig(ctx, config)
	return session{Conn: conn, name: "interlace_" + s.Slot, tables: s.Tables, types: s.Types}, err
}

// with connects for the length of one call.
func (s Source) with(ctx context.Context, use func(session) error) error {
	db, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer hangUp(ctx, db.PgConn())
	return use(db)
}

// hangUp ignores a failure, which leaves nothing undone.
func hangUp(ctx context.Context, conn *pgconn.PgConn) { _ = conn.Close(ctx) }

// Read implements [source.Source]. It copies every table again if the slot is
// lost, or if the list of tables or their columns have changed.
func (s Source) Read(ctx context.Context, from string, w *source.Writer) error {
	var at position
	if from != "" && json.Unmarshal([]byte(from), &at) != nil {
		at = position{Layout: "another source's"}
	}
	return s.with(ctx, func(db session) error {
		for {
			err := db.replicate(ctx, &at, w)
			if !errors.Is(err, errLayout) {
				return err
			}
			at.Layout = "outdated"
		}
	})
}

// errLayout means that the tables are no longer as they were copied.
var errLayout = errors.New("the tables have changed")

func (db session) replicate(ctx context.Context, at *position, w *source.Writer) error {
	l, err := db.layout(ctx)
	if err != nil {
		return err
	}
	config := db.Config().Config.Copy()
	config.RuntimeParams["replication"] = "database"
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer hangUp(ctx, conn)
	system, err := pglogrepl.IdentifySystem(ctx, conn)
	if err != nil {
		return err
	}
	slot, err := db.freeSlot(ctx)
	if err != nil {
		return err
	}
	if why := slot.whyNotResume(*at, system.SystemID+" "+l.hash()); why != "" {
		if at.Layout != "" {
			w.Log().WarnContext(ctx, "copying every table again", "reason", why)
		}
		if l, at.LSN, err = db.copyAll(ctx, conn, l, slot.exists, w); err != nil {
			return err
		}
		at.Layout = system.SystemID + " " + l.hash()
		if err := at.commit(w); err != nil {
			return err
		}
	}
	return (&stream{db: db, conn: conn, layout: l, w: w, stored: at, seen: at.LSN, until: system.XLogPos}).run(ctx)
}

// Lag returns how many bytes of the server's log lie beyond what the warehouse
// has stored. The server keeps them until they are read, or the slot is dropped.
// It returns [interlace.ErrNotFound] if there is no slot.
func (s Source) Lag(ctx context.Context) (bytes int64, err error) {
	err = s.with(ctx, func(db session) error {
		slot, err := db.slot(ctx)
		if bytes = slot.lag; err == nil && !slot.exists {
			return fmt.Errorf("slot %s %w", db.name, interlace.ErrNotFound)
		}
		return err
	})
	return bytes, err
}

// Drop removes the slot and the publication. Stop reading first. A later Read
// makes them anew, and copies every table again.
func (s Source) Drop(ctx context.Context) error {
	return s.with(ctx, func(db session) error {
		slot, err := db.freeSlot(ctx)
		if err == nil && slot.exists {
			err = db.dropSlot(ctx)
		}
		if err == nil {
			_, err = db.Exec(ctx, "DROP PUBLICATION IF EXISTS "+db.name)
		}
		return err
	})
}
