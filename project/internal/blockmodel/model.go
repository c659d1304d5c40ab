package blockmodel

import (
	"cmp"
	"slices"

	"github.com/interlace-go/interlace"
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
	m.Tags, m.Description = unique(r.Strings(o.Get("tags"))), r.Text(o.Get("description"))
	m.SkipBinding = !r.Bool(o.Get("sql_validation"), r.project.Settings.validation) || !r.project.Settings.analysis || r.project.SkipBinding
	hookReader(r).read(o.Get("pre_hooks"), interlace.BeforeWrite) // first, for the variables that they set
	r.query()
	strategy := strategyReader(r)
	m.Materialize = strategy.deliver(strategy.read())
	for _, f := range r.Fields(o.Get("columns")) {
		r.Only(f, "type", "description", "audits")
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

func (r modelReader) query() {
	r.Model.SQL, r.inputs = r.references(r.interpolate(r.Body, false), r.Model.Dialect)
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
