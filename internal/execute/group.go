package execute

import (
	"context"
	"slices"
	"time"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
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

// groupable reports whether a task does nothing but make a new table at home.
func (r *run) groupable(t *task) bool {
	n := t.n
	_, replaces := n.Materialize.(materialize.Replace)
	return replaces && t.Action == plan.Rebuild && t.History == "" && !t.alone && !r.ChecksOnly && t.Fault == nil && !n.Broken && n.Query != nil &&
		len(r.Engines.Others) == 0 && len(n.Hooks)+n.Retries == 0 && n.Timeout == 0 && len(r.checksOf(t, warnStage|lastStage)) == 0
}

// take returns how many of the ready tasks the next worker gets. It leaves most
// to the others, in case one turns out to be slow.
func (r *run) take(ready []*task) int {
	if r.crowded {
		return 1
	}
	n := min(len(ready)/(2*r.opts.Workers), maxGroup)
	if i := slices.IndexFunc(ready[:n], func(t *task) bool { return !r.groupable(t) }); i >= 0 {
		n = i
	}
	return max(n, 1)
}

// prepareGroup builds tasks in one transaction. Those that it leaves without a
// status are to be tried again.
func (r *run) prepareGroup(ctx context.Context, tasks []*task) {
	var done []*task
	failed := false
	err := store.InTx(ctx, r.Engines.Home, engine.TxOptions{}, func(tx engine.Tx) error {
		group, began := &sharedTx{Tx: tx, records: map[string]*state.Table{}}, time.Now()
		for _, t := range tasks {
			if len(done) > 0 && time.Since(began) > groupTime {
				break
			}
			if !r.start(ctx, t) {
				continue
			}
			t.group = group
			err := r.attempt(ctx, t)
			if t.group = nil; err != nil {
				r.conclude(ctx, t, err)
				failed = true
				return err
			}
			done = append(done, t)
		}
		var records state.Batch
		for _, record := range group.records {
			records.AddTable(record)
		}
		return records.Write(ctx, tx)
	})
	if err == nil {
		return
	}
	if !failed { // on its own, each will meet the fault and report it
		done = slices.DeleteFunc(slices.Clone(tasks), func(t *task) bool { return t.Status == def.Blocked })
	}
	for _, t := range done {
		t.reset()
		t.alone = true
	}
}
