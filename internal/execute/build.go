package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// build is one write of one model.
type build struct {
	r       *run
	t       *task
	n       *compile.Node
	storage storage
	// start is the table that the write continues, or nil.
	start   *state.Table
	inPlace bool
	inputs  state.Versions
	origin  string
	// uses collects the tables that a view names.
	uses map[string]string

	// record describes the target. stored is true once state has it.
	record *state.Table
	stored bool
	// shared is the transaction that it writes in, unless it has one of its own.
	shared *sharedTx
	m      *materialize.Build
	// output is the columns of the query or function, if they are known.
	output  []engine.Column
	scratch []engine.Name
	// serial numbers the scratch tables.
	serial            int
	deltaChecked      bool
	usedThis, usedEnv bool
	// capture is nil unless the write logs its changes.
	capture *capture
	upkeep  upkeep
	// note says which rows were read, and why.
	note string
	// nothingRead is true if the strategy was given a part that has no rows.
	nothingRead bool
}

// run writes and checks the model, and commits unless it shares a transaction.
func (b *build) run(ctx context.Context) (err error) {
	if err := b.r.checkInputs(ctx, b.n); err != nil {
		return err
	}
	if err := b.prepare(ctx); err != nil {
		return err
	}
	defer func() { err = b.cleanUp(ctx, err) }()
	if err := b.storage.begin(ctx, b); err != nil {
		return err
	}
	if err := b.openTarget(ctx); err != nil {
		return err
	}
	if err := b.r.hooks(ctx, b.t, def.BeforeWrite, b.m.Tx, b.m.Target); err != nil {
		return err
	}
	if err := b.readSource(ctx); err != nil {
		return err
	}
	outcome, err := b.write(ctx)
	if err != nil {
		return err
	}
	if err := b.commit(ctx, outcome, true); err != nil {
		return err
	}
	b.t.warnings, b.t.wrote = b.r.checksOf(b.t, warnStage), true
	if b.r.tx == nil {
		b.r.warn(ctx, b.t)
	}
	return nil
}

func (b *build) openTarget(ctx context.Context) error {
	b.m.Target, b.m.State, b.m.Existing = b.record.Name, b.record.StateCopy(), nil
	return b.storage.open(ctx, b)
}

// prepare does all that needs other connections, before the transaction takes its snapshot.
func (b *build) prepare(ctx context.Context) (err error) {
	r, n := b.r, b.n
	b.m = &materialize.Build{
		Run: r.info, Model: n.Name, Params: n.Bound, Declared: n.DeclaredColumns(), Dir: r.Dir, Log: b.t.log,
		FullRefresh: b.t.Scratch, QueryChanged: b.start != nil && b.t.Action == plan.Rebuild && !b.t.TakesUp(),
		Progress: func(done, total int, message string) {
			r.emit(def.Event{Kind: def.EventProgress, Model: n.Name, Done: done, Total: total, Message: message})
		},
		Provider: r.providers.get, Render: b.render, Scratch: b.newScratch, Companion: b.companion,
		CheckDelta: b.checkDelta, Checkpoint: b.checkpoint, Inputs: map[string]string{},
	}
	for _, up := range n.Parents {
		// A Go model reads other engines directly, so nothing is copied for it.
		if up.Readable() && (up.Engine == n.Engine || n.Query != nil && slices.Contains(n.Query.Reads(), up)) {
			if b.m.Inputs[b.inputName(up)], err = r.selectFrom(ctx, n, up, nil); err != nil {
				return err
			}
		}
	}
	if n.Query != nil {
		rendered, err := r.Compiler.Render(ctx, n.Query, r.binding(n, b.uses))
		if b.m.Source = rendered.SQL; err != nil {
			return err
		}
	}
	for _, up := range n.AllCheckParents() {
		if up.Engine != n.Engine && up.Before(n) {
			if _, err := r.selectFrom(ctx, n, up, nil); err != nil {
				return err
			}
		}
	}
	return b.storage.reserve(ctx, b)
}

// inputName is the name by which the strategy knows a parent.
func (b *build) inputName(up *compile.Node) string {
	for name := range b.n.Traits.Inputs {
		if b.n.LookupName(name) == up {
			return name
		}
	}
	return b.n.NameOf(up)
}

