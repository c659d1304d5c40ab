package plan

import (
	"cmp"

	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
)

// Verb is what is done about a model's table.
type Verb int

// The verbs, from the least work to the most.
const (
	// Skip keeps the table, whose inputs have not changed.
	Skip Verb = iota
	// Confirm keeps it on the strength of a proof, if the data bears that out.
	Confirm
	// Adopt takes another table, which is what a write would give.
	Adopt
	// Write runs the model's query or function.
	Write
)

// The reasons for a Skip.
const (
	Unchanged     = "nothing that it reads has changed"
	RowsUnchanged = "none of the rows that it reads has changed"
)

// Decision is what to do for one model, and why.
type Decision struct {
	Verb   Verb
	Reason string
	// Table serves the model. For a Write it is the one to continue, or nil to start from nothing.
	Table *state.Table
	// InPlace is true if a Write changes Table itself, and not a copy.
	InPlace bool
	// Staged is InPlace outside the home engine, where the changes must wait beside Table
	// for the commit. A write that they cannot describe goes to a copy after all.
	Staged bool
	// Origin is for the record of a Write.
	Origin string
	// Compare maps the inputs that a Confirm must compare to the versions that Table read.
	Compare map[string]string
	// Untouched is true if a Skip passes over changes that do not bear on the table. Nothing records
	// that, so that it costs nothing: the table goes on from the versions that it last read.
	Untouched bool
}

// Facts are all that a Decision depends on.
type Facts struct {
	Step *Step
	Run  materialize.Run
	// Scope holds the model's tables and entries.
	Scope *state.Scope
	// Current is the latest record of the table that the environment has, or nil.
	Current *state.Table
	Inputs  state.Versions
	// Disproved, if set, says what the data showed against the plan's proof.
	Disproved string
	// Untouched is true if the model's query filters out every row that has changed in its inputs.
	Untouched bool
	// Aside forbids writing in place: others read Current, or the write must be able to resume.
	Aside bool
	// FileMissing is true if the file that the model delivers is gone.
	FileMissing bool
}

// Decide says what to do for a model that stores or delivers rows. It fails
// only if the model's strategy does.
func Decide(f Facts) (Decision, error) {
	s := f.Step
	start, entry := f.start()
	if !s.ReadsInputs() {
		return Decision{Verb: Skip, Table: f.Current, Reason: s.Reason}, nil
	}
	why := s.Reason
	if s.Scratch && s.Action != Rebuild {
		why = "a full refresh was asked for"
	}
	if f.continues(start, entry) {
		d, err := f.upToDate(start, entry)
		if err != nil || d.Verb != Write {
			return d, err
		}
		why = d.Reason
	}
	d := Decision{Verb: Write, Reason: why, Table: start, Origin: Origin(s.Node, start, f.Run)}
	if s.Node.Engine == "" || s.Node.Delivery() { // only the home engine commits with the state
		d.InPlace = f.inPlace(start)
	} else {
		d.Staged = f.inPlace(start)
	}
	if d.InPlace || s.Scratch {
		return d, nil
	}
	found := f.adoptable(d.Origin)
	if found == nil {
		return d, nil
	}
	if due, err := f.due(found); due != "" || err != nil {
		return d, err
	}
	return Decision{Verb: Adopt, Table: found, Reason: "a table built in " + found.Env + " already fits"}, nil
}

// ReadsInputs reports whether the decision for a step depends on its inputs' versions.
func (s *Step) ReadsInputs() bool { return s.Action != Keep || s.Refresh || s.BelowRebuild }

// start returns the table that a write would continue, and the entry that last published it.
func (f Facts) start() (*state.Table, *state.Entry) {
	s := f.Step
	switch from := s.Start(); {
	case s.Node.Delivery():
		return f.Current, s.Old
	case from == nil:
		return nil, nil
	case from == s.Table:
		return f.Current, s.Old
	default:
		return from, from.LastEntry
	}
}

