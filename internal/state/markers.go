package state

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/store"
)

// A delivery outside the home database cannot commit together with its record.
// It commits a marker instead, which holds the record, in the database that it
// writes to. If the record never reaches home, the marker says what happened.

func markerTable(s engine.Session, catalog string) string {
	return s.Dialect().Table(engine.Name{Catalog: catalog, Schema: model.StateSchema, Table: "markers"})
}

// CreateMarkers makes a place for markers. The caller holds the catalog lock.
func CreateMarkers(ctx context.Context, s engine.Session, catalog string) error {
	for _, sql := range []string{
		`CREATE SCHEMA IF NOT EXISTS ` + s.Dialect().SQL.Quote(catalog, model.StateSchema),
		`CREATE TABLE IF NOT EXISTS ` + markerTable(s, catalog) + ` (id TEXT NOT NULL, token TEXT NOT NULL, body TEXT NOT NULL)`,
	} {
		if _, err := s.Exec(ctx, sql); err != nil {
			return fmt.Errorf("create the table of delivery markers: %w", err)
		}
	}
	return nil
}

// Mark writes a marker within the delivery's transaction.
func Mark(ctx context.Context, tx engine.Session, intent *Intent, t *Table) error {
	body, err := json.Marshal(t)
	if err != nil {
		return err
	}
	table := markerTable(tx, intent.Catalog)
	if _, err := tx.Exec(ctx, `DELETE FROM `+table+` WHERE id = ?`, t.ID); err != nil {
		return fmt.Errorf("write the delivery's marker: %w", err)
	}
	return insert(ctx, tx, table, [][]any{{t.ID, intent.Token, string(body)}})
}

// Marked returns the record that an intent's delivery committed, or nil if it did not.
func Marked(ctx context.Context, s engine.Session, intent *Intent) (t *Table, err error) {
	var body string
	err = store.Each(ctx, s, `SELECT body FROM `+markerTable(s, intent.Catalog)+` WHERE token = ?`, []any{intent.Token}, []any{&body},
		func() error { return json.Unmarshal([]byte(body), &t) })
	if err != nil {
		return nil, fmt.Errorf("read the delivery's marker: %w", err)
	}
	return t, nil
}
