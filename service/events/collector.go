package events

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/eventlog"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/typed"
)

// The conditions that a Collector's errors wrap, besides [interlace.ErrNotFound].
var (
	// ErrBadEvent means that an event does not fit its model.
	ErrBadEvent = errors.New("bad event")
	// ErrFull means that a model's buffer is full until its next refresh.
	ErrFull = errors.New("the buffer is full")
	// ErrUnavailable means that the collector is closed, or that storage is not keeping up.
	ErrUnavailable = errors.New("the collector is unavailable")
)

// Options configures a Collector. The zero value is fine.
type Options struct {
	// Authorize says whether a request may send events to the model with that full
	// name. An error refuses it with 401. Nil leaves the root's models to the host's
	// own middleware, and refuses requests for those of a namespace.
	Authorize func(r *http.Request, model string) error
	// MaxEventBytes limits the body of a request with one event. Zero means 1 MiB.
	MaxEventBytes int64
	// MaxBatchBytes limits the body of a request with a batch. Zero means 10 MiB.
	MaxBatchBytes int64
	// MaxBufferBytes limits the events that wait for each model. Zero means 1 GiB.
	MaxBufferBytes int64
	// Logger defaults to slog.Default.
	Logger *slog.Logger

	_ [0]func() // not comparable, so that it can gain a field of any type
}

// Collector validates events and stores them in the warehouse. It is an
// [http.Handler], and is safe for concurrent use.
type Collector struct {
	wh     *interlace.Warehouse
	reg    *interlace.Registry
	opts   Options
	routes *http.ServeMux
	writer *writer
	logged loggedFields
}

// NewCollector returns a Collector for the events models that the registry
// holds at the time of each call. Close it before the warehouse.
func NewCollector(wh *interlace.Warehouse, reg *interlace.Registry, opts Options) *Collector {
	opts.MaxEventBytes = cmp.Or(opts.MaxEventBytes, 1<<20)
	opts.MaxBatchBytes = cmp.Or(opts.MaxBatchBytes, 10<<20)
	opts.MaxBufferBytes = cmp.Or(opts.MaxBufferBytes, 1<<30)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	c := &Collector{wh: wh, reg: reg, opts: opts, writer: newWriter(model.EnginesOf(wh).Home, opts.MaxBufferBytes)}
	c.routes = c.newRoutes()
	return c
}

// Close stores the events that callers are waiting on, and refuses any more.
func (c *Collector) Close() error {
	c.writer.close()
	return nil
}

// Collect stores events for the model with that full name, all or none, and
// returns once they are on disk. Each is a value that [json.Marshal] makes an
// object of. Fields that the model lacks are left out, and logged. If ctx ends
// first, the events may be stored all the same.
func (c *Collector) Collect(ctx context.Context, name string, events ...any) error {
	_, err := c.store(ctx, c.find(name), len(events) != 1, func(yield func(any, error) bool) {
		for _, event := range events {
			text, err := json.Marshal(event)
			if err == nil {
				event, err = typed.Decode(text)
			}
			if !yield(event, err) {
				return
			}
		}
	})
	return err
}

// target is the model that events are sent to. It is zero but for its name if there is none.
type target struct {
	interlace.Model
	// name is the full name.
	name       string
	namespaced bool
}

func (c *Collector) find(name string) target {
	if m, ok := c.reg.Model(name); ok {
		return target{Model: m, name: m.Name}
	}
	namespace, local, _ := strings.Cut(name, ".")
	if m, ok := c.reg.Namespace(namespace, nil).Model(local); ok {
		return target{Model: m, name: namespace + "." + m.Name, namespaced: true}
	}
	return target{name: name}
}

func (t target) strategy() (*eventlog.Strategy, error) {
	if t.Err != nil {
		return nil, fmt.Errorf("%w: the definition of %s is broken", ErrUnavailable, t.name)
	}
	strategy, ok := t.Materialize.(*eventlog.Strategy)
	if !ok {
		return nil, fmt.Errorf("the events model %s was %w", t.name, interlace.ErrNotFound)
	}
	return strategy, nil
}

// store takes decoded events one at a time, so that only their text adds up in memory.
func (c *Collector) store(ctx context.Context, t target, batch bool, events iter.Seq2[any, error]) (*eventlog.Encoder, error) {
	strategy, err := t.strategy()
	if err != nil {
		return nil, err
	}
	encoder := strategy.NewEncoder(c.wh.Now())
	for event, err := range events {
		if err == nil {
			err = encoder.Add(event)
		}
		if err != nil {
			return nil, badEvent(encoder.Count(), batch, err)
		}
	}
	if encoder.Count() == 0 {
		return encoder, nil
	}
	if err := c.writer.write(ctx, model.Key("", t.name), encoder.Chunks()); err != nil {
		return nil, err
	}
	if fields := c.logged.add(t.name, encoder.Unknown()); len(fields) > 0 {
		c.opts.Logger.WarnContext(ctx, "events were stored without fields that their model does not declare", "model", t.name, "fields", fields)
	}
	return encoder, nil
}

// loggedFields keeps a steady sender from logging the same unknown field with each event.
type loggedFields struct {
	mu   sync.Mutex
	seen map[[2]string]bool
}

const maxLoggedFields = 10_000

// add returns those of a model's fields that are new to it.
func (l *loggedFields) add(model string, fields []string) (added []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen == nil || len(l.seen) > maxLoggedFields {
		l.seen = map[[2]string]bool{}
	}
	for _, field := range fields {
		if key := [2]string{model, field}; !l.seen[key] {
			l.seen[key] = true
			added = append(added, field)
		}
	}
	return added
}

func badEvent(i int, batch bool, err error) error {
	if !batch {
		return fmt.Errorf("%w: %w", ErrBadEvent, err)
	}
	return fmt.Errorf("%w at index %d: %w", ErrBadEvent, i, err)
}
