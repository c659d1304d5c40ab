package state

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/store"
)

type recordKind string

const (
	entryRecord    recordKind = "entry"
	tableRecord    recordKind = "table"
	viewsRecord    recordKind = "views"
	revisionRecord recordKind = "revision"
	tenantRecord   recordKind = "tenant"
)

// Batch is changes to records, written in a few statements. The zero value is
// empty. Each record may be put once.
type Batch struct {
	deleted []any
	rows    [][]any
	err     error
}

// AddTable adds the record of a new table.
func (b *Batch) AddTable(t *Table) { b.add(t.Scope, tableRecord, t.ID, t) }

// PutTable adds a table's record in place of any earlier one.
func (b *Batch) PutTable(t *Table) { b.DeleteTable(t); b.AddTable(t) }

// DeleteTable deletes a table's record.
func (b *Batch) DeleteTable(t *Table) { b.deleted = append(b.deleted, t.ID) }

// AddEntry adds an entry.
func (b *Batch) AddEntry(e *Entry) { b.add(e.Scope, entryRecord, e.id(), e) }

// DeleteEntry deletes an entry.
func (b *Batch) DeleteEntry(e *Entry) { b.deleted = append(b.deleted, e.id()) }

// AddViews records views that are still to be moved.
func (b *Batch) AddViews(v *Views) { b.add("", viewsRecord, v.ID, v) }

// DeleteViews records that they have been.
func (b *Batch) DeleteViews(v *Views) { b.deleted = append(b.deleted, v.ID) }

// PutRevision adds a scope's revision in place of any earlier one.
func (b *Batch) PutRevision(r *Revision) {
	id := "revision/" + fingerprint.Strings(r.Env, r.Scope, r.Project)
	b.deleted = append(b.deleted, id)
	b.add(r.Scope, revisionRecord, id, r)
}

// PutTenant adds a namespace's record in place of any earlier one.
func (b *Batch) PutTenant(t *Tenant) {
	b.DeleteTenant(t)
	b.add(sqltree.Fold(t.Name), tenantRecord, t.id(), t)
}

// DeleteTenant deletes a namespace's record.
func (b *Batch) DeleteTenant(t *Tenant) { b.deleted = append(b.deleted, t.id()) }

func (t *Tenant) id() string { return "tenant/" + t.Env + "/" + sqltree.Fold(t.Name) }

func (e *Entry) id() string { return "entry/" + e.Env + "/" + e.Key }

func (b *Batch) add(scope string, kind recordKind, id string, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		b.err = fmt.Errorf("encode record %s: %w", id, err)
	}
	// Forty bits leave room to sum millions of stamps.
	b.rows = append(b.rows, []any{scope, string(kind), id, rand.Int64N(1<<40) + 1, string(body)})
}

// Write makes the changes within a transaction on the home engine.
func (b *Batch) Write(ctx context.Context, tx engine.Session) error {
	if b.err != nil {
		return b.err
	}
	var statements store.Batch
	statements.Delete(recordsTable, b.deleted, "true")
	statements.Insert(recordsTable, b.rows)
	return statements.Write(ctx, tx)
}

// Commit makes the changes in a transaction of their own.
func (s *Store) Commit(ctx context.Context, b *Batch) error {
	if len(b.deleted)+len(b.rows) == 0 {
		return b.err
	}
	return store.InTx(ctx, s.home, engine.TxOptions{}, func(tx engine.Tx) error { return b.Write(ctx, tx) })
}

// PutTable writes one table's record in a transaction of its own.
func (s *Store) PutTable(ctx context.Context, t *Table) error {
	var b Batch
	b.PutTable(t)
	return s.Commit(ctx, &b)
}
