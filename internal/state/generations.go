package state

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/store"
)

// Move is one model's part in a generation. Old or New is nil where the model
// is added or removed.
type Move struct{ Old, New *Entry }

// Entry returns whichever entry there is, the new one first.
func (m Move) Entry() *Entry {
	if m.New != nil {
		return m.New
	}
	return m.Old
}

// Delta is a stored Move. It keeps only what it replaced, since the present
// entries and the later deltas give the rest.
type Delta struct {
	Number              int
	At                  time.Time
	Project, Scope, Key string
	Model               string
	old                 string
}

// Old returns the entry that the delta replaced, or nil.
func (d Delta) Old() (e *Entry, err error) {
	if err := json.Unmarshal([]byte(d.old), &e); err != nil {
		return nil, fmt.Errorf("generation %d of %s: %w", d.Number, d.Model, err)
	}
	return e, nil
}

// Redefines reports whether the move changes a definition or a table, and so belongs in a generation.
func (m Move) Redefines() bool {
	return m.Old == nil || m.New == nil || m.Old.Fingerprint != m.New.Fingerprint || m.Old.Table != m.New.Table
}

// NextGeneration returns an environment's next number. The caller holds the
// catalog lock until it has committed that generation.
func (s *Store) NextGeneration(ctx context.Context, env string) (number int, err error) {
	if err := store.QueryRow(ctx, s.home, `SELECT coalesce(max(number), 0) + 1 FROM `+generationsTable+` WHERE env = ?`, []any{env}, &number); err != nil {
		return 0, fmt.Errorf("number the generation: %w", err)
	}
	return number, nil
}

// AddToGeneration records those of the moves that redefine a model.
func AddToGeneration(ctx context.Context, tx engine.Session, env string, number int, at time.Time, moves []Move) error {
	var rows [][]any
	for _, m := range moves {
		if !m.Redefines() {
			continue
		}
		old, err := json.Marshal(m.Old)
		if err != nil {
			return err
		}
		e, oldTable := m.Entry(), ""
		if m.Old != nil {
			oldTable = m.Old.Table
		}
		rows = append(rows, []any{env, int64(number), at.UnixMicro(), e.Project, e.Scope, e.Key, e.Model, oldTable, string(old)})
	}
	return insert(ctx, tx, generationsTable, rows)
}

// ForgetNamespace leaves no generation that could bring back a project's models
// in a namespace, and no events for their successors to take.
func ForgetNamespace(ctx context.Context, tx engine.Session, project, scope string, keys []string) error {
	_, err := tx.Exec(ctx, `UPDATE `+generationsTable+` SET old_entry = 'null' WHERE project = ? AND scope = ?`, project, scope)
	for _, key := range keys {
		for _, table := range []string{EventBatches, EventReaders} {
			if err == nil {
				_, err = tx.Exec(ctx, `DELETE FROM `+table+` WHERE model = ?`, key)
			}
		}
	}
	return err
}

// Deltas returns an environment's stored moves, oldest first.
func (s *Store) Deltas(ctx context.Context, env string) ([]Delta, error) {
	var all []Delta
	var d Delta
	var micros int64
	err := s.each(ctx, `SELECT number, at_micros, project, scope, model_key, model, old_entry FROM `+generationsTable+` WHERE env = ? ORDER BY number, model_key`,
		[]any{env}, []any{&d.Number, &micros, &d.Project, &d.Scope, &d.Key, &d.Model, &d.old}, func() {
			d.At = time.UnixMicro(micros).UTC()
			all = append(all, d)
		})
	return all, err
}

// Latest returns the number of each environment's last generation.
func (s *Store) Latest(ctx context.Context) (map[string]int, error) {
	latest := map[string]int{}
	var env string
	var number int
	err := s.each(ctx, `SELECT env, max(number) FROM `+generationsTable+` GROUP BY env`, nil, []any{&env, &number}, func() { latest[env] = number })
	return latest, err
}

// Retired returns when each table, by ID, last stopped being published.
func (s *Store) Retired(ctx context.Context) (map[string]time.Time, error) {
	retired := map[string]time.Time{}
	var id string
	var micros int64
	err := s.each(ctx, `SELECT old_table, max(at_micros) FROM `+generationsTable+` GROUP BY old_table`, nil, []any{&id, &micros},
		func() { retired[id] = time.UnixMicro(micros) })
	return retired, err
}

// TrimGenerations deletes those that are both older than before and not among
// the last keep of their environment. What is left of each is an unbroken run.
func (s *Store) TrimGenerations(ctx context.Context, keep int, before time.Time) error {
	_, err := s.home.Exec(ctx, `DELETE FROM `+generationsTable+` AS g WHERE number <= (
		SELECT least(max(number) - ?, min(CASE WHEN at_micros >= ? THEN number END) - 1) FROM `+generationsTable+` AS h WHERE h.env = g.env)`,
		int64(keep), before.UnixMicro())
	return err
}

func (s *Store) each(ctx context.Context, sql string, args, dest []any, f func()) error {
	if s.absent {
		return nil
	}
	if err := store.Each(ctx, s.home, sql, args, dest, func() error { f(); return nil }); err != nil {
		return fmt.Errorf("read state: %w", err)
	}
	return nil
}

// Replaced reports whether the model was published before the delta.
func (d Delta) Replaced() bool { return d.old != "null" }
