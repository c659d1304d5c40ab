package interlace

import (
	"cmp"
	"context"
	"strings"

	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/outbox"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/push"
)

// DeltaPlan says how refreshes read the inputs of a model that has set Delta, or is large enough to be maintained.
type DeltaPlan struct {
	Model string `json:"model"`
	// Inputs are the models whose changed rows are enough, however many of them
	// have changed. With none, the full query always runs.
	Inputs []string `json:"inputs,omitempty"`
	// Reason says the same in words, and why.
	Reason string `json:"reason"`
}

func newDeltaPlan(p *plan.Plan, n *compile.Node) DeltaPlan {
	upkeep := p.Upkeep(n)
	if upkeep.Read == 0 {
		return DeltaPlan{Model: n.Name, Reason: "its first build will tell which changed rows a refresh can follow"}
	}
	why := upkeep.InFull
	d := DeltaPlan{Model: n.Name}
	for _, up := range n.Inputs() {
		if follows, ok := upkeep.Follows[up.Key]; !ok || follows.InFull {
			continue
		}
		if unlogged := up.Unlogged(); unlogged != "" {
			why = cmp.Or(why, up.Name+" "+unlogged)
		} else {
			d.Inputs = append(d.Inputs, up.Name)
		}
	}
	why = n.Redact(why)
	d.Reason = "a refresh runs its full query, because " + why
	if len(d.Inputs) > 0 {
		d.Reason = "a refresh follows the changed rows of " + strings.Join(d.Inputs, ", ")
		if why != "" {
			d.Reason += "; for others it runs its full query, because " + why
		}
	}
	return d
}

// DeadLetters lists the changes of a model that its sink has rejected, oldest
// first. Like the calls that change them, it waits for a running push of the model.
func (w *Warehouse) DeadLetters(ctx context.Context, env, name string) ([]push.DeadLetter, error) {
	dead, err := w.dead(env, name, false)
	if err != nil {
		return nil, err
	}
	return dead.List(ctx)
}

// RetryDeadLetters has the next apply send dead letters again: those with these
// Seqs, or all if none is given. It leaves the superseded ones where they are,
// and returns how many it queued.
func (w *Warehouse) RetryDeadLetters(ctx context.Context, env, name string, seqs ...int64) (int64, error) {
	dead, err := w.dead(env, name, true)
	if err != nil {
		return 0, err
	}
	return dead.Retry(ctx, seqs)
}

// DiscardDeadLetters deletes the dead letters with these Seqs, or all if none is
// given, and returns how many there were.
func (w *Warehouse) DiscardDeadLetters(ctx context.Context, env, name string, seqs ...int64) (int64, error) {
	dead, err := w.dead(env, name, true)
	if err != nil {
		return 0, err
	}
	return dead.Discard(ctx, seqs)
}

func (w *Warehouse) dead(env, name string, writes bool) (outbox.Dead, error) {
	if writes && w.readOnly {
		return outbox.Dead{}, errReadOnly
	}
	env, err := model.Env(env)
	return outbox.Dead{Store: w.core.Store, Env: env, Model: name}, err
}
