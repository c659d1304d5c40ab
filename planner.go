package interlace

import (
	"context"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/plan"
)

// Planner compares a registry with a warehouse. It changes neither.
type Planner struct {
	wh  *Warehouse
	reg *Registry
}

// NewPlanner returns a Planner. It is cheap: what is worth keeping between
// plans is kept by the warehouse.
func NewPlanner(wh *Warehouse, reg *Registry) *Planner { return &Planner{wh: wh, reg: reg} }

// PlanOptions says what to plan. The zero value brings prod's definitions up to date,
// and refreshes no data. [def.PlanOptions] documents its fields.
type PlanOptions = def.PlanOptions

// Plan says what must be done for an environment to match the registry. If
// models are broken, its error has a [ModelError] for each.
func (p *Planner) Plan(ctx context.Context, opts PlanOptions) (*Plan, error) {
	return p.plan(ctx, plan.Options{PlanOptions: opts})
}

func (p *Planner) plan(ctx context.Context, opts plan.Options) (*Plan, error) {
	made, err := plan.Make(ctx, p.wh.core, p.reg.snapshot, opts)
	if err != nil {
		return nil, err
	}
	return newPlan(p.wh, made), nil
}
