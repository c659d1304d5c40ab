package interlace

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/relation"
)

// Published describes a model as an environment publishes it.
type Published struct {
	Model     string `json:"model"`
	Namespace string `json:"namespace,omitempty"`
	Project   string `json:"project,omitempty"`
	Engine    string `json:"engine,omitempty"`
	// View is zero for an ephemeral model or a delivery.
	View        engine.Name     `json:"view,omitzero"`
	Fingerprint string          `json:"fingerprint"`
	Columns     []engine.Column `json:"columns,omitempty"`
	// BuiltAt is when its table was last written, if it has one.
	BuiltAt time.Time `json:"builtAt,omitzero"`
	// Unfinished is true if that write committed some of its batches, but not the last.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Published lists an environment's models, of every project, by name.
func (w *Warehouse) Published(ctx context.Context, env string) ([]Published, error) {
	env, st, err := w.load(ctx, env)
	if err != nil {
		return nil, err
	}
	var list []Published
	for e := range st.Entries() {
		if e.Env != env {
			continue
		}
		p := Published{Model: e.Model, Namespace: e.Namespace(), Project: e.Project, Engine: e.Engine, View: e.View, Fingerprint: e.Fingerprint, Columns: slices.Clone(e.Output)}
		if t := st.TableOf(e); t != nil {
			if p.Columns = slices.Clone(t.Columns); t.Fingerprint != "" { // a first delivery has a record before it has written
				p.BuiltAt, p.Unfinished = t.BuiltAt, t.Reads == nil
			}
		}
		list = append(list, p)
	}
	slices.SortFunc(list, func(a, b Published) int { return strings.Compare(a.Model, b.Model) })
	return list, nil
}

// Name returns the quoted name of a model's view in an environment, for use in
// SQL on the model's engine. The model's name is its full one, such as acme.orders.
func (w *Warehouse) Name(ctx context.Context, env, model string) (string, error) {
	db, view, err := w.view(ctx, env, model)
	if err != nil {
		return "", err
	}
	return db.Dialect().Table(view), nil
}

// Read returns a handle on a model's rows in an environment. The caller closes it.
func (w *Warehouse) Read(ctx context.Context, env, model string) (*relation.Relation, error) {
	db, view, err := w.view(ctx, env, model)
	if err != nil {
		return nil, err
	}
	return relation.New(model, func(ctx context.Context) (array.RecordReader, error) {
		return db.Read(ctx, "SELECT * FROM "+db.Dialect().Table(view))
	}), nil
}

func (w *Warehouse) view(ctx context.Context, env, name string) (engine.Engine, engine.Name, error) {
	env, st, err := w.load(ctx, env)
	if err != nil {
		return nil, engine.Name{}, err
	}
	schema, _, _ := strings.Cut(name, ".")
	e := st.Entry(env, sqltree.Fold(schema), model.Key("", name))
	if e == nil || e.Namespace() != schema { // tenants' names mind their case
		e = st.Entry(env, "", model.Key("", name))
	}
	if e == nil || e.View == (engine.Name{}) {
		return nil, engine.Name{}, fmt.Errorf("a view of the model %s was %w in %s", name, ErrNotFound, env)
	}
	db, err := w.engine(e.Engine)
	return db, e.View, err
}

func (w *Warehouse) engine(name string) (engine.Engine, error) { return w.core.Engines.Get(name) }

func (w *Warehouse) load(ctx context.Context, env string) (string, *state.State, error) {
	env, err := model.Env(env)
	if err != nil {
		return "", nil, err
	}
	st, err := w.core.Store.Load(ctx)
	return env, st, err
}
