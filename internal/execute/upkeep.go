package execute

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/maintain"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// This file decides which models follow their inputs' changes. maintain.go has them do so.

// upkeep is what a build has proved of its query.
type upkeep struct {
	// plan is nil if the query is cheap, or nothing can be proved of it.
	plan *maintain.Plan
	// tables has the columns of the tables that the plan's SQL may name.
	tables map[string][]engine.Column
	record state.Upkeep
	// existed is true if the target was there before the write.
	existed bool
}

// follow notes that an input's changes are enough, and keeps its tenant filter.
func (u *upkeep) follow(up *compile.Node) {
	followed := u.record.Follows[up.Key]
	followed.InFull = false
	u.record.Follows[up.Key] = followed
}

// storedInputs returns the tables that a model reads, through views or not.
func (r *run) storedInputs(n *compile.Node) []*compile.Node {
	return slices.DeleteFunc(n.Inputs(), func(up *compile.Node) bool { return !up.Is(materialize.OutputTable) || r.tableOf(up) == nil })
}

// quotedName is a table's name in the SQL of package maintain.
func quotedName(name engine.Name) string {
	return sqltree.DuckDB.Quote(name.Catalog, name.Schema, name.Table)
}

// analyse finds the inputs whose changes the model can follow, if they are large enough for that to pay.
func (b *build) analyse(ctx context.Context) (err error) {
	r, n, u := b.r, b.n, &b.upkeep
	*u = upkeep{existed: b.m.Existing != nil}
	defer func() {
		maps.DeleteFunc(u.record.Follows, func(key string, _ state.Followed) bool { return b.needsOrderOf(r.Graph.Node(key)) })
	}()
	if r.opts.MaintainFrom < 0 && !n.AsksForChanges() || !n.Is(materialize.OutputTable) {
		return nil
	}
	inputs := r.storedInputs(n)
	u.record.Follows = r.tenantFilters(n, inputs)
	var read int64
	for _, up := range inputs {
		read += r.tableOf(up).Upkeep.Rows
	}
	if !n.AsksForChanges() && (n.Query == nil && n.RowInput() == nil || n.Traits.Read != materialize.ReadAll || read < r.opts.MaintainFrom) {
		return nil
	}
	u.record.Read = max(read, 1)
	if u.record.InFull = n.WhyNotMaintained(); u.record.InFull != "" {
		return nil
	}
	if up := n.RowInput(); up != nil {
		if slices.Contains(inputs, up) {
			u.follow(up)
		} else {
			u.record.InFull = "it reads " + up.Name + ", which is not stored"
		}
		return nil
	}
	if n.Query == nil {
		for _, up := range inputs {
			if _, keyed := keyColumns(n, r.tableOf(up).Columns); keyed {
				u.follow(up)
			} else {
				u.record.InFull = up.Name + " lacks the key"
			}
		}
		return nil
	}
	if err := b.prove(ctx, inputs); err != nil {
		// With its views written out, a query may pass a limit of the parser.
		fault, ok := errors.AsType[*sqltree.Error](err)
		if !ok {
			return err
		}
		u.record.InFull = "it cannot be analysed: " + fault.Message
	}
	if u.plan == nil {
		return nil
	}
	for _, up := range inputs {
		why := b.obstacle(up)
		u.record.InFull = cmp.Or(u.record.InFull, why)
		// With a filter, the changes at least tell when there is nothing to do.
		if column, value, ok := u.plan.Filter(quotedName(r.tableOf(up).Name)); ok {
			u.record.Follows[up.Key] = state.Followed{Column: column, Hash: fingerprint.Strings(value), InFull: why != ""}
		} else if why == "" {
			u.follow(up)
		}
	}
	return nil
}

// tenantFilters returns the inputs of which a model reads only its tenant's rows. That needs no
// proof, so it is known whatever the model's size and strategy.
func (r *run) tenantFilters(n *compile.Node, inputs []*compile.Node) map[string]state.Followed {
	follows := map[string]state.Followed{}
	for _, up := range inputs {
		// Each version of a replaced table is a new batch to a plain append, though some rows are as before.
		if n.Engine != "" || up.Engine != "" || !n.ReadsOnlyOwnRows(up) || up.Traits.Overwrites && n.Appends() && !n.Delta {
			continue
		}
		c, found := contract.Find(r.tableOf(up).Columns, up.TenantKey)
		if value, ok := maintain.TextOf(n.Unit.Tenant, up.DB.Dialect().ParseType(c.Type)); found && ok {
			follows[up.Key] = state.Followed{Column: c.Name, Hash: fingerprint.Strings(value), InFull: true}
		}
	}
	return follows
}

