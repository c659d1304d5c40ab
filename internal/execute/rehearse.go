package execute

import (
	"context"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/materialize"
)

// rehearse makes a delivery to a copy of its destination and checks that, where
// no rollback could undo the real one. A strategy that may do more than write
// its own tables is never run twice.
func (b *build) rehearse(ctx context.Context) error {
	n, tx := b.n, b.m.Tx
	if !n.Is(materialize.OutputExternal) || tx.Dialect().Transactional || !n.Traits.Contained || len(b.r.checksOf(b.t, blockStage)) == 0 {
		return nil
	}
	m := *b.m
	m.Target, m.State, m.Existing = b.newScratch(), maps.Clone(m.State), slices.Clone(m.Existing)
	m.Staged, m.ChangeLog = engine.Name{}, engine.Name{}
	m.Progress = func(int, int, string) {}
	m.Checkpoint = func(context.Context, materialize.Outcome) error { return nil }
	companions := map[string]engine.Name{}
	m.Companion = func(label string) engine.Name {
		if _, ok := companions[label]; !ok {
			companions[label] = b.newScratch()
		}
		return companions[label]
	}
	for label, name := range b.record.Companions {
		if err := copyIfExists(ctx, tx, name, m.Companion(label)); err != nil {
			return err
		}
	}
	if err := copyIfExists(ctx, tx, b.m.Target, m.Target); err != nil {
		return err
	}
	if _, err := n.Materialize.Write(ctx, &m); err != nil {
		return err
	}
	columns, err := describe(ctx, tx, m.Target)
	if err == nil {
		_, err = b.r.check(ctx, b.t, tx, compile.Source{SQL: tx.Dialect().Table(m.Target), Columns: columns}, b.r.checksOf(b.t, blockStage))
	}
	return err
}

func copyIfExists(ctx context.Context, s engine.Session, from, to engine.Name) error {
	found, err := s.Relations(ctx, from.Catalog, from.Schema, from.Table)
	if err != nil || len(found) == 0 {
		return err
	}
	return copyTable(ctx, s, from, to)
}
