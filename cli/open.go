package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/clickhouse"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/engine/mongodb"
	"github.com/interlace-go/interlace/engine/mysql"
	"github.com/interlace-go/interlace/engine/postgres"
	"github.com/interlace-go/interlace/engine/trino"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project"
	mysqlast "github.com/interlace-go/interlace/sqlast/mysql"
)

// needs says what a verb wants of a workspace.
type needs struct {
	// models loads the model files, and not only the configuration.
	models bool
	// write opens the databases for writing, and create also makes a missing warehouse.
	write, create bool
	// homeOnly leaves the other engines unopened, so that they need not be up.
	homeOnly bool
	// serves keeps the verb from being handed to a serve that is running already.
	serves bool
}

// workspace is a project with its databases open.
type workspace struct {
	*interlace.Warehouse
	// project has only its Config unless the verb needs models.
	project  *project.Project
	registry *interlace.Registry
	log      *logOutput

	dir     string
	needs   needs
	closers []func() error
	// hostConfig, if set, stands in for the project's configuration.
	hostConfig func(context.Context) (interlace.Config, error)
}

// projectOptions is how every verb loads the project's files.
func (a *app) projectOptions() project.Options {
	opts := a.opts.Project
	if opts.LookupEnv == nil {
		opts.LookupEnv = a.lookupEnv
	}
	if opts.Connector == nil {
		opts.Connector = a.libs()
	}
	if opts.Source == nil {
		opts.Source = postgresSource
	}
	opts.Target = cmp.Or(a.target, opts.Target)
	opts.NoSQLValidation = a.noSQLValidation || opts.NoSQLValidation
	opts.CacheDir = cmp.Or(opts.CacheDir, filepath.Join(a.dir, ".interlace", "cache"))
	opts.Vars = map[string]any{}
	maps.Copy(opts.Vars, a.opts.Project.Vars)
	maps.Copy(opts.Vars, a.vars)
	return opts
}

// load reads the project's files, or only its configuration.
func (a *app) load(models bool) (*project.Project, error) {
	if !a.readsFolder() {
		return &project.Project{}, nil
	}
	if info, err := os.Stat(a.dir); err != nil {
		return nil, fmt.Errorf("the project's folder: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file: --path takes the project's folder", a.dir)
	}
	if !models {
		config, err := project.LoadConfig(os.DirFS(a.dir), a.projectOptions())
		return &project.Project{Config: config}, err
	}
	p, err := project.Load(os.DirFS(a.dir), a.projectOptions())
	if err != nil {
		return nil, err
	}
	for _, w := range p.Warnings {
		fmt.Fprintln(a.stderr, "warning:", w)
	}
	return p, a.unknownVars(p)
}

// with opens a workspace for the length of one call.
func (a *app) with(ctx context.Context, n needs, use func(*workspace) error) (err error) {
	w := &workspace{registry: interlace.NewRegistry(), log: &logOutput{to: a.stderr}, needs: n, hostConfig: a.opts.Config}
	if w.project, err = a.load(false); err != nil {
		return err
	}
	if w.dir, err = filepath.Abs(a.dir); err != nil {
		return err
	}
	if a.remote != nil {
		w.Warehouse = a.remote.workspace.Warehouse
	} else if server := w.findServer(ctx); server != nil {
		return a.runThrough(ctx, server)
	}
	defer func() {
		for _, done := range slices.Backward(w.closers) {
			err = errors.Join(err, done())
		}
	}()
	if err := a.fill(ctx, w); err != nil {
		return err
	}
	a.libs().SetWarehouse(w.Warehouse)
	if a.env != production { // the warehouse is the judge of what may name an environment
		if _, err := w.Published(ctx, a.env); errors.Is(err, interlace.ErrInvalid) {
			return usageError{err}
		} else if err != nil {
			return err
		}
	}
	return w.project.Explain(use(w))
}

// fill opens the databases and reads the models, which take about as long as
// each other. It does both at once unless that might create a warehouse for a
// project that does not load.
func (a *app) fill(ctx context.Context, w *workspace) error {
	if !w.needs.models {
		return w.open(ctx)
	}
	opened := sync.OnceValue(func() error { return w.open(ctx) })
	var early sync.WaitGroup
	if _, err := os.Stat(w.project.Config.Warehouse(w.dir).Path); err == nil {
		early.Go(func() { _ = opened() }) // its error is returned below
	}
	p, err := a.load(true)
	if err == nil {
		err = p.Register(w.registry.Scope)
	}
	if err == nil && a.opts.Register != nil {
		err = a.opts.Register(ctx, w.registry)
	}
	if early.Wait(); err != nil {
		return err
	}
	w.project = p
	return opened()
}

