package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/store"
)

// format is the version of the stored records.
const format = 1

const day = 24 * time.Hour

// Options configures a [Scheduler].
type Options struct {
	// Env is the environment that runs refresh. Empty means prod.
	Env string
	// Workers caps the applies that this process has under way. Zero means 4.
	Workers int
	// Attempts is how often a run is tried before it has failed. Zero means 3.
	// A failure that would only recur, such as a blocking check's, is not retried.
	Attempts int
	// Backoff is the wait before the second attempt, and doubles for each further
	// one, up to an hour. Zero means 30 seconds.
	Backoff time.Duration
	// Retention is how long finished runs are kept. Zero means 90 days.
	Retention time.Duration
	// Poll is how often [Scheduler.Run] reads the clock. Zero means 2 seconds.
	Poll time.Duration
	// HoldBreaking fails a run that would publish a breaking change of definition,
	// leaving that to a person. Otherwise a run builds what the registry holds.
	HoldBreaking bool
	// Executor configures each apply. Its Workers default to the scheduler's, and its
	// callbacks may be called by several applies at once.
	Executor interlace.ExecutorOptions
	// OnAlert, if set, hears of what needs attention, at least once: an alert is
	// stored until the call returns. Calls never overlap, and the scheduler waits for them.
	OnAlert func(Alert)
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// Scheduler runs the models of a registry, which may change at any time. Its
// methods take a model's full name. It is safe for concurrent use.
type Scheduler struct {
	governors
	wh   *interlace.Warehouse
	reg  *interlace.Registry
	opts Options

	store     *store.Store
	records   *store.Table[record]
	pipelines *store.Table[pipeline]
	history   *store.Log[Run]
	alerts    *store.Log[Alert]

	// wake has a token when there may be new work.
	wake chan struct{}
	// driver has a token while a Run or Tick is under way.
	driver chan struct{}
	// pruned and quiet belong to the driver.
	pruned time.Time
	quiet  quiet

	alerting sync.Mutex
	// unsent is true if the warehouse may hold alerts that nobody is sending.
	unsent atomic.Bool

	mu      sync.Mutex
	loaders []func(context.Context) error
	active  map[string]activeRun
	held    map[string]*lockSet
	// busy counts the applies that are under way.
	busy int
}

// governors are the workspaces whose models it runs, which package govern adds.
type governors = hidden.Box[store.Followers]

// New opens the scheduler's records in the warehouse. Nothing runs until
// [Scheduler.Run] or [Scheduler.Tick] is called.
func New(ctx context.Context, wh *interlace.Warehouse, reg *interlace.Registry, opts Options) (*Scheduler, error) {
	if opts.Workers < 0 || opts.Attempts < 0 || opts.Backoff < 0 || opts.Retention < 0 || opts.Poll < 0 {
		return nil, invalid("the scheduler's options cannot be negative")
	}
	opts.Env = cmp.Or(sqltree.Fold(opts.Env), interlace.Prod)
	opts.Workers, opts.Attempts = cmp.Or(opts.Workers, 4), cmp.Or(opts.Attempts, 3)
	opts.Backoff, opts.Retention = cmp.Or(opts.Backoff, 30*time.Second), cmp.Or(opts.Retention, 90*day)
	opts.Poll, opts.Logger = cmp.Or(opts.Poll, 2*time.Second), cmp.Or(opts.Logger, slog.Default())
	opts.Executor.Workers = cmp.Or(opts.Executor.Workers, opts.Workers)
	// This refuses a bad name now, rather than at each run.
	if _, err := wh.Published(ctx, opts.Env); err != nil && !errors.Is(err, interlace.ErrNotFound) {
		return nil, err
	}
	st, err := store.Open(ctx, model.EnginesOf(wh).Home, store.Config{Name: "schedule", Format: format, Scope: opts.Env, Space: store.ScheduleSpace})
	if err != nil {
		return nil, err
	}
	return &Scheduler{
		wh: wh, reg: reg, opts: opts, store: st,
		records: store.NewTable[record](st, "model"), pipelines: store.NewTable[pipeline](st, "pipeline"), history: store.NewLog[Run](st, "run"),
		alerts: store.NewLog[Alert](st, "alert"), held: map[string]*lockSet{},
		wake: make(chan struct{}, 1), driver: make(chan struct{}, 1), active: map[string]activeRun{},
	}, nil
}

// Env returns the environment that runs refresh.
func (s *Scheduler) Env() string { return s.opts.Env }

// AddLoader has load called before each tick and each run, to bring the registry
// up to date with definitions that are kept elsewhere. It may be called from
// several goroutines. While it fails, nothing starts.
func (s *Scheduler) AddLoader(load func(context.Context) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loaders = append(s.loaders, load)
}

func (s *Scheduler) load(ctx context.Context) error {
	s.mu.Lock()
	loaders := slices.Clone(s.loaders)
	s.mu.Unlock()
	for _, load := range append(loaders, hidden.In[store.Followers](s).Update) {
		if err := load(ctx); err != nil {
			return fmt.Errorf("load the models: %w", err)
		}
	}
	return nil
}

// Run does what is due until ctx ends, and then stops its runs, which the next
// scheduler takes up again. It logs its own errors and carries on.
func (s *Scheduler) Run(ctx context.Context) {
	if !s.drive(ctx) {
		return
	}
	var runs sync.WaitGroup
	defer func() { runs.Wait(); <-s.driver }()
	report := func(err error) {
		if err != nil && ctx.Err() == nil {
			s.opts.Logger.ErrorContext(ctx, "scheduler", "error", err)
		}
	}
	ticker := time.NewTicker(s.opts.Poll)
	defer ticker.Stop()
	for ctx.Err() == nil {
		err := s.fire(ctx)
		if err == nil {
			err = s.dispatch(ctx, func(run func() error) { runs.Go(func() { report(run()) }) })
		}
		report(err)
		select {
		case <-ctx.Done():
		case <-ticker.C:
		case <-s.wake:
		}
	}
}

// Tick does what is due now, and returns when those runs, and the runs that they
// start, have ended or are waiting for a later time. A run that fails is recorded,
// and is not Tick's error. Tick waits for any other Tick or Run of this Scheduler.
func (s *Scheduler) Tick(ctx context.Context) error {
	if !s.drive(ctx) {
		return ctx.Err()
	}
	defer func() { <-s.driver }()
	err := s.fire(ctx)
	ended, running := make(chan error), 0
	for {
		if err == nil {
			err = s.dispatch(ctx, func(run func() error) {
				running++
				go func() { ended <- run() }()
			})
		}
		if running == 0 {
			return err
		}
		running, err = running-1, errors.Join(err, <-ended)
	}
}

func (s *Scheduler) drive(ctx context.Context) bool {
	select {
	case s.driver <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *Scheduler) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}
