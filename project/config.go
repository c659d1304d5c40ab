package project

import (
	"maps"
	"path/filepath"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/sqlast"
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
	// Sources are the databases whose tables are followed, by name.
	Sources map[string]SourceConfig
	// Home, if set, is the key of Engines that stands in for Database.
	Home string
	// DefaultEngine and DefaultDialect are already applied to the models.
	DefaultEngine  string
	DefaultDialect sqlast.Dialect
	// Parallelism is for [interlace.ExecutorOptions.Workers]. Zero means not set.
	Parallelism int

	ModelPaths, MacroPaths []string
	// Encoding is that of the other files, if it is not UTF-8.
	Encoding string
	// Target is the active target, if the project has any.
	Target string
	// Vars are the variables after every override.
	Vars map[string]any
}

// EngineConfig describes a database.
type EngineConfig struct {
	// Type is duckdb, postgres, mysql, trino, clickhouse or mongodb.
	Type string
	// Database is a DuckDB file or a server's DSN, which may hold a password.
	Database string
	// Dialect, if set, is that of the engine's models unless they name one.
	Dialect sqlast.Dialect
	// Attach and Settings are for DuckDB.
	Attach, Settings map[string]string
}

// SourceConfig describes a PostgreSQL database to follow. It converts to the
// Source of package source/postgres, which explains the fields.
type SourceConfig struct {
	DSN    string
	Slot   string
	Tables []string
	Types  map[string]map[string]string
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
