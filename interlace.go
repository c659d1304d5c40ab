package interlace

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"sync"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/sqlast"
)

// Config says where a [Warehouse] is. The zero value is a temporary DuckDB file.
type Config struct {
	// Path is the DuckDB file, which is created if need be. Empty means a
	// temporary one that Close removes.
	Path string
	// Attach maps aliases to other DuckDB files, for models to read and deliver to.
	Attach map[string]string
	// Settings are DuckDB's own, such as memory_limit.
	Settings map[string]string
	// ReadOnly opens the warehouse for plans and queries only.
	ReadOnly bool

	// Home, in place of Path, is the engine that holds the state and the models
	// that name no other. The host closes it.
	Home engine.Home
	// Engines are those that Model.Engine can name. The host closes them.
	Engines map[string]engine.Engine
	// Parsers read other dialects than DuckDB's, such as package sqlast/mysql
	// does. Without one, a model in that dialect declares DependsOn and gets no proofs.
	Parsers map[sqlast.Dialect]sqlast.Parser

	// Dir is where relative paths in SQL start. Empty means the working directory.
	// It is no pattern, and gives no partition columns. So if a folder of it is named key=value,
	// a read that may have partitions needs hive_partitioning = false, or a Dir that is a link
	// without the =. If it holds *, ? or [, read a folder by a pattern such as data/**/*.csv.
	Dir string
	// Project tells apart programs that share a warehouse: each removes and
	// rolls back only its own models.
	Project string
	// Revision is a number that rises with each deploy, such as a commit's time.
	// A process leaves alone the definitions that a higher one has published, so
	// an old replica that restarts does not undo a deploy.
	Revision int64
	// Logger defaults to slog.Default.
	Logger *slog.Logger
	// Observer, if set, sees every apply, whoever makes it. Package telemetry has one for OpenTelemetry.
	Observer Observer
	// Now is the clock. It defaults to time.Now.
	Now func() time.Time
}

// Warehouse is a database, with the record of what has been built in it.
type Warehouse struct {
	engineBox
	core     plan.Warehouse
	log      *slog.Logger
	now      func() time.Time
	observer Observer
	readOnly bool

	mu     sync.Mutex
	parser sqlast.Parser
	// owned are the engines that Close closes.
	owned []engine.Engine
}

type engineBox = hidden.Box[*model.Engines]

// Open opens a warehouse, and creates its state if it has none.
func Open(ctx context.Context, cfg Config) (_ *Warehouse, err error) {
	w := &Warehouse{log: cmp.Or(cfg.Logger, slog.Default()), now: cfg.Now, observer: cfg.Observer, readOnly: cfg.ReadOnly}
	if w.now == nil {
		w.now = time.Now
	}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("open the warehouse: %w", err), w.Close())
		}
	}()
	if cfg.Dir != "" {
		if cfg.Dir, err = filepath.Abs(cfg.Dir); err != nil {
			return nil, err
		}
	}
	engines, err := w.openEngines(ctx, cfg)
	if err != nil {
		return nil, err
	}
	*hidden.In(w) = engines
	store, err := state.Open(ctx, engines.Home, cfg.ReadOnly)
	if err != nil {
		return nil, err
	}
	inherited, err := store.InheritedSettings(ctx, engines.ResultSettings(), cfg.ReadOnly)
	if err != nil {
		return nil, err
	}
	compiler := compile.New(compile.Config{
		Engines: engines, Store: store, Parser: w.Parser, Parsers: maps.Clone(cfg.Parsers), Dir: cfg.Dir, InheritedSettings: inherited,
	})
	w.core = plan.Warehouse{
		Engines: engines, Store: store, Compiler: compiler, Types: &contract.Types{}, Seen: &plan.Seen{},
		Project: cfg.Project, Revision: cfg.Revision, Dir: cfg.Dir,
	}
	return w, nil
}

func (w *Warehouse) openEngines(ctx context.Context, cfg Config) (*model.Engines, error) {
	engines := &model.Engines{Home: cfg.Home, Others: maps.Clone(cfg.Engines)}
	for name, e := range engines.Others {
		if name == "" || e == nil {
			return nil, model.Invalid("each of Config.Engines needs a name and a value")
		}
	}
	if cfg.Home != nil && (cfg.Path != "" || len(cfg.Attach)+len(cfg.Settings) > 0) {
		return nil, model.Invalid("Config.Path, Attach and Settings are for the default DuckDB file, not for a Home")
	}
	if cfg.Home == nil {
		db, err := duckdb.Open(ctx, duckdb.Config{Path: cfg.Path, Dir: cfg.Dir, Attach: cfg.Attach, Settings: cfg.Settings, ReadOnly: cfg.ReadOnly})
		if err != nil {
			return nil, err
		}
		engines.Home, w.owned = db, append(w.owned, db)
	}
	if parser, ok := engines.Home.(sqlast.Parser); ok && engines.Home.Dialect().SQL == sqlast.DuckDB {
		w.parser = parser
	}
	if cataloger, ok := engines.Home.(engine.Cataloger); ok {
		catalogs, err := cataloger.Catalogs(ctx)
		if err != nil {
			return nil, err
		}
		for _, name := range catalogs {
			engines.Catalogs = append(engines.Catalogs, sqltree.Fold(name))
		}
	}
	return engines, nil
}

// Close closes what Open opened. Calls that are still running must end first.
func (w *Warehouse) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	var errs []error
	for _, e := range w.owned {
		errs = append(errs, e.Close())
	}
	w.owned = nil
	return errors.Join(errs...)
}

// DB returns a pool on the home engine for the host's own SQL. Leave closing it to the warehouse.
func (w *Warehouse) DB() *sql.DB { return w.core.Engines.Home.DB() }

// Now reads the warehouse's clock, in UTC.
func (w *Warehouse) Now() time.Time { return w.now().UTC() }

// Parser returns the parser of the default dialect.
func (w *Warehouse) Parser(ctx context.Context) (sqlast.Parser, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.parser == nil { // the home is a server, so the parser needs a DuckDB of its own
		db, err := duckdb.Open(ctx, duckdb.Config{})
		if err != nil {
			return nil, fmt.Errorf("start the SQL parser: %w", err)
		}
		w.parser, w.owned = db, append(w.owned, db)
	}
	return w.parser, nil
}

// Build refreshes prod. It is [Executor.Build] with Refresh and no other option.
func (w *Warehouse) Build(ctx context.Context, reg *Registry) (*Result, error) {
	return NewExecutor(w, ExecutorOptions{}).Build(ctx, reg, PlanOptions{Refresh: true})
}

// CheckOptions chooses what [Warehouse.Check] tests.
type CheckOptions struct {
	// Env defaults to prod.
	Env string
	// Select takes selectors, as PlanOptions.Select does.
	Select []string
}

// Check runs the models' checks on the tables that an environment publishes.
// It builds nothing, and goes on past failures.
func (w *Warehouse) Check(ctx context.Context, reg *Registry, opts CheckOptions) (*Result, error) {
	checks := plan.Options{PlanOptions: PlanOptions{Env: opts.Env, Select: opts.Select, KeepGoing: true}, ChecksOnly: true}
	return NewExecutor(w, ExecutorOptions{}).build(ctx, reg, checks)
}
