package project

import (
	"cmp"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/project/internal/node"
)

const (
	projectTOML = "sqlbuild_project.toml"
	localTOML   = "sqlbuild_local.toml"
)

// blockSettings is what the TOML files say of MODEL files, seeds and sources.
type blockSettings struct {
	// defaults has the target's schema and database beneath [defaults].
	defaults *node.Node
	// pathDefaults has a map for each folder, outermost first.
	pathDefaults []*node.Node
	snapshots    *node.Node

	analysis, validation bool
	severity, runScope   string
	// catalog is the home database's name on a server.
	catalog string
	// otherSchemas are where the other targets publish in the same database.
	otherSchemas []string
	// varSecrets lists the environment's values within each variable.
	varSecrets map[string][]string
}

func (l *loader) readSQLBuild() {
	shared, local := l.readTree(projectTOML), l.readTree(localTOML)
	l.Expect(shared, "name", "adapter", "default_target", "connection", "targets", "defaults", "path_defaults", "vars", "settings", "snapshots")
	l.Expect(local, "target", "adapter", "connection", "settings", "vars")
	target := l.readTarget(shared.Get("targets"), cmp.Or(local.Get("target"), shared.Get("default_target")))
	layered := func(key string) *node.Node {
		return node.Merge(node.Merge(shared.Get(key), target.Get(key)), local.Get(key))
	}
	l.config.Name = cmp.Or(l.Text(shared.Get("name")), l.config.Name)
	l.readSettings(layered("settings"))
	l.readVars(layered("vars"))
	l.readConnection(layered("adapter"), layered("connection"))
	l.readDefaults(shared, target)
	l.readOtherTargets(shared.Get("targets"), target)
}

// readOtherTargets keeps one target's plan from removing another's models.
func (l *loader) readOtherTargets(targets, active *node.Node) {
	place := func(target *node.Node) (schema, connection string) {
		u := l.newUnit(projectTOML) // its faults are for a run of that target to report
		return cmp.Or(u.Text(u.expandTyped(target.Get("schema"))), "main"), digest(target.Get("connection").Value())
	}
	schema, connection := place(active)
	for _, t := range l.Fields(targets) {
		// Two connections may still reach one database, but main is everyone's default.
		if other, reached := place(t); !strings.EqualFold(other, schema) && (other != "main" || reached == connection) {
			l.settings.otherSchemas = append(l.settings.otherSchemas, other)
		}
	}
}

func (l *loader) readTarget(targets, chosen *node.Node) *node.Node {
	name := cmp.Or(l.opts.Target, l.Text(chosen))
	var names []string
	for _, t := range l.Fields(targets) {
		l.Expect(t, "schema", "database", "connection", "vars")
		names = append(names, t.Key)
	}
	if name != "" && !slices.Contains(names, name) && (targets != nil || l.opts.Target != "") {
		at := node.Pos{File: projectTOML}
		if l.opts.Target == "" {
			at = chosen.Pos
		}
		l.Fail(at, "there is no [targets.%s]%s", name, node.Suggest(name, names))
	}
	l.config.Target = name
	return targets.Get(name)
}

func (l *loader) readSettings(n *node.Node) {
	l.Only(n, "sql_analysis", "sql_validation", "query_change_tracking", "concurrency",
		"default_audit_severity", "default_audit_run_scope", "table_promotion_mode")
	s := &l.settings
	s.analysis, s.validation = l.Bool(n.Get("sql_analysis"), true), l.Bool(n.Get("sql_validation"), true)
	s.severity = l.Choice(n.Get("default_audit_severity"), "warn", "warn", "error", "info")
	s.runScope = l.Choice(n.Get("default_audit_run_scope"), "final", "final", "delta_and_final")
	l.config.Parallelism = l.Int(n.Get("concurrency"), 1)
	if f := n.Get("query_change_tracking"); !l.Bool(f, true) {
		l.Warn(f.Pos, "query_change_tracking has no effect: a changed query is always noticed")
	}
	if f := n.Get("table_promotion_mode"); l.Choice(f, "staged", "staged", "direct") == "direct" {
		l.Warn(f.Pos, "table_promotion_mode has no effect: a table is always audited before readers see it")
	}
}

