package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/push"
)

// deliver sends the queues, in order, and then calls the finalizer.
func (b *box) deliver(ctx context.Context, job Job) (*push.Summary, error) {
	waiting, err := b.tidy(ctx)
	finalizer, finalizes := job.Def.Push.Sink.(push.Finalizer)
	if err != nil || waiting == 0 && (!finalizes || !b.Unfinalized) {
		return nil, err
	}
	if err := b.setUnfinalized(ctx, finalizes); err != nil {
		return nil, err
	}
	summary := &push.Summary{Run: job.Run}
	batches := 0
	for _, q := range b.Queues {
		d := &delivery{box: b, job: job, queue: q, batches: batches, ledger: ledger{box: b, job: job, queue: q, summary: summary}}
		// Rows of another shape cannot be told from these, so they wait for them all.
		if err = d.run(ctx); err != nil || summary.Errored > 0 {
			break
		}
		batches = d.batches
	}
	var failed error
	summary.Queued, failed = b.tidy(context.WithoutCancel(ctx))
	if err = errors.Join(err, failed); err == nil && finalizes {
		err = b.finalize(ctx, finalizer, *summary)
	}
	return summary, cmp.Or(err, undelivered(summary))
}

func (b *box) finalize(ctx context.Context, finalizer push.Finalizer, summary push.Summary) error {
	if err := model.Safely(func() error { return finalizer.Finalize(ctx, summary) }); err != nil {
		return fmt.Errorf("%w in its finalizer, which the next run calls again: %w", push.ErrFailed, err)
	}
	return b.setUnfinalized(context.WithoutCancel(ctx), false)
}

// undelivered fails a push whose receiver did not take every row.
func undelivered(s *push.Summary) error {
	if s.Queued+s.Rejected == 0 {
		return nil
	}
	return fmt.Errorf("%w: of its rows, %d wait for the next run and %d were rejected and are dead letters", push.ErrFailed, s.Queued, s.Rejected)
}

func (b *box) setUnfinalized(ctx context.Context, value bool) error {
	if b.Unfinalized == value {
		return nil
	}
	b.Unfinalized = value
	return b.update(ctx, func(engine.Tx) error { return nil })
}

// delivery sends one queue. The batches of a step may overlap; steps do not.
type delivery struct {
	*box
	job    Job
	queue  state.Queue
	ledger ledger

	batches  int
	slots    chan struct{}
	sending  sync.WaitGroup
	blockers blockers
}

func (d *delivery) run(ctx context.Context) error {
	d.slots = make(chan struct{}, d.job.Def.Push.Concurrency)
	d.blockers = blockers{lanes: map[string]bool{}}
	err := d.dispatch(ctx)
	d.sending.Wait()
	return errors.Join(err, d.ledger.close(context.WithoutCancel(ctx)))
}

func (d *delivery) dispatch(ctx context.Context) error {
	var batch []change
	var step int64
	size := d.job.Def.Push.BatchSize
	for c, err := range d.waiting(ctx, d.queue) {
		if err != nil {
			return err
		}
		if len(batch) > 0 && (c.step != step || full(batch, c, size)) {
			if ok, err := d.start(ctx, batch); !ok {
				return err
			}
			batch = nil
		}
		if c.step != step {
			d.sending.Wait()
			d.blockers.add(d.ledger.takeErrored())
			step = c.step
		}
		if !d.blockers.blocks(c) {
			batch = append(batch, c)
		} else if c.text == "" {
			return nil // without a key, all that follows may be the same row
		}
	}
	_, err := d.start(ctx, batch)
	return err
}

// full reports whether next belongs in a new batch. An update's images stay together.
func full(batch []change, next change, size int) bool {
	switch {
	case follows(batch[len(batch)-1], next):
		return false
	case next.Change == push.UpdatePreimage:
		return len(batch)+2 > size
	}
	return len(batch) >= size
}

// follows reports whether two changes are the images of one update.
func follows(before, after change) bool {
	return before.Change == push.UpdatePreimage && after.seq == before.seq+1
}

// start sends changes in the background once there is room. It returns false if the delivery is over.
func (d *delivery) start(ctx context.Context, changes []change) (bool, error) {
	select {
	case d.slots <- struct{}{}:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if d.ledger.failed() {
		return false, nil
	}
	// Only an update with a batch size of one makes two.
	batches, first := slices.Collect(slices.Chunk(changes, d.job.Def.Push.BatchSize)), d.batches+1
	d.batches += len(batches)
	d.sending.Go(func() {
		err := errAbandoned
		defer func() {
			d.ledger.fail(err)
			<-d.slots
		}()
		err = d.sendAll(ctx, batches, first)
	})
	return true, nil
}

var errAbandoned = fmt.Errorf("%w: the sink's goroutine exited without returning", push.ErrFailed)

func (d *delivery) sendAll(ctx context.Context, batches [][]change, first int) error {
	for i, batch := range batches {
		results, err := d.send(ctx, batch, first+i)
		if err != nil {
			return fmt.Errorf("%w at batch %d, which the next run sends again: %w", push.ErrFailed, first+i, err)
		}
		if err := d.ledger.record(context.WithoutCancel(ctx), batch, results); err != nil || results[0].Status == push.Error {
			return err
		}
	}
	return nil
}

func (d *delivery) send(ctx context.Context, changes []change, number int) (results []push.Result, err error) {
	config, shape := d.job.Def.Push, d.queue.Shape
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if config.Limiter != nil {
		if err := config.Limiter.Wait(ctx); err != nil {
			return nil, err
		}
	}
	batch := &push.Batch{Run: d.job.Run, Number: number, Columns: slices.Clone(shape.Columns), Key: slices.Clone(shape.Key)}
	for _, c := range changes {
		batch.Rows = append(batch.Rows, c.Row)
	}
	err = model.Safely(func() (err error) {
		results, err = config.Sink.Send(ctx, batch)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case results == nil:
		return make([]push.Result, len(changes)), nil
	case len(results) != len(changes):
		return nil, fmt.Errorf("the sink gave %d results for %d rows", len(results), len(changes))
	case slices.ContainsFunc(results, func(r push.Result) bool { return r.Status < push.OK || r.Status > push.Reject }):
		return nil, errors.New("the sink gave a status that is none of OK, Warn, Error and Reject")
	}
	return results, nil
}

// blockers are the changes of earlier steps that are still to be delivered.
type blockers struct {
	lanes map[string]bool
	// Without a key, only two inserts are known not to be about the same row.
	inserts, deletes bool
}

func (b *blockers) add(errored []change) {
	for _, c := range errored {
		b.lanes[c.text] = true
		b.inserts, b.deletes = b.inserts || c.Change == push.Insert, b.deletes || c.Change != push.Insert
	}
}

func (b *blockers) blocks(c change) bool {
	if c.text != "" {
		return b.lanes[c.text]
	}
	return b.deletes || b.inserts && c.Change != push.Insert
}
