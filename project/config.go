package project

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
)

// Config is what interlace.yaml and the sqlbuild_*.toml files say. Where both
// speak, interlace.yaml wins. Paths are as written: relative to the project.
type Config struct {
	// Name is for [interlace.Config.Project]. The default is "interlace".
	Name string
	// Database is the home DuckDB file, by default .interlace/warehouse.duckdb.
	// It is empty for a temporary one, and when Home is set.
	Database string
	// Attach and Settings are those of Database.
	Attach, Settings map[string]string
	// Engines are the databases that a model can name. The host opens them.
	Engines map[string]EngineConfig
	// Home, if set, is the key of Engines that stands in for Database.
	Home string
	// DefaultEngine and DefaultDialect are already applied to the models.
	DefaultEngine  string
	DefaultDialect sqltree.Dialect
	// Parallelism is for [interlace.ExecutorOptions.Workers]. Zero means not set.
	Parallelism int

	ModelPaths, MacroPaths []string
	// Target is the active target, if the project has any.
	Target string
	// Vars are the variables after every override.
	Vars map[string]any
}

// EngineConfig describes a database.
type EngineConfig struct {
	// Type is duckdb, postgres, mysql or trino.
	Type string
	// Database is a DuckDB file or a server's DSN, which may hold a password.
	Database string
	// Dialect, if set, is that of the engine's models unless they name one.
	Dialect sqltree.Dialect
	// Attach and Settings are for DuckDB.
	Attach, Settings map[string]string
}

// Warehouse returns the settings for a project in the folder dir. The host
// adds Home and Engines, since this package links no server's driver.
func (c Config) Warehouse(dir string) interlace.Config {
	within := func(file string) string {
		if file == "" || filepath.IsAbs(file) || strings.Contains(file, ":") {
			return file
		}
		return filepath.Join(dir, file)
	}
	out := interlace.Config{Project: c.Name, Dir: dir, Path: within(c.Database), Attach: maps.Clone(c.Attach), Settings: maps.Clone(c.Settings)}
	for alias, file := range out.Attach {
		out.Attach[alias] = within(file)
	}
	return out
}

const (
	homeEngine      = "default"
	defaultDatabase = ".interlace/warehouse.duckdb"
	modelFolder     = "models"
	macroFolder     = "macros"
)

var (
	configKeys = []string{
		"name", "database", "default_dialect", "default_engine", "model_paths", "macro_paths",
		"parallelism", "attach", "settings", "engines", "vars",
	}
	engineKeys = []string{"type", "database", "dialect", "attach", "settings"}
	// idleKeys configure things that Interlace does not have.
	idleKeys = []string{"state_path", "stream_path", "alias", "data_path", "metadata_schema", "quack_token", "secrets"}
)

func (l *loader) readConfig() {
	l.config = Config{
		Name: "interlace", Database: defaultDatabase, DefaultEngine: homeEngine, DefaultDialect: sqltree.DuckDB,
		ModelPaths: []string{modelFolder}, MacroPaths: []string{macroFolder},
		Engines: map[string]EngineConfig{}, Vars: map[string]any{},
	}
	if _, err := fs.Stat(l.fsys, "."); !l.OK(node.Pos{File: "the project's folder"}, err) {
		return
	}
	l.readSQLBuild()
	written := cmp.Or(l.readTree("interlace.yaml"), l.readTree("interlace.yml"))
	tree, _ := l.expandPlain(written)
	l.expectKeys(tree, configKeys)
	c := &l.config
	c.Name = cmp.Or(l.Text(tree.Get("name")), c.Name)
	c.DefaultEngine = cmp.Or(l.Text(tree.Get("default_engine")), c.DefaultEngine)
	c.DefaultDialect = readDialect(&l.Reader, tree.Get("default_dialect"), c.DefaultDialect)
	c.Parallelism = cmp.Or(l.Int(tree.Get("parallelism"), 1), c.Parallelism)
	c.ModelPaths = l.folders(tree.Get("model_paths"), c.ModelPaths)
	c.MacroPaths = l.folders(tree.Get("macro_paths"), c.MacroPaths)
	c.Attach, c.Settings = l.TextMap(tree.Get("attach")), l.TextMap(tree.Get("settings"))
	for _, v := range l.Fields(written.Get("vars")) {
		v, l.settings.varSecrets[v.Key] = l.expandPlain(v)
		c.Vars[v.Key] = v.Value()
	}
	maps.Copy(c.Vars, l.opts.Vars)
	if n := tree.Get("database"); n != nil {
		l.setHome(l.engine(nil, n), n.Pos)
	}
	for _, n := range l.Fields(tree.Get("engines")) {
		l.readEngine(n)
	}
	if _, known := c.Engines[c.DefaultEngine]; !known && c.DefaultEngine != homeEngine && len(c.Engines) > 0 {
		l.Fail(tree.Get("default_engine").Pos, "default_engine %q is not among the engines%s", c.DefaultEngine, suggestKey(c.DefaultEngine, c.Engines))
	}
}

