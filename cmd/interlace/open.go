package main

import (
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
	"github.com/interlace-go/interlace/engine/duckdb"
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
}

// projectOptions is how every verb loads the project's files.
func (a *app) projectOptions() project.Options {
	return project.Options{
		LookupEnv: os.LookupEnv, Target: a.target, Vars: a.vars, NoSQLValidation: a.noSQLValidation, Connector: a.libs(),
		CacheDir: filepath.Join(a.dir, ".interlace", "cache"),
	}
}

// load reads the project's files, or only its configuration.
func (a *app) load(models bool) (*project.Project, error) {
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
	return p, unknownVars(p)
}

// with opens a workspace for the length of one call.
func (a *app) with(ctx context.Context, n needs, use func(*workspace) error) (err error) {
	w := &workspace{registry: interlace.NewRegistry(), log: &logOutput{to: a.stderr}, needs: n}
	if w.project, err = a.load(false); err != nil {
		return err
	}
	if w.dir, err = filepath.Abs(a.dir); err != nil {
		return err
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
	if early.Wait(); err != nil {
		return err
	}
	w.project = p
	return opened()
}

func (w *workspace) planner() *interlace.Planner {
	return interlace.NewPlanner(w.Warehouse, w.registry)
}

func (w *workspace) open(ctx context.Context) (err error) {
	c := w.project.Config
	config := interlace.Config{
		Project: c.Name, Dir: w.dir, ReadOnly: !w.needs.write,
		Engines: map[string]engine.Engine{}, Logger: slog.New(logHandler{out: w.log}),
		Parsers: map[sqltree.Dialect]sqltree.Parser{sqltree.MySQL: mysqlast.Parser{}},
	}
	for _, name := range slices.Sorted(maps.Keys(c.Engines)) {
		if w.needs.homeOnly && name != c.Home {
			continue
		}
		e, err := w.openEngine(ctx, c.Engines[name])
		if err != nil {
			return fmt.Errorf("engine %s: %w", name, err)
		}
		w.closers = append(w.closers, e.Close)
		if home, ok := e.(engine.Home); ok && name == c.Home {
			config.Home = home
		} else {
			config.Engines[name] = e
		}
	}
	if config.Home == nil {
		if config.Path, config.Attach, err = w.files(ctx, c.Database, c.Attach); err != nil {
			return err
		}
		config.Settings = c.Settings
	}
	if w.Warehouse, err = interlace.Open(ctx, config); err != nil {
		return err
	}
	w.closers = append(w.closers, w.Close)
	return nil
}

func (w *workspace) openEngine(ctx context.Context, c project.EngineConfig) (engine.Engine, error) {
	switch c.Type {
	case "postgres":
		return postgres.Open(ctx, postgres.Config{DSN: c.Database})
	case "mysql":
		return mysql.Open(ctx, mysql.Config{DSN: c.Database})
	case "trino":
		return trino.Open(ctx, trino.Config{DSN: c.Database})
	}
	path, attach, err := w.files(ctx, c.Database, c.Attach)
	if err != nil {
		return nil, err
	}
	return duckdb.Open(ctx, duckdb.Config{Path: path, Dir: w.dir, Attach: attach, Settings: c.Settings, ReadOnly: !w.needs.write})
}

// files finds a DuckDB database and those attached to it. Unless the verb may
// create them, empty ones stand in for those that do not exist yet.
func (w *workspace) files(ctx context.Context, database string, attach map[string]string) (string, map[string]string, error) {
	found := project.Config{Database: database, Attach: attach}.Warehouse(w.dir)
	if w.needs.create {
		return found.Path, found.Attach, nil
	}
	path, err := w.orStandIn(ctx, found.Path)
	for alias, file := range found.Attach {
		if err == nil {
			found.Attach[alias], err = w.orStandIn(ctx, file)
		}
	}
	return path, found.Attach, err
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
