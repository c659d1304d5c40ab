package def

import (
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/push"
	"github.com/interlace-go/interlace/sqlast"
)

// Params are named values for models. SQL reads one as $name, bound as a typed
// literal, and a Go model through interlace.Param. A value is nil, a bool, a number, a
// string, a []byte, a time.Time, a time.Duration, or a slice of those.
type Params map[string]any

// Model defines one table. It needs a Name, and either SQL or Func.
//
// An edit can rebuild it only through SQL with its macros, Dialect, Version, Reads, Cursor,
// DependsOn, Engine, Materialize, the hooks that run around the write, and Params: those that
// the SQL names, or all for a Go model or hook. Comments, layout and the case of keywords do
// not count. Edited Columns, Contract and Checks are tested on the table as it is.
type Model struct {
	// Name is how other models refer to this one, ignoring ASCII case. Text
	// before the first dot is its schema: shop.items publishes as shop.items,
	// and raw.api.users as raw.api__users.
	Name string

	// SQL is one statement that only reads. The models that it names are its
	// dependencies; any other name is an external table.
	//
	// A model's name also stands for its whole row, as in SELECT items FROM shop.items.
	// The long form, shop.items, works if the query reads no file, external table or
	// ephemeral model, and uses shop for nothing else. query_table('raw.json') reads
	// the model of that name if there is one, and otherwise the file.
	SQL string
	// Dialect is the language of SQL. Empty means DuckDB's, which is translated
	// for other engines.
	Dialect sqlast.Dialect
	// SkipBinding keeps the planner from trying SQL and hooks against the
	// database, for a model that reads what only exists once it runs. Binding also waits
	// for the build after a BeforeWrite hook, and below a Go model with no exact contract, a
	// PIVOT without a list, a delivery, a strategy that is no Shaper or another kind of engine.
	SkipBinding bool

	// Func computes the rows in Go.
	Func Func
	// Version stands for Func's code, which Go cannot hash: change it whenever
	// the results would change. It is required with Func. See fingerprint.Source.
	Version string
	// Pure declares that Func's result follows from its inputs and params, so
	// that a refresh may skip it.
	Pure bool
	// IndependentBy declares that a Pure function's rows with some values in these
	// columns follow from its inputs' rows with the same values, and from the
	// inputs that lack the columns. A refresh then gives it only the rows of the
	// values that have changed. interlacetest.Independent checks the claim. It rebuilds nothing.
	IndependentBy []string
	// RowByRow declares that each row of the first input gives its own output rows,
	// whatever the others are. interlace.Map sets it. If the model is Pure, is replaced and
	// reads enough rows to be maintained, a refresh calls Func only on the rows that
	// came and on those that went. It rebuilds nothing.
	RowByRow bool
	// Reads lists the columns that Func needs of some of its inputs. It is given
	// only those, and is not rebuilt when others change.
	Reads map[string][]string
	// Cursor is a column of Func's output. Its largest value so far is interlace.Cursor.
	// The strategy must keep the rows that Func no longer gives, so Replace, FullMerge,
	// Tracked and an SCD that closes missing keys are refused.
	Cursor string

	// DependsOn names Func's inputs, or models that must be built before a SQL
	// model although its text does not name them.
	DependsOn []string
	// Params add to, and override, those of the model's namespace.
	Params Params
	// Engine is a key of Config.Engines. Empty means the home engine.
	Engine string

	// TenantKey names the column that says whose row each is, in a root model. A
	// namespace that reads the model gets only the rows where it equals the
	// namespace's "tenant" param or, without one, its name. The root models made
	// from it, and the models, tables and files that the column comes from, are closed to namespaces.
	TenantKey string
	// Shared lets every namespace read all the rows of a root model, although it
	// would be closed to them, and in their own queries too.
	Shared bool

	// Materialize says how the table is kept up. Nil means materialize.Replace.
	Materialize materialize.Materializer
	// History says what becomes of accumulated rows when the definition changes.
	History HistoryPolicy
	// Environments are those in which a delivery or statement runs. Empty means prod.
	Environments []string
	// Delta has a SQL model that appends or merges follow its inputs' changes however
	// small they are, where that gives what the full query would. An
	// append then adds only the rows that its table lacks, whichever way it
	// reads. It does nothing for other models, and rebuilds nothing.
	Delta bool
	// Push, if set, sends the table's changed rows to another system once they
	// are published. It rebuilds nothing.
	Push *push.Config

	// Probe is a SELECT whose result changes whenever the external data that
	// the model reads does, such as a largest timestamp. With it, a refresh can
	// skip the model. It is in DuckDB's dialect and runs on the model's engine.
	Probe string
	// RebuildEvery makes a refresh build the model, changed inputs or not, once
	// this long has passed since its last build. See interlace.Always.
	RebuildEvery time.Duration

	// OnDemand keeps the model out of a plan unless a selector gives its name or
	// one of its tags, or a planned model reads it. It rebuilds nothing.
	OnDemand bool

	// Columns declares the output, as strictly as Contract says.
	Columns  []Column
	Contract Contract
	// Checks test the rows. A blocking one that fails leaves the table as it was.
	Checks []check.Check
	// Hooks run around the write, in order.
	Hooks []Hook

	// Timeout limits each attempt to build the model. Zero means no limit.
	Timeout time.Duration
	// Retries is how many more attempts follow a failure, other than of a check.
	// The pause starts at 100 ms and doubles.
	Retries int

	// Tags, Owner, Description, Schedule and Meta rebuild nothing when they change.
	// Description becomes the view's comment.
	Tags        []string
	Owner       string
	Description string
	Schedule    Schedule
	// Meta is free for the host, and for packages built on this one.
	Meta map[string]string

	// Secrets are values within SQL or hooks that must stay out of stored
	// state, plans and errors. The SQL is then not stored, so an edit to it always
	// rebuilds. A view's text is still in the database's catalog.
	Secrets []string
	// File and Line say where SQL begins, for error messages.
	File string
	Line int
	// Err holds the place of a model whose definition could not be read: plans
	// report it with their other errors, and do not take the model for removed.
	// Only Name, File and Line count beside it.
	Err error
}

