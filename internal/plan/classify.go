package plan

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// delta is how a model's new table may differ from its old one, for its readers.
type delta struct {
	// rows is true if nothing is known.
	rows bool
	// soft says that rows is set only because a Go model was given more columns.
	soft bool
	// changed are the columns whose values may differ, and reshaped is true if
	// the list of columns may.
	changed  []string
	reshaped bool
}

func (d delta) none() bool { return !d.rows && !d.reshaped && len(d.changed) == 0 }

// Unedited names the columns of the step's output that are proved to keep their values.
func (s *Step) Unedited() (names []string) {
	for _, c := range s.Shape.Output {
		if !s.delta.rows && !containsFold(s.delta.changed, c.Name) {
			names = append(names, c.Name)
		}
	}
	return names
}

// deltaOf returns how what s reads of a parent differs from what it was last built on.
func (p *Plan) deltaOf(s *Step, parent *compile.Node) delta {
	d := p.parentDelta(s, parent)
	if key, ok := s.Node.TenantFilter(parent); ok && containsFold(d.changed, key) {
		d.rows = true
	}
	return d
}

func (p *Plan) parentDelta(s *Step, parent *compile.Node) delta {
	was, had := s.Old.Upstreams[parent.Key]
	up := p.steps[parent]
	prior, known := p.prior(s.Node, parent)
	switch {
	case !had, was == parent.Fingerprint:
		return delta{}
	case up != nil && up.Old != nil && up.Old.Fingerprint == was:
		return up.delta
	case !known, up != nil && up.delta.rows:
		return delta{rows: true}
	case up != nil && up.Action != Keep:
		prior = up.extend(prior)
	}
	return delta{changed: prior.Changed, reshaped: prior.Reshaped || !slices.Equal(prior.Columns, p.stored(parent).Columns)}
}

func (s *Step) sameCode() bool {
	return s.Old.Code == s.Node.Code && maps.Equal(s.Old.Params, s.Node.ParamHashes)
}

// sameInputs reports whether the model's names still mean the same models.
func (s *Step) sameInputs() bool {
	return maps.EqualFunc(s.Old.Upstreams, s.Node.Upstreams, func(_, _ string) bool { return true })
}

// comparable reports whether the published table was built by the old entry's
// definition, with the settings of the new one.
func (p *Plan) comparable(s *Step) bool {
	if s.Old == nil || s.Old.Provisional || s.Old.Settings != s.Node.SettingsHash {
		return false
	}
	n := s.Node
	return !n.Delivery() || n.Gated(p.Env) || s.Table != nil && s.Table.Fingerprint == s.Old.Fingerprint && s.Table.Intent == nil
}

// provedByParents settles, without parsing or binding, a stored model that has
// not been edited and whose parents are all proved the same.
func (p *Plan) provedByParents(s *Step) bool {
	if s.Node.Virtual() || !p.comparable(s) || !s.sameCode() || !s.sameInputs() || s.Scratch {
		return false
	}
	if slices.ContainsFunc(s.Node.Parents, func(up *compile.Node) bool { return !p.deltaOf(s, up).none() }) {
		return false
	}
	s.Class, s.Reason, s.delta = def.Clean, "its inputs are proved the same", delta{}
	return true
}

// classify sets a step's class, reason and delta. They start as breaking.
func (p *Plan) classify(ctx context.Context, s *Step) error {
	n := s.Node
	switch {
	case s.Old == nil:
		s.Class, s.Reason = def.Additive, "it is new"
	case s.Old.Provisional:
		s.Reason, s.Accepted = "it was built while an upstream's change was skipped", s.Old.Fingerprint == n.Fingerprint
	case s.Old.Settings != n.SettingsHash && len(s.Old.Filtered)+len(n.FilteredInputs()) > 0:
		s.Reason = "the rows of its tenant, or its strategy, engine or hooks, changed"
	case s.Old.Settings != n.SettingsHash:
		s.Reason = "its strategy, engine or hooks changed"
	case !p.comparable(s):
		s.Reason, s.Accepted = "it has not been delivered yet", s.Old.Fingerprint == n.Fingerprint
	case n.Func != nil && s.Old.Code != n.Code:
		s.Reason = "its version changed"
	case n.Func != nil && !s.sameCode():
		s.Reason = "its params changed"
	case n.Func != nil && !s.sameInputs():
		s.Reason = "its inputs changed"
	case n.Virtual() && slices.ContainsFunc(n.Parents, func(up *compile.Node) bool { return p.drifted(ctx, up) }):
		s.Reason = "the columns of its inputs have changed"
	default:
		return p.compare(ctx, s)
	}
	return nil
}

