package project

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// directives is a directive header, read.
type directives struct {
	*unit
	kind            string
	key             []string
	cursor, initial string
}

func (u *unit) buildDirectives() {
	o, m := u.options, &u.model
	d := directives{unit: u, kind: u.Choice(o.Get("kind"), "table", "table", "append", "merge", "scd2", "tracked", "events")}
	if len(u.Errors) == 0 {
		d.checkCompatibility()
	}
	if len(u.Errors) > 0 {
		return
	}
	m.Description, m.Contract = u.Text(o.Get("description")), interlace.ContractFloor
	if d.kind == "events" {
		d.events()
		return
	}
	if at := sqltext.Limit(m.SQL); at >= 0 {
		u.OK(u.body.At, u.body.Errorf(at, "LIMIT and OFFSET are not allowed in a model with directives: rank the rows with a window function and QUALIFY"))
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
	o := d.options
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
	o := d.options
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
	d.setDiff(interlace.DiffRules{Key: d.columnList(o.Get("unique_key")), Cursor: d.cursor})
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
	m := &d.model
	d.refuseForeignCalls()
	m.SQL, m.Delta = d.variables(), d.kind == "append" || d.kind == "merge"
	if d.cursor != "" {
		m.Materialize = materialize.Watermark{Column: d.cursor, Initial: d.initial, Strategy: m.Materialize}
	}
	var masked []string
	for _, mask := range d.columns() {
		column := sqltree.DuckDB.Quote(mask.column)
		masked = append(masked, mask.macro+"("+column+") AS "+column)
	}
	if len(masked) > 0 && d.canWrap(d.options.Get("column").Pos, "masking") {
		m.SQL = replaceColumns(m.SQL, masked)
	}
	d.layout()
	for name := range masks {
		if strings.Contains(sqltree.Fold(m.SQL), name) {
			d.masks = append(d.masks, name)
		}
	}
	if n := d.options.Get("push"); n != nil {
		d.push(n)
	}
}

// variables fills in the project's, and leaves placeholders for those of @incremental.
func (d *directives) variables() string {
	return sqltext.Calls(d.fillVariables(d.body), getVariable, func(_, name string, at node.Pos) string {
		if name = sqltree.Fold(name); d.cursor == "" || !slices.Contains(incrementalVariables, name) {
			return ""
		}
		if name == "incr_last_value" && d.kind != "append" && d.kind != "merge" {
			d.Warn(at, "with @kind: %s, rows that a filter on incr_last_value leaves out count as deleted", d.kind)
		}
		return " @@@" + name + " "
	})
}

func (d *directives) setMeta(key, value string) {
	if d.model.Meta == nil {
		d.model.Meta = map[string]string{}
	}
	d.model.Meta[key] = value
}

const columnPattern = `(?:[\pL_][\pL\pN_]*|"(?:[^"]|"")+")`

var layoutHints = map[string]*regexp.Regexp{
	"sorted_by":      regexp.MustCompile(`(?i)^` + columnPattern + `(\s+(asc|desc))?(\s+nulls\s+(first|last))?$`),
	"partitioned_by": regexp.MustCompile(`(?i)^(` + columnPattern + `|(year|month|day|hour)\(\s*` + columnPattern + `\s*\)|bucket\(\s*[1-9]\d*\s*,\s*` + columnPattern + `\s*\))$`),
}

// layout applies the one hint that can be: the order of a table that is written whole.
func (d *directives) layout() {
	for key, form := range layoutHints {
		n := d.options.Get(key)
		if n == nil {
			continue
		}
		items := sqltext.Split(n.Text, ",")
		if len(items) == 0 || slices.ContainsFunc(items, func(item string) bool { return !form.MatchString(item) }) {
			d.Fail(n.Pos, "@%s takes columns; @partitioned_by also year(c), month(c), day(c), hour(c) and bucket(N, c)", key)
			continue
		}
		d.setMeta(key, strings.Join(items, ", "))
		switch m := &d.model; {
		case key == "partitioned_by":
			d.Warn(n.Pos, "@partitioned_by is recorded but not applied: Interlace does not partition tables")
		case d.kind != "table" || m.SQL == "" || m.Dialect != sqltree.DuckDB || !d.config.onDuckDB(m.Engine):
			d.Warn(n.Pos, "@sorted_by is recorded but not applied: only a SQL model of kind table on DuckDB is stored in order")
		case d.canWrap(n.Pos, "@sorted_by"):
			m.SQL = "SELECT * FROM (" + sqltext.Trim(m.SQL) + ") AS q ORDER BY " + m.Meta[key]
		}
	}
}

var extensionForm = regexp.MustCompile(`(?i)^(\w+)(?:\s+FROM\s+(\w+|'[^']+'))?$`)

func (d *directives) extension(n *node.Node) {
	found := extensionForm.FindStringSubmatch(n.Text)
	if found == nil {
		d.Fail(n.Pos, "write @extension: name, or @extension: name FROM repository")
		return
	}
	d.model.Hooks = append(d.model.Hooks, interlace.Hook{
		Name: "extension " + found[1], Phase: interlace.BeforeWrite, Version: n.Text, Func: loadExtension(found[1], found[2]),
	})
}

// loadExtension downloads only what is neither linked in nor installed.
func loadExtension(name, repository string) func(context.Context, *interlace.HookContext) error {
	return func(ctx context.Context, hc *interlace.HookContext) error {
		rows, err := hc.Tx.Query(ctx, "SELECT 1 FROM duckdb_extensions() WHERE extension_name = lower(?) AND (loaded OR installed)", name)
		if err != nil {
			return err
		}
		present := rows.Next()
		if err := cmp.Or(rows.Err(), rows.Close()); err != nil {
			return err
		}
		quoted := hc.Tx.Dialect().Quote(name)
		if !present {
			if _, err := hc.Tx.Exec(ctx, "INSTALL "+quoted+" FROM "+cmp.Or(repository, "core")); err != nil {
				return err
			}
		}
		_, err = hc.Tx.Exec(ctx, "LOAD "+quoted)
		return err
	}
}