// Column declares one column of a model.
type Column struct {
	Name string
	// Type is a DuckDB type name. Empty accepts any type.
	Type string
	// Description becomes the column's comment, on engines that keep one.
	Description string
}

// Contract says how strictly Model.Columns binds the output. It never casts.
type Contract int

// The contracts.
const (
	// ContractFloor requires the declared columns and allows others.
	ContractFloor Contract = iota
	// ContractExact requires the declared columns and no others.
	ContractExact
	// ContractNone makes the declarations documentation only.
	ContractNone
)

// HistoryPolicy says what happens, when a model's definition changes, to rows
// that its inputs may not give again.
type HistoryPolicy int

// The policies.
const (
	// HistoryDefault leaves it to the strategy. Most rebuild from nothing, and
	// fail with ErrHistory if that would lose rows.
	HistoryDefault HistoryPolicy = iota
	// HistoryForward keeps the rows, and applies the new definition from now on.
	HistoryForward
	// HistoryDiscard consents to losing them.
	HistoryDiscard
	// HistoryFollow is HistoryForward, except that the rows go when the change
	// comes from a model above that starts again under HistoryDiscard.
	HistoryFollow
)

// Schedule is when package service/schedule refreshes a model. Set Cron or Every.
type Schedule struct {
	// Cron has five fields, read in TimeZone, which defaults to UTC.
	Cron     string        `json:"cron,omitempty"`
	TimeZone string        `json:"timeZone,omitempty"`
	Every    time.Duration `json:"every,omitempty"`
}

// Function is a scalar function, written in Go, that SQL models on DuckDB can call.
type Function struct {
	Name string
	// Func has one result, or a result and an error. Its parameters and result
	// are bool, integers, floats, string, []byte or time.Time. A NULL argument
	// gives NULL, unless that parameter is a pointer.
	Func any
	// Version is required. Changing it rebuilds the callers.
	Version string
	// Volatile functions may answer the same arguments differently, so a
	// refresh never skips their callers.
	Volatile bool
}
