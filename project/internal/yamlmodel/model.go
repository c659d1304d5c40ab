// Package yamlmodel reads a model file that has a /* interlace: */ header, or none.
package yamlmodel

import (
	"cmp"
	"strings"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project/internal/header"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
)

// reader is a draft with a YAML header.
type reader struct{ *kit.Draft }

// Declare names the model, and leaves the rest to d.Build.
func Declare(d *kit.Draft) {
	d.Model.Name = cmp.Or(d.Text(d.Header.Get("name")), d.Model.Name)
	d.Label = d.Model.Name
	d.Build = reader{d}.build
}

func (r reader) build() {
	o, m := r.Options, &r.Model
	r.Expect(o, header.YAMLKeys)
	r.Refuse(o, "does nothing for a SQL model: use strategy: incremental with time_column", "cursor")
	r.RefuseForeignCalls()
	m.Engine, m.Dialect = r.Project.Engines.Place(r.Text(o.Get("engine")))
	m.Dialect = kit.ReadDialect(&r.Reader, o.Get("dialect"), m.Dialect)
	m.Materialize = r.readOutput()
	m.DependsOn, m.Environments = r.Strings(o.Get("depends_on")), r.Strings(o.Get("environments"))
	m.Tags, m.Owner, m.Description = r.Strings(o.Get("tags")), r.Text(o.Get("owner")), r.Text(o.Get("description"))
	m.Probe, m.Timeout, m.Retries = r.Text(o.Get("probe")), r.Duration(o.Get("timeout")), r.Int(o.Get("retries"), 0)
	m.History = map[string]interlace.HistoryPolicy{
		"forward": interlace.HistoryForward, "discard": interlace.HistoryDiscard,
	}[r.Choice(o.Get("history"), "", "forward", "discard")]
	r.ReadTenancy()
	m.Columns = r.readColumns(o.Get("columns"))
	m.Schedule = r.readSchedule(o.Get("schedule"))
	ReadChecks(r.Draft)
	r.Diff = interlace.DiffRules{Key: r.Strings(o.Get("key")), Cursor: r.Text(o.Get("time_column"))}
}

// readColumns reads [a, b], {a: BIGINT, b: null}, {a: {type: BIGINT, description: text}},
// a list of such maps, or a list of {name: a, type: BIGINT, description: text}.
func (r reader) readColumns(n *node.Node) []interlace.Column {
	var columns []interlace.Column
	for _, item := range r.Items(n) {
		switch {
		case !item.Is(node.Map):
			columns = append(columns, interlace.Column{Name: r.Text(item)})
		case n.Is(node.List) && item.Get("name").Is(node.String) && item.Get("type", "description") != nil:
			columns = append(columns, r.readColumn(item.Get("name").Text, item, "name"))
		default:
			for _, f := range item.Fields {
				columns = append(columns, r.readColumn(f.Key, f))
			}
		}
	}
	return columns
}

func (r reader) readColumn(name string, n *node.Node, otherKeys ...string) interlace.Column {
	c, typ := interlace.Column{Name: name}, n
	if n.Is(node.Map) {
		r.Only(n, append(otherKeys, "type", "description")...)
		c.Description = r.Text(n.Get("description"))
		typ = n.Get("type")
	}
	if typ != nil && strings.Count(typ.Text, "(") > strings.Count(typ.Text, ")") {
		r.Fail(typ.Pos, `within { }, YAML ends a value at a comma: quote the type, as in "DECIMAL(9,2)"`)
	} else {
		c.Type = r.TypeName(typ)
	}
	return c
}

func (r reader) readSchedule(n *node.Node) interlace.Schedule {
	r.Only(n, "cron", "every", "timezone")
	s := interlace.Schedule{Cron: r.Text(n.Get("cron")), TimeZone: r.Text(n.Get("timezone")), Every: r.Duration(n.Get("every"))}
	if n.Is(node.Map) && (n.Get("cron") == nil) == (n.Get("every") == nil) {
		r.Fail(n.Pos, "a schedule needs either cron or every, and not both")
	}
	if s.Cron != "" && len(strings.Fields(s.Cron)) != 5 && !strings.HasPrefix(s.Cron, "@") {
		r.Fail(n.Pos, "cron must have five fields, as in \"0 3 * * *\", not %q", s.Cron)
	}
	if _, err := time.LoadLocation(s.TimeZone); err != nil {
		r.Fail(n.Pos, "timezone: %w", err)
	}
	return s
}
