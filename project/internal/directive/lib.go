package directive

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/libcall"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

func (d *directives) fetch() {
	at := d.Options.Get("fetch").Pos
	call, fields, err := sqltext.ParseFetch(d.Body)
	if !d.OK(at, err) {
		return
	}
	f := libcall.Fetch{LibCall: call, Kind: d.kind, Fields: fields, Initial: d.initial}
	d.requireFields(f.Fields)
	if d.cursor != "" {
		f.Cursor = d.fetchCursor(f.Fields)
	}
	d.Model.SQL, d.Model.Cursor = "", f.Cursor
	maskings := d.columns()
	columns := d.fetchMasks(maskings, f.Fields)
	d.layout()
	d.connect(at, "@fetch", func(c libcall.Connector) error { return c.Fetch(&d.Model, f) })
	if len(columns) > 0 {
		d.Model.Materialize = kit.Decorate(d.Model.Materialize, kit.Digest(columns), nil, columns)
	}
	d.keepMasked(maskings)
}

// fetchMasks returns the SQL for each masked column. There is no query in
// which to expand a macro, so only the supplied ones can serve.
func (d *directives) fetchMasks(maskings []masking, fields []libcall.Field) map[string]string {
	columns := map[string]string{}
	for _, m := range maskings {
		switch names := fieldNames(fields); {
		case !m.supplied || !d.Project.Engines.OnDuckDB(d.Model.Engine):
			d.Fail(m.at, "a @fetch model can use only the supplied masks, on DuckDB: apply %s in the lib", m.macro)
		case !kit.ContainsFold(names, m.column):
			d.Fail(m.at, "@column names %s, which the model does not select%s", m.column, node.Suggest(m.column, names))
		}
		columns[sqltree.Fold(m.column)] = strings.ReplaceAll(masks[m.macro], maskParameter, sqltree.DuckDB.Quote(m.column))
	}
	return columns
}

// fetchCursor returns the column that @incremental names, by its alias or its source field.
func (d *directives) fetchCursor(fields []libcall.Field) string {
	for _, name := range []func(libcall.Field) string{func(f libcall.Field) string { return f.Name }, func(f libcall.Field) string { return f.Source }} {
		if i := slices.IndexFunc(fields, func(f libcall.Field) bool { return sqltree.Fold(name(f)) == sqltree.Fold(d.cursor) }); i >= 0 {
			return fields[i].Name
		}
	}
	d.Fail(d.Options.Get("incremental").Pos, "@incremental names %s, which the model does not select%s", d.cursor, node.Suggest(d.cursor, fieldNames(fields)))
	return ""
}

func (d *directives) push(n *node.Node) {
	call, err := sqltext.ParseCall(d.Source(n))
	d.OK(n.Pos, err)
	fields, err := sqltext.ParsePush(d.Body)
	if !d.OK(n.Pos, err) {
		return
	}
	p := libcall.Push{LibCall: call, Kind: d.kind, Keys: d.key, Fields: fields}
	d.requireFields(p.Fields)
	d.connect(n.Pos, "@push", func(c libcall.Connector) error { return c.Push(&d.Model, p) })
}

func (d *directives) events() {
	at := d.Options.Get("kind").Pos
	if fields, err := sqltext.ParseEvents(d.Body); d.OK(at, err) {
		d.Model.SQL = ""
		d.connect(at, "@kind: events", func(c libcall.Connector) error { return c.Events(&d.Model, libcall.Events{Fields: fields}) })
	}
}

func (d *directives) requireFields(fields []libcall.Field) {
	names := fieldNames(fields)
	for _, key := range d.key {
		if n := d.Options.Get("unique_key", "group_key"); !kit.ContainsFold(names, key) {
			d.Fail(n.Pos, "@%s names %s, which the model does not select%s", n.Key, key, node.Suggest(key, names))
		}
	}
}

// connect hands a valid model to the host's connector.
func (d *directives) connect(at node.Pos, what string, complete func(libcall.Connector) error) {
	switch {
	case len(d.Errors) > 0:
	case d.connector == nil:
		d.Fail(at, "%s needs a connector: set project.Options.Connector (see package connector)", what)
	default:
		if err := kit.Safely(what, func() error { return complete(d.connector) }); err != nil {
			d.Fail(at, "%w", err)
		}
	}
}

func fieldNames(fields []libcall.Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}
