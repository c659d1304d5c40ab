package def

import "github.com/interlace-go/interlace/materialize"

// PlanOptions says what to plan. The zero value brings prod's definitions up to
// date, and refreshes no data.
type PlanOptions struct {
	// Env defaults to prod. Any other is a sandbox, whose views are in schemas
	// named env__schema.
	Env string

	// Select limits the plan to the models that any selector matches, and those
	// above them whose definitions have changed. Exclude takes models out. A
	// selector is a full name, *, tag:x, namespace:x or state:modified; +
	// before it adds ancestors, + after it descendants, and ! before it excludes.
	// Models are removed only in namespaces that are selected whole.
	Select, Exclude []string

	// Refresh also builds the selected models whose inputs have new data.
	Refresh bool
	// FullRefresh builds them all again from nothing.
	FullRefresh bool
	// Window is the span of time that windowed and cursor models are to fill, and
	// CursorStart and CursorEnd the same for integer cursors. Restate redoes what
	// is recorded as done. Each of these implies Refresh.
	Window                 materialize.Window
	CursorStart, CursorEnd *int64
	Restate                bool

	// ForwardOnly keeps the history of changed models, and applies their new
	// definitions from now on.
	ForwardOnly bool
	// DiscardHistory takes selectors, and consents to losing those models' history.
	DiscardHistory []string
	// AllowSchemaChange confirms changes of columns that a strategy holds back.
	AllowSchemaChange bool

	// TakeOver applies the registry although another process has replaced its
	// definitions since, as after a canary has died or a deploy is reverted.
	TakeOver bool

	// KeepGoing confines a failure to the models below it, and to those whose rows
	// a failed check has judged. Without it, the failed model's unit publishes nothing.
	KeepGoing bool
	// SkipBinding does for every model what Model.SkipBinding does for one.
	SkipBinding bool
}

// Change is one model's difference from what the environment publishes.
type Change struct {
	Model string     `json:"model"`
	Kind  ChangeKind `json:"kind"`
	Class Class      `json:"class"`
	// Build is true if the model's query or function is expected to run. The
	// executor tests each reuse on the data, and builds after all if it must.
	Build  bool   `json:"build"`
	Reason string `json:"reason"`
	// History is empty unless the change replaces a table that has some.
	History HistoryAction `json:"history,omitempty"`
	// Transfers are the inputs that are copied from other engines.
	Transfers []string `json:"transfers,omitempty"`
}

// ChangeKind says whether a model comes, changes or goes.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified"
	Removed  ChangeKind = "removed"
)

// Class says what a change means for those who read the model.
type Class string

// The classes.
const (
	// Breaking means that rows or columns that were there may differ.
	Breaking Class = "breaking"
	// Additive means that there is only more: a new model, or new columns.
	Additive Class = "additive"
	// Clean means that the rows are proved the same.
	Clean Class = "clean"
)

// HistoryAction is what a change does to the rows that a table has gathered.
type HistoryAction string

// The actions.
const (
	// HistoryCarried keeps them.
	HistoryCarried HistoryAction = "carried"
	// HistoryVerified rebuilds from nothing, and fails with ErrHistory unless
	// the data shows that none are lost.
	HistoryVerified HistoryAction = "verified"
	// HistoryDiscarded lets them go, with consent.
	HistoryDiscarded HistoryAction = "discarded"
)
