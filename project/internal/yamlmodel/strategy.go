package yamlmodel

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

func (r reader) readOutput() materialize.Materializer {
	o := r.Options
	output := r.Choice(o.Get("materialise"), "virtual", "virtual", "view", "ephemeral", "table", "file", "statement")
	strategy := r.Choice(o.Get("strategy"), "replace",
		"replace", "append", "merge", "full_merge", "hash_merge", "delete_insert", "tracked", "incremental", "scd")
	if len(r.Errors) > 0 {
		return nil
	}
	if output != "table" {
		r.Refuse(o, "needs materialise: table", "target")
	}
	if output != "file" {
		r.Refuse(o, "needs materialise: file", "path", "format")
	}
	r.warnOfIdleKeys(output, strategy)
	switch {
	case output == "table":
		return materialize.External{Table: r.readTarget(), Strategy: r.readStrategy(strategy)}
	case output == "virtual" && strategy == "append":
		r.Fail(o.Get("strategy").Pos, "strategy: append needs materialise: table with a target; for a table of the warehouse's own, use merge or incremental")
	case output == "virtual":
		return r.readStrategy(strategy)
	case strategy != "replace" && (output == "view" || output == "ephemeral"):
		r.Warn(o.Get("strategy").Pos, "strategy has no effect with materialise: %s", output)
	case strategy != "replace":
		r.Fail(o.Get("strategy").Pos, "materialise: %s allows only strategy: replace", output)
	}
	if output == "file" {
		format := r.Choice(o.Get("format"), "", "parquet", "csv", "json")
		return materialize.File{Path: r.Need(o, "path", "materialise: file"), Format: materialize.Format(format)}
	}
	return map[string]materialize.Materializer{
		"view": materialize.View{}, "ephemeral": materialize.Ephemeral{}, "statement": materialize.Statement{},
	}[output]
}

// warnOfIdleKeys catches a forgotten strategy, which would replace the rows that were meant to be kept.
func (r reader) warnOfIdleKeys(output, strategy string) {
	idle := func(when bool, needs string, keys ...string) {
		for _, key := range keys {
			if n := r.Options.Get(key); n != nil && when {
				r.Warn(n.Pos, "%s has no effect on the build without %s", key, needs)
			}
		}
	}
	idle(r.Options.Get("strategy") == nil, "a strategy", "key")
	idle(strategy == "replace", "a strategy that keeps rows", "on_schema_change", "history")
	idle(strategy != "incremental", "strategy: incremental", "interval", "backfill")
	idle(strategy != "incremental" && strategy != "scd", "strategy: incremental or scd", "time_column")
	idle(output != "table" && output != "file" && output != "statement", "materialise: table, file or statement", "environments")
}

func (r reader) readStrategy(strategy string) materialize.Materializer {
	o := r.Options
	key, policy := r.Strings(o.Get("key")), r.SchemaPolicy(materialize.SchemaEvolve)
	if len(key) == 0 && !slices.Contains([]string{"replace", "append", "incremental"}, strategy) {
		r.Fail(o.Get("strategy").Pos, "strategy: %s needs a key: add key: to the header", strategy)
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
		return materialize.SCD{Key: key, EventTime: r.Text(o.Get("time_column")), OnSchemaChange: policy}
	case "incremental":
		w := materialize.Windowed{Key: key, OnSchemaChange: policy, Interval: r.Duration(o.Get("interval"))}
		w.Column = r.Need(o, "time_column", "strategy: incremental")
		if n := o.Get("backfill"); n != nil && !strings.EqualFold(n.Text, "auto") {
			if w.NoBackfill = strings.EqualFold(n.Text, "none"); !w.NoBackfill {
				w.Start = r.Time(n)
			}
		}
		return w
	}
	return materialize.Replace{}
}

func (r reader) readTarget() engine.Name {
	parts := sqltext.Dotted(r.Need(r.Options, "target", "materialise: table"))
	switch {
	case len(parts) == 3:
		return engine.Name{Catalog: parts[0], Schema: parts[1], Table: parts[2]}
	case len(parts) == 2 && r.Project.Engines.OnDuckDB(r.Model.Engine):
		return engine.Name{Catalog: parts[0], Schema: "main", Table: parts[1]}
	case len(parts) == 2:
		return engine.Name{Schema: parts[0], Table: parts[1]}
	case len(parts) > 0:
		r.Fail(r.Options.Get("target").Pos, "target must be alias.schema.table or alias.table, with an alias from attach in interlace.yaml")
	}
	return engine.Name{}
}
