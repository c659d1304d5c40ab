package compile

import (
	"cmp"
	"context"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
)

// refuseCapture fails if a subquery in a macro's body would take a column from
// the query that calls it. Any other fault is left for the query itself to show.
func (r *renderer) refuseCapture(ctx context.Context, q *Query) error {
	if q.Text.Fenced == "" || r.probing {
		return nil
	}
	// The text itself goes first, since on PostgreSQL a failure ends the transaction.
	if binds := r.bindProbe(ctx, q, q.Text.SQL) == nil; !binds {
		return ctx.Err()
	}
	if err := r.bindProbe(ctx, q, q.Text.Fenced); err != nil {
		return cmp.Or[error](ctx.Err(), q.FailAt(-1, model.Invalid(
			"a macro's subquery names a column that its own tables lack: mend the name, or pass the column as an argument: %w", err)))
	}
	return nil
}

// bindProbe has the engine resolve the names of a text that stands for q, without running it.
func (r *renderer) bindProbe(ctx context.Context, q *Query, sql string) error {
	analysis, err := r.c.analyse(ctx, source{sql: sql, dialect: q.Dialect, macros: &macroSet{}, transient: true})
	if err != nil {
		return err
	}
	probe := *q
	probe.Analysis = analysis
	prober := &renderer{c: r.c, bind: r.bind, dialect: r.dialect, inlined: map[*Node]string{}, probing: true}
	out, err := prober.render(ctx, &probe, nil)
	if err != nil {
		return err
	}
	session := cmp.Or[engine.Session](r.bind.Session, q.Owner.DB)
	if q.writes() {
		_, err = session.Exec(ctx, "EXPLAIN "+out.SQL)
		return err
	}
	if len(prober.ctes) > 0 {
		out.SQL = prober.with() + "SELECT * FROM (\n" + out.SQL + "\n) AS " + r.dialect.Quote("_model")
	}
	_, err = session.Describe(ctx, out.SQL)
	return err
}
