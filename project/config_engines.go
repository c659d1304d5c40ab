package project

import (
	"cmp"
	"io/fs"
	"net"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

func (l *loader) readEngine(n *node.Node) {
	l.expectKeys(n, engineKeys)
	e := l.engine(n.Get("type"), n.Get("database"))
	e.Dialect = kit.ReadDialect(&l.Reader, n.Get("dialect"), "")
	if e.Type == "mongodb" { // it has no other
		e.Dialect = "mongodb"
	}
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
	case scheme == "ducklake":
		e.Database = l.besideLake(rest, database.Pos)
	case scheme == "md" || scheme == "quack":
		l.Fail(database.Pos, "%s: databases need an extension that Interlace does not load: name a DuckDB file or a postgres:// URL", scheme)
	case typ == nil && strings.HasPrefix(rest, "//"):
		l.Fail(database.Pos, "a %s:// database needs an entry under engines, with its type", scheme)
	}
	e.Type = l.Choice(kit.Canonical(typ), e.Type, "duckdb", "postgres", "mysql", "trino", "clickhouse", "mongodb")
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

func (l *loader) readConnection(adapter, connection *node.Node) {
	if l.Choice(kit.Canonical(adapter), "duckdb", "duckdb", "postgres") == "duckdb" {
		l.Expect(connection, node.Keys{Vital: []string{"database"}, Aliases: map[string]string{"path": "database"}})
		if n := connection.Get("database"); n != nil {
			l.setHome(l.engine(nil, n), n.Pos)
		}
		return
	}
	if connection.Get("host") == nil {
		l.Fail(adapter.Pos, "the adapter postgres needs a host under [connection]")
		return
	}
	l.blocks.Catalog = l.Text(connection.Get("dbname", "database"))
	dsn := url.URL{Scheme: "postgres", Path: "/" + l.blocks.Catalog}
	dsn.Host = net.JoinHostPort(l.Text(connection.Get("host")), cmp.Or(l.Text(connection.Get("port")), "5432"))
	if user := l.Text(connection.Get("user")); user != "" {
		dsn.User = url.UserPassword(user, l.Text(connection.Get("password")))
	}
	query := url.Values{}
	for _, f := range connection.Fields {
		if !slices.Contains([]string{"host", "port", "user", "password", "dbname", "database"}, f.Key) {
			query.Set(f.Key, l.Text(f))
		}
	}
	dsn.RawQuery = query.Encode()
	l.setHome(EngineConfig{Type: "postgres", Database: dsn.String()}, adapter.Pos)
}

// engines serves kit.Engines.
type engines Config

func (c engines) Place(engine string) (string, sqltree.Dialect) {
	engine = cmp.Or(engine, c.DefaultEngine)
	dialect := cmp.Or(c.Engines[engine].Dialect, c.DefaultDialect)
	if engine == homeEngine {
		engine = ""
	}
	return engine, dialect
}

func (c engines) OnDuckDB(engine string) bool {
	return cmp.Or(c.Engines[cmp.Or(engine, homeEngine)].Type, "duckdb") == "duckdb"
}

// besideLake returns the DuckDB file that stands in for a DuckLake whose catalog
// would be a file. A lake that exists has rows that the file would lack.
func (l *loader) besideLake(catalog string, at node.Pos) string {
	for _, kind := range []string{"duckdb:", "sqlite:"} {
		catalog = strings.TrimPrefix(catalog, kind)
	}
	catalog = path.Clean(filepath.ToSlash(catalog))
	file := strings.TrimSuffix(catalog, path.Ext(catalog)) + ".duckdb"
	if file == catalog {
		file = strings.TrimSuffix(catalog, path.Ext(catalog)) + "_warehouse.duckdb"
	}
	switch {
	case !fs.ValidPath(catalog) || strings.Contains(catalog, ":") || catalog == ".":
		l.Fail(at, "Interlace cannot open a DuckLake, nor tell whether this one holds data: in place of ducklake:, name a DuckDB file or a postgres:// URL")
	case l.Files.Exists(catalog):
		l.Fail(at, "%s is a DuckLake, which Interlace cannot open: in place of ducklake:, name a DuckDB file, and the models are built again there", catalog)
	default:
		l.Warn(at, "Interlace does not use DuckLake, so it builds in the DuckDB file %s", file)
	}
	return file
}
