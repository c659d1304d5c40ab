package materialize

import "github.com/interlace-go/interlace/engine"

// Describer is a Materializer that tells the planner about itself. One that
// does not is taken to keep history in a table, and to report no changes.
type Describer interface {
	Traits() Traits
}

// TraitsOf returns m's traits, which are the zero value if it is no
// [Describer]. A nil m stands for [Replace].
func TraitsOf(m Materializer) Traits {
	if d, ok := orReplace(m).(Describer); ok {
		return d.Traits()
	}
	return Traits{}
}

func orReplace(m Materializer) Materializer {
	if m == nil {
		return Replace{}
	}
	return m
}

// Output is what a strategy produces.
type Output int

// The outputs. The last three are deliveries: they write outside the
// warehouse's own tables, only in some environments, and publish no view.
const (
	// OutputTable is a table that Interlace owns, behind a published view.
	OutputTable Output = iota
	// OutputView is a view behind a published view.
	OutputView
	// OutputNone stores nothing: the query is inlined into its readers.
	OutputNone
	// OutputExternal is someone else's table, named by [Traits.Destination].
	OutputExternal
	// OutputFile is a file, named by [Traits.Path].
	OutputFile
	// OutputStatement is whatever the model's own statement writes to.
	OutputStatement
)

// Read says which of the source's rows a strategy reads.
type Read int

// The ways to read.
const (
	// ReadAll reads every row on every build.
	ReadAll Read = iota
	// ReadWindows reads the windows of a column that are new or have changed.
	ReadWindows
	// ReadMarked tells the query how far the table has come, and leaves the filtering to it.
	ReadMarked
)

// Store says how a strategy stores the rows that it has read.
type Store int

// The ways to store.
const (
	// StoreOther promises nothing.
	StoreOther Store = iota
	// StoreAppend adds rows, and changes none.
	StoreAppend
	// StoreUpsert keeps one row for each [Traits.Key], and updates it.
	StoreUpsert
	// StoreGroups deletes the rows of each [Traits.Key], and inserts the new ones.
	StoreGroups
	// StoreVersions keeps every version of each [Traits.Key].
	StoreVersions
)

// Traits describes a strategy. The zero value is the cautious one.
type Traits struct {
	Output Output
	// Destination is the table of an OutputExternal, and Path the file of an OutputFile.
	Destination engine.Name
	Path        string

	// A strategy is which rows it reads, and how it stores them.
	Read  Read
	Store Store
	Key   []string
	// RemovesMissing is true if Write deletes or closes whatever the source
	// lacks, so that the source must give every row on every build.
	RemovesMissing bool
	// OnSchemaChange is the policy by which it calls [Build.Align].
	OnSchemaChange SchemaPolicy

	// Overwrites is true if Write has no use for the rows already there, so
	// that a fork need not copy them.
	Overwrites bool
	// History says what the table holds that its inputs may not give again.
	History History
	// Columns must be among the source's; the planner checks.
	Columns []string
	// Inputs names the upstreams that Write restricts through [Build.Render],
	// with the column that it needs in each; the planner checks.
	Inputs map[string]string
	// Placeholders are the @@@name tokens that the model's SQL may use, with
	// the SQL that each stands for until [Build.Render] is given another.
	Placeholders map[string]string
	// Varying names the Placeholders that describe the run and not its rows. As with
	// now(), a column made from one does not tell two rows apart.
	Varying []string
	// SQLOnly, if set, refuses Go models. It says what to do instead.
	SQLOnly string
	// Captures is true if Write changes rows only through the methods of
	// Build, so that [Build.ChangeLog] is complete.
	Captures bool
	// Contained is true if Write has no effect but on its own tables, and leaves
	// no setting on its connection. The connection is then used again, and a
	// delivery that cannot be rolled back is tried on a copy first.
	Contained bool
	// AcceptsDelta is true if rows that the source gave before may be left out
	// of it: Write removes nothing because it is absent.
	AcceptsDelta bool
	// AcceptsPart is true if the source may give only the rows of some keys: Write
	// removes nothing outside [Build.InPart], and rows that it is given again change nothing.
	AcceptsPart bool

	// builtInPart is AcceptsPart in a form that is not inherited.
	builtInPart bool
}

func (t *Traits) refuseParts() {
	t.AcceptsPart = false
	t.builtInPart = false
}

// History describes the rows that a rebuild from the inputs might lose.
type History struct {
	// None is true if the table can always be built again from its inputs.
	None bool `json:"none,omitempty"`
	// Key, if set, lets the data answer: a rebuilt table that has every key of
	// the old one has lost nothing.
	Key []string `json:"key,omitempty"`
	// Time does the same for a rebuilt table that has every window of this
	// column. Window is their length. Zero means a day, or one integer.
	Time   string `json:"time,omitempty"`
	Window Span   `json:"window,omitzero"`
	// Forward carries the table across a change of definition unless the model
	// or the plan says otherwise.
	Forward bool `json:"forward,omitempty"`
	// Guard limits discarding the history.
	Guard Guard `json:"guard,omitempty"`
}

// Guard says what it takes to discard a table's history.
type Guard int

// The guards.
const (
	// GuardConsent needs consent, given for the plan or on the model.
	GuardConsent Guard = iota
	// GuardAllow lets a full refresh discard it with no further consent.
	GuardAllow
	// GuardDeny refuses, whatever consent is given.
	GuardDeny
)

// tableTraits are those of a built-in strategy that keeps its table.
func tableTraits(store Store, key []string, policy SchemaPolicy) Traits {
	return Traits{
		Store: store, Key: key, Columns: key, History: History{Key: key},
		OnSchemaChange: policy, Captures: true, Contained: true, builtInPart: true,
	}
}

// windowTraits are those of a strategy that reads windows of a column, and stores them as t says.
func windowTraits(t Traits, column string, window Span) Traits {
	t.Read = ReadWindows
	t.Columns = append([]string{column}, t.Columns...)
	t.AcceptsDelta = false
	t.refuseParts()
	if len(t.Key) == 0 {
		t.History.Time = column
		t.History.Window = window
		t.SQLOnly = needsKey
	}
	return t
}

const needsKey = "without a key it would delete rows that the function does not return again; " +
	"give it a key to merge on, or use Append with Model.Cursor"
