package interlace

import (
	"context"
	"errors"
	"fmt"

	"github.com/interlace-go/interlace/internal/execute"
	"github.com/interlace-go/interlace/internal/plan"
)

// ErrUnequal means that a table does not hold the rows that its query gives.
var ErrUnequal = errors.New("its table is not what its query gives")

// VerifyOptions chooses what [Warehouse.Verify] compares.
type VerifyOptions struct {
	// Env defaults to prod.
	Env string
	// Select takes selectors, as PlanOptions.Select does.
	Select []string
}

// Verified is how one table compares with its query.
type Verified struct {
	Model string `json:"model"`
	// Differing counts the rows that are in one and not in the other.
	Differing int64 `json:"differing"`
	// Pending is true if the table was not compared, because an edit or a change
	// of its inputs has yet to be applied.
	Pending bool `json:"pending,omitempty"`
}

// Verify runs in full the query of each model that a refresh may maintain from
// changes, and compares the result with the published table. It allows only for
// the rounding of sums of floats, to nine digits of the result, and writes nothing. A query
// with several right answers, as from ties under LIMIT, may give another the second time. For each table that
// differs, the error has a [ModelError] that wraps [ErrUnequal].
func (w *Warehouse) Verify(ctx context.Context, reg *Registry, opts VerifyOptions) ([]Verified, error) {
	p, err := plan.Open(ctx, w.core, reg.snapshot, plan.Options{PlanOptions: PlanOptions{Env: opts.Env}})
	if err != nil {
		return nil, err
	}
	selected, err := p.Selection(opts.Select, nil)
	if err != nil {
		return nil, err
	}
	verdicts, err := execute.Verify(ctx, p, selected, execute.Options{Log: w.log})
	errs := []error{err}
	all := make([]Verified, len(verdicts))
	for i, v := range verdicts {
		all[i] = Verified{Model: v.Node.Name, Differing: v.Differing, Pending: v.Pending}
		if v.Differing > 0 {
			errs = append(errs, v.Node.Fail(fmt.Errorf("%w: %d rows differ; unless the query has ties, estimates or float sums that cancel, rebuild it with a full refresh", ErrUnequal, v.Differing)))
		}
	}
	return all, errors.Join(errs...)
}