// drifted reports whether an unchanged view or ephemeral has other columns than
// state records, as one over a file may.
func (p *Plan) drifted(ctx context.Context, n *compile.Node) bool {
	return n.Virtual() && !p.Outdated(n) && !slices.Equal(p.Shape(ctx, n).Columns, p.stored(n).Columns)
}

func (p *Plan) compare(ctx context.Context, s *Step) error {
	n := s.Node
	moved := slices.DeleteFunc(slices.Clone(n.Parents), func(up *compile.Node) bool { return p.deltaOf(s, up).none() })
	unedited := s.sameCode() && s.sameInputs()
	if unedited && len(moved) > 0 {
		s.Accepted = !slices.ContainsFunc(moved, func(up *compile.Node) bool { return p.steps[up] == nil || !p.steps[up].Accepted })
	}
	if i := slices.IndexFunc(moved, func(up *compile.Node) bool { return p.opaque(ctx, s, up) }); i >= 0 {
		s.Reason = "upstream " + moved[i].Name + " changed"
		if !s.sameCode() {
			s.Reason = "its SQL changed, and so did upstream " + moved[i].Name
		} else if unedited && !slices.ContainsFunc(moved, func(up *compile.Node) bool { return !p.grew(s, up) }) {
			s.Class, s.Reason, s.delta.soft = def.Additive, "upstream "+moved[i].Name+" gained columns", true
		}
		return nil
	}
	switch {
	case unedited && len(moved) == 0 && slices.Equal(s.Shape.Output, p.stored(n).Output):
		s.Class, s.Reason, s.delta = def.Clean, "its inputs are proved the same", delta{}
	case n.Func != nil:
		s.Class, s.Reason, s.delta = def.Clean, "it reads nothing that changed", delta{}
	default:
		return p.compareSQL(ctx, s, moved)
	}
	return nil
}

// opaque reports whether a parent's change reaches s in a way that SQL cannot rule out.
func (p *Plan) opaque(ctx context.Context, s *Step, up *compile.Node) bool {
	d := p.deltaOf(s, up)
	if q := s.Node.Query; d.rows || q != nil {
		return d.rows || !slices.Contains(q.Refs, up)
	}
	reads := s.Node.ReadsOf(up)
	return reads == nil || slices.ContainsFunc(reads, func(name string) bool {
		was, _ := contract.Find(p.seen(s.Node, up), name)
		now, ok := contract.Find(p.Shape(ctx, up).Columns, name)
		return !ok || was != now || containsFold(d.changed, name)
	})
}

// grew reports whether a parent did nothing but gain columns.
func (p *Plan) grew(s *Step, up *compile.Node) bool {
	d := p.deltaOf(s, up)
	return d.soft || !d.rows && len(d.changed) == 0 && (p.steps[up] == nil || p.steps[up].Class != def.Breaking)
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return sqltree.Fold(other) == sqltree.Fold(name) })
}