// needsOrderOf reports whether the model may notice that an input has the same rows in another order, which no log tells.
func (b *build) needsOrderOf(up *compile.Node) bool {
	if !up.Traits.Overwrites || !b.n.ReadsOrder() {
		return false
	}
	// A table that is maintained has no order to keep.
	table := b.r.tableOf(up)
	return table == nil || table.Upkeep.Read == 0 || table.Upkeep.InFull != ""
}

// obstacle says why a change of an input makes the model run in full, or returns "".
func (b *build) obstacle(up *compile.Node) string {
	if obstacle := b.upkeep.plan.Obstacle(quotedName(b.r.tableOf(up).Name)); obstacle != "" {
		return "it reads " + up.Name + " through " + obstacle
	}
	return ""
}

func (b *build) flatten(ctx context.Context) (*sqltree.Statement, error) {
	bind := b.r.binding(b.n, nil)
	bind.Session = b.m.Tx
	return b.r.Compiler.Flatten(ctx, b.n, bind)
}

func (b *build) prove(ctx context.Context, inputs []*compile.Node) (err error) {
	r, u := b.r, &b.upkeep
	q := maintain.For(b.n)
	if q.Tree, err = b.flatten(ctx); err != nil {
		return err
	}
	if q.Output, err = b.partColumns(ctx); err != nil {
		return err
	}
	u.tables = map[string][]engine.Column{}
	for _, up := range inputs {
		table := r.tableOf(up)
		u.tables[quotedName(table.Name)] = table.Columns
		q.Small[quotedName(table.Name)] = table.Upkeep.Rows < maintain.DefaultFrom && !q.Translated
		if q.Tables[quotedName(table.Name)], err = r.Types.WithCollations(ctx, b.m.Tx, table, up.Traits.Captures && !up.Traits.Overwrites); err != nil {
			return err
		}
		if q.Translated && !slices.Equal(q.Tables[quotedName(table.Name)], table.Columns) {
			u.record.InFull = up.Name + " has a collation under which different texts are equal"
			return nil
		}
	}
	u.plan, err = maintain.Analyse(q)
	return err
}

// partColumns returns the output's columns that pick the same rows from the table as from the query.
func (b *build) partColumns(ctx context.Context) (columns []engine.Column, err error) {
	if columns = b.output; columns == nil {
		if columns, err = b.m.Tx.Describe(ctx, b.m.Source); err != nil {
			return nil, err
		}
	}
	columns = b.m.PartColumns(b.n.Traits, columns)
	if b.n.Traits.Overwrites || b.m.Existing == nil || b.t.Action != plan.Keep {
		return columns, nil
	}
	stored, err := b.r.Types.WithCollations(ctx, b.m.Tx, b.start, b.n.Traits.Captures)
	return slices.DeleteFunc(columns, func(c engine.Column) bool { return !slices.Contains(stored, c) }), err
}

// noteUpkeep keeps in the record what the next refresh needs to weigh its costs.
func (b *build) noteUpkeep(ctx context.Context, record *state.Table, written materialize.Outcome) (err error) {
	if b.n.Is(materialize.OutputView) {
		record.Upkeep = b.r.upkeepOfView(b.n)
	}
	if !b.n.Is(materialize.OutputTable) || b.n.Engine != "" {
		return nil
	}
	u := b.upkeep.record
	u.Rows = written.Inserted - written.Deleted
	if b.upkeep.existed {
		u.Changed = written.Inserted + written.Updated + written.Deleted
	}
	switch {
	case b.n.Traits.Captures && !b.upkeep.existed:
	case b.n.Traits.Captures && b.start != nil && b.start.Upkeep.Rows > 0 && !b.record.Partial:
		u.Rows += b.start.Upkeep.Rows
	default: // an earlier release wrote it, or a strategy whose counts may be off
		u.Rows, err = b.count(ctx, b.m.Tx.Dialect().Table(b.m.Target))
	}
	if b.t.Delta {
		u.FullAt = b.start.RanInFull()
	}
	u.InFull = b.n.Redact(u.InFull)
	record.Upkeep = u
	return err
}

// buildRows is about how many rows could be read in the time that the smallest build takes.
const buildRows = 20_000

// readFollowed returns, for each model whose changes others follow, what those cost in full, in rows read.
func readFollowed(st *state.State) map[string]int64 {
	followed := map[string]int64{}
	for _, scope := range st.Scopes {
		for _, f := range scope.Followers {
			if f.Saves {
				followed[f.Input] += max(f.Read, buildRows)
			}
		}
		for _, t := range scope.Copies {
			followed[t.Key] += t.Upkeep.Read
		}
	}
	return followed
}
