package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/interlace-go/interlace/source"
)

// copyAll makes a new slot, and gives w the tables as they are where its stream starts.
func (db session) copyAll(ctx context.Context, conn *pgconn.PgConn, l layout, slotExists bool, w *source.Writer) (_ layout, start pglogrepl.LSN, err error) {
	var level string
	if err := db.QueryRow(ctx, "SHOW wal_level").Scan(&level); err != nil || level != "logical" {
		return l, 0, cmp.Or(err, fmt.Errorf("the server has wal_level=%s, and needs wal_level=logical", level))
	}
	if slotExists {
		if err := db.dropSlot(ctx); err != nil {
			return l, 0, err
		}
	}
	if err := db.publish(ctx, l); err != nil {
		return l, 0, fmt.Errorf("make the publication: %w", err)
	}
	if l, err = db.layout(ctx); err != nil {
		return l, 0, err
	}
	// A temporary slot goes with its connection, so a copy that fails keeps no log on the server.
	made, err := pglogrepl.CreateReplicationSlot(ctx, conn, fmt.Sprintf("interlace_copy_%d", conn.PID()), "pgoutput",
		pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "EXPORT_SNAPSHOT"})
	if err != nil {
		return l, 0, fmt.Errorf("make the slot: %w", err)
	}
	if err := db.copyTables(ctx, made.SnapshotName, l, w); err != nil {
		return l, 0, err
	}
	// To an old snapshot, a table that ALTER has rewritten looks empty.
	if now, err := db.layout(ctx); err != nil || now.hash() != l.hash() {
		return l, 0, cmp.Or(err, errLayout)
	}
	if _, err := db.Exec(ctx, "SELECT pg_copy_logical_replication_slot($1, $2, false)", made.SlotName, db.name); err != nil {
		return l, 0, fmt.Errorf("make the slot: %w", err)
	}
	if err := pglogrepl.DropReplicationSlot(ctx, conn, made.SlotName, pglogrepl.DropReplicationSlotOptions{}); err != nil {
		return l, 0, err
	}
	start, err = pglogrepl.ParseLSN(made.ConsistentPoint)
	return l, start, err
}

func (db session) copyTables(ctx context.Context, snapshot string, l layout, w *source.Writer) error {
	return pgx.BeginTxFunc(ctx, db, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET TRANSACTION SNAPSHOT $1", pgx.QueryExecModeSimpleProtocol, snapshot); err != nil {
			return err
		}
		for _, t := range l.tables {
			if err := t.copy(ctx, db.PgConn(), w); err != nil {
				return fmt.Errorf("copy %s: %w", t.name, err)
			}
		}
		return nil
	})
}

func (t table) copy(ctx context.Context, conn *pgconn.PgConn, w *source.Writer) (err error) {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = pgx.Identifier{c.name}.Sanitize()
	}
	t.reset(w)
	rows := conn.ExecParams(ctx, "SELECT "+strings.Join(names, ", ")+" FROM ONLY "+t.sql, nil, nil, nil, nil)
	defer func() {
		_, failed := rows.Close()
		err = errors.Join(err, failed)
	}()
	row := make([]any, len(t.columns))
	for w.Err() == nil && rows.NextRow() {
		for i, text := range rows.Values() {
			if row[i] = nil; text != nil {
				if row[i], err = t.columns[i].value(text); err != nil {
					return err
				}
			}
		}
		w.Insert(t.name, row...)
	}
	return w.Err()
}
