package blockmodel

import (
	"cmp"
	"slices"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

var (
	incrementalKeys = []string{
		"incremental_strategy", "cursor", "cursor_type", "cursor_grain", "cursor_start", "cursor_inputs", "lookback",
		"append_cursor_inclusive", "incremental_mode", "batch_size", "on_schema_change", "replay_on_change",
		"microbatch_strategy", "cursor_watermark_mode",
	}
	snapshotKeys = []string{
		"snapshot_strategy", "updated_at", "check_columns", "observed_at", "historical_input", "invalidate_hard_deletes",
		"valid_from_column", "valid_to_column", "initial_valid_from", "snapshot_full_refresh", "snapshot_schema_change",
	}
	customKeys = []string{"config", "placeholders"}
	// idleKeys cannot change a model's rows, and unsupportedKeys can.
	idleKeys        = []string{"batch_concurrency", "microbatch_limit", "max_microbatches", "row_diff_sample_rows", "row_diff_sample_seed", "meta", "owner"}
	unsupportedKeys = []string{"cursor_end", "merge_exclude_columns", "migrate_from", "migrate_force", "enums", "constants", "audit_factories"}
	blockKeys       = slices.Concat(incrementalKeys, snapshotKeys, customKeys, idleKeys, unsupportedKeys, kit.TenancyKeys, []string{
		"materialized", "tags", "description", "columns", "audits", "database", "schema", "alias", "pre_hooks", "post_hooks",
		"enabled", "contract", "sql_validation", "run_despite_unchanged", "unique_key",
		"row_diff_exclude_columns", "row_diff_tolerances", "sql_analysis", "model_schema", "full_refresh",
	})
)

// modelReader is a resource with a MODEL header.
type modelReader struct{ *Resource }

// DeclareModel reads what of a MODEL header others need: its name, and whether
// it is enabled. It leaves the rest to r.Build.
func DeclareModel(r *Resource) {
	r.Model.Name = r.Label
	r.Options = r.expandTyped(r.project.Settings.options(r.Model.File, r.Header))
	r.Model.Name = r.qualify(cmp.Or(r.Text(r.Options.Get("alias")), r.Label))
	r.Disabled = !r.Bool(r.Options.Get("enabled"), true)
	r.Build = modelReader{r}.build
}

func (r modelReader) build() {
	o, m := r.Options, &r.Model
	if r.Only(r.Header, blockKeys...); len(r.Errors) > 0 {
		return // the rest would only echo a misspelt key
	}
	r.otherKeys()
	r.ReadTenancy()
	if columns := r.inherit(o, "model_schema", 0); columns != nil {
		o.Set(columns)
	}
	m.Tags = unique(r.Strings(o.Get("tags")))
	m.Description = r.Text(o.Get("description"))
	m.SkipBinding = !r.Bool(o.Get("sql_analysis", "sql_validation"), r.project.Settings.validation) || !r.project.Settings.analysis || r.project.SkipBinding
	hookReader(r).read(o.Get("pre_hooks"), interlace.BeforeWrite) // first, for the variables that they set
	r.query()
	strategy := strategyReader(r)
	m.Materialize = strategy.deliver(strategy.read())
	for _, f := range r.Fields(o.Get("columns")) {
		r.Only(f, columnKeys...)
		r.declareColumn(f.Key, f)
	}
	auditReader(r).read(o.Get("audits"), "")
	if r.enforceContract(); m.Contract == interlace.ContractExact {
		r.requireDeclared("unique_key", "cursor", "updated_at", "observed_at", "check_columns")
	} else {
		r.castColumns()
		r.requireColumns()
	}
	hookReader(r).read(o.Get("post_hooks"), interlace.AfterWrite)
	r.readDiff()
}

// otherKeys accounts for the keys of SQLBuild that have no counterpart here.
func (r modelReader) otherKeys() {
	r.Ignore(r.Options, " in Interlace", idleKeys...)
	r.Refuse(r.Options, "is not supported, and to ignore it would change the model's rows or checks", unsupportedKeys...)
	if n := r.Options.Get("full_refresh"); r.Bool(n, false) && r.materialized() == "incremental" {
		r.Fail(n.Pos, "full_refresh true is not supported: use materialized table")
	} else if n != nil {
		r.Warn(n.Pos, "full_refresh has no effect: a full refresh that would lose rows always needs consent")
	}
}

func (r modelReader) query() {
	r.Model.SQL, r.inputs = r.references(r.openBounds(r.interpolate(r.Body, false)), r.Model.Dialect)
	for _, input := range r.inputs {
		if input == r.Resource {
			r.Fail(r.Body.At, "%w: the model refers to itself", interlace.ErrCycle)
		} else if !input.inFiles() {
			r.Model.DependsOn = append(r.Model.DependsOn, input.Model.Name)
		}
	}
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

// openBounds makes a query that filters by the cursor's window give all of its
// rows. The strategy applies the window itself, where that is safe.
func (r modelReader) openBounds(s sqltext.Source) sqltext.Source {
	if r.materialized() == "incremental" && r.Options.Get("cursor") != nil {
		low, high := "CAST('0100-01-01' AS TIMESTAMP)", "CAST('9900-01-01' AS TIMESTAMP)"
		if r.cursorType() == "integer" {
			low, high = "(-9000000000000000000)", "9000000000000000000"
		}
		s.Text = sqltext.OpenBounds(s.Text, low, high)
	}
	sqltext.Calls(s, []string{"__cursor_start", "__cursor_end"}, func(call, _ string, at node.Pos) string {
		r.Fail(at, "%s() can only bound a column in a model with a cursor, as in ts >= __cursor_start() AND ts < __cursor_end()", call)
		return ""
	})
	return s
}
