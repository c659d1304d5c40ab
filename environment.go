package interlace

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/publish"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Environment is a set of views. It exists from its first apply until it is dropped.
type Environment struct {
	Name   string `json:"name"`
	Models int    `json:"models"`
	// Generation is the number of its latest change.
	Generation int `json:"generation"`
}

// Generation is one change to the definitions or tables that an environment publishes.
type Generation struct {
	Number int       `json:"number"`
	At     time.Time `json:"at"`
	// Models are those that it added, changed or removed.
	Models []string `json:"models"`
}

// Environments lists the environments by name.
func (w *Warehouse) Environments(ctx context.Context) ([]Environment, error) {
	st, err := w.core.Store.Load(ctx)
	if err != nil {
		return nil, err
	}
	latest, err := w.core.Store.Latest(ctx)
	if err != nil {
		return nil, err
	}
	models := map[string]int{}
	for e := range st.Entries() {
		models[e.Env]++
	}
	var list []Environment
	for _, name := range slices.Sorted(maps.Keys(models)) {
		list = append(list, Environment{Name: name, Models: models[name], Generation: latest[name]})
	}
	return list, nil
}

// Generations lists those that an environment keeps, oldest first.
func (w *Warehouse) Generations(ctx context.Context, env string) ([]Generation, error) {
	env, err := model.Env(env)
	if err != nil {
		return nil, err
	}
	deltas, err := w.core.Store.Deltas(ctx, env)
	var list []Generation
	for _, d := range deltas {
		if len(list) == 0 || list[len(list)-1].Number != d.Number {
			list = append(list, Generation{Number: d.Number, At: d.At})
		}
		list[len(list)-1].Models = append(list[len(list)-1].Models, d.Model)
	}
	return list, err
}

// RollbackOptions says what [Warehouse.Rollback] goes back to.
type RollbackOptions struct {
	// Env defaults to prod.
	Env string
	// To is a generation's number. Zero undoes the last change.
	To int
	// Namespace, if set, limits the rollback to that namespace's models.
	Namespace string

	_ [0]func() // not comparable, so that it can gain a field of any type
}

// Rollback points the project's views at the tables of an earlier generation,
// and records that as a new one. It builds nothing, and does not undo what a
// refresh has written to those tables. It never brings back a dropped tenant, or
// takes away a new one. Its Number is zero if nothing had to move.
func (w *Warehouse) Rollback(ctx context.Context, opts RollbackOptions) (Generation, error) {
	env, err := model.Env(opts.Env)
	if err != nil {
		return Generation{}, err
	}
	p, err := w.publisher()
	if err != nil {
		return Generation{}, err
	}
	number, models, err := p.Rollback(ctx, env, opts.To, opts.Namespace)
	if err != nil {
		return Generation{}, err
	}
	w.core.Seen.Forget(func(in, scope string) bool {
		return in == env && (opts.Namespace == "" || scope == sqltree.Fold(opts.Namespace))
	})
	return Generation{Number: number, At: p.Now, Models: models}, nil
}

// DropEnvironment drops the project's views in an environment, which must be
// named. Their tables stay until [Warehouse.GC].
func (w *Warehouse) DropEnvironment(ctx context.Context, env string) error {
	if env == "" {
		return model.Invalid("name the environment to drop")
	}
	env, err := model.Env(env)
	if err != nil {
		return err
	}
	p, err := w.publisher()
	if err != nil {
		return err
	}
	defer w.core.Seen.Forget(func(in, _ string) bool { return in == env })
	return p.DropEnvironment(ctx, env)
}

// DropNamespace drops a namespace's views in every environment, and consents to
// [Warehouse.GC] dropping its tables, history and all. Unsent pushes and buffered
// events go at once, so that a new tenant of that name starts empty. Remove it from the
// registry first, or the next apply builds it again.
func (w *Warehouse) DropNamespace(ctx context.Context, name string) error {
	if err := model.CheckNamespace(name); err != nil {
		return err
	}
	p, err := w.publisher()
	if err != nil {
		return err
	}
	defer w.core.Seen.Forget(func(_, scope string) bool { return scope == sqltree.Fold(name) })
	return p.DropNamespace(ctx, name)
}

// GCOptions configures [Warehouse.GC].
type GCOptions struct {
	// Grace is how long a table is kept, for rollbacks, after it was last built
	// or published. Zero keeps none.
	Grace time.Duration
	// DryRun only reports.
	DryRun bool
	// DiscardHistory names the models whose unpublished tables may go although
	// they hold history, or rows that were never pushed. "*" names all.
	DiscardHistory []string
}

// GCResult lists the tables that a collection dropped, and those that it would
// have dropped but for the Reason.
type GCResult struct {
	Dropped []Collected `json:"dropped"`
	Kept    []Collected `json:"kept"`
}

// Collected is a table that no environment publishes.
type Collected struct {
	Model  string      `json:"model"`
	Table  engine.Name `json:"table"`
	Reason string      `json:"reason,omitempty"`
}

// GC drops the tables that no view reads and no running apply uses. It drops
// only what Interlace made, and never a delivery's destination.
func (w *Warehouse) GC(ctx context.Context, opts GCOptions) (*GCResult, error) {
	p, err := w.publisher()
	if err != nil && !opts.DryRun {
		return nil, err
	}
	if opts.Grace < 0 {
		return nil, model.Invalid("the grace cannot be negative")
	}
	gc := publish.GC{Publisher: p, Grace: opts.Grace, DryRun: opts.DryRun, Discard: func(key string) bool {
		return slices.ContainsFunc(opts.DiscardHistory, func(name string) bool { return name == "*" || model.Key("", name) == key })
	}}
	err = gc.Run(ctx)
	res := &GCResult{Dropped: []Collected{}, Kept: []Collected{}}
	for _, t := range gc.Dropped {
		res.Dropped = append(res.Dropped, Collected{Model: t.Model, Table: t.Name})
	}
	for t, why := range gc.Kept {
		res.Kept = append(res.Kept, Collected{Model: t.Model, Table: t.Name, Reason: why})
	}
	slices.SortFunc(res.Kept, func(a, b Collected) int { return strings.Compare(a.Table.String(), b.Table.String()) })
	return res, err
}

var errReadOnly = model.Invalid("the warehouse was opened read-only")

func (w *Warehouse) publisher() (publish.Publisher, error) {
	p := publish.Publisher{Engines: w.core.Engines, Store: w.core.Store, Project: w.core.Project, Revision: w.core.Revision, Now: w.Now()}
	if w.readOnly {
		return p, errReadOnly
	}
	return p, nil
}
