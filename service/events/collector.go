package events

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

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
// [http.Handler] with no authentication of its own, and is safe for concurrent use.
type Collector struct {
	wh     *interlace.Warehouse
	reg    *interlace.Registry
	opts   Options
	routes *http.ServeMux
	writer *writer
}

// NewCollector returns a Collector for the events models that the registry
// holds at the time of each call. Close it before the warehouse.
func NewCollector(wh *interlace.Warehouse, reg *interlace.Registry, opts Options) *Collector {
	opts.MaxEventBytes = cmp.Or(opts.MaxEventBytes, 1<<20)
	opts.MaxBatchBytes = cmp.Or(opts.MaxBatchBytes, 10<<20)
	opts.MaxBufferBytes = cmp.Or(opts.MaxBufferBytes, 1<<30)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	c := &Collector{wh: wh, reg: reg, opts: opts, writer: newWriter(wh.Home(), opts.MaxBufferBytes)}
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
// object of. If ctx ends first, they may be stored all the same.
func (c *Collector) Collect(ctx context.Context, name string, events ...any) error {
	t, err := c.target(name)
	if err != nil {
		return err
	}
	decoded := make([]any, len(events))
	for i, event := range events {
		text, err := json.Marshal(event)
		if err == nil {
			decoded[i], err = typed.Decode(text)
		}
		if err != nil {
			return badEvent(i, len(events), err)
		}
	}
	return c.store(ctx, t, decoded)
}

// target is an events model.
type target struct {
	key      string
	strategy *eventlog.Strategy
}

func (c *Collector) target(name string) (target, error) {
	m, ok := c.reg.Model(name)
	if namespace, local, dotted := strings.Cut(name, "."); !ok && dotted {
		m, ok = c.reg.Namespace(namespace, nil).Model(local)
	}
	if ok && m.Err != nil {
		return target{}, fmt.Errorf("%w: the definition of %s is broken", ErrUnavailable, name)
	}
	strategy, ok := m.Materialize.(*eventlog.Strategy)
	if !ok {
		return target{}, fmt.Errorf("the events model %s was %w", name, interlace.ErrNotFound)
	}
	return target{model.Key("", name), strategy}, nil
}

func (c *Collector) store(ctx context.Context, t target, events []any) error {
	var lines bytes.Buffer
	now := c.wh.Now()
	for i, event := range events {
		fields, ok := event.(map[string]any)
		if !ok {
			return badEvent(i, len(events), errors.New("it must be a JSON object"))
		}
		if err := t.strategy.Encode(&lines, fields, now); err != nil {
			return badEvent(i, len(events), err)
		}
	}
	if len(events) == 0 {
		return nil
	}
	return c.writer.write(ctx, eventlog.Batch{Model: t.key, Lines: lines.Bytes()})
}

func badEvent(i, of int, err error) error {
	if of == 1 {
		return fmt.Errorf("%w: %w", ErrBadEvent, err)
	}
	return fmt.Errorf("%w at index %d: %w", ErrBadEvent, i, err)
}
