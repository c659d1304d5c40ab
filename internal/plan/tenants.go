package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
)

// guardTenants faults the steps that would give a namespace other tenants' rows.
func (p *Plan) guardTenants(ctx context.Context) {
	closed := sync.OnceValues(func() (*closedInputs, error) { return p.closedInputs(ctx) })
	for _, s := range p.Steps {
		n := s.Node
		if n.Broken {
			continue
		}
		var err error
		switch {
		case n.Gathers != "":
			if len(p.Graph.Units) > 1 && s.Old == nil && len(p.Graph.Gathered(n)) == 0 && len(Gathered(p.State, p.Env, n)) == 0 {
				err = model.Invalid("no namespace has a model %s", n.Gathers)
			}
		case n.Namespace != "":
			err = p.guardTenantReads(s, closed)
		case n.Rollup && (n.TenantKey != "" || n.Shared):
			err = model.Invalid("it is made from every namespace's rows, so no namespace may read it: take out TenantKey and Shared")
		case n.TenantKey == "" && !n.Shared && s.Changed && p.wasKeyed(n):
			err = model.Invalid("it has lost its TenantKey, so it would give every tenant's rows: restore the key, or say that it is Shared")
		case n.TenantKey != "" && s.Changed:
			err = contract.Require(p.Shape(ctx, n).Columns, []string{n.TenantKey}, "TenantKey", "the model")
		}
		if err != nil {
			s.Fault = n.Fail(err)
		}
	}
}

func (p *Plan) wasKeyed(n *compile.Node) bool {
	e := cmp.Or(p.Entry(n), p.State.Entry(model.Prod, "", n.Key))
	return e != nil && e.TenantKey != ""
}

func (p *Plan) guardTenantReads(s *Step, find func() (*closedInputs, error)) error {
	n := s.Node
	closed, err := find()
	if err != nil {
		return err
	}
	for _, up := range slices.Concat(n.Parents, n.AllCheckParents()) {
		if up.Namespace != "" {
			continue
		}
		if up.Rollup {
			return model.Invalid("it reads %s, which is made from every namespace's rows", up.Name)
		}
		if s.Old != nil && slices.Contains(s.Old.Filtered, up.Key) && up.TenantKey == "" && !up.Shared {
			return model.Invalid("%s has lost its TenantKey, so it would give every tenant's rows: restore the key, or say that it is Shared", up.Name)
		}
		// One that is only waited for gives no rows.
		if why := closed.models[up]; why != "" && up.Readable() {
			return model.Invalid("it reads %s, which is closed to namespaces because %s: give that model a TenantKey, or say that it is Shared", up.Name, why)
		}
	}
	for _, q := range append([]*compile.Query{n.Query}, n.CheckQueries...) {
		if source := p.keySourceIn(q, closed); source != nil {
			return model.Invalid("it reads %s, which is closed to namespaces because the TenantKey of %s comes from it: read that model, or one that is Shared", source.Outside, source.keyed.Name)
		}
	}
	return nil
}

// closedInputs is what holds several tenants' rows, and has no key to tell them apart.
type closedInputs struct {
	// models are the root's, each with why it is closed.
	models  map[*compile.Node]string
	outside []keySource
}

// keySource is a table or a file that a model's TenantKey comes from.
type keySource struct {
	compile.Outside
	keyed *compile.Node
}

// keySourceIn returns a closed table or file that the query reads, or nil.
func (p *Plan) keySourceIn(q *compile.Query, closed *closedInputs) *keySource {
	for i, source := range closed.outside {
		if slices.ContainsFunc(q.Outside(), func(read compile.Outside) bool { return p.Compiler.MayOverlap(read, source.Outside) }) {
			return &closed.outside[i]
		}
	}
	return nil
}

// closedInputs follows each TenantKey up to where it comes from, and then all of that down again.
func (p *Plan) closedInputs(ctx context.Context) (*closedInputs, error) {
	root := p.Graph.Units[0]
	closed := &closedInputs{models: map[*compile.Node]string{}}
	open := func(n *compile.Node) bool { return n.TenantKey != "" || n.Shared }
	seen := map[sqltree.ColumnRef]bool{}
	var follow func(keyed, n *compile.Node, column string) error
	follow = func(keyed, n *compile.Node, column string) error {
		ref := sqltree.ColumnRef{Input: n.Key, Column: sqltree.Fold(column)}
		if seen[ref] || n.Broken {
			return nil
		}
		if seen[ref] = true; !open(n) {
			closed.models[n] = "the TenantKey of " + keyed.Name + " comes from it"
		}
		sources, err := p.sourcesOf(ctx, n, column)
		for _, read := range n.Query.Outside() {
			id := external(read.Name).ID
			if slices.ContainsFunc(sources, func(source sqltree.ColumnRef) bool { return source.Input == id }) {
				closed.outside = append(closed.outside, keySource{read, keyed})
			}
		}
		for _, source := range sources {
			if err == nil && IsModel(source.Input) {
				err = follow(keyed, p.Graph.Node(source.Input), source.Column)
			}
		}
		return err
	}
	for _, n := range root.Keyed {
		if err := follow(n, n, n.TenantKey); err != nil {
			return nil, err
		}
	}
	madeFrom := func(n *compile.Node, name string) {
		if !open(n) && closed.models[n] == "" {
			closed.models[n] = "it is made from " + name + ", which holds several tenants' rows"
		}
	}
	for _, n := range root.Nodes {
		if source := p.keySourceIn(n.Query, closed); source != nil {
			madeFrom(n, source.String())
		}
		for _, up := range slices.Concat(n.Parents, n.Deliverers) {
			if up.TenantKey != "" || closed.models[up] != "" {
				madeFrom(n, up.Name)
			}
		}
	}
	return closed, nil
}

