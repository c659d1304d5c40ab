package project

import (
	"cmp"
	"embed"
	"io/fs"
	"slices"

	"github.com/interlace-go/interlace/project/internal/blockmodel"
	"github.com/interlace-go/interlace/project/internal/directive"
	"github.com/interlace-go/interlace/project/internal/header"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
	"github.com/interlace-go/interlace/project/internal/unittest"
	"github.com/interlace-go/interlace/project/internal/yamlmodel"
)

// loader is one call of Load.
type loader struct {
	*kit.Project
	opts   Options
	config Config
	blocks *blockmodel.Project
	// oneDatabase is true if interlace.yaml names the database, for every target.
	oneDatabase bool
	// feeds are the entries under sources in interlace.yaml.
	feeds []*node.Node
	// python maps the key of each Python model to its file.
	python map[string]string
}

func newLoader(fsys fs.FS, opts Options) *loader {
	k := kit.NewProject(fsys, opts.LookupEnv)
	return &loader{Project: k, opts: opts, blocks: blockmodel.NewProject(k), python: map[string]string{}}
}

// load names everything first, so that any file can refer to any other.
func (l *loader) load() *Project {
	l.Files.Encoding = l.config.Encoding
	l.Engines = engines(l.config)
	l.blocks.Host = l.opts.host(Context{Target: l.config.Target, Vars: l.config.Vars})
	l.blocks.Catalog = cmp.Or(l.blocks.Catalog, kit.Stem(l.config.Database))
	l.blocks.SkipBinding = l.opts.NoSQLValidation
	l.declare()
	l.ReadMacros(l.config.MacroPaths)
	for _, f := range l.blocks.DeclareFunctions() {
		buildFunction(f)
		l.Absorb(f.Draft)
	}
	l.blocks.ReadDefinitions()
	audits := l.blocks.ReadAudits()
	for _, file := range l.Files.Find("lib", ".star") {
		l.Libs = append(l.Libs, kit.Stem(file))
	}
	for _, d := range l.blocks.Drafts() {
		if !d.Disabled && !d.Failed() {
			if d.Build(); !d.Failed() {
				d.BindModel()
			}
		}
	}
	l.blocks.InheritReplay()
	for _, audit := range audits {
		blockmodel.Attach(audit)
	}
	tests := unittest.Read(l.Project, l.blocks)
	p := l.assemble()
	p.tests = tests
	return p
}

func (l *loader) declare() {
	l.declareModels()
	for _, r := range l.blocks.DeclareSeeds() {
		r.Build = func() { l.buildSeed(r) }
	}
	for _, n := range l.feeds {
		l.declareFeed(n)
	}
	for _, r := range l.blocks.DeclareSources() {
		r.Build = func() { buildSource(r) }
	}
	l.requireProject()
	l.blocks.Index()
}

// requireProject keeps the wrong folder from passing for a project with no
// models, whose plan would remove them all.
func (l *loader) requireProject() {
	signs := slices.Concat(l.config.ModelPaths, l.config.MacroPaths, []string{"interlace.yaml", "interlace.yml", blockmodel.ProjectFile})
	if len(l.blocks.Drafts()) == 0 && !slices.ContainsFunc(signs, l.Files.Exists) {
		advice := ""
		if _, embedded := l.Files.FS.(embed.FS); embedded {
			advice = " In an embed.FS, reach it with fs.Sub."
		}
		l.Fail(node.Pos{File: modelFolder}, "there is no such folder, and no interlace.yaml: is this the project's root?%s", advice)
	}
}

func (l *loader) declareModels() {
	l.blocks.PlaceDefaults(l.config.ModelPaths)
	for _, root := range l.config.ModelPaths {
		for _, file := range l.Files.Find(root) {
			if kit.Extension(file) == ".sql" && !blockmodel.Scoped(file) {
				l.declareModel(root, file)
			} else if !l.blocks.AddScoped(file) {
				l.skip(root, file)
			}
		}
	}
	l.warnOfOtherLayouts()
}

func (l *loader) declareModel(root, file string) {
	d := l.NewDraft(file)
	d.Model.Name = kit.DottedName(root, file)
	resource := l.blocks.Add(d, blockmodel.Model)
	text, err := l.Files.Text(file)
	if !d.OK(d.Pos(), err) {
		return
	}
	f, err := header.Split(text, file)
	d.OK(d.Pos(), cmp.Or(l.refuseTemplate(sqltext.Source{Text: f.Body, At: f.At}), err))
	d.Header = f.Options
	d.Options = f.Options
	d.Body = sqltext.Source{Text: f.Body, At: f.At}
	d.Model.SQL = f.Body
	d.Model.Line = f.At.Line
	d.Model.Engine, d.Model.Dialect = l.Engines.Place("")
	switch f.Spelling {
	case header.YAML:
		yamlmodel.Declare(d)
	case header.Directives:
		directive.Declare(d, l.opts.Connector)
	case header.Block:
		blockmodel.DeclareModel(resource)
	}
}
