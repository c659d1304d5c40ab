package plan

import (
	"context"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// Transfers returns the models that a step's SQL reads from other engines.
func (s *Step) Transfers() []string {
	var names []string
	if n := s.Node; !n.Broken && n.Query != nil {
		for _, up := range n.Query.Reads() {
			if up.Engine != n.Engine {
				names = append(names, up.Name)
			}
		}
	}
	return names
}

// SQL renders a model's query against the tables that it is expected to read.
func (p *Plan) SQL(ctx context.Context, n *compile.Node) (string, error) {
	if n.Broken {
		return "", n.Fail(model.Invalid("it, or a model above it, cannot be compiled"))
	}
	if n.Query == nil {
		return "", nil
	}
	d := n.DB.Dialect()
	rendered, err := p.Compiler.Render(ctx, n.Query, compile.Binding{Source: func(ctx context.Context, up *compile.Node) (compile.Source, error) {
		src := compile.Source{Columns: p.Shape(ctx, up).Columns}
		name := engine.Name{Schema: model.SnapshotSchema(d, up.View), Table: d.Fit(sqltree.Fold(up.View.Table), "__"+up.Fingerprint)}
		t, s := p.State.TableOf(p.Entry(up)), p.steps[up]
		switch {
		case up.Engine != n.Engine:
			name.Table, src.Columns = d.Fit(sqltree.Fold(up.View.Table), "__copy"), untyped(src.Columns)
		case up.Is(materialize.OutputNone):
			return src, nil
		case up.Is(materialize.OutputExternal):
			name = up.Traits.Destination
		case t != nil && (s == nil || s.Action != Rebuild):
			name = t.Name
		}
		src.SQL = d.Table(name)
		return src, nil
	}})
	return n.Redact(rendered.SQL), err
}
