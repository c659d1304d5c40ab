package materialize

import (
	"context"
	"log/slog"
	"time"

	"github.com/interlace-go/interlace/engine"
)

// Run is what every build of one apply has in common.
type Run struct {
	ID  string
	Env string
	// Now is the clock, read once for the whole run, in UTC.
	Now time.Time
	// Window is the span that the caller asked for. A zero bound was not given.
	Window Window
	// CursorStart and CursorEnd are the same for integer cursors.
	CursorStart, CursorEnd *int64
	// Restate redoes windows that are recorded as done.
	Restate bool
	// AllowSchemaChange confirms changes of columns that a strategy holds back.
	AllowSchemaChange bool
}

// State is a strategy's private memory for one table. It commits with the
// write, is copied when the table forks, and is dropped with it.
type State map[string]string

// Build is one write of one model. It is valid until Write returns, on the
// goroutine that called it.
type Build struct {
	Run
	// Model is the model's full name.
	Model string
	// Params are the model's, and its namespace's.
	Params map[string]any
	// Declared are the columns that the model declares; a Type may be empty.
	Declared []engine.Column

	// Tx is the model's transaction. The executor commits it, together with
	// the blocking checks and State. Checkpoint replaces it.
	Tx engine.Tx
	// Target is the table to write. Its schema exists.
	Target engine.Name
	// Existing are Target's columns, or nil if it does not exist yet. The write
	// methods of Build update it as they change the table.
	Existing []engine.Column
	// Foreign is true if Target is someone else's table, which must never be
	// dropped. [External] sets it.
	Foreign bool
	// Source is a SELECT that gives the model's rows, in the engine's dialect
	// with references resolved. For a statement model it is the statement.
	Source string
	// Staged is the table that holds a Go model's output, and is zero for a SQL
	// model. Source reads it. Write may rename it; if not, it is dropped.
	Staged engine.Name
	// Inputs maps the name of each upstream model, as this model would write
	// it, to a SELECT of all its rows.
	Inputs map[string]string
	// Cursor is the column from whose greatest value a Go model goes on, if any.
	Cursor string
	// Dir is the folder that relative paths start from.
	Dir string

	// QueryChanged is true if Target was last written by another definition.
	QueryChanged bool
	// Dropped names the columns that the other definition gave and this one does
	// not. [Build.Align] drops them, so that their readers fail.
	Dropped []string
	// FullRefresh is true if the caller asked to start again from nothing.
	FullRefresh bool
	// Stale are the windows that upstreams have written since the last build.
	Stale []Window
	// StaleRanges are the same for integer columns. One is left out if the
	// model may take a column of that name from another input.
	StaleRanges []Range
	// Delta is set if the model has asked to take each row of its query once.
	Delta *Delta
	// State is never nil.
	State State
	// ChangeLog, unless zero, is the table in which the write methods of Build
	// record the rows that they change.
	ChangeLog engine.Name
	// LogLimit, unless zero, is how many changed rows the log is worth. An upsert
	// of more sets ChangeLog to zero, and its readers run in full.
	LogLimit int64
	// CompareLimit, unless zero, has [Replace] compare the source with Target. It is how
	// many rows that are out of place are worth matching up for the log.
	CompareLimit int64

	// Log writes to the host's logger, with the model's name attached.
	Log *slog.Logger
	// Progress reports that done of total steps are finished.
	Progress func(done, total int, message string)
	// Provider returns one of the executor's providers, set up on first use.
	Provider func(ctx context.Context, name string) (any, error)
	// Render returns Source with inputs restricted or placeholders filled.
	Render func(ctx context.Context, opts RenderOptions) (string, error)
	// Trace says how the inputs bear on a column of the output.
	Trace func(ctx context.Context, column string) (Lineage, error)
	// Volatile names the source's columns that may differ between two runs over the same rows.
	Volatile func(ctx context.Context) ([]string, error)
	// Scratch returns a new name for a working table, which is dropped afterwards.
	Scratch func() engine.Name
	// Companion returns the name of a private table that lives with Target: it
	// is copied when Target forks and dropped with it. Write creates it.
	Companion func(label string) engine.Name
	// CheckDelta runs the contract and the model's delta checks on the rows
	// about to be written, and returns an error if one blocks. If Write never
	// calls it, they run on the finished table.
	CheckDelta func(ctx context.Context, delta engine.Name) error
	// Checkpoint runs the blocking checks and commits the work so far, with
	// State, so that a later run resumes from here. Scratch tables are dropped.
	Checkpoint func(ctx context.Context, sofar Outcome) error

	drafting
	written Outcome
	// created and reshaped are true once Target has been made or altered.
	created, reshaped bool
	// logColumns are ChangeLog's, or nil until it is aligned with Target.
	logColumns []engine.Column
	// given holds Source's rows, while Source is the SELECT of them.
	given *Rows
	// part is what Narrow was given.
	part *Part
}

func (b *Build) volatile(ctx context.Context) ([]string, error) {
	if b.Volatile == nil {
		return nil, nil
	}
	return b.Volatile(ctx)
}

// RenderOptions varies a model's query.
type RenderOptions struct {
	// Where maps keys of Build.Inputs to a condition, in the engine's dialect,
	// that the rows read from that input must meet.
	Where map[string]string
	// Placeholders maps @@@name tokens to SQL, in the model's dialect.
	Placeholders map[string]string
}