func (b *build) render(ctx context.Context, opts materialize.RenderOptions) (sql string, err error) {
	q := b.n.Query
	if q == nil {
		if len(opts.Where)+len(opts.Placeholders) > 0 {
			return "", model.Invalid("a Go model has no SQL whose inputs or placeholders could be changed")
		}
		return b.m.Source, nil
	}
	if len(opts.Placeholders) > 0 {
		if q, err = b.r.Compiler.Body(ctx, b.n, opts.Placeholders); err != nil {
			return "", err
		}
		if slices.ContainsFunc(q.Reads(), func(up *compile.Node) bool { return !slices.Contains(b.n.Parents, up) }) {
			return "", model.Invalid("a placeholder cannot bring in another model: add it to DependsOn")
		}
	}
	bind := b.r.binding(b.n, nil)
	bind.Session = b.m.Tx
	bind.Where = map[*compile.Node]string{}
	for name, condition := range opts.Where {
		up := b.n.LookupName(name)
		if !slices.Contains(q.Reads(), up) {
			return "", model.Invalid("its strategy restricts the input %q, which is no model that it reads", name)
		}
		bind.Where[up] = condition
	}
	rendered, err := b.r.Compiler.Render(ctx, q, bind)
	return rendered.SQL, err
}

// beginOwn starts a transaction for this build alone.
func (b *build) beginOwn(ctx context.Context, opts engine.TxOptions) error {
	opts.Discard = b.t.mayAlterSession()
	tx, err := b.n.DB.Begin(ctx, opts)
	if err == nil {
		b.m.Tx = tx
	}
	return err
}

// readSource runs a Go model, and learns the source's columns where they matter.
func (b *build) readSource(ctx context.Context) (err error) {
	n := b.n
	if n.Func != nil {
		if err := b.stage(ctx); err != nil {
			return err
		}
	}
	if n.Is(materialize.OutputStatement) {
		return nil
	}
	if n.Func == nil && b.start == nil && n.Traits.Overwrites && n.Contract != def.ContractExact && n.Traits.Contained && n.HasView() {
		return nil // the table will show them
	}
	if b.output, err = b.m.Tx.Describe(ctx, b.m.Source); err != nil {
		return err
	}
	if err := b.r.Types.Verify(ctx, n.DB, n.Def, b.output, nil); err != nil {
		return err
	}
	return b.storage.fit(ctx, b)
}

func (b *build) newScratch() engine.Name {
	b.serial++
	d := b.n.DB.Dialect()
	name := engine.Name{Table: "x" + b.r.info.ID + "_" + b.n.Fingerprint[:8] + state.NewID()[:6] + strconv.Itoa(b.serial)}
	if !d.TempTables {
		name = b.storage.scratch(b, name.Table)
	}
	b.scratch = append(b.scratch, name)
	return name
}

func (b *build) companion(label string) engine.Name {
	if name, ok := b.record.Companions[label]; ok {
		return name
	}
	if b.record.Companions == nil {
		b.record.Companions = map[string]engine.Name{}
	}
	name := b.storage.companion(b, label)
	b.record.Companions[label] = name
	return name
}

func (b *build) dropScratch(ctx context.Context, s engine.Session) error {
	for len(b.scratch) > 0 {
		if _, err := s.Exec(ctx, "DROP TABLE IF EXISTS "+s.Dialect().Table(b.scratch[0])); err != nil {
			return fmt.Errorf("drop a working table: %w", err)
		}
		b.scratch = b.scratch[1:]
	}
	return nil
}

// cleanUp ends the transaction. Where that undoes nothing, it drops what a failed write has left.
func (b *build) cleanUp(ctx context.Context, cause error) error {
	var errs []error
	if b.m.Tx != nil && b.shared == nil {
		errs = append(errs, b.m.Tx.Rollback())
	}
	if cause == nil || ctx.Err() != nil { // gc collects what a cancelled build leaves
		return cause
	}
	if !b.n.DB.Dialect().Transactional {
		errs = append(errs, b.dropScratch(ctx, b.n.DB))
	}
	if b.stored && b.record.Pending {
		errs = append(errs, b.r.publisher.Drop(ctx, []*state.Table{b.record}, func(*state.Table) {}))
	}
	if failed := errors.Join(errs...); failed != nil {
		return fmt.Errorf("%w (and while cleaning up: %w)", cause, failed)
	}
	return cause
}
