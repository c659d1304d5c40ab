package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
)

type slot struct {
	exists, active bool
	// lost is true if the server has removed log that the slot needed.
	lost      bool
	confirmed pglogrepl.LSN
	lag       int64
}

func (db session) slot(ctx context.Context) (slot, error) {
	s := slot{exists: true}
	var ours bool
	var confirmed int64
	err := db.QueryRow(ctx, `
		SELECT active, coalesce(database = current_database(), false), coalesce(wal_status = 'lost', true) OR confirmed_flush_lsn IS NULL,
			coalesce(confirmed_flush_lsn - '0/0', 0)::bigint, coalesce(pg_current_wal_lsn() - confirmed_flush_lsn, 0)::bigint
		FROM pg_replication_slots WHERE slot_name = $1`, db.name).Scan(&s.active, &ours, &s.lost, &confirmed, &s.lag)
	if errors.Is(err, pgx.ErrNoRows) {
		return slot{}, nil
	}
	if err == nil && !ours {
		err = fmt.Errorf("the slot %s belongs to another database: choose another name", db.name)
	}
	s.confirmed = pglogrepl.LSN(confirmed)
	return s, err
}

// freeSlot gives the server a moment to notice that the last reader has gone.
func (db session) freeSlot(ctx context.Context) (slot, error) {
	const patience, pause = 5 * time.Second, 20 * time.Millisecond
	for deadline := time.Now().Add(patience); ; time.Sleep(pause) {
		s, err := db.slot(ctx)
		if err != nil || !s.active {
			return s, err
		}
		if time.Now().After(deadline) {
			return s, fmt.Errorf("the slot %s is in use: each warehouse needs a slot of its own", db.name)
		}
	}
}

func (db session) dropSlot(ctx context.Context) error {
	_, err := db.Exec(ctx, "SELECT pg_drop_replication_slot($1)", db.name)
	return err
}

// whyNotResume returns "" if the slot's stream goes on from a position.
func (s slot) whyNotResume(at position, layout string) string {
	switch {
	case !s.exists || s.lost:
		return "the replication slot is lost"
	case at.Layout != layout:
		return "the tables, their columns or the publication have changed"
	case s.confirmed > at.LSN:
		return "the slot is ahead of the warehouse, which is from a backup or shares the slot with another"
	}
	return ""
}