// sourcesOf returns the columns, of models and of what is outside, that one of a model's may come from.
func (p *Plan) sourcesOf(ctx context.Context, n *compile.Node, column string) ([]sqltree.ColumnRef, error) {
	var inputs []string
	for _, up := range n.Parents {
		inputs = append(inputs, up.Key)
	}
	for _, read := range n.Query.Outside() {
		inputs = append(inputs, external(read.Name).ID)
	}
	if len(inputs) == 0 {
		return nil, nil
	}
	lineage, err := p.Trace(ctx, n, func(up *compile.Node) []engine.Column { return p.Shape(ctx, up).Columns })
	if err != nil {
		return nil, err
	}
	var sources []sqltree.ColumnRef
	if i := slices.IndexFunc(lineage.Columns, func(c sqltree.OutputColumn) bool { return sqltree.Fold(c.Name) == sqltree.Fold(column) }); i >= 0 {
		sources = slices.Clone(lineage.Columns[i].Sources)
	}
	// Without a source, it is a constant or cannot be traced. A column of the
	// same name as one is taken for the other side of a join on it.
	names, traced := []string{column}, len(sources) > 0
	for _, source := range sources {
		names = append(names, source.Column)
	}
	for _, input := range inputs {
		if !traced {
			sources = append(sources, sqltree.ColumnRef{Input: input, Column: AllColumns})
		}
		for _, ref := range lineage.Rows {
			if traced && ref.Input == input && containsFold(names, ref.Column) {
				sources = append(sources, ref)
			}
		}
	}
	return sources, nil
}

// tenantRecord returns what state must learn of a namespace for its own queries, or nil if it knows.
func (p *Plan) tenantRecord(u *compile.Unit) *state.Tenant {
	root, stored := p.Graph.Units[0], p.State.Scope(u.Key).Tenant(p.Env)
	if u == root || p.ChecksOnly || p.leftAlone[u] || stored == nil && !p.opensToQueries() {
		return nil
	}
	record := &state.Tenant{Env: p.Env, Name: u.Name, Project: p.Project, Value: u.Tenant}
	if stored != nil && (*stored == *record || stored.Name != u.Name) {
		return nil
	}
	return record
}

// Member is a namespace's published model whose rows a gatherer holds.
type Member struct {
	Entry *state.Entry
	// Table is nil if the model stores nothing.
	Table *state.Table
	// Version starts with the table's ID. It is empty if the rows may change without our knowing.
	Version string
}

// rowsVersion goes by the tables that a view reads, which may have been written since it was.
func rowsVersion(st *state.State, t *state.Table) string {
	if t == nil || t.Kind == state.KindDelivery || t.Kind == state.KindView && !t.Reads.Known() {
		return ""
	}
	parts := []string{t.Version}
	for _, key := range slices.Sorted(maps.Keys(t.Uses)) {
		used := rowsVersion(st, st.Table(t.Scope, t.Uses[key]))
		if parts = append(parts, used); used == "" {
			return ""
		}
	}
	return t.ID + " " + fingerprint.Strings(parts...)
}

// Gathered returns a gatherer's members, by namespace.
func Gathered(st *state.State, env string, gatherer *compile.Node) []Member {
	var members []Member
	for scope := range st.Scopes {
		if e := st.Entry(env, scope, model.Key(scope, gatherer.Gathers)); e != nil && scope != "" {
			members = append(members, Member{e, st.TableOf(e), rowsVersion(st, st.TableOf(e))})
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return strings.Compare(a.Entry.Scope, b.Entry.Scope) })
	return members
}

// GatheredVersion returns the version of all of a gatherer's members.
func GatheredVersion(members []Member) string {
	var parts []string
	for _, m := range members {
		if parts = append(parts, m.Entry.Scope, m.Version); m.Version == "" {
			return ""
		}
	}
	return fingerprint.Strings(parts...)
}

// regathers reports whether tenants have come, gone or changed their model since
// a gatherer was built, or will in this plan.
func (p *Plan) regathers(n *compile.Node, selected *Selection) bool {
	members, table := Gathered(p.State, p.Env, n), p.State.TableOf(p.Entry(n))
	if table == nil || len(table.State) != len(members) {
		return true
	}
	return slices.ContainsFunc(members, func(m Member) bool {
		version, known := table.State[m.Entry.Namespace()]
		return !known || version != "" && !strings.HasPrefix(version, m.Entry.Table+" ") || slices.Contains(p.Removed, m.Entry)
	}) || slices.ContainsFunc(p.Graph.Gathered(n), func(member *compile.Node) bool { return selected.Has(member) && p.Outdated(member) })
}
