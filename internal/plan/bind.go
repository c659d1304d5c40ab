package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/checks"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/translate"
	"github.com/interlace-go/interlace/materialize"
)

// stored returns a model's shape as the environment has it.
func (p *Plan) stored(n *compile.Node) Shape {
	e := p.Entry(n)
	if t := p.State.TableOf(e); t != nil {
		return Shape{Output: t.Output(), Columns: t.Columns}
	}
	if e != nil {
		return Shape{Output: e.Output, Columns: e.Output}
	}
	return Shape{}
}

// Shape returns the columns that a model will have once the plan is applied.
func (p *Plan) Shape(ctx context.Context, n *compile.Node) Shape {
	shape := p.shape(ctx, n)
	if c, ok := n.Materialize.(caster); ok && c.StoresDeclaredColumns() && shape.Columns == nil && !n.Broken {
		// A type that the engine lacks is the fault of the model's own build.
		shape.Columns, _ = p.normalized(ctx, n)
	}
	return shape
}

// caster is a strategy that casts a Go model's output to its declared columns, as a seed's does.
type caster interface{ StoresDeclaredColumns() bool }

func (p *Plan) shape(ctx context.Context, n *compile.Node) Shape {
	s := p.steps[n]
	if s != nil && s.Action != Keep {
		p.decide(ctx, s)
		return s.Shape
	}
	// What is read afresh may have other columns than it had.
	afresh := n.Query != nil && (n.Virtual() || s != nil && s.Refresh)
	if !n.Broken && !afresh && !p.Outdated(n) {
		return p.stored(n)
	}
	once, _ := p.shapes.LoadOrStore(n, sync.OnceValue(func() (shape Shape) {
		var start *state.Table
		if s != nil {
			start = s.Start()
		}
		// A fault here belongs to the run that builds the model, if any does.
		err := model.Safely(func() (err error) {
			if shape.Output, err = p.output(ctx, n); err == nil {
				shape.Columns, err = p.columns(n, shape.Output, start)
			}
			return err
		})
		if err != nil {
			return Shape{}
		}
		if shape.Output == nil && !p.Outdated(n) {
			return p.stored(n)
		}
		return shape
	}))
	return once.(func() Shape)()
}

// output returns the columns of a model's query or function, or nil if only
// running it would tell.
func (p *Plan) output(ctx context.Context, n *compile.Node) ([]engine.Column, error) {
	if n.Broken {
		return nil, nil
	}
	if n.Func != nil {
		return p.declared(ctx, n)
	}
	columns, err := p.bind(ctx, n.Query, Shape{})
	if n.Query.Summary == nil || !n.Query.Summary.DataShaped {
		return columns, err
	}
	return nil, err
}

// declared returns a Go model's columns if its contract leaves no doubt of their names and types.
func (p *Plan) declared(ctx context.Context, n *compile.Node) ([]engine.Column, error) {
	if n.Contract != def.ContractExact || slices.ContainsFunc(n.Columns, func(c def.Column) bool { return c.Type == "" }) {
		return nil, nil
	}
	return p.normalized(ctx, n)
}

// normalized returns the declared columns, with the engine's spelling of their types.
func (p *Plan) normalized(ctx context.Context, n *compile.Node) ([]engine.Column, error) {
	columns := n.DeclaredColumns()
	for i, c := range columns {
		var err error
		if columns[i].Type, err = p.Types.Normalize(ctx, n.DB, c.Type); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// columns returns what a strategy makes of output, or nil if it does not say.
func (p *Plan) columns(n *compile.Node, output []engine.Column, start *state.Table) ([]engine.Column, error) {
	if err := contract.Require(output, n.Traits.Columns, "its strategy", "the model"); err != nil {
		return nil, err
	}
	shaper, ok := n.Materialize.(materialize.Shaper)
	switch {
	case n.Virtual():
		return output, nil
	case !ok || output == nil || n.Delivery() || n.HasHooks(def.AfterWrite):
		return nil, nil
	}
	var existing []engine.Column
	if start != nil && !n.Traits.Overwrites {
		existing = start.Columns
		if s := p.steps[n]; s != nil && s.Action == Rebuild {
			dropped := n.Dropped(start.Output(), output)
			existing = slices.DeleteFunc(slices.Clone(existing), func(c engine.Column) bool { return slices.Contains(dropped, c.Name) })
		}
	}
	return shaper.Shape(n.DB.Dialect(), output, existing)
}

type bindKey struct{ engine, sql string }

// bind has the engine describe a query over empty stand-ins for its inputs, so
// that tenants with one text share one answer. It returns nil if it cannot.
func (p *Plan) bind(ctx context.Context, q *compile.Query, own Shape) ([]engine.Column, error) {
	n := q.Owner
	// What a hook or a delivery makes does not exist yet.
	possible := !p.SkipBinding && !n.SkipBinding && !n.HasHooks(def.BeforeWrite) && !n.Is(materialize.OutputStatement) &&
		(q.Summary == nil || !q.Summary.DataShaped) && !p.awaits(n)
	rendered, err := p.Compiler.Render(ctx, q, compile.Binding{Source: func(ctx context.Context, up *compile.Node) (compile.Source, error) {
		columns := own.Columns
		if up != n {
			columns = p.Shape(ctx, up).Columns
		}
		if up.DB.Dialect().SQL != n.DB.Dialect().SQL && !up.Broken {
			if copied := p.copied(up, columns, n.Engine); copied != nil {
				return compile.Source{SQL: n.DB.Dialect().NoRows(copied), Columns: copied, Original: columns}, nil
			}
		}
		if columns == nil || up.Broken || up.DB.Dialect().SQL != n.DB.Dialect().SQL {
			possible = false
			return compile.Source{SQL: n.DB.Dialect().Quote(up.Name), Columns: untyped(columns)}, nil
		}
		return compile.Source{SQL: n.DB.Dialect().NoRows(columns), Columns: columns}, nil
	}})
	if !possible && errors.Is(err, translate.ErrNeedsColumns) {
		return nil, nil
	}
	if err != nil || !possible {
		return nil, err
	}
	once, _ := p.binds.LoadOrStore(bindKey{n.Engine, rendered.SQL}, sync.OnceValues(func() ([]engine.Column, error) {
		return n.DB.Describe(ctx, rendered.SQL)
	}))
	columns, err := once.(func() ([]engine.Column, error))()
	if err != nil {
		return nil, rendered.Fail(err)
	}
	return columns, nil
}

// Unbound returns the first models whose columns a changed SQL model could not be bound against.
func (p *Plan) Unbound() (inputs []*compile.Node) {
	waiting := map[*compile.Node]bool{}
	for _, s := range p.Steps {
		if s.Action != Rebuild || s.Node.Query == nil || s.Fault != nil || s.Shape.Output != nil || p.SkipBinding || s.Node.SkipBinding {
			continue
		}
		for _, up := range s.Node.Query.Reads() {
			parent := p.steps[up]
			if parent == nil || parent.Action != Rebuild || parent.Fault != nil || parent.Shape.Columns != nil {
				continue
			}
			if waiting[s.Node] = true; !waiting[up] {
				waiting[up] = true
				inputs = append(inputs, up)
			}
		}
	}
	return inputs
}

// copied returns the types that a model's planned columns have on another engine,
// which only an earlier copy of the same columns can tell. Otherwise it returns nil.
func (p *Plan) copied(n *compile.Node, planned []engine.Column, to string) []engine.Column {
	table := p.State.TableOf(p.Entry(n))
	if table == nil || !slices.Equal(table.Columns, planned) {
		return nil
	}
	for _, t := range p.State.Scope(n.Unit.Key).ByModel[n.Key] {
		if t.Kind == state.KindCopy && t.Engine == to && t.Complete() && t.Version == table.Version {
			return t.Columns
		}
	}
	return nil
}

// awaits reports whether a model may read, from outside, what one of its
// declared dependencies has yet to write.
func (p *Plan) awaits(n *compile.Node) bool {
	if slices.ContainsFunc(n.Deliverers, p.hasStep) {
		return true
	}
	for _, up := range n.Declared {
		if n.Query != nil && n.Query.Summary != nil && !slices.Contains(n.Query.Refs, up) && p.hasStep(up) {
			return true
		}
	}
	return false
}

func untyped(columns []engine.Column) []engine.Column {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].Type = ""
	}
	return columns
}

