package plan

import (
	"cmp"
	"context"

	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/maintain"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// addConsumers lists the models that push or read deltas. One without a step
// counts too: it may have changes that an earlier apply did not deliver.
func (p *Plan) addConsumers(ctx context.Context, selected *Selection) {
	p.foreseen = map[*compile.Node]state.Upkeep{}
	for n := range p.Graph.Nodes() {
		weighed := p.weighed(n)
		foreseen := !weighed && (n.Delta || p.willBeWeighed(n))
		if !foreseen && n.Push == nil && !weighed || n.Broken || p.ChecksOnly || p.leftAlone[n.Unit] || !selected.Has(n) && !p.hasStep(n) {
			continue
		}
		if foreseen {
			p.foreseen[n] = p.foresee(ctx, n)
		}
		if foreseen || weighed {
			p.DeltaReaders = append(p.DeltaReaders, n)
		}
		if s := p.steps[n]; n.Push != nil && s != nil && s.Changed && s.Fault == nil {
			p.checkPushKey(ctx, s)
		}
		if n.Pushes(p.Env) {
			p.Pushers = append(p.Pushers, n)
		}
	}
}

// weighed reports whether the model's table reads enough rows to follow changes.
func (p *Plan) weighed(n *compile.Node) bool {
	if s := p.steps[n]; s != nil && s.settled != nil {
		return s.settled.weighed
	}
	return p.State.Scope(n.Unit.Key).Weighed && p.Upkeep(n).Read > 0
}

// willBeWeighed reports whether the plan builds a new definition over inputs that are large already.
func (p *Plan) willBeWeighed(n *compile.Node) bool {
	if s := p.steps[n]; s == nil || s.Action != Rebuild || n.Query == nil || !n.Is(materialize.OutputTable) || n.Traits.Read != materialize.ReadAll {
		return false
	}
	var read int64
	for _, up := range n.Inputs() {
		if t := p.State.TableOf(p.Entry(up)); t != nil {
			read += t.Upkeep.Rows
		}
	}
	return read >= maintain.DefaultFrom
}

// foresee tells how a model that has not been built will follow changes.
func (p *Plan) foresee(ctx context.Context, n *compile.Node) state.Upkeep {
	u := state.Upkeep{Read: 1, InFull: n.WhyNotMaintained(), Follows: map[string]state.Followed{}}
	if u.InFull != "" {
		return u
	}
	q := maintain.For(n)
	q.Output = (&materialize.Build{}).PartColumns(n.Traits, p.Shape(ctx, n).Output)
	known := p.Shape(ctx, n).Output != nil
	tree, err := p.Compiler.Flatten(ctx, n, compile.Binding{Source: func(ctx context.Context, up *compile.Node) (compile.Source, error) {
		src := compile.Source{SQL: sqltree.DuckDB.Quote(up.Key), Columns: p.Shape(ctx, up).Columns}
		q.Tables[src.SQL] = src.Columns
		return src, nil
	}})
	var proof *maintain.Plan
	if q.Tree = tree; err == nil {
		proof, err = maintain.Analyse(q)
	}
	if err != nil || !known { // a fault here belongs to the build
		return state.Upkeep{}
	}
	u.InFull = "it reads no model's table"
	why := ""
	for _, up := range n.Inputs() {
		if !up.Is(materialize.OutputTable) {
			continue
		}
		if obstacle := proof.Obstacle(sqltree.DuckDB.Quote(up.Key)); obstacle != "" {
			why = cmp.Or(why, "it reads "+up.Name+" through "+obstacle)
		} else {
			u.Follows[up.Key] = state.Followed{}
		}
		u.InFull = why
	}
	return u
}

// Upkeep returns what is known of how a model follows changes. That is nothing if its inputs are small or not yet built, unless it has set Delta.
func (p *Plan) Upkeep(n *compile.Node) state.Upkeep {
	if u, ok := p.foreseen[n]; ok {
		return u
	}
	if t := p.State.TableOf(p.Entry(n)); t != nil && t.Fingerprint == n.Fingerprint {
		return t.Upkeep
	}
	return state.Upkeep{}
}

func (p *Plan) checkPushKey(ctx context.Context, s *Step) {
	columns := p.Shape(ctx, s.Node).Output
	for _, name := range s.Node.Push.Key {
		if _, ok := contract.Find(columns, name); !ok && columns != nil {
			s.Fault = s.Node.Fail(model.Invalid("the Key of Push names %q, which is not one of its columns", name))
		}
	}
}
