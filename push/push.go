// Package push is how a model's changed rows reach another system. Set a
// [Config] as the model's Push, and each apply hands its [Sink] what has changed
// in the published table: after the commit, in order, and at least once.
package push

import (
	"context"
	"errors"
	"log/slog"

	"golang.org/x/time/rate"

	"github.com/interlace-go/interlace/engine"
)

// ErrFailed means that some rows were not delivered, or that a finalizer failed.
// The table is published all the same. Rejected rows are dead letters, and the
// others wait for the next apply.
var ErrFailed = errors.New("push failed")

// Config says where a model's changes go. None of it enters the fingerprint.
type Config struct {
	// Sink is required.
	Sink Sink
	// Receiver names where the Sink sends. When it changes, every row is sent
	// anew, so that a new destination gets the whole table. It is stored, and
	// must hold no secret.
	Receiver string
	// Key names the columns by which the receiver knows a row. Nil means the
	// strategy's key, if it has one.
	Key []string
	// BatchSize is the most rows in a batch. Zero means 100.
	BatchSize int
	// Concurrency is the most batches that are sent at once. Zero means 1.
	Concurrency int
	// Limiter, if set, is waited on once before each batch. Models can share one.
	Limiter *rate.Limiter
	// Environments are those that push. Empty means prod.
	Environments []string
}

// Sink receives changes. It must tolerate getting one again.
type Sink interface {
	// Send returns a result for each row of the batch, in order, or nil to
	// accept them all. An error fails the whole batch, and ends the model's
	// push for this run. A receiver that works in the background is polled
	// within Send, for as long as ctx lasts.
	Send(ctx context.Context, b *Batch) ([]Result, error)
}

// SinkFunc makes a function a [Sink].
type SinkFunc func(ctx context.Context, b *Batch) ([]Result, error)

// Send calls f.
func (f SinkFunc) Send(ctx context.Context, b *Batch) ([]Result, error) { return f(ctx, b) }

// Finalizer is a Sink that is told when a run's batches are over.
type Finalizer interface {
	// Finalize is called after the last batch, if none failed. If it fails, or
	// the process dies first, the next run calls it even with nothing to send.
	Finalize(ctx context.Context, s Summary) error
}

// Run identifies one model's push in one apply.
type Run struct {
	// ID is the apply's, and Model the model's full name.
	ID, Env, Model string
	// Params are the model's, and its namespace's.
	Params map[string]any
	// Log writes to the host's logger, with the model's name attached.
	Log *slog.Logger
}

// Batch is changes that may be applied in any order, except that the two images
// of an update are next to each other, the old one first.
type Batch struct {
	Run
	// Number counts the run's batches from 1.
	Number int
	// Columns describes each row's Values, and Key names those that identify it.
	Columns []engine.Column
	Key     []string
	Rows    []Row
}

// Row is one change.
type Row struct {
	// ID stays with a row from its insert to its delete. No two rows of a batch
	// have the same ID and Change.
	ID     int64
	Change Change
	// Values has the types that relation.Values gives.
	Values []any
}

// Change is what happened to a row.
type Change string

// The changes.
const (
	Insert Change = "insert"
	// UpdatePreimage has a row's old values, and UpdatePostimage its new ones.
	UpdatePreimage  Change = "update_preimage"
	UpdatePostimage Change = "update_postimage"
	Delete          Change = "delete"
)

// Result is the receiver's answer about one row. The zero value accepts it.
type Result struct {
	Status  Status
	Message string
}

// Status says what becomes of a row that was sent.
type Status int

// The statuses.
const (
	// OK means that the row is delivered.
	OK Status = iota
	// Warn means that it is delivered, and the message is logged.
	Warn
	// Error means that the next run sends it again, before any later change of the same row.
	Error
	// Reject makes it a dead letter, which is sent again only on request.
	Reject
)

// Summary counts the rows of one run.
type Summary struct {
	Run `json:"-"`
	// Delivered includes the rows that were Warned of.
	Delivered int64 `json:"delivered"`
	Warned    int64 `json:"warned"`
	Errored   int64 `json:"errored"`
	Rejected  int64 `json:"rejected"`
	// Queued is how many wait for the next run.
	Queued int64 `json:"queued"`
}

// DeadLetter is a change that the receiver rejected.
type DeadLetter struct {
	// Seq identifies it among the model's changes in its environment.
	Seq int64
	Row
	Columns []engine.Column
	Message string
	// Superseded is true if the row has changed again since, so that sending
	// this change now would put old values over newer ones.
	Superseded bool
}