// validate refuses what the model's shape already shows to be wrong.
func (p *Plan) validate(ctx context.Context, n *compile.Node, shape Shape) error {
	d, store := n.DB.Dialect(), n.Traits.Store
	if d.Update == engine.UpdateNone && (len(n.Traits.Key) > 0 || store != materialize.StoreOther && store != materialize.StoreAppend) {
		return model.Invalid("%s cannot update rows by key, as %s does: use Replace, Append or Windowed there", d.SQL, n.Settings.Kind)
	}
	if n.Query != nil && n.Dialect != d.SQL && d.Translation != nil && d.Translation.ChecksOnly {
		return model.Invalid("a model on %s must be written in the engine's own dialect: set its Dialect", d.SQL)
	}
	for _, up := range n.Parents {
		if reads := n.ReadsOf(up); reads != nil {
			if err := contract.Require(p.Shape(ctx, up).Columns, reads, "Reads", up.Name); err != nil {
				return err
			}
		}
	}
	for name, column := range n.Traits.Inputs {
		up := n.LookupName(name)
		if !slices.Contains(n.Parents, up) {
			return model.Invalid("its strategy restricts the input %q, which is no model that it reads", name)
		}
		if err := contract.Require(p.Shape(ctx, up).Columns, []string{column}, "its strategy", up.Name); err != nil {
			return err
		}
	}
	if n.Cursor != "" {
		if err := contract.Require(shape.Output, []string{n.Cursor}, "Cursor", "the model"); err != nil {
			return err
		}
	}
	return p.parseHooks(ctx, n)
}

func (p *Plan) parseHooks(ctx context.Context, n *compile.Node) error {
	if p.SkipBinding || n.SkipBinding || n.DB.Dialect().SQL != sqltree.DuckDB {
		return nil
	}
	for i, h := range n.Hooks {
		if h.Func != nil {
			continue
		}
		if _, err := p.Compiler.Tree(ctx, sqltree.DuckDB, model.HookSQL(h, "this")); err != nil {
			return model.Invalid("hook %s: %w", model.HookLabel(h, i), err)
		}
	}
	return nil
}

// bindChecks tries a step's contract and checks against its planned columns. It
// runs once every shape is settled, since a check may read a model further down.
func (p *Plan) bindChecks(ctx context.Context, s *Step) {
	n := s.Node
	if !s.Recheck || n.Broken || s.Fault != nil {
		return
	}
	shape := p.Shape(ctx, n)
	err := p.Types.Verify(ctx, n.DB, n.Def, shape.Output, shape.Columns)
	for _, chk := range n.Checks {
		if err == nil {
			err = contract.Require(shape.Columns, checks.Columns(chk), "check "+chk.Label(), "the model")
		}
	}
	for _, q := range n.CheckQueries {
		if err != nil {
			break
		}
		if _, err = p.bind(ctx, q, shape); err != nil {
			err = fmt.Errorf("in a check: %w", errors.Unwrap(err))
		}
	}
	if err == nil {
		err = p.bindRules(ctx, n, shape)
	}
	if err != nil {
		s.Fault = n.Fail(err)
	}
}
