package execute

import (
	"context"
	"fmt"
	"slices"

	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/plan"
)

// checkInputs runs the checks of the views and ephemerals that n is about to
// read, unless this run has. They hold no rows, so what they give now may not
// be what passed when they were published.
func (r *run) checkInputs(ctx context.Context, n *compile.Node) error {
	for _, up := range n.Parents {
		if !up.Virtual() {
			continue
		}
		_, err := do(&r.checkedInputs, up, func() (none struct{}, err error) {
			if err := r.checkInputs(ctx, up); err != nil {
				return none, err
			}
			if err := r.checkInput(ctx, up); err != nil {
				return none, fmt.Errorf("its input %s: %w", up.Name, err)
			}
			return none, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) checkInput(ctx context.Context, n *compile.Node) error {
	if own := r.byNode[n]; len(n.Checks) == 0 || own != nil && (own.skipped() || len(own.Checks) > 0) {
		return nil
	}
	t := &task{Step: &plan.Step{Node: n}, n: n, progress: progress{table: r.tableOf(n)}, log: r.opts.Log.With("model", n.Name)}
	if t.old = t.table; t.table != nil {
		inputs, err := r.tracker.Inputs(ctx, n)
		if err != nil || inputs.Known() && t.table.Reads.Match(inputs) {
			return err
		}
	}
	this, _, err := r.this(ctx, t)
	if err != nil {
		return err
	}
	list := slices.Clone(n.Checks)
	for i := range slices.Backward(n.Checks) {
		// Nothing orders the reader after a model that only a check reads.
		if slices.ContainsFunc(n.CheckParents[i], func(up *compile.Node) bool { return r.byNode[up] != nil }) {
			list = slices.Delete(list, i, i+1)
		}
	}
	return r.checkTable(ctx, t, this, list)
}
