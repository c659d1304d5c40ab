package execute

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// A commit can cost as much as a small table does. So when many new tables are
// ready at once, a worker makes several in one transaction. Nobody reads them
// before the publish, and they can be made again if a neighbour fails.

const (
	maxGroup = 32
	// groupTime is how long a group goes on taking in models, and so bounds the work that a failure wastes.
	groupTime = 150 * time.Millisecond
)

// group is the transaction that several builds share, with their records.
type group struct {
	tx      engine.Tx
	records state.Batch
}

// groupable reports whether a task does nothing but make a new table at home.
func (r *run) groupable(t *task) bool {
	n := t.n
	_, replaces := n.Materialize.(materialize.Replace)
	return replaces && t.Action == plan.Rebuild && t.History == "" && !t.alone && t.Fault == nil && !n.Broken && n.Query != nil &&
		len(r.Engines.Others) == 0 && len(n.Hooks)+n.Retries == 0 && n.Timeout == 0 && len(r.checksOf(t, warnStage|lastStage)) == 0
}

// take returns how many of the ready tasks the next worker gets. It leaves most
// to the others, in case one turns out to be slow.
func (r *run) take(ready []*task) int {
	n := min(len(ready)/(2*r.opts.Workers), maxGroup)
	if i := slices.IndexFunc(ready[:n], func(t *task) bool { return !r.groupable(t) }); i >= 0 {
		n = i
	}
	return max(n, 1)
}

// workGroup builds tasks in one transaction. Those that it leaves without a
// status are to be tried again.
func (r *run) workGroup(ctx context.Context, tasks []*task) {
	type result struct {
		t      *task
		status def.Status
		reason string
	}
	var done []result
	err := state.InTx(ctx, r.Engines.Home, engine.TxOptions{}, func(tx engine.Tx) error {
		g, began := &group{tx: tx}, time.Now()
		for _, t := range tasks {
			if len(done) > 0 && time.Since(began) > groupTime {
				break
			}
			if !r.start(ctx, t) {
				continue
			}
			t.group = g
			status, reason, err := r.attempts(ctx, t)
			if t.group = nil; err != nil {
				r.conclude(ctx, t, status, reason, err)
				return errNeighbour
			}
			done = append(done, result{t, status, reason})
		}
		return g.records.Write(ctx, tx)
	})
	if err == nil {
		for _, res := range done {
			r.conclude(ctx, res.t, res.status, res.reason, nil)
		}
		return
	}
	for _, res := range done {
		res.t.table, res.t.moved, res.t.confirmed, res.t.alone = res.t.old, false, nil, true
	}
	if !errors.Is(err, errNeighbour) { // on its own, each will meet the fault and report it
		for _, t := range tasks {
			t.alone = true
		}
	}
}

var errNeighbour = errors.New("another model of the group failed")
