package project

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// refuseForeignCalls explains calls that belong to another kind of model.
func (u *unit) refuseForeignCalls() {
	sqltext.Calls(u.body, append([]string{"__udf"}, referenceCalls...), func(call, _ string, at node.Pos) string {
		u.Fail(at, "%s needs a MODEL (...); header: add one, or write the plain name", call)
		return ""
	})
	if name, at := sqltext.TableCall(u.body.Text, u.libs); at >= 0 {
		u.OK(u.body.At, u.body.Errorf(at, "%s is a lib, which only a @fetch model can call: read that model's table here", name))
	}
}

func (d *directives) fetch() {
	at := d.options.Get("fetch").Pos
	call, fields, err := sqltext.ParseFetch(d.body)
	if !d.OK(at, err) {
		return
	}
	f := Fetch{LibCall: LibCall(call), Kind: d.kind, Fields: publicFields(fields), Initial: d.initial}
	d.requireFields(f.Fields)
	if d.cursor != "" {
		f.Cursor = d.fetchCursor(f.Fields)
	}
	d.model.SQL, d.model.Cursor = "", f.Cursor
	masked := d.fetchMasks(f.Fields)
	d.layout()
	d.connect(at, "@fetch", func(c Connector) error { return c.Fetch(&d.model, f) })
	if len(masked) > 0 {
		d.model.Materialize = decorated{inner: d.model.Materialize, digest: digest(masked), columns: masked}
	}
}

// fetchMasks returns the SQL for each masked column. There is no query in
// which to expand a macro, so only the supplied ones can serve.
func (d *directives) fetchMasks(fields []Field) map[string]string {
	masked := map[string]string{}
	for _, m := range d.columns() {
		body, supplied := masks[m.macro]
		switch names := fieldNames(fields); {
		case !supplied || d.macros.has(m.macro) || !d.config.onDuckDB(d.model.Engine):
			d.Fail(m.at, "a @fetch model can use only the supplied masks, on DuckDB: apply %s in the lib", m.macro)
		case !containsFold(names, m.column):
			d.Fail(m.at, "@column names %s, which the model does not select%s", m.column, node.Suggest(m.column, names))
		}
		masked[sqltree.Fold(m.column)] = strings.ReplaceAll(body, maskParameter, sqltree.DuckDB.Quote(m.column))
	}
	return masked
}

// fetchCursor returns the column that @incremental names, by its alias or its source field.
func (d *directives) fetchCursor(fields []Field) string {
	for _, name := range []func(Field) string{func(f Field) string { return f.Name }, func(f Field) string { return f.Source }} {
		if i := slices.IndexFunc(fields, func(f Field) bool { return sqltree.Fold(name(f)) == sqltree.Fold(d.cursor) }); i >= 0 {
			return fields[i].Name
		}
	}
	d.Fail(d.options.Get("incremental").Pos, "@incremental names %s, which the model does not select%s", d.cursor, node.Suggest(d.cursor, fieldNames(fields)))
	return ""
}

func (d *directives) push(n *node.Node) {
	call, err := sqltext.ParseCall(d.source(n))
	d.OK(n.Pos, err)
	fields, err := sqltext.ParsePush(d.body)
	if !d.OK(n.Pos, err) {
		return
	}
	p := Push{LibCall: LibCall(call), Kind: d.kind, Keys: d.key, Fields: publicFields(fields)}
	d.requireFields(p.Fields)
	d.connect(n.Pos, "@push", func(c Connector) error { return c.Push(&d.model, p) })
}

func (d *directives) events() {
	at := d.options.Get("kind").Pos
	if fields, err := sqltext.ParseEvents(d.body); d.OK(at, err) {
		d.model.SQL = ""
		d.connect(at, "@kind: events", func(c Connector) error { return c.Events(&d.model, Events{Fields: publicFields(fields)}) })
	}
}

func (d *directives) requireFields(fields []Field) {
	names := fieldNames(fields)
	for _, key := range d.key {
		if n := d.options.Get("unique_key", "group_key"); !containsFold(names, key) {
			d.Fail(n.Pos, "@%s names %s, which the model does not select%s", n.Key, key, node.Suggest(key, names))
		}
	}
}

// connect hands a valid model to the host's connector.
func (d *directives) connect(at node.Pos, what string, complete func(Connector) error) {
	switch {
	case len(d.Errors) > 0:
	case d.opts.Connector == nil:
		d.Fail(at, "%s needs a connector: set project.Options.Connector (see package connector)", what)
	default:
		if err := safely(what, func() error { return complete(d.opts.Connector) }); err != nil {
			d.Fail(at, "%w", err)
		}
	}
}

func publicFields(fields []sqltext.Field) []Field {
	out := make([]Field, len(fields))
	for i, f := range fields {
		out[i] = Field(f)
	}
	return out
}

func fieldNames(fields []Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}
