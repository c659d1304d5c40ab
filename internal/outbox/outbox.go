// Package outbox delivers a model's changes to its sink.
//
// An outbox keeps a copy of the rows that the receiver will hold once it has
// every queued change. The difference between that copy and the published table
// is what must be queued next, whatever has become of the table and its log in
// between, so a kill, a fork, a rollback or gc can lose nothing.
package outbox

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/push"
)

// Job is one model's push in one apply.
type Job struct {
	Def *model.Def
	// Scope is the folded namespace.
	Scope                string
	Fingerprint, Project string
	Run                  push.Run
	Now                  time.Time
}

// Push queues the changes of the published table, and delivers all that is
// queued. The summary is nil if there was nothing to deliver.
func Push(ctx context.Context, records *state.Store, job Job) (summary *push.Summary, err error) {
	id := state.OutboxID(job.Run.Env, job.Def.Key)
	err = records.WithLocks(ctx, []engine.Lock{state.OutboxLock(id)}, func() error {
		var b *box
		err := records.WithLocks(ctx, []engine.Lock{state.ModelLock(job.Def.Key, true)}, func() (err error) {
			b, err = job.catchUp(ctx, records, id)
			return err
		})
		if err != nil || b == nil {
			return err
		}
		summary, err = b.deliver(ctx, job)
		return err
	})
	return summary, err
}

// catchUp returns the outbox with the published table's changes queued, or nil if nothing is pushed.
func (job Job) catchUp(ctx context.Context, records *state.Store, id string) (*box, error) {
	st, err := records.Load(ctx)
	if err != nil {
		return nil, err
	}
	e := st.Entry(job.Run.Env, job.Scope, job.Def.Key)
	table := st.TableOf(e)
	if table == nil || !e.Pushes || e.Project != job.Project {
		return nil, nil
	}
	b := open(records, st.Scope(job.Scope).Tables[id])
	if e.Fingerprint != job.Fingerprint { // the sink was written for a definition that is not published
		return b, nil
	}
	if b == nil {
		b = open(records, &state.Table{
			ID: id, Scope: job.Scope, Key: e.Key, Model: e.Model, Project: e.Project, Kind: state.KindOutbox, Env: e.Env,
			Name: newName("sent"), Outbox: &state.Outbox{},
		})
	}
	if err := b.enqueue(ctx, job, table); err != nil {
		return nil, fmt.Errorf("queue its changes: %w", err)
	}
	return b, nil
}

// box is an outbox whose lock is held. Its record is its own to change.
type box struct {
	store  *state.Store
	d      *engine.Dialect
	record *state.Table
	*state.Outbox
}

func open(records *state.Store, record *state.Table) *box {
	if record == nil {
		return nil
	}
	record = record.Clone()
	record.Outbox = new(*record.Outbox)
	record.Outbox.Queues = slices.Clone(record.Outbox.Queues)
	return &box{store: records, d: records.Home().Dialect(), record: record, Outbox: record.Outbox}
}

// update runs f and writes the record, in one transaction.
func (b *box) update(ctx context.Context, f func(tx engine.Tx) error) error {
	return store.InTx(ctx, b.store.Home(), engine.TxOptions{}, func(tx engine.Tx) error {
		if err := f(tx); err != nil {
			return err
		}
		b.record.Companions = map[string]engine.Name{}
		for _, q := range b.Queues {
			b.record.Companions[q.Name.Table] = q.Name
		}
		var batch state.Batch
		batch.PutTable(b.record)
		return batch.Write(ctx, tx)
	})
}

// The tables' own columns, which are part of the stored format. The model's
// follow as c0, c1 and so on, so that no name of theirs can clash.
//
// lane is a hash of the key, and row_hash of the whole row. In the table of
// sent rows, seq is the change that gave the row its values.
const (
	sentColumns  = "row_id BIGINT, seq BIGINT, lane TEXT, row_hash TEXT"
	queueColumns = "seq BIGINT, step BIGINT, row_id BIGINT, lane TEXT, change TEXT, dead BOOLEAN, message TEXT"
)

func newName(what string) engine.Name {
	return engine.Name{Schema: model.StateSchema, Table: "outbox_" + what + "_" + state.NewID()}
}

func (b *box) createSQL(name engine.Name, own string, columns []engine.Column) string {
	return "CREATE TABLE " + b.d.Table(name) + " (" + own + ", " + each(columns, func(stored string, c engine.Column) string { return stored + " " + c.Type }) + ")"
}

// each joins what f makes of every column and the name under which it is stored.
func each(columns []engine.Column, f func(stored string, c engine.Column) string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = f("c"+strconv.Itoa(i), c)
	}
	return strings.Join(parts, ", ")
}

func stored(columns []engine.Column) string {
	return each(columns, func(name string, _ engine.Column) string { return name })
}

func sameShape(a, b state.Pushed) bool {
	return slices.Equal(a.Columns, b.Columns) && slices.Equal(a.Key, b.Key) && a.Receiver == b.Receiver
}

func numbers(values []int64) string {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = strconv.FormatInt(v, 10)
	}
	return strings.Join(parts, ", ")
}
