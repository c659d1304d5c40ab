package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/header"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// buildYAML reads a /* interlace: */ header, or the lack of any.
func (u *unit) buildYAML() {
	o, m := u.options, &u.model
	u.Expect(o, header.YAMLKeys...)
	u.Refuse(o, "is for Go models: in SQL, use strategy: incremental with time_column", "cursor")
	u.refuseForeignCalls()
	m.Engine, m.Dialect = u.config.place(u.Text(o.Get("engine")))
	m.Dialect = readDialect(&u.Reader, o.Get("dialect"), m.Dialect)
	m.Materialize = u.yamlOutput()
	m.DependsOn, m.Environments = u.Strings(o.Get("depends_on")), u.Strings(o.Get("environments"))
	m.Tags, m.Owner, m.Description = u.Strings(o.Get("tags")), u.Text(o.Get("owner")), u.Text(o.Get("description"))
	m.Probe, m.Timeout, m.Retries = u.Text(o.Get("probe")), u.Duration(o.Get("timeout")), u.Int(o.Get("retries"), 0)
	m.History = map[string]interlace.HistoryPolicy{
		"forward": interlace.HistoryForward, "discard": interlace.HistoryDiscard,
	}[u.Choice(o.Get("history"), "", "forward", "discard")]
	m.Columns = u.yamlColumns(o.Get("columns"))
	m.Schedule = u.yamlSchedule(o.Get("schedule"))
	for _, n := range u.Items(o.Get("checks")) {
		u.yamlCheck(n)
	}
	u.setDiff(interlace.DiffRules{Key: u.Strings(o.Get("key")), Cursor: u.Text(o.Get("time_column"))})
}

func (u *unit) yamlOutput() materialize.Materializer {
	o := u.options
	output := u.Choice(o.Get("materialise"), "virtual", "virtual", "view", "ephemeral", "table", "file", "statement")
	strategy := u.Choice(o.Get("strategy"), "replace",
		"replace", "append", "merge", "full_merge", "hash_merge", "delete_insert", "tracked", "incremental", "scd")
	if len(u.Errors) > 0 {
		return nil
	}
	if output != "table" {
		u.Refuse(o, "needs materialise: table", "target")
	}
	if output != "file" {
		u.Refuse(o, "needs materialise: file", "path", "format")
	}
	u.warnOfIdleKeys(output, strategy)
	switch {
	case output == "table":
		return materialize.External{Table: u.yamlTarget(), Strategy: u.yamlStrategy(strategy)}
	case output == "virtual" && strategy == "append":
		u.Fail(o.Get("strategy").Pos, "strategy: append needs materialise: table with a target; for a table of the warehouse's own, use merge or incremental")
	case output == "virtual":
		return u.yamlStrategy(strategy)
	case strategy != "replace" && (output == "view" || output == "ephemeral"):
		u.Warn(o.Get("strategy").Pos, "strategy has no effect with materialise: %s", output)
	case strategy != "replace":
		u.Fail(o.Get("strategy").Pos, "materialise: %s allows only strategy: replace", output)
	}
	if output == "file" {
		format := u.Choice(o.Get("format"), "", "parquet", "csv", "json")
		return materialize.File{Path: u.Need(o, "path", "materialise: file"), Format: materialize.Format(format)}
	}
	return map[string]materialize.Materializer{
		"view": materialize.View{}, "ephemeral": materialize.Ephemeral{}, "statement": materialize.Statement{},
	}[output]
}

// warnOfIdleKeys catches a forgotten strategy, which would replace the rows that were meant to be kept.
func (u *unit) warnOfIdleKeys(output, strategy string) {
	idle := func(when bool, needs string, keys ...string) {
		for _, key := range keys {
			if n := u.options.Get(key); n != nil && when {
				u.Warn(n.Pos, "%s has no effect on the build without %s", key, needs)
			}
		}
	}
	idle(u.options.Get("strategy") == nil, "a strategy", "key")
	idle(strategy == "replace", "a strategy that keeps rows", "on_schema_change", "history")
	idle(strategy != "incremental", "strategy: incremental", "interval", "backfill")
	idle(strategy != "incremental" && strategy != "scd", "strategy: incremental or scd", "time_column")
	idle(output != "table" && output != "file" && output != "statement", "materialise: table, file or statement", "environments")
}

func (u *unit) yamlStrategy(strategy string) materialize.Materializer {
	o := u.options
	key, policy := u.Strings(o.Get("key")), u.schemaPolicy(materialize.SchemaEvolve)
	if len(key) == 0 && !slices.Contains([]string{"replace", "append", "incremental"}, strategy) {
		u.Fail(o.Get("strategy").Pos, "strategy: %s needs a key: add key: to the header", strategy)
	}
	switch strategy {
	case "append":
		return materialize.Append{OnSchemaChange: policy}
	case "merge":
		return materialize.Merge{Key: key, OnSchemaChange: policy}
	case "full_merge":
		return materialize.FullMerge{Key: key, OnSchemaChange: policy}
	case "hash_merge":
		return materialize.HashMerge{Key: key, OnSchemaChange: policy}
	case "delete_insert":
		return materialize.DeleteInsert{Key: key, OnSchemaChange: policy}
	case "tracked":
		return materialize.Tracked{Key: key, OnSchemaChange: policy}
	case "scd":
		return materialize.SCD{Key: key, EventTime: u.Text(o.Get("time_column")), OnSchemaChange: policy}
	case "incremental":
		w := materialize.Windowed{Key: key, OnSchemaChange: policy, Interval: u.Duration(o.Get("interval"))}
		w.Column = u.Need(o, "time_column", "strategy: incremental")
		if n := o.Get("backfill"); n != nil && !strings.EqualFold(n.Text, "auto") {
			if w.NoBackfill = strings.EqualFold(n.Text, "none"); !w.NoBackfill {
				w.Start = u.Time(n)
			}
		}
		return w
	}
	return materialize.Replace{}
}