// continues reports whether start was written by the present definition, or one proved the same.
func (f Facts) continues(start *state.Table, entry *state.Entry) bool {
	s, n := f.Step, f.Step.Node
	switch {
	case start == nil || s.Scratch:
		return false
	case s.Action != Rebuild:
		return true
	case n.Delivery():
		// While a model was not published, others may have written its destination.
		// So it delivers again, if that doubles nothing.
		repeats := s.Old == nil && n.Traits.History.None && !n.Is(materialize.OutputStatement)
		return start.Fingerprint == n.Fingerprint && !repeats
	}
	return s.TakesUp()
}

// upToDate decides for a table of the right definition, by its inputs.
func (f Facts) upToDate(t *state.Table, e *state.Entry) (Decision, error) {
	s := f.Step
	why, err := f.due(t)
	if why = cmp.Or(why, f.Disproved); why != "" || err != nil {
		return Decision{Verb: Write, Reason: why}, err
	}
	d := Decision{Verb: Skip, Table: t, Reason: Unchanged}
	if s.Changed {
		d.Reason = s.Reason
	}
	if s.Action == Reuse {
		d.Verb = Confirm
	}
	was := t.LastRead(e)
	switch {
	case t.Matches(e, f.Inputs):
		return d, nil
	case was == nil:
		return Decision{Verb: Write, Reason: "its last build did not finish"}, nil
	case f.Untouched:
		return Decision{Verb: Skip, Table: t, Reason: RowsUnchanged, Untouched: true}, nil
	case s.Action != Reuse:
		return Decision{Verb: Write, Reason: f.difference(was)}, nil
	}
	// The proof is about SQL, but an upstream may have been rebuilt from newer rows.
	d.Compare = map[string]string{}
	for input, version := range f.Inputs {
		before, had := was[input]
		key, isModel := state.InputModel(input)
		switch {
		case had && state.SameVersion(before, version):
		case had && isModel:
			d.Compare[key] = before
		default:
			return Decision{Verb: Write, Reason: f.difference(was)}, nil
		}
	}
	return d, nil
}

// due says why a refresh must write a table whatever its inputs' versions are, or returns "".
func (f Facts) due(t *state.Table) (string, error) {
	n := f.Step.Node
	switch {
	case !f.Step.Refresh:
		return "", nil
	case !f.Inputs.Known() && n.ProbeQuery == nil && Untracked(n) != "":
		return Untracked(n), nil
	case !f.Inputs.Known():
		return "it reads data that has no version", nil
	case Expired(n, t, f.Run.Now):
		return "it is rebuilt whether or not its inputs change", nil
	case f.FileMissing:
		return "its file is missing", nil
	}
	if scheduler, ok := n.Materialize.(materialize.Scheduler); ok {
		if due, err := scheduler.Due(f.Run, t.StateCopy()); due || err != nil {
			return "its strategy has work to do", err
		}
	}
	return "", nil
}

// difference names an input that is not what it was.
func (f Facts) difference(was state.Versions) string {
	var first *compile.Node
	for _, up := range f.Step.Node.Inputs() {
		input := state.ModelInput(up.Key)
		if was[input] != f.Inputs[input] && (first == nil || up.Key < first.Key) {
			first = up
		}
	}
	if first != nil {
		return "upstream " + first.Name + " has new data"
	}
	if f.Step.Node.Gathers != "" {
		return "a namespace has come, gone or new data"
	}
	return "its external data has changed"
}

// inPlace reports whether a write may change start itself. If not, it writes a
// copy that the commit puts in its place.
func (f Facts) inPlace(start *state.Table) bool {
	s, n := f.Step, f.Step.Node
	switch {
	case n.Delivery():
		return true
	case start == nil || s.Action != Keep || s.BelowRebuild || f.Aside:
		return false
	case n.Traits.Overwrites && n.ReadsItself(): // it would empty the table before reading it
		return false
	}
	return f.Run.Env == model.Prod || start.Env == f.Run.Env && !start.Shared
}
