package blockmodel

import (
	"path"
	"slices"
	"strings"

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

	targets targets
	// loaderSchema is where the sources that have a loader are, unless they say.
	loaderSchema *node.Node
	// defaults has the target's schema and database beneath [defaults].
	defaults *node.Node
	// pathDefaults has a map for each folder, outermost first.
	pathDefaults []*node.Node
	snapshots    *node.Node

	// implicitContracts is true if declared columns must exist even without a contract.
	analysis, validation, implicitContracts bool
	severity, runScope                      string
}

var (
	projectKeys = node.Keys{
		Vital: []string{
			"name", "adapter", "default_target", "connection", "connections", "targets", "defaults", "path_defaults",
			"vars", "settings", "snapshots", "encoding",
		},
		Others: idleSections,
	}
	localKeys = node.Keys{Vital: []string{"target", "adapter", "connection", "connections", "targets", "settings", "vars"}}
	// idleSections configure commands that Interlace does not have.
	idleSections = []string{"constants", "rules", "janitor", "scenario", "dbt", "skills", "microbatches"}

	switchKeys = node.Keys{
		Vital: []string{"default_audit_severity", "default_audit_run_scope", "column_contract_mode"},
		Others: append([]string{"sql_analysis", "sql_validation", "query_change_tracking", "concurrency", "table_promotion_mode"},
			idleSwitches...),
	}
	idleSwitches = []string{"microbatch_concurrency", "auto_load_sources", "changes_only", "virtual_environments", "require_sql_analysis"}
)

// ReadSettings reads the TOML files, for a target or, with "", the default one.
// It adds their variables to the project's, but for those that are overridden.
func (p *Project) ReadSettings(chosen string, overridden map[string]any) {
	shared, local := p.kit.Files.Tree(ProjectFile), p.kit.Files.Tree(localTOML)
	p.kit.Expect(shared, projectKeys)
	p.kit.Expect(local, localKeys)
	p.kit.Ignore(shared, " in Interlace", idleSections...)
	s := &p.Settings
	s.Name = p.kit.Text(shared.Get("name"))
	s.Encoding = shared.Get("encoding")
	s.targets = targets{shared, local}
	target := p.chooseTarget(chosen)

	p.readSwitches(s.targets.layered(target, "settings"))
	p.readVars(s.targets.layered(target, "vars"), overridden)
	r := p.NewResource(ProjectFile)
	s.Adapter = r.expandTyped(s.targets.layered(target, "adapter"))
	s.Connection = s.targets.connection(r, target)
	s.loaderSchema = s.targets.sourceTarget(r, target).Get("loader_schema", "schema")
	p.kit.Absorb(r.Draft)
	p.readDefaults(shared, target)
}

func (p *Project) readSwitches(n *node.Node) {
	p.kit.Expect(n, switchKeys)
	p.kit.Ignore(n, " in Interlace", idleSwitches...)
	s := &p.Settings
	s.analysis, s.validation = p.kit.Bool(n.Get("sql_analysis"), true), p.kit.Bool(n.Get("sql_validation"), true)
	s.severity = p.kit.Choice(n.Get("default_audit_severity"), "error", "warn", "error", "info")
	s.implicitContracts = p.kit.Choice(n.Get("column_contract_mode"), "implicit", "implicit", "explicit") == "implicit"
	s.runScope = p.kit.Choice(n.Get("default_audit_run_scope"), "final", "final", "delta_and_final")
	p.Settings.Parallelism = p.kit.Int(n.Get("concurrency"), 1)
	if f := n.Get("query_change_tracking"); !p.kit.Bool(f, true) {
		p.kit.Warn(f.Pos, "query_change_tracking has no effect: a changed query is always noticed")
	}
	if f := n.Get("table_promotion_mode"); p.kit.Choice(f, "staged", "staged", "direct", "immediate") != "staged" {
		p.kit.Warn(f.Pos, "table_promotion_mode has no effect: a table is always audited before readers see it")
	}
}

func (p *Project) readVars(vars *node.Node, overridden map[string]any) {
	for _, v := range p.kit.Fields(vars) {
		p.kit.Vars.Declare(v.Key)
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
		s.pathDefaults = append(s.pathDefaults, n)
	}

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

// PlaceDefaults finds the folder of each of path_defaults, which is written
// from the project's root or from one of the model folders.
func (p *Project) PlaceDefaults(modelPaths []string) {
	var placed []*node.Node
	for _, n := range p.Settings.pathDefaults {
		key, before := path.Clean(strings.ReplaceAll(n.Key, `\`, "/")), len(placed)
		for _, root := range modelPaths {
			found := *n
			if found.Key = key; !strings.HasPrefix(key+"/", root+"/") && !strings.HasPrefix(root, key+"/") {
				found.Key = path.Join(root, key)
			}
			if p.kit.Files.IsDir(found.Key) {
				placed = append(placed, &found)
			}
		}
		if len(placed) == before {
			p.kit.Warn(n.Pos, "there is no folder %q among the models, so its path_defaults have no effect", n.Key)
		}
	}
	slices.SortStableFunc(placed, func(a, b *node.Node) int { return len(a.Key) - len(b.Key) })
	p.Settings.pathDefaults = placed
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
