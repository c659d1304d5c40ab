package def

import (
	"context"
	"log/slog"
	"time"

	"github.com/interlace-go/interlace/engine"
)

// Phase is when a hook runs.
type Phase int

// The phases.
const (
	// AfterWrite runs in the model's transaction, once the blocking checks pass.
	AfterWrite Phase = iota
	// BeforeWrite runs in the model's transaction, before the query or function.
	BeforeWrite
	// OnPublish runs in the transaction that moves the model's view, and acts on
	// that view. Changing such a hook runs it again and rebuilds nothing.
	OnPublish
)

// Hook is SQL or Go that runs around a model's write. Its failure is the
// model's. Settings that it leaves on the connection reach no other model.
type Hook struct {
	// Name is for messages, and with Version identifies Func in the fingerprint.
	Name  string
	Phase Phase
	// SQL is one statement in the engine's dialect. In it {{this}} stands for
	// the table being written, or the view being published.
	SQL string
	// Func runs in place of SQL. Before the write it may return interlace.Skip or SkipHard.
	Func    func(ctx context.Context, hc *HookContext) error
	Version string
	// Environments, if set, are the only ones in which the hook runs, and there it
	// may write anywhere. Without them it runs in all, but outside prod its SQL
	// may write only to {{this}} and to temporary tables.
	Environments []string
}

// HookContext is what a Go hook works with. It is valid until the hook returns.
type HookContext struct {
	Model string
	Hook  string
	Phase Phase
	RunID string
	Env   string
	// Now is the clock, read once for the whole run.
	Now    time.Time
	Params Params
	// Target is the table being written, or the view being published.
	// Tx.Dialect().Table quotes it.
	Target engine.Name
	// Tx is the open transaction.
	Tx  engine.Session
	Log *slog.Logger
	// Provider returns one of ExecutorOptions.Providers, set up on first use.
	Provider func(ctx context.Context, name string) (any, error)
}

// Provider sets up a service for hooks and materializers, at most once an
// apply. Its teardown, which may be nil, runs when the apply ends, however it
// ends, in reverse order of set-up.
type Provider func(ctx context.Context) (service any, teardown func() error, err error)
