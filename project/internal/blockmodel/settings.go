package blockmodel

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

const (
	// ProjectFile holds the settings, and localTOML one person's overrides.
	ProjectFile = "sqlbuild_project.toml"
	localTOML   = "sqlbuild_local.toml"
)

// Settings is what the TOML files say of MODEL files, seeds and sources.
type Settings struct {
	Name, Target string
	Parallelism  int
	// Adapter and Connection are those of the target, with variables filled in.
	Adapter, Connection *node.Node
	// Encoding is the key of that name, which is ours.
	Encoding *node.Node
	// OtherSchemas are where the other targets publish in the same database.
	OtherSchemas []string

	// defaults has the target's schema and database beneath [defaults].
	defaults *node.Node
	// pathDefaults has a map for each folder, outermost first.
	pathDefaults []*node.Node
	snapshots    *node.Node

	analysis, validation bool
	severity, runScope   string
}

// ReadSettings reads the TOML files, for a target or, with "", the default one.
// It adds their variables to the project's, but for those that are overridden.
func (p *Project) ReadSettings(chosen string, overridden map[string]any) {
	shared, local := p.kit.Files.Tree(ProjectFile), p.kit.Files.Tree(localTOML)
	p.kit.Expect(shared, "name", "adapter", "default_target", "connection", "targets", "defaults", "path_defaults", "vars", "settings", "snapshots", "encoding")
	p.kit.Expect(local, "target", "adapter", "connection", "settings", "vars")
	target := p.readTarget(shared.Get("targets"), chosen, cmp.Or(local.Get("target"), shared.Get("default_target")))
	layered := func(key string) *node.Node {
		return node.Merge(node.Merge(shared.Get(key), target.Get(key)), local.Get(key))
	}
	p.Settings.Name = p.kit.Text(shared.Get("name"))
	p.Settings.Encoding = shared.Get("encoding")
	p.readSwitches(layered("settings"))
	p.readVars(layered("vars"), overridden)
	r := p.NewResource(ProjectFile)
	p.Settings.Adapter = r.expandTyped(layered("adapter"))
	p.Settings.Connection = r.expandTyped(layered("connection"))
	p.kit.Absorb(r.Draft)
	p.readDefaults(shared, target)
	p.readOtherTargets(shared.Get("targets"), target)
}

// readOtherTargets keeps one target's plan from removing another's models.
func (p *Project) readOtherTargets(targets, active *node.Node) {
	place := func(target *node.Node) (schema, connection string) {
		r := p.NewResource(ProjectFile) // its faults are for a run of that target to report
		return cmp.Or(r.Text(r.expandTyped(target.Get("schema"))), "main"), kit.Digest(target.Get("connection").Value())
	}
	schema, connection := place(active)
	for _, t := range p.kit.Fields(targets) {
		// Two connections may still reach one database, but main is everyone's default.
		if other, reached := place(t); !strings.EqualFold(other, schema) && (other != "main" || reached == connection) {
			p.Settings.OtherSchemas = append(p.Settings.OtherSchemas, other)
		}
	}
}

func (p *Project) readTarget(targets *node.Node, override string, chosen *node.Node) *node.Node {
	name := cmp.Or(override, p.kit.Text(chosen))
	var names []string
	for _, t := range p.kit.Fields(targets) {
		p.kit.Expect(t, "schema", "database", "connection", "vars")
		names = append(names, t.Key)
	}
	if name != "" && !slices.Contains(names, name) && (targets != nil || override != "") {
		at := node.Pos{File: ProjectFile}
		if override == "" {
			at = chosen.Pos
		}
		p.kit.Fail(at, "there is no [targets.%s]%s", name, node.Suggest(name, names))
	}
	p.Settings.Target = name
	return targets.Get(name)
}

func (p *Project) readSwitches(n *node.Node) {
	p.kit.Only(n, "sql_analysis", "sql_validation", "query_change_tracking", "concurrency",
		"default_audit_severity", "default_audit_run_scope", "table_promotion_mode")
	s := &p.Settings
	s.analysis, s.validation = p.kit.Bool(n.Get("sql_analysis"), true), p.kit.Bool(n.Get("sql_validation"), true)
	s.severity = p.kit.Choice(n.Get("default_audit_severity"), "warn", "warn", "error", "info")
	s.runScope = p.kit.Choice(n.Get("default_audit_run_scope"), "final", "final", "delta_and_final")
	p.Settings.Parallelism = p.kit.Int(n.Get("concurrency"), 1)
	if f := n.Get("query_change_tracking"); !p.kit.Bool(f, true) {
		p.kit.Warn(f.Pos, "query_change_tracking has no effect: a changed query is always noticed")
	}
	if f := n.Get("table_promotion_mode"); p.kit.Choice(f, "staged", "staged", "direct") == "direct" {
		p.kit.Warn(f.Pos, "table_promotion_mode has no effect: a table is always audited before readers see it")
	}
}

func (p *Project) readVars(vars *node.Node, overridden map[string]any) {
	for _, v := range p.kit.Fields(vars) {
		if _, skip := overridden[v.Key]; skip {
			continue
		}
		r := p.NewResource(v.File)
		p.kit.Vars.Values[v.Key] = r.expandTyped(v).Value()
		p.kit.Vars.Secrets[v.Key] = r.Secrets
		p.kit.Absorb(r.Draft)
	}
}

func (p *Project) readDefaults(shared, target *node.Node) {
	s := &p.Settings
	s.defaults = &node.Node{Kind: node.Map}
	for _, key := range []string{"schema", "database"} {
		if f := target.Get(key); f != nil {
			s.defaults.Set(f)
		}
	}
	p.kit.Only(shared.Get("defaults"), blockKeys...)
	s.defaults = layer(s.defaults, shared.Get("defaults"))
	for _, n := range p.kit.Fields(shared.Get("path_defaults")) {
		p.kit.Only(n, blockKeys...)
		if n.Key = path.Clean(n.Key); !p.kit.Files.IsDir(n.Key) {
			p.kit.Warn(n.Pos, "there is no folder %q, so its path_defaults have no effect; write it from the project's root, as in models/staging", n.Key)
		}
		s.pathDefaults = append(s.pathDefaults, n)
	}
	slices.SortFunc(s.pathDefaults, func(a, b *node.Node) int { return len(a.Key) - len(b.Key) })

	s.snapshots = shared.Get("snapshots")
	p.kit.Only(s.snapshots, "current_state_full_refresh", "historical_full_refresh", "schema_change", "wildcard_check_schema_change")
	for _, f := range p.kit.Fields(s.snapshots) {
		if strings.HasSuffix(f.Key, "refresh") {
			p.kit.Choice(f, "", refreshPolicies...)
		} else {
			p.kit.Choice(f, "", snapshotSchemaPolicies...)
		}
	}
}

// options returns a MODEL header with the defaults for its file beneath it.
func (s *Settings) options(file string, own *node.Node) *node.Node {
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
