package outbox

import (
	"context"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/push"
)

// Dead is the dead letters of one model in one environment.
type Dead struct {
	Store *state.Store
	Env   string
	// Model is the full name.
	Model string
}

// with calls f for each queue, once no push of the model is running.
func (dl Dead) with(ctx context.Context, f func(*box, state.Queue) error) error {
	key := model.Key("", dl.Model)
	id := state.OutboxID(dl.Env, key)
	return dl.Store.WithLocks(ctx, []engine.Lock{state.OutboxLock(id)}, func() error {
		st, err := dl.Store.Load(ctx)
		if err != nil {
			return err
		}
		known := false
		for _, scope := range st.Scopes {
			known = known || scope.Envs[dl.Env][key] != nil || scope.Tables[id] != nil
			if b := open(dl.Store, scope.Tables[id]); b != nil {
				for _, q := range b.Queues {
					if err := f(b, q); err != nil {
						return fmt.Errorf("the dead letters of %s: %w", dl.Model, err)
					}
				}
			}
		}
		if !known {
			return fmt.Errorf("the model %s was %w in %s", dl.Model, model.ErrNotFound, dl.Env)
		}
		return nil
	})
}

// current returns a condition on a queue, called q, that holds for a change
// that nothing later has replaced.
func (b *box) current(q state.Queue) string {
	sent := func(where string) string {
		return "EXISTS (SELECT 1 FROM " + b.d.Table(b.record.Name) + " AS s WHERE " + where + ")"
	}
	back := sent("s.lane = q.lane")
	if len(q.Shape.Key) == 0 || !slices.Equal(q.Shape.Key, b.Shape.Key) { // any later row may be the same one
		back = "q.seq < (SELECT coalesce(max(seq), 0) FROM " + b.d.Table(b.record.Name) + ")"
	}
	return fmt.Sprintf("(CASE q.change WHEN '%s' THEN NOT (%s) WHEN '%s' THEN %s AND EXISTS (SELECT 1 FROM %s AS n WHERE n.seq = q.seq + 1) ELSE %s END)",
		push.Delete, back, push.UpdatePreimage, sent("s.seq = q.seq + 1"), b.d.Table(q.Name), sent("s.seq = q.seq"))
}

// List returns the dead letters, oldest first.
func (dl Dead) List(ctx context.Context) (letters []push.DeadLetter, err error) {
	err = dl.with(ctx, func(b *box, q state.Queue) error {
		for superseded, where := range map[bool]string{false: b.current(q), true: "NOT " + b.current(q)} {
			dead, err := b.read(ctx, q, "message", "dead AND "+where)
			if err != nil {
				return err
			}
			columns := slices.Clone(q.Shape.Columns)
			for _, c := range dead {
				letters = append(letters, push.DeadLetter{Seq: c.seq, Row: c.Row, Columns: columns, Message: c.text, Superseded: superseded})
			}
		}
		return nil
	})
	slices.SortFunc(letters, func(a, b push.DeadLetter) int { return int(a.Seq - b.Seq) })
	return letters, err
}

// Retry queues again those of seqs, or of all if there are none, that are not superseded.
func (dl Dead) Retry(ctx context.Context, seqs []int64) (int64, error) {
	return dl.change(ctx, seqs, func(b *box, q state.Queue) string {
		return "UPDATE " + b.d.Table(q.Name) + " AS q SET dead = FALSE, message = '' WHERE dead AND " + b.current(q)
	})
}

// Discard deletes those of seqs, or all if there are none.
func (dl Dead) Discard(ctx context.Context, seqs []int64) (int64, error) {
	return dl.change(ctx, seqs, func(b *box, q state.Queue) string { return "DELETE FROM " + b.d.Table(q.Name) + " WHERE dead" })
}

func (dl Dead) change(ctx context.Context, seqs []int64, statement func(*box, state.Queue) string) (total int64, err error) {
	err = dl.with(ctx, func(b *box, q state.Queue) error {
		sql := statement(b, q)
		if len(seqs) > 0 {
			sql += " AND seq IN (" + numbers(seqs) + ")"
		}
		n, err := dl.Store.Home().Exec(ctx, sql)
		total += n
		return err
	})
	return total, err
}
