package interlace

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/aymanbagabas/go-udiff"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
)

// Plan is what an apply will do. Its fields are a report: changing them changes
// nothing, and only a Plan from a [Planner] can be applied.
type Plan struct {
	Env string `json:"env"`
	// Changes has each changed definition, parents first. Models that are only
	// to be refreshed are left out.
	Changes []Change `json:"changes"`
	// Deltas says how a refresh reads the inputs of each selected model that has
	// set Delta, or that reads enough rows to be maintained from their changes.
	Deltas []DeltaPlan `json:"deltas,omitempty"`
	// Notes say where a commit is split, and which scopes are left alone.
	Notes []string `json:"notes,omitempty"`

	wh   *Warehouse
	plan *plan.Plan
}

// Change is one model's difference from what the environment publishes.
type Change = def.Change

// ChangeKind says whether a model comes, changes or goes.
type ChangeKind = def.ChangeKind

// The kinds of change.
const (
	Added    = def.Added
	Modified = def.Modified
	Removed  = def.Removed
)

// Class says what a change means for those who read the model.
type Class = def.Class

// The classes.
const (
	Breaking = def.Breaking
	Additive = def.Additive
	Clean    = def.Clean
)

// HistoryAction is what a change does to the rows that a table has gathered.
type HistoryAction = def.HistoryAction

// The history actions.
const (
	HistoryCarried   = def.HistoryCarried
	HistoryVerified  = def.HistoryVerified
	HistoryDiscarded = def.HistoryDiscarded
)

func newPlan(wh *Warehouse, made *plan.Plan) *Plan {
	p := &Plan{Env: made.Env, Changes: []Change{}, wh: wh, plan: made}
	for _, s := range made.Steps {
		if !s.Changed {
			continue
		}
		c := Change{Model: s.Node.Name, Kind: Modified, Class: s.Class, Build: s.Builds, Reason: s.Reason, History: s.History, Transfers: s.Transfers()}
		if s.Old == nil {
			c.Kind, c.Class = Added, Additive
		}
		if (s.Node.Delta || s.Builds && made.Upkeep(s.Node).Read > 0) && !s.Node.Broken {
			c.Reason += "; " + newDeltaPlan(made, s.Node).Reason
		}
		if s.Fault != nil {
			c.Reason = s.Fault.Error()
		}
		p.Changes = append(p.Changes, c)
	}
	for _, n := range made.DeltaReaders {
		p.Deltas = append(p.Deltas, newDeltaPlan(made, n))
	}
	for _, e := range made.Removed {
		c := Change{Model: e.Model, Kind: Removed, Class: Breaking, Reason: "it is no longer defined"}
		if made.State.TableOf(e).HasHistory() && !e.Discard {
			c.Reason += "; its table holds history, which is hidden until the model comes back"
		}
		p.Changes = append(p.Changes, c)
	}
	for _, s := range made.Splits() {
		p.Notes = append(p.Notes, s.Node.Name+" is read once it is delivered, so the models above it and those below commit apart")
	}
	for _, up := range made.Unbound() {
		p.Notes = append(p.Notes, "the columns of "+up.Name+" are not known until it is built, so the SQL below it is checked only then")
	}
	for _, err := range made.Superseded {
		p.Notes = append(p.Notes, err.Error())
	}
	return p
}

// Breaking returns the models whose change, or removal from prod, a person should
// agree to before the plan is applied; Apply itself does not ask. Changes that
// ForwardOnly has asked for are not among them.
func (p *Plan) Breaking() []string {
	var names []string
	for _, s := range p.steps() {
		if s.Changed && s.Old != nil && s.Class == Breaking && !s.Accepted {
			names = append(names, s.Node.Name)
		}
	}
	if p != nil && p.plan != nil && p.plan.Env == Prod {
		for _, e := range p.plan.Removed {
			if e.View.Schema != model.EachNamespace { // nobody defined it
				names = append(names, e.Model)
			}
		}
	}
	return names
}

func (p *Plan) steps() []*plan.Step {
	if p == nil || p.plan == nil {
		return nil
	}
	return p.plan.Steps
}

// String returns the plan as a table, one change a line.
func (p *Plan) String() string {
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	marks := map[ChangeKind]string{Added: "+", Modified: "~", Removed: "-"}
	counts := map[string]int{}
	for _, c := range p.Changes {
		action, notes := "reuse", c.Reason
		if c.Kind == Removed {
			action = "drop"
		} else if c.Build {
			action = "build"
		}
		if c.History != "" {
			notes += "; history is " + string(c.History)
		}
		if len(c.Transfers) > 0 {
			notes += "; copies " + strings.Join(c.Transfers, ", ") + " from another engine"
		}
		counts[action]++
		_, _ = fmt.Fprintf(table, "  %s %s\t%s\t%s\t%s\n", marks[c.Kind], c.Model, action, c.Class, notes) // a Builder cannot fail
	}
	_ = table.Flush()
	summary := fmt.Sprintf("%d to build, %d to reuse, %d to drop", counts["build"], counts["reuse"], counts["drop"])
	if len(p.Changes) == 0 {
		summary = "no definition has changed"
	}
	refreshed := 0
	for _, s := range p.steps() {
		if s.Refresh && s.Action == plan.Keep {
			refreshed++
			if (s.Node.Delta || p.plan.Upkeep(s.Node).Read > 0) && !s.Changed {
				fmt.Fprintf(&b, "    %s: %s\n", s.Node.Name, newDeltaPlan(p.plan, s.Node).Reason)
			}
		}
	}
	for _, note := range p.Notes {
		fmt.Fprintf(&b, "    %s\n", note)
	}
	if refreshed > 0 {
		summary += fmt.Sprintf("; %d to refresh if there is new data", refreshed)
	}
	return fmt.Sprintf("Plan for %s: %s\n%s", p.Env, summary, b.String())
}

// Diff returns a unified diff from a model's published SQL to its planned SQL,
// with macros expanded. It is empty if the text is the same, or holds a secret.
func (p *Plan) Diff(name string) string {
	var before, after string
	key := model.Key("", name)
	for _, s := range p.steps() {
		if n := s.Node; n.Key == key && len(n.Secrets) == 0 && !n.Broken {
			if s.Old != nil {
				before = s.Old.SQL
			}
			if n.Query != nil {
				after = n.Query.Text.SQL
			}
		}
	}
	if p.plan != nil {
		for _, e := range p.plan.Removed {
			if e.Key == key {
				before = cmp.Or(before, e.SQL)
			}
		}
	}
	return udiff.Unified(name+" (published)", name+" (planned)", lines(before), lines(after))
}

func lines(text string) string {
	if text = strings.TrimSpace(text); text != "" {
		text += "\n"
	}
	return text
}

// SQL returns a model's query as its engine will get it, with macros expanded
// and params bound. A table that is not built yet has the name that it is
// expected to get. It is empty for a Go model.
func (p *Plan) SQL(ctx context.Context, name string) (string, error) {
	if p.plan == nil {
		return "", errNotPlanned
	}
	n := p.plan.Graph.Node(model.Key("", name))
	if n == nil {
		return "", fmt.Errorf("model %s: %w", name, ErrNotFound)
	}
	sql, err := p.plan.SQL(ctx, n)
	return sql, err
}

var errNotPlanned = model.Invalid("the plan did not come from a Planner of this warehouse")
