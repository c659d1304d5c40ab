package project

import (
	"cmp"
	"slices"
	"time"

	"github.com/interlace-go/interlace/project/internal/blockmodel"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
	"github.com/interlace-go/interlace/project/internal/yamlmodel"
	"github.com/interlace-go/interlace/source"
)

var tableKeys = slices.Concat([]string{"table", "name", "types", "checks", "tags", "description"}, kit.TenancyKeys)

// readFeeds reads the sources of interlace.yaml, which are followed and stored,
// unlike those of sources/, which are read where they are.
func (l *loader) readFeeds(sources *node.Node) {
	l.feeds = l.Fields(sources)
	for _, n := range l.feeds {
		l.Only(n, "type", "database", "slot", "tables", "every")
		l.Choice(kit.Canonical(n.Get("type")), "postgres", "postgres")
		c := SourceConfig{DSN: l.Need(n, "database", "the source "+n.Key), Slot: l.Need(n, "slot", "the source "+n.Key)}
		for _, entry := range l.Items(n.Get("tables")) {
			table := l.tableOf(entry)
			if slices.Contains(c.Tables, table) {
				l.Fail(entry.Pos, "the table %s is listed twice", table)
			}
			c.Tables = append(c.Tables, table)
			if types := l.TextMap(entry.Get("types")); types != nil {
				c.Types = with(c.Types, table, types)
			}
		}
		if len(c.Tables) == 0 {
			l.Fail(n.Pos, "the source %s needs tables", n.Key)
		}
		l.config.Sources = with(l.config.Sources, n.Key, c)
	}
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

// tableOf reads an entry under tables: a table's name, or a map that has one.
func (l *loader) tableOf(entry *node.Node) string {
	table := entry.Text
	if entry.Is(node.Map) {
		l.Only(entry, tableKeys...)
		table = l.Text(entry.Get("table"))
	}
	if len(sqltext.Dotted(table)) == 0 {
		l.Fail(entry.Pos, "each of tables is a table's name, or a map with table")
	}
	return table
}

// declareFeed adds a model for each of a source's tables, by default named source.table.
func (l *loader) declareFeed(n *node.Node) {
	c := l.config.Sources[n.Key]
	if l.opts.Source == nil {
		l.Fail(n.Pos, "the source %s needs a driver: set project.Options.Source", n.Key)
		return
	}
	// Without a schedule a service would never read the slot, and the server's log would grow.
	every := cmp.Or(l.Duration(n.Get("every")), time.Minute)
	feed := source.New(n.Key, l.opts.Source(c))
	for i, entry := range l.Items(n.Get("tables")) {
		parts := sqltext.Dotted(c.Tables[i])
		d := l.NewDraft(entry.File)
		d.Header = entry
		d.Options = entry
		d.Label = cmp.Or(d.Text(entry.Get("name")), n.Key+"."+parts[len(parts)-1])
		d.Model = feed.Model(d.Label, c.Tables[i])
		d.Model.Schedule.Every = every
		d.Model.File = entry.File
		d.Model.Line = entry.Line
		d.Secrets = []kit.Secret{{Value: c.DSN}}
		d.Build = func() {
			d.Model.Tags = d.Strings(entry.Get("tags"))
			d.Model.Description = d.Text(entry.Get("description"))
			d.ReadTenancy()
			yamlmodel.ReadChecks(d)
		}
		l.blocks.Add(d, blockmodel.Source)
	}
}
