package outbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/push"
)

// ledger gathers a queue's results, and commits them in groups. What a kill
// loses is sent again in its order, so the receiver still ends up right.
type ledger struct {
	box   *box
	job   Job
	queue state.Queue

	mu        sync.Mutex
	summary   *push.Summary
	delivered []int64
	rejected  map[string][]int64 // by message
	errored   []change
	flushed   time.Time
	err       error
}

// flushEvery keeps small batches from costing a commit each.
const flushEvery = 200 * time.Millisecond

func (l *ledger) record(ctx context.Context, batch []change, results []push.Result) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, c := range batch {
		r := results[i]
		if i > 0 && follows(batch[i-1], c) && results[i-1].Status == push.Error {
			r = results[i-1] // the old image must not be the last that the receiver sees
		}
		l.note(ctx, c, r)
	}
	if time.Since(l.flushed) < flushEvery {
		return nil
	}
	return l.flush(ctx)
}

func (l *ledger) note(ctx context.Context, c change, r push.Result) {
	message := l.job.Def.Redact(strings.ToValidUTF8(strings.ReplaceAll(r.Message, "\x00", ""), "\uFFFD"))
	log := func(what string) {
		l.job.Run.Log.LogAttrs(ctx, slog.LevelWarn, what, slog.Int64("row", c.ID), slog.String("change", string(c.Change)), slog.String("message", message))
	}
	switch r.Status {
	case push.Error:
		l.summary.Errored++
		l.errored = append(l.errored, c)
		log("a pushed row failed, and will be sent again")
	case push.Reject:
		l.summary.Rejected++
		if l.rejected == nil {
			l.rejected = map[string][]int64{}
		}
		l.rejected[message] = append(l.rejected[message], c.seq)
		log("a pushed row was rejected, and is now a dead letter")
	case push.Warn:
		l.summary.Warned++
		log("a pushed row was delivered with a warning")
		fallthrough
	case push.OK:
		l.summary.Delivered++
		l.delivered = append(l.delivered, c.seq)
	}
}

// statementSize bounds the numbers in one statement.
const statementSize = 5000

func (l *ledger) flush(ctx context.Context) error {
	if len(l.delivered)+len(l.rejected) == 0 {
		return nil
	}
	table := l.box.d.Table(l.queue.Name)
	err := store.InTx(ctx, l.box.store.Home(), engine.TxOptions{}, func(tx engine.Tx) error {
		for message, seqs := range l.rejected {
			if err := execFor(ctx, tx, "UPDATE "+table+" SET dead = TRUE, message = ?", seqs, message); err != nil {
				return err
			}
		}
		return execFor(ctx, tx, "DELETE FROM "+table, l.delivered)
	})
	if err != nil {
		return fmt.Errorf("record what was pushed: %w", err)
	}
	l.delivered, l.rejected, l.flushed = nil, nil, time.Now()
	return nil
}

func execFor(ctx context.Context, tx engine.Tx, statement string, seqs []int64, args ...any) error {
	for some := range slices.Chunk(seqs, statementSize) {
		// The range lets the engine pass over the rest of a long queue.
		where := fmt.Sprintf(" WHERE seq BETWEEN %d AND %d AND seq IN (%s)", slices.Min(some), slices.Max(some), numbers(some))
		if _, err := tx.Exec(ctx, statement+where, args...); err != nil {
			return err
		}
	}
	return nil
}

// takeErrored returns the changes that have failed since the last call.
func (l *ledger) takeErrored() []change {
	l.mu.Lock()
	defer l.mu.Unlock()
	errored := l.errored
	l.errored = nil
	return errored
}

// fail keeps the first error that is not nil.
func (l *ledger) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.err = err
	}
}

func (l *ledger) failed() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err != nil
}

func (l *ledger) close(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return errors.Join(l.err, l.flush(ctx))
}
