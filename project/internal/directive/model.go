// Package directive reads a model file whose header is comments such as -- @kind: merge.
package directive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/libcall"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// directives is a directive header, read.
type directives struct {
	*kit.Draft
	connector       libcall.Connector
	kind            string
	key             []string
	cursor, initial string
}

// Declare leaves the model to d.Build. The connector may be nil.
func Declare(d *kit.Draft, connector libcall.Connector) {
	d.Label = d.Model.Name
	d.Build = (&directives{Draft: d, connector: connector}).build
}

func (d *directives) build() {
	o, m := d.Options, &d.Model
	d.kind = d.Choice(o.Get("kind"), "table", "table", "append", "merge", "scd2", "tracked", "events")
	if len(d.Errors) == 0 {
		d.checkCompatibility()
	}
	if len(d.Errors) > 0 {
		return
	}
	m.Description, m.Contract = d.Text(o.Get("description")), interlace.ContractFloor
	if d.kind == "events" {
		d.events()
		return
	}
	if at := sqltext.Limit(m.SQL); at >= 0 {
		d.OK(d.Body.At, d.Body.Errorf(at, "LIMIT and OFFSET are not allowed in a model with directives: rank the rows with a window function and QUALIFY"))
		return
	}
	d.readKeys()
	m.Materialize = d.strategy()
	for _, n := range o.Fields {
		switch n.Key {
		case "constraint", "audit", "warning":
			d.rule(n)
		case "extension":
			d.extension(n)
		}
	}
	if o.Get("fetch") != nil {
		d.fetch()
	} else {
		d.query()
	}
}

// checkCompatibility applies the matrix of kinds and directives.
func (d *directives) checkCompatibility() {
	o := d.Options
	refuse := func(key, why string) {
		if n := o.Get(key); n != nil {
			d.Fail(n.Pos, "@%s %s", key, why)
		}
	}
	if d.kind == "events" {
		for _, n := range o.Fields {
			if n.Key != "kind" && n.Key != "description" {
				d.Fail(n.Pos, "@%s cannot be used with @kind: events: put it on a model that reads this one", n.Key)
			}
		}
		return
	}
	if need := map[string]string{"merge": "unique_key", "scd2": "unique_key", "tracked": "group_key"}[d.kind]; need != "" && o.Get(need) == nil {
		d.Fail(o.Get("kind").Pos, "@kind: %s needs @%s", d.kind, need)
	}
	if d.kind == "tracked" {
		refuse("unique_key", "cannot be used with @kind: tracked: use @group_key")
	} else {
		refuse("group_key", "needs @kind: tracked; merge and scd2 use @unique_key")
	}
	if d.kind == "scd2" {
		refuse("push", "cannot be used with @kind: scd2: push from a table model that selects the rows WHERE is_current")
	}
	if o.Get("fetch") != nil {
		refuse("push", "cannot be combined with @fetch: push from a model that reads this one")
	}
	if o.Get("incremental") == nil {
		refuse("incremental_initial", "needs @incremental")
	}
}

func (d *directives) readKeys() {
	o := d.Options
	d.key = d.columnList(o.Get("unique_key", "group_key"))
	if n := o.Get("unique_key"); n != nil && len(d.key) > 1 {
		d.Fail(n.Pos, "@unique_key takes exactly one column: make one from several in the query, or use @kind: tracked with @group_key")
	}
	if n := o.Get("incremental"); n != nil {
		columns := d.columnList(n)
		if len(columns) != 1 {
			d.Fail(n.Pos, "@incremental takes exactly one column")
			return
		}
		d.cursor, d.initial = columns[0], strings.Trim(cmp.Or(d.Text(o.Get("incremental_initial")), "1970-01-01T00:00:00Z"), `"'`)
	}
	d.Diff = interlace.DiffRules{Key: d.columnList(o.Get("unique_key")), Cursor: d.cursor}
}

func (d *directives) columnList(n *node.Node) []string {
	var names []string
	for _, item := range sqltext.Split(d.Text(n), ",") {
		name, ok := sqltext.Name(item)
		if !ok {
			d.Fail(n.Pos, "@%s: %s is not a column's name; put one that has spaces in double quotes", n.Key, item)
		}
		names = append(names, name)
	}
	return names
}

func (d *directives) strategy() materialize.Materializer {
	const nulls = materialize.NullsRefused
	switch d.kind {
	case "append":
		return materialize.Append{}
	case "merge":
		return materialize.Merge{Key: d.key, NullKeys: nulls}
	case "tracked":
		return materialize.Tracked{Key: d.key, NullKeys: nulls}
	case "scd2":
		return materialize.SCD{Key: d.key, NullKeys: nulls, Numbered: true}
	}
	return materialize.Replace{}
}

// query completes a model whose rows come from its SQL.
func (d *directives) query() {
	m := &d.Model
	d.RefuseForeignCalls()
	m.SQL, m.Delta = d.variables(), d.kind == "append" || d.kind == "merge"
	if d.cursor != "" {
		m.Materialize = materialize.Watermark{Column: d.cursor, Initial: d.initial, Strategy: m.Materialize}
	}
	maskings := d.columns()
	d.keepMasked(maskings)
	var calls []string
	for _, mask := range maskings {
		column := sqltree.DuckDB.Quote(mask.column)
		calls = append(calls, mask.macro+"("+column+") AS "+column)
	}
	if len(calls) > 0 && d.CanWrap(d.Options.Get("column").Pos, "masking") {
		m.SQL = kit.ReplaceColumns(m.SQL, calls)
	}
	d.layout()
	for name, body := range masks {
		if strings.Contains(sqltree.Fold(m.SQL), name) {
			d.Project.Macros.Supply(name, "CREATE MACRO "+name+"("+maskParameter+") AS "+body)
		}
	}
	if n := d.Options.Get("push"); n != nil {
		d.push(n)
	}
}

// variables fills in the project's, and leaves placeholders for those of @incremental.
func (d *directives) variables() string {
	return sqltext.Calls(d.FillVariables(d.Body), kit.GetVariable, func(_, name string, at node.Pos) string {
		if name = sqltree.Fold(name); d.cursor == "" || !slices.Contains(kit.IncrementalVariables, name) {
			return ""
		}
		if name == "incr_last_value" && d.kind != "append" && d.kind != "merge" {
			d.Warn(at, "with @kind: %s, rows that a filter on incr_last_value leaves out count as deleted", d.kind)
		}
		return " @@@" + name + " "
	})
}
