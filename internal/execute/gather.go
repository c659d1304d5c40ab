package execute

import (
	"cmp"
	"context"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
)

// gatherTarget is the table behind each_namespace. It is written only in its
// unit's transaction, whose snapshot has one state of every namespace.
type gatherTarget struct{ tableTarget }

func (g gatherTarget) prepare(ctx context.Context, r *run, t *task, d plan.Decision) error {
	if d.Verb == plan.Write && r.tx == nil {
		return errPending
	}
	if d.Verb == plan.Write && d.Table == nil && len(plan.Gathered(r.st, r.Env, t.n)) == 0 {
		return &model.Skip{Reason: "no namespace has published " + t.n.Gathers + " yet"}
	}
	return g.tableTarget.prepare(ctx, r, t, d)
}

// gather gives a gatherer's strategy a query for each namespace, over the columns of them all.
func (b *build) gather() error {
	d, members := b.m.Tx.Dialect(), plan.Gathered(b.r.st, b.r.Env, b.n)
	var columns []engine.Column
	for _, m := range members {
		if m.Table == nil || m.Entry.Engine != "" || m.Entry.View == (engine.Name{}) {
			return model.Invalid("%s has no view on the home engine: store it there", m.Entry.Model)
		}
		if _, clash := contract.Find(m.Table.Columns, model.NamespaceColumn); clash {
			return model.Invalid("%s has a column %s of its own: rename that", m.Entry.Model, model.NamespaceColumn)
		}
		for _, c := range m.Table.Columns {
			if _, known := contract.Find(columns, c.Name); !known {
				columns = append(columns, c)
			}
		}
	}
	b.m.Inputs, b.m.Params = map[string]string{}, map[string]any{}
	shapes := map[string]bool{}
	var samples []string // one of each shape gives the union its types
	for _, m := range members {
		name := m.Entry.Namespace()
		literal, err := d.SQL.Literal(name)
		if err != nil {
			return err
		}
		items := []string{d.Cast(literal, d.Types.OrStandard().Text) + " AS " + d.Quote(model.NamespaceColumn)}
		for _, c := range columns {
			value := d.Cast("NULL", c.Type)
			if own, ok := contract.Find(m.Table.Columns, c.Name); ok {
				value = d.Quote(own.Name)
			}
			items = append(items, value+" AS "+d.Quote(c.Name))
		}
		b.m.Inputs[name], b.m.Params[name] = "SELECT "+strings.Join(items, ", ")+" FROM "+d.Table(m.Table.Name), m.Version
		if shape := state.ShapeOf(m.Table.Columns); !shapes[shape] {
			shapes[shape], samples = true, append(samples, b.m.Inputs[name])
		}
	}
	if len(members) == 0 { // the last tenant has gone, and the readers still need the columns
		samples = []string{"SELECT * FROM " + d.Table(b.start.Name)}
	}
	b.m.Source = "SELECT * FROM (" + strings.Join(samples, " UNION ALL ") + ") AS " + d.Quote("_all") + " LIMIT 0"
	return nil
}

// awaitNamespaces waits for those that a roll-up gathers from. It returns the error of one that is stale.
func (r *run) awaitNamespaces() (stale error) {
	for _, u := range r.Units {
		if u.Scope != "" {
			<-r.runs[u].committed
			stale = cmp.Or(stale, r.runs[u].stale)
		}
	}
	return stale
}