func (u *unit) schemaPolicy(absent materialize.SchemaPolicy) materialize.SchemaPolicy {
	policy, given := map[string]materialize.SchemaPolicy{
		"append_new_columns": materialize.SchemaAppend, "sync_all_columns": materialize.SchemaSync,
		"ignore": materialize.SchemaIgnore, "fail": materialize.SchemaFail,
	}[u.Choice(u.options.Get("on_schema_change"), "", "append_new_columns", "sync_all_columns", "ignore", "fail")]
	if !given {
		return absent
	}
	return policy
}

func (u *unit) yamlTarget() engine.Name {
	parts := sqltext.Dotted(u.Need(u.options, "target", "materialise: table"))
	switch {
	case len(parts) == 3:
		return engine.Name{Catalog: parts[0], Schema: parts[1], Table: parts[2]}
	case len(parts) == 2 && u.config.onDuckDB(u.model.Engine):
		return engine.Name{Catalog: parts[0], Schema: "main", Table: parts[1]}
	case len(parts) == 2:
		return engine.Name{Schema: parts[0], Table: parts[1]}
	case len(parts) > 0:
		u.Fail(u.options.Get("target").Pos, "target must be alias.schema.table or alias.table, with an alias from attach in interlace.yaml")
	}
	return engine.Name{}
}

// yamlColumns reads [a, b], {a: BIGINT, b: null}, or a list of such maps.
func (u *unit) yamlColumns(n *node.Node) []interlace.Column {
	var columns []interlace.Column
	for _, item := range u.Items(n) {
		if !item.Is(node.Map) {
			columns = append(columns, interlace.Column{Name: u.Text(item)})
		}
		for _, f := range item.Fields {
			if strings.Count(f.Text, "(") > strings.Count(f.Text, ")") {
				u.Fail(f.Pos, `within { }, YAML ends a value at a comma: quote the type, as in "DECIMAL(9,2)"`)
				return nil
			}
			columns = append(columns, interlace.Column{Name: f.Key, Type: u.typeName(f)})
		}
	}
	return columns
}

func (u *unit) yamlSchedule(n *node.Node) interlace.Schedule {
	u.Only(n, "cron", "every", "timezone")
	s := interlace.Schedule{Cron: u.Text(n.Get("cron")), TimeZone: u.Text(n.Get("timezone")), Every: u.Duration(n.Get("every"))}
	if n.Is(node.Map) && (n.Get("cron") == nil) == (n.Get("every") == nil) {
		u.Fail(n.Pos, "a schedule needs either cron or every, and not both")
	}
	if s.Cron != "" && len(strings.Fields(s.Cron)) != 5 && !strings.HasPrefix(s.Cron, "@") {
		u.Fail(n.Pos, "cron must have five fields, as in \"0 3 * * *\", not %q", s.Cron)
	}
	if _, err := time.LoadLocation(s.TimeZone); err != nil {
		u.Fail(n.Pos, "timezone: %w", err)
	}
	return s
}

// yamlCheck reads {rule: column}, {rule: {arguments}} or {type: rule, arguments}.
func (u *unit) yamlCheck(n *node.Node) {
	if !n.Is(node.Map) {
		u.Fail(n.Pos, "a check must be a map, such as {not_null: id}")
		return
	}
	rule, args, err := u.yamlRule(n)
	if !u.OK(n.Pos, err) {
		return
	}
	if _, given := args["nulls_repeat"]; rule == "unique" && !given {
		args["nulls_repeat"] = true
	}
	c, err := u.newCheck(rule, args, n.Pos)
	if err != nil && slices.Contains(slices.Collect(maps.Values(args)), nil) {
		err = fmt.Errorf("%w (within { }, YAML ends a value at a comma, and needs a space after a colon)", err)
	}
	if u.OK(n.Pos, err) {
		u.model.Checks = append(u.model.Checks, u.scoped(c))
	}
}

func (u *unit) yamlRule(n *node.Node) (string, check.Args, error) {
	args := check.Args{}
	var rules []*node.Node
	for _, f := range n.Fields {
		args[f.Key] = argument(f)
		if !slices.Contains([]string{"name", "severity", "run_scope"}, f.Key) {
			rules = append(rules, f)
		}
	}
	if typ := n.Get("type"); typ != nil {
		delete(args, "type")
		return u.Text(typ), args, nil
	}
	if len(rules) != 1 {
		return "", nil, n.Errorf("a check is one rule, as in {range: {column: n, min: 0}}, or has a type, as in {type: range, column: n, min: 0}")
	}
	rule := rules[0]
	delete(args, rule.Key)
	own, isMap := argument(rule).(map[string]any)
	var err error
	if !isMap && rule.Kind != node.Null {
		own, err = check.Positional(rule.Key, argument(rule))
	}
	maps.Copy(args, own)
	return rule.Key, args, err
}