func (p *Plan) compareSQL(ctx context.Context, s *Step, moved []*compile.Node) error {
	n := s.Node
	cause := "its SQL changed"
	switch {
	case s.Old.Code != n.Code:
	case !s.sameCode():
		cause = "its params changed"
	case len(moved) > 0:
		cause = "upstream " + moved[0].Name + " changed"
	default:
		cause = "its inputs changed"
	}
	s.Reason = cause
	before, after, err := p.versions(ctx, s)
	if err != nil || before.Statement == nil || after.Statement == nil {
		return err
	}
	diff := sqltree.Compare(before, after)
	s.delta = delta{rows: diff.Rows, changed: diff.Changed, reshaped: diff.Reordered || len(diff.Added)+len(diff.Removed) > 0}
	switch {
	case s.delta.none() && s.sameCode():
		s.Class, s.Reason = def.Clean, "it reads nothing that changed"
	case s.delta.none():
		s.Class, s.Reason = def.Clean, cause+", but gives the same rows"
	case !diff.Rows && !diff.Reordered && len(diff.Changed)+len(diff.Removed) == 0:
		s.Class, s.Reason = def.Additive, "it gains "+strings.Join(diff.Added, ", ")
	case diff.Reason != "":
		s.Reason = cause + ": " + n.Redact(diff.Reason)
	}
	return nil
}

// versions returns the two sides of a proof. A side has no Statement if none is possible.
func (p *Plan) versions(ctx context.Context, s *Step) (before, after sqltree.Version, err error) {
	n := s.Node
	if n.Query.Summary == nil || n.Query.Summary.Kind != sqltree.KindSelect || p.undeclares(s) {
		return before, after, nil
	}
	if after.Statement, err = p.Compiler.Tree(ctx, n.Dialect, n.Query.Text.SQL); err != nil {
		return before, after, err
	}
	if s.Old.Code == n.Code {
		before.Statement = after.Statement
	} else if tree, err := p.Compiler.Tree(ctx, n.Dialect, s.Old.SQL); err == nil {
		before.Statement = tree // SQL that was not stored, or no longer parses, proves nothing
	}
	before.Output, before.Params = p.stored(n).Output, s.Old.Params
	if n.Virtual() && (len(n.Query.Summary.Files) > 0 || n.Query.Untracked() != "") {
		before.Output = nil // its readers may have seen other columns than those recorded
	}
	before.Inputs = func(name []string) sqltree.Input {
		for _, key := range n.Unit.Candidates(name) {
			if _, had := s.Old.Upstreams[key]; had {
				return sqltree.Input{ID: key, Columns: p.seenByKey(n, key)}
			}
		}
		return external(name)
	}
	after.Output, after.Params = s.Shape.Output, n.ParamHashes
	after.Inputs = func(name []string) sqltree.Input {
		up := n.Lookup(name)
		if up == nil {
			return external(name)
		}
		d := p.deltaOf(s, up)
		return sqltree.Input{ID: up.Key, Columns: p.Shape(ctx, up).Columns, RowsChanged: d.rows, Changed: d.changed}
	}
	return before, after, nil
}

// undeclares reports whether the model has a new dependency that its SQL does
// not name, and so no proof about its SQL can speak for.
func (p *Plan) undeclares(s *Step) bool {
	return slices.ContainsFunc(s.Node.Parents, func(up *compile.Node) bool {
		_, had := s.Old.Upstreams[up.Key]
		return !had && !slices.Contains(s.Node.Query.Refs, up)
	})
}

// externalPrefix cannot start a model's key.
const externalPrefix = "\x00"

func external(name []string) sqltree.Input {
	id := sqltree.DuckDB.Quote(name...)
	if !strings.ContainsAny(id[1:], "/\\") && (len(name) > 1 || !strings.Contains(name[0], ".")) {
		id = sqltree.Fold(id) // a path keeps its case
	}
	return sqltree.Input{ID: externalPrefix + id}
}

func (p *Plan) seenByKey(n *compile.Node, key string) []engine.Column {
	if up := p.Graph.Node(key); up != nil {
		return p.seen(n, up)
	}
	return nil
}

// widen turns the delta of a query into that of its table.
func (p *Plan) widen(s *Step) {
	n, d := s.Node, &s.delta
	if d.rows || d.none() {
		return
	}
	if s.Shape.Columns == nil || slices.ContainsFunc(n.Traits.Columns, func(name string) bool { return containsFold(d.changed, name) }) {
		d.rows = true
		return
	}
	for _, c := range s.Shape.Columns { // such as a hash of the row
		if _, own := contract.Find(s.Shape.Output, c.Name); !own {
			d.changed = append(d.changed, c.Name)
		}
	}
}
