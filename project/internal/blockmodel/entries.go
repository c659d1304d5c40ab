package blockmodel

import (
	"maps"
	"slices"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

// entries returns the named maps under a key in the YAML files of the folder of that name.
func (p *Project) entries(dir string) []*node.Node {
	var entries []*node.Node
	for _, file := range p.kit.Files.Find(dir, ".yml", ".yaml") {
		tree := p.kit.Files.Tree(file)
		p.kit.Only(tree, dir, "version", "dlt_sources")
		p.kit.Ignore(tree, ": Interlace runs no loaders, so declare the tables that they fill under sources", "dlt_sources")
		for _, n := range p.kit.Items(tree.Get(dir)) {
			if p.kit.Need(n, "name", "each entry under "+dir) != "" {
				entries = append(entries, n)
			}
		}
	}
	return entries
}

// DeclareSeeds adds a resource for each file below seeds/, and returns them.
func (p *Project) DeclareSeeds() (seeds []*Resource) {
	declared := map[string]*node.Node{}
	for _, n := range p.entries("seeds") {
		name := sqltree.Fold(n.Get("name").Text)
		if first := declared[name]; first != nil {
			p.kit.Fail(n.Pos, "duplicate seed %s: it is declared at %s too", name, first.Pos)
		}
		declared[name] = n
	}
	unused, files := maps.Clone(declared), []string{}
	for _, file := range p.kit.Files.Find("seeds", ".csv", ".tsv") {
		r := p.Add(p.kit.NewDraft(file), Seed)
		r.Options = &node.Node{Kind: node.Map}
		for _, key := range []string{"schema", "database"} {
			if f := p.Settings.defaults.Get(key); f != nil {
				r.Options.Set(f)
			}
		}
		r.Header = declared[sqltree.Fold(r.Label)]
		r.Options = r.expandTyped(layer(r.Options, r.Header))
		r.Model.Name = r.qualify(r.Label)
		seeds = append(seeds, r)
		files = append(files, r.Label)
		delete(unused, sqltree.Fold(r.Label))
	}
	for _, name := range slices.Sorted(maps.Keys(unused)) {
		p.kit.Fail(unused[name].Pos, "the seed %s has no file %[1]s.csv below seeds/%s", name, node.Suggest(name, files))
	}
	return seeds
}

// DeclareSources adds a resource for each entry below sources/, and returns them.
func (p *Project) DeclareSources() (sources []*Resource) {
	taken := map[string]bool{}
	for _, r := range p.resources {
		taken[kit.Key(r.Model.Name)] = true
	}
	for _, n := range p.entries("sources") {
		r := p.Add(p.kit.NewDraft(n.File), Source)
		r.Label = r.Text(n.Get("name"))
		r.Header, r.Model.Name, r.Model.Line = n, r.Label, n.Line
		if taken[kit.Key(r.Label)] { // a model is often named after the source that it reads
			r.Model.Name = "sources." + r.Label
		}
		r.Body = r.Source(n.Get("expression"))
		r.Options = r.expandTyped(n)
		if loaded := n.Get("loader", "ingestr") != nil || r.Bool(n.Get("managed"), false); loaded {
			r.Warn(n.Pos, "the loader of %s is not run: the source reads its table as it is", r.Label)
			if schema := p.Settings.loaderSchema; schema != nil && n.Get("schema", "expression") == nil {
				schema = r.expandTyped(schema)
				schema.Key = "schema"
				r.Options.Set(schema)
			}
		}
		sources = append(sources, r)
	}
	return sources
}

// ReadEntry reads the columns, audits and contract of a seed or source into its model.
func ReadEntry(r *Resource) {
	for _, n := range r.Items(r.Options.Get("columns")) {
		r.Only(n, append([]string{"name"}, columnKeys...)...)
		r.declareColumn(r.Need(n, "name", "each column"), n)
	}
	r.Ignore(r.Options, " in Interlace", "meta")
	auditReader{r}.read(r.Options.Get("audits"), "")
	r.enforceContract()
}

// DeclareFunctions claims the name of each scalar function, and returns them.
func (p *Project) DeclareFunctions() (scalar []*Resource) {
	for _, file := range p.kit.Files.Find("functions", ".sql") {
		r := p.ReadFile(file, "FUNCTION")
		r.Only(r.Header, "arguments", "returns", "description", "tags", "schema", "database")
		if returns := r.Header.Get("returns"); returns.Is(node.Call) && returns.Text == "table" {
			p.tableFunctions[sqltree.Fold(r.Label)] = true
			r.Warn(returns.Pos, "table functions are not created in the warehouse: write it as a model")
		} else if len(r.Errors) == 0 {
			p.kit.Claim(r.Label, r.Pos())
			scalar = append(scalar, r)
			continue
		}
		p.kit.Absorb(r.Draft)
	}
	return scalar
}