func (l *loader) readVars(vars *node.Node) {
	l.settings.varSecrets = map[string][]string{}
	for _, v := range l.Fields(vars) {
		if _, overridden := l.opts.Vars[v.Key]; overridden {
			continue
		}
		u := l.newUnit(v.File)
		l.config.Vars[v.Key] = u.expandTyped(v).Value()
		l.settings.varSecrets[v.Key] = u.secrets
		l.absorb(u)
	}
}

func (l *loader) readConnection(adapter, connection *node.Node) {
	u := l.newUnit(projectTOML)
	defer l.absorb(u)
	connection = u.expandTyped(connection)
	if u.Choice(canonical(u.expandTyped(adapter)), "duckdb", "duckdb", "postgres") == "duckdb" {
		u.Expect(connection, "database")
		if n := connection.Get("database"); n != nil {
			l.setHome(l.engine(nil, n), n.Pos)
		}
		return
	}
	if connection.Get("host") == nil {
		u.Fail(adapter.Pos, "the adapter postgres needs a host under [connection]")
		return
	}
	l.settings.catalog = u.Text(connection.Get("dbname", "database"))
	dsn := url.URL{Scheme: "postgres", Path: "/" + l.settings.catalog}
	dsn.Host = net.JoinHostPort(u.Text(connection.Get("host")), cmp.Or(u.Text(connection.Get("port")), "5432"))
	if user := u.Text(connection.Get("user")); user != "" {
		dsn.User = url.UserPassword(user, u.Text(connection.Get("password")))
	}
	query := url.Values{}
	for _, f := range connection.Fields {
		if !slices.Contains([]string{"host", "port", "user", "password", "dbname", "database"}, f.Key) {
			query.Set(f.Key, u.Text(f))
		}
	}
	dsn.RawQuery = query.Encode()
	l.setHome(EngineConfig{Type: "postgres", Database: dsn.String()}, adapter.Pos)
}

func (l *loader) readDefaults(shared, target *node.Node) {
	s := &l.settings
	s.defaults = &node.Node{Kind: node.Map}
	for _, key := range []string{"schema", "database"} {
		if f := target.Get(key); f != nil {
			s.defaults.Set(f)
		}
	}
	l.Only(shared.Get("defaults"), blockKeys...)
	s.defaults = layer(s.defaults, shared.Get("defaults"))
	for _, n := range l.Fields(shared.Get("path_defaults")) {
		l.Only(n, blockKeys...)
		if n.Key = path.Clean(n.Key); !l.isDir(n.Key) {
			l.Warn(n.Pos, "there is no folder %q, so its path_defaults have no effect; write it from the project's root, as in models/staging", n.Key)
		}
		s.pathDefaults = append(s.pathDefaults, n)
	}
	slices.SortFunc(s.pathDefaults, func(a, b *node.Node) int { return len(a.Key) - len(b.Key) })

	s.snapshots = shared.Get("snapshots")
	l.Only(s.snapshots, "current_state_full_refresh", "historical_full_refresh", "schema_change", "wildcard_check_schema_change")
	for _, f := range l.Fields(s.snapshots) {
		if strings.HasSuffix(f.Key, "refresh") {
			l.Choice(f, "", refreshPolicies...)
		} else {
			l.Choice(f, "", snapshotSchemaPolicies...)
		}
	}
}

// options returns a MODEL header with the defaults for its file beneath it.
func (s *blockSettings) options(file string, own *node.Node) *node.Node {
	out := s.defaults
	for _, n := range s.pathDefaults {
		if strings.HasPrefix(file, n.Key+"/") {
			out = layer(out, n)
		}
	}
	return layer(out, own)
}

// layer lays one set of header fields over another.
func layer(base, over *node.Node) *node.Node {
	if !over.Is(node.Map) {
		return base
	}
	var r node.Reader
	out := &node.Node{Pos: over.Pos, Kind: node.Map, Fields: slices.Clone(base.Fields)}
	for _, f := range over.Fields {
		switch f.Key {
		case "tags", "row_diff_exclude_columns":
			f = &node.Node{Pos: f.Pos, Kind: node.List, Key: f.Key, Items: slices.Concat(r.Items(base.Get(f.Key)), r.Items(f))}
		case "row_diff_tolerances":
			f = node.Merge(base.Get(f.Key), f)
		}
		out.Set(f)
	}
	return out
}
