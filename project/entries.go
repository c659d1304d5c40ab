package project

import (
	"cmp"
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/project/internal/blockmodel"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/seed"
)

var (
	sourceKeys = []string{
		"name", "database", "schema", "table", "expression", "description", "columns", "audits", "contract", "type_enforcement", "freshness", "tags", "meta",
	}
	seedKeys = []string{"name", "description", "columns", "audits", "tags", "database", "schema", "csv_settings", "meta"}
	// loaderKeys say how another program fills the table.
	loaderKeys = []string{"loader", "managed", "ingestr", "write_strategy", "cursor_column", "unique_key", "load_batch_size"}
)

func buildSource(r *blockmodel.Resource) {
	o := r.Options
	r.Only(o, slices.Concat(sourceKeys, loaderKeys, kit.TenancyKeys)...)
	blockmodel.ReadEntry(r)
	s := Source{
		Name: r.Model.Name, Expression: r.SQL(r.Source(o.Get("expression"))), Description: r.Text(o.Get("description")),
		Table:   engine.Name{Catalog: r.Text(r.OtherDatabase()), Schema: r.Text(o.Get("schema")), Table: r.Text(o.Get("table"))},
		Columns: slices.Clone(r.Model.Columns), Contract: r.Model.Contract == interlace.ContractExact, Checks: r.Model.Checks,
	}
	if s.Expression == "" {
		s.Table.Table = cmp.Or(s.Table.Table, r.Label)
	}
	if !r.Bool(o.Get("type_enforcement"), true) && !s.Contract {
		for i := range s.Columns {
			s.Columns[i].Type = ""
		}
	}
	readFreshness(r, &s, o.Get("freshness"))
	adopt(r, s.Model())
}

func readFreshness(r *blockmodel.Resource, s *Source, n *node.Node) {
	r.Only(n, "strategy", "column", "query", "type", "lag_tolerance", "filter", "age_policy")
	r.Ignore(n, ": any change in freshness refreshes the readers", "lag_tolerance", "filter")
	r.Ignore(n, ": use the audit freshness", "age_policy")
	r.Choice(n.Get("type"), "", "timestamp", "integer", "string")
	implied := "adapter"
	if given := n.Get("column", "query"); given != nil {
		implied = map[string]string{"column": "column", "query": "sql"}[given.Key]
	}
	switch r.Choice(n.Get("strategy"), implied, "adapter", "column", "sql") {
	case "column":
		s.FreshnessColumn = r.Need(n, "column", "the freshness strategy column")
		r.Refuse(n, "needs strategy: sql", "query")
	case "sql":
		r.Need(n, "query", "the freshness strategy sql")
		s.FreshnessQuery = r.SQL(r.Source(n.Get("query")))
	default:
		r.Refuse(n, "needs strategy: column or strategy: sql", "column", "query")
	}
}

// adopt takes a model that a public constructor made.
func adopt(r *blockmodel.Resource, m interlace.Model) {
	if r.OK(r.Pos(), m.Err) {
		m.File, m.Line, m.Checks, m.Tags = r.Model.File, r.Model.Line, r.Model.Checks, r.Strings(r.Options.Get("tags"))
		m.Engine, _ = r.Project.Engines.Place("")
		r.Model = m
		r.ReadTenancy()
	}
}

func (l *loader) buildSeed(r *blockmodel.Resource) {
	o := r.Options
	r.Only(r.Header, slices.Concat(seedKeys, kit.TenancyKeys)...)
	if n := r.OtherDatabase(); n != nil {
		r.Fail(n.Pos, "a seed is stored in the home database: deliver it to %s with a model that reads it", n.Text)
	}
	blockmodel.ReadEntry(r)
	s := Seed{Name: r.Model.Name, Columns: r.Model.Columns, Description: r.Text(o.Get("description")), Settings: map[string]any{}}
	if n := o.Get("csv_settings"); n != nil {
		for _, f := range r.Fields(n) {
			if s.Settings[f.Key] = f.Value(); f.Key == "na_values" {
				s.Settings[f.Key] = asWritten(f).Value()
			}
		}
		err := seed.CheckSettings(s.Settings)
		r.OK(n.Pos, err)
	}
	if len(r.Errors) > 0 {
		return
	}
	m, warnings := readSeed(l.Files.FS, r.Model.File, s, l.config.Encoding, l.opts.CacheDir)
	for _, w := range warnings {
		r.Warn(node.Pos{File: r.Model.File, Line: w.Line}, "%s", w.Message)
	}
	r.Model.Line = m.Line
	adopt(r, m)
}

// asWritten returns a copy of n whose scalars are text, so that 1.50 and True
// keep the spelling that a file is compared with.
func asWritten(n *node.Node) *node.Node {
	out := *n
	if n.Text != "" {
		out.Kind = node.String
	}
	out.Items, out.Fields = slices.Clone(n.Items), slices.Clone(n.Fields)
	for _, children := range [][]*node.Node{out.Items, out.Fields} {
		for i, child := range children {
			children[i] = asWritten(child)
		}
	}
	return &out
}
