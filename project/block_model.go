package project

import (
	"cmp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

var (
	incrementalKeys = []string{
		"incremental_strategy", "cursor", "cursor_type", "cursor_grain", "cursor_start", "cursor_inputs", "lookback",
		"append_cursor_inclusive", "incremental_mode", "batch_size", "on_schema_change", "replay_on_change",
	}
	snapshotKeys = []string{
		"snapshot_strategy", "updated_at", "check_columns", "observed_at", "historical_input", "invalidate_hard_deletes",
		"valid_from_column", "valid_to_column", "initial_valid_from", "snapshot_full_refresh", "snapshot_schema_change",
	}
	customKeys = []string{"config", "placeholders"}
	blockKeys  = slices.Concat(incrementalKeys, snapshotKeys, customKeys, []string{
		"materialized", "tags", "description", "columns", "audits", "database", "schema", "alias", "pre_hooks", "post_hooks",
		"enabled", "contract", "sql_validation", "run_despite_unchanged", "unique_key",
		"row_diff_exclude_columns", "row_diff_tolerances",
	})
)

// declareBlock reads what of a MODEL header others need: its name, and whether it is enabled.
func (u *unit) declareBlock() {
	u.model.Name = u.label
	u.options = u.expandTyped(u.settings.options(u.model.File, u.own))
	u.model.Name = u.qualify(cmp.Or(u.Text(u.options.Get("alias")), u.label))
	u.disabled, u.build = !u.Bool(u.options.Get("enabled"), true), u.buildBlock
}

// qualify puts a name under the schema of u's options.
func (u *unit) qualify(name string) string {
	if schema := u.Text(u.options.Get("schema")); schema != "" && sqltree.Fold(schema) != "main" {
		return schema + "." + name
	}
	return name
}

func (u *unit) buildBlock() {
	o, m := u.options, &u.model
	if u.Only(u.own, blockKeys...); len(u.Errors) > 0 {
		return // the rest would only echo a misspelt key
	}
	m.Tags, m.Description = unique(u.Strings(o.Get("tags"))), u.Text(o.Get("description"))
	m.SkipBinding = !u.Bool(o.Get("sql_validation"), u.settings.validation) || !u.settings.analysis || u.opts.NoSQLValidation
	u.hooks(o.Get("pre_hooks"), interlace.BeforeWrite) // first, for the variables that they set
	u.blockQuery()
	m.Materialize = u.deliver(u.blockStrategy())
	for _, f := range u.Fields(o.Get("columns")) {
		u.Only(f, "type", "description", "audits")
		u.declareColumn(f.Key, f)
	}
	u.audit(o.Get("audits"), "")
	if u.enforceContract(); m.Contract == interlace.ContractExact {
		u.requireDeclared("unique_key", "cursor", "updated_at", "observed_at", "check_columns")
	} else {
		u.castColumns()
		u.requireColumns()
	}
	u.hooks(o.Get("post_hooks"), interlace.AfterWrite)
	u.blockDiff()
}

func (u *unit) blockQuery() {
	u.model.SQL, u.inputs = u.references(u.interpolate(u.body, false), u.model.Dialect)
	for _, input := range u.inputs {
		if input == u {
			u.Fail(u.body.At, "%w: the model refers to itself", interlace.ErrCycle)
		} else if !input.inFiles() {
			u.model.DependsOn = append(u.model.DependsOn, input.model.Name)
		}
	}
}

func (u *unit) declareColumn(name string, n *node.Node) {
	c := interlace.Column{Name: name, Type: u.typeName(n.Get("type")), Description: u.Text(n.Get("description"))}
	u.model.Columns = append(u.model.Columns, c)
	u.audit(n.Get("audits"), name)
}

func (u *unit) enforceContract() {
	u.model.Contract = interlace.ContractNone
	if n := u.options.Get("contract"); u.Choice(n, "none", "none", "enforced") == "enforced" {
		u.model.Contract = interlace.ContractExact
		if len(u.model.Columns) == 0 {
			u.Fail(n.Pos, "an enforced contract needs columns (K006)")
		}
	}
}

func (u *unit) requireDeclared(keys ...string) {
	var declared []string
	for _, c := range u.model.Columns {
		declared = append(declared, c.Name)
	}
	for _, key := range keys {
		n := u.options.Get(key)
		for _, column := range u.Strings(n) {
			if column != "*" && len(declared) > 0 && !containsFold(declared, column) {
				u.Fail(n.Pos, "%s names %s, which the enforced contract does not declare%s", key, column, node.Suggest(column, declared))
			}
		}
	}
}

func (u *unit) castColumns() {
	casts := castsOf(u.model.Columns)
	if len(casts) > 0 && u.canWrap(u.options.Get("columns").Pos, "casting typed columns") {
		u.model.SQL = replaceColumns(u.model.SQL, casts)
	}
}

// requireColumns has the planner find a declared column that the query lacks
// (K001). A cast finds a typed one already.
func (u *unit) requireColumns() {
	m := &u.model
	untyped := slices.ContainsFunc(m.Columns, func(c interlace.Column) bool { return c.Type == "" })
	// A floor binds the table, whose columns these may make differ from the query's.
	selective := u.options.Get("post_hooks") != nil || !slices.Contains(builtInMaterializations, u.materialized()) ||
		u.materialized() == "incremental" && strings.EqualFold(u.Text(u.options.Get("on_schema_change")), "ignore")
	if !untyped || selective || !u.settings.analysis || u.options.Get("contract") != nil {
		return
	}
	m.Contract = interlace.ContractFloor
	for i := range m.Columns {
		m.Columns[i].Type = "" // the casts hold the types, and an older table may have wider ones
	}
}

// canWrap reports whether the query can go inside one of ours, and records why not.
func (u *unit) canWrap(at node.Pos, what string) bool {
	switch {
	case u.model.Dialect != sqltree.DuckDB:
		u.Fail(at, "%s needs the default dialect: do it in the query", what)
	case len(sqltext.Split(u.model.SQL, ";")) > 1:
		u.Fail(u.body.At, "a model is exactly one statement")
	default:
		return true
	}
	return false
}

func castsOf(columns []interlace.Column) []string {
	var casts []string
	for _, c := range columns {
		if name := sqltree.DuckDB.Quote(c.Name); c.Type != "" {
			casts = append(casts, "CAST("+name+" AS "+c.Type+") AS "+name)
		}
	}
	return casts
}

// replaceColumns leaves each line of the query at its number.
func replaceColumns(query string, replacements []string) string {
	if len(replacements) == 0 {
		return query
	}
	return "SELECT * REPLACE (" + strings.Join(replacements, ", ") + ") FROM (" + sqltext.Trim(query) + ") AS q"
}

// otherDatabase returns the database of u's options, unless that is the home.
func (u *unit) otherDatabase() *node.Node {
	if n := u.options.Get("database"); n != nil && !strings.EqualFold(u.Text(n), u.homeCatalog()) {
		return n
	}
	return nil
}

// deliver sends a model with another database there.
func (u *unit) deliver(strategy materialize.Materializer) materialize.Materializer {
	n := u.otherDatabase()
	if n == nil {
		return strategy
	}
	if _, isView := strategy.(materialize.View); isView {
		u.Fail(n.Pos, "a view cannot be made in another database: use materialized table, or drop database")
	}
	schema := cmp.Or(u.Text(u.options.Get("schema")), "main")
	table := cmp.Or(u.Text(u.options.Get("alias")), u.label)
	return materialize.External{Table: engine.Name{Catalog: n.Text, Schema: schema, Table: table}, Strategy: strategy}
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(s string) bool { return sqltree.Fold(s) == sqltree.Fold(name) })
}

// unique drops repeats and keeps the order.
func unique(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeat := seen[name]
		seen[name] = true
		return repeat
	})
}