func (w *workspace) planner() *interlace.Planner {
	return interlace.NewPlanner(w.Warehouse, w.registry)
}

func (w *workspace) open(ctx context.Context) error {
	if w.Warehouse != nil { // it is serve's
		return nil
	}
	configure := w.hostConfig
	if configure == nil {
		configure = w.projectConfig
	}
	config, err := configure(ctx)
	if err != nil {
		return err
	}
	config.ReadOnly = !w.needs.write
	config.Logger = cmp.Or(config.Logger, slog.New(clientLog{logHandler{out: w.log}}))
	if config.Home == nil {
		if config.Path, config.Attach, err = w.files(ctx, config.Path, config.Attach, cmp.Or(config.Dir, w.dir)); err != nil {
			return err
		}
	}
	if w.Warehouse, err = interlace.Open(ctx, config); err != nil {
		return err
	}
	w.closers = append(w.closers, w.Close)
	return nil
}

// projectConfig opens the engines that the project's files name.
func (w *workspace) projectConfig(ctx context.Context) (interlace.Config, error) {
	c := w.project.Config
	config := c.Warehouse(w.dir)
	config.Engines = map[string]engine.Engine{}
	config.Parsers = map[sqltree.Dialect]sqltree.Parser{sqltree.MySQL: mysqlast.Parser{}}
	for _, name := range slices.Sorted(maps.Keys(c.Engines)) {
		if w.needs.homeOnly && name != c.Home {
			continue
		}
		e, err := w.openEngine(ctx, c.Engines[name])
		if err != nil {
			return config, fmt.Errorf("engine %s: %w", name, err)
		}
		w.closers = append(w.closers, e.Close)
		if home, ok := e.(engine.Home); ok && name == c.Home {
			config.Home = home
			config.Attach, config.Settings = nil, nil
		} else {
			config.Engines[name] = e
		}
	}
	return config, nil
}

func (w *workspace) openEngine(ctx context.Context, c project.EngineConfig) (engine.Engine, error) {
	switch c.Type {
	case "postgres":
		return postgres.Open(ctx, postgres.Config{DSN: c.Database})
	case "mysql":
		return mysql.Open(ctx, mysql.Config{DSN: c.Database})
	case "clickhouse":
		return clickhouse.Open(ctx, clickhouse.Config{DSN: c.Database})
	case "mongodb":
		return mongodb.Open(ctx, mongodb.Config{DSN: c.Database})
	case "trino":
		return trino.Open(ctx, trino.Config{DSN: c.Database})
	}
	found := project.Config{Database: c.Database}.Warehouse(w.dir)
	path, attach, err := w.files(ctx, found.Path, c.Attach, w.dir)
	if err != nil {
		return nil, err
	}
	return duckdb.Open(ctx, duckdb.Config{Path: path, Dir: w.dir, Attach: attach, Settings: c.Settings, ReadOnly: !w.needs.write})
}

// files returns a DuckDB database and those attached to it, whose paths start
// at dir. Unless the verb may create them, empty ones stand in for those that do not exist yet.
func (w *workspace) files(ctx context.Context, path string, attach map[string]string, dir string) (_ string, _ map[string]string, err error) {
	attach = project.Config{Attach: attach}.Warehouse(dir).Attach
	if w.needs.create {
		return path, attach, nil
	}
	path, err = w.orStandIn(ctx, path)
	for alias, file := range attach {
		if err == nil {
			attach[alias], err = w.orStandIn(ctx, file)
		}
	}
	return path, attach, err
}

func (w *workspace) orStandIn(ctx context.Context, path string) (string, error) {
	name := filepath.Base(path) // which names the catalog
	if path == "" || path == ":memory:" {
		name = "warehouse.duckdb"
	} else if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || !filepath.IsAbs(path) && strings.Contains(path, ":") {
		return path, nil
	}
	dir, err := os.MkdirTemp("", "interlace-")
	if err != nil {
		return "", err
	}
	w.closers = append(w.closers, func() error { return os.RemoveAll(dir) })
	path = filepath.Join(dir, name)
	db, err := duckdb.Open(ctx, duckdb.Config{Path: path})
	if err != nil {
		return "", err
	}
	return path, db.Close()
}