func (l *loader) expectKeys(n *node.Node, keys []string) {
	l.Expect(n, slices.Concat(keys, idleKeys)...)
	for _, key := range idleKeys {
		if f := n.Get(key); f != nil {
			l.Warn(f.Pos, "%s has no effect: Interlace keeps its state and tables in the database itself", key)
		}
	}
}

func (l *loader) folders(n *node.Node, absent []string) []string {
	if n == nil {
		return absent
	}
	dirs := l.Strings(n)
	for i, dir := range dirs {
		dirs[i] = path.Clean(strings.ReplaceAll(dir, `\`, "/"))
		switch {
		case !fs.ValidPath(dirs[i]):
			l.Fail(n.Pos, "%s: %q must be a folder within the project", n.Key, dir)
		case !l.isDir(dirs[i]) && !slices.Contains(absent, dirs[i]):
			l.Fail(n.Pos, "%s: there is no folder %q", n.Key, dir)
		}
	}
	return dirs
}

func readDialect(r *node.Reader, n *node.Node, absent sqltree.Dialect) sqltree.Dialect {
	return sqltree.Dialect(r.Choice(canonical(n), string(absent), "duckdb", "postgres", "mysql", "trino", "bigquery"))
}

// canonical gives a product's other name the one that we use.
func canonical(n *node.Node) *node.Node {
	return n.Rewrite(func(n *node.Node) string {
		return cmp.Or(map[string]string{"postgresql": "postgres", "mariadb": "mysql"}[strings.ToLower(n.Text)], n.Text)
	})
}

func (l *loader) readEngine(n *node.Node) {
	l.expectKeys(n, engineKeys)
	e := l.engine(n.Get("type"), n.Get("database"))
	e.Dialect = readDialect(&l.Reader, n.Get("dialect"), "")
	e.Attach, e.Settings = l.TextMap(n.Get("attach")), l.TextMap(n.Get("settings"))
	if n.Key != homeEngine || e.Type != "duckdb" {
		l.Need(n, "database", "the engine "+n.Key)
	} else if n.Get("database") == nil {
		e.Database = l.config.Database
	}
	if n.Key == homeEngine {
		l.setHome(e, n.Pos)
	} else {
		l.config.Engines[n.Key] = e
	}
}

// engine reads a type and a database, whose text never enters a message.
func (l *loader) engine(typ, database *node.Node) EngineConfig {
	e := EngineConfig{Type: "duckdb", Database: l.Text(database)}
	switch scheme, rest, _ := strings.Cut(e.Database, ":"); {
	case e.Database == ":memory:":
		e.Database = ""
	case scheme == "postgres" || scheme == "postgresql":
		e.Type = "postgres"
	case scheme == "duckdb":
		e.Database = strings.TrimPrefix(rest, "//")
	case scheme == "ducklake" || scheme == "md" || scheme == "quack":
		l.Fail(database.Pos, "%s: databases need an extension that Interlace does not load: name a DuckDB file or a postgres:// URL", scheme)
	case typ == nil && strings.HasPrefix(rest, "//"):
		l.Fail(database.Pos, "a %s:// database needs an entry under engines, with its type", scheme)
	}
	e.Type = l.Choice(canonical(typ), e.Type, "duckdb", "postgres", "mysql", "trino")
	return e
}

func (l *loader) setHome(e EngineConfig, at node.Pos) {
	c := &l.config
	switch e.Type {
	case "duckdb":
		c.Database, c.Home = e.Database, ""
		delete(c.Engines, homeEngine)
		if e.Attach != nil {
			c.Attach = e.Attach
		}
		if e.Settings != nil {
			c.Settings = e.Settings
		}
	case "postgres":
		c.Database, c.Home, c.Engines[homeEngine] = "", homeEngine, e
	default:
		l.Fail(at, "only DuckDB and PostgreSQL can hold the state: give this engine another name, and set default_engine to it")
	}
}

// place returns the engine and dialect of a model that names this engine, or none.
func (c Config) place(engine string) (string, sqltree.Dialect) {
	engine = cmp.Or(engine, c.DefaultEngine)
	dialect := cmp.Or(c.Engines[engine].Dialect, c.DefaultDialect)
	if engine == homeEngine {
		engine = ""
	}
	return engine, dialect
}

// onDuckDB is true unless the engine is known to be a server.
func (c Config) onDuckDB(engine string) bool {
	return cmp.Or(c.Engines[cmp.Or(engine, homeEngine)].Type, "duckdb") == "duckdb"
}

func suggestKey[V any](word string, known map[string]V) string {
	return node.Suggest(word, slices.Sorted(maps.Keys(known)))
}
