package project

import (
	"cmp"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/charset"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/blockmodel"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

const (
	homeEngine      = "default"
	defaultDatabase = ".interlace/warehouse.duckdb"
	modelFolder     = "models"
	macroFolder     = "macros"
)

var (
	configKeys = node.Keys{
		Vital: []string{
			"name", "database", "default_dialect", "default_engine", "model_paths", "macro_paths", "attach", "settings", "engines", "vars", "encoding",
			"sources",
		},
		Others:  append([]string{"parallelism"}, idleKeys...),
		Aliases: map[string]string{"variables": "vars", "db": "database"},
	}
	engineKeys = node.Keys{Vital: []string{"type", "database", "dialect", "attach", "settings"}, Others: idleKeys}
	// idleKeys configure things that Interlace does not have.
	idleKeys = []string{"state_path", "stream_path", "alias", "data_path", "metadata_schema", "quack_token", "secrets"}
)

func (l *loader) readConfig() {
	l.config = Config{
		Name: "interlace", Database: defaultDatabase, DefaultEngine: homeEngine, DefaultDialect: sqltree.DuckDB,
		ModelPaths: []string{modelFolder}, MacroPaths: []string{macroFolder},
		Engines: map[string]EngineConfig{}, Vars: l.Vars.Values,
	}
	if _, err := fs.Stat(l.Files.FS, "."); !l.OK(node.Pos{File: "the project's folder"}, err) {
		return
	}
	l.readSQLBuild()
	tree := l.readTree()
	c := &l.config
	c.Name = cmp.Or(l.Text(tree.Get("name")), c.Name)
	if n := cmp.Or(tree.Get("encoding"), l.blocks.Settings.Encoding); n != nil && l.OK(n.Pos, charset.Check(l.Text(n))) {
		c.Encoding = n.Text
	}
	c.DefaultEngine = cmp.Or(l.Text(tree.Get("default_engine")), c.DefaultEngine)
	c.DefaultDialect = kit.ReadDialect(&l.Reader, tree.Get("default_dialect"), c.DefaultDialect)
	c.Parallelism = cmp.Or(l.Int(tree.Get("parallelism"), 1), c.Parallelism)
	c.ModelPaths = l.folders(tree.Get("model_paths"), c.ModelPaths)
	c.MacroPaths = l.folders(tree.Get("macro_paths"), c.MacroPaths)
	c.Attach, c.Settings = l.TextMap(tree.Get("attach")), l.TextMap(tree.Get("settings"))
	maps.Copy(c.Vars, l.opts.Vars)
	l.oneDatabase = cmp.Or(tree.Get("database"), tree.Get("engines").Get(homeEngine).Get("database")) != nil
	if n := tree.Get("database"); n != nil {
		l.setHome(l.engine(nil, n), n.Pos)
	}
	for _, n := range l.Fields(tree.Get("engines")) {
		l.readEngine(n)
	}
	l.readFeeds(tree.Get("sources"))
	if _, known := c.Engines[c.DefaultEngine]; !known && c.DefaultEngine != homeEngine && len(c.Engines) > 0 {
		l.Fail(tree.Get("default_engine").Pos, "default_engine %q is not among the engines%s", c.DefaultEngine, kit.SuggestKey(c.DefaultEngine, c.Engines))
	}
}

func (l *loader) expectKeys(n *node.Node, keys node.Keys) {
	l.Expect(n, keys)
	l.Ignore(n, ": Interlace keeps its state and tables in the database itself", idleKeys...)
}

// readTree reads interlace.yaml, with the environment's values filled in.
func (l *loader) readTree() *node.Node {
	written := l.Files.Tree("interlace.yaml")
	if other := "interlace.yml"; !l.Files.Exists("interlace.yaml") {
		written = l.Files.Tree(other)
	} else if l.Files.Exists(other) {
		l.Warn(node.Pos{File: other}, "this file is not read, since there is an interlace.yaml")
	}
	tree := &node.Node{Kind: node.Map}
	for _, f := range l.Fields(written) {
		switch {
		case f.Key == "vars":
			l.readVars(f)
		case slices.Contains(configKeys.Vital, f.Key) || f.Key == "parallelism": // what is ignored needs no values
			f, _ = l.Env.ExpandPlain(f)
		}
		tree.Fields = append(tree.Fields, f)
	}
	l.expectKeys(tree, configKeys)
	return tree
}

func (l *loader) readVars(vars *node.Node) {
	for _, v := range l.Fields(vars) {
		l.Vars.Declare(v.Key)
		if _, overridden := l.opts.Vars[v.Key]; !overridden {
			v, l.Vars.Secrets[v.Key] = l.Env.ExpandPlain(v)
			l.Vars.Values[v.Key] = v.Value()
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
		case !l.Files.IsDir(dirs[i]) && !slices.Contains(absent, dirs[i]):
			l.Fail(n.Pos, "%s: there is no folder %q", n.Key, dir)
		}
	}
	return dirs
}

// readSQLBuild takes what the TOML files say of the whole project.
func (l *loader) readSQLBuild() {
	l.blocks.ReadSettings(l.opts.Target, l.opts.Vars)
	s := l.blocks.Settings
	l.config.Name = cmp.Or(s.Name, l.config.Name)
	l.config.Target = s.Target
	l.config.Parallelism = s.Parallelism
	for _, older := range []string{"sqlbuild_project.yml", "sqlbuild_project.yaml"} {
		if l.Files.Exists(older) && !l.Files.Exists(blockmodel.ProjectFile) {
			l.Fail(node.Pos{File: older}, "this older form of the configuration is not read: write it as %s", blockmodel.ProjectFile)
		}
	}
	l.readConnection(s.Adapter, s.Connection)
}
