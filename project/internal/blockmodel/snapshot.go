package blockmodel

import (
	"cmp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/node"
)

// The policies run from strict to lax.
var (
	refreshPolicies        = []string{"deny", "require_confirmation", "allow"}
	snapshotSchemaPolicies = []string{"deny", "require_confirmation", "append_new_columns"}
)

// snapshotReader reads the fields of materialized snapshot.
type snapshotReader struct{ *Resource }

func (r snapshotReader) read() materialize.Materializer {
	o := r.Options
	s := materialize.SCD{
		Key:         r.Strings(o.Get("unique_key")),
		KeepMissing: !r.Bool(o.Get("invalidate_hard_deletes"), false),
		ValidFrom:   cmp.Or(r.Text(o.Get("valid_from_column")), "valid_from"),
		ValidTo:     cmp.Or(r.Text(o.Get("valid_to_column")), "valid_to"),
	}
	if len(s.Key) == 0 {
		r.Fail(o.Pos, "materialized snapshot needs unique_key")
	}
	if strings.EqualFold(s.ValidFrom, s.ValidTo) {
		r.Fail(o.Get("valid_to_column", "valid_from_column").Pos, "valid_from_column and valid_to_column must differ")
	}
	r.Need(o, "snapshot_strategy", "materialized snapshot")
	switch r.Choice(o.Get("snapshot_strategy"), "", "timestamp", "check") {
	case "timestamp":
		s.UpdatedAt = r.Need(o, "updated_at", "snapshot_strategy timestamp")
		r.Refuse(r.Header, "needs snapshot_strategy check", "check_columns")
	case "check":
		r.checkColumns(&s)
	}
	r.historicalInput(&s)
	switch start := r.Choice(o.Get("initial_valid_from"), "", "updated_at", "observed_at", "execution_time"); start {
	case "execution_time":
		s.StartAtRun = true
	case "updated_at", "observed_at":
		s.StartColumn = r.Need(o, start, "initial_valid_from "+start)
	}
	r.snapshotPolicies(&s)
	return s
}

func (r snapshotReader) checkColumns(s *materialize.SCD) {
	n := r.Options.Get("check_columns")
	switch s.Compare = r.Strings(n); {
	case len(s.Compare) == 0:
		r.Fail(r.Options.Get("snapshot_strategy").Pos, "snapshot_strategy check needs check_columns: a list, or [*]")
	case !slices.Contains(s.Compare, "*"):
	case len(s.Compare) > 1:
		r.Fail(n.Pos, "check_columns is a list of columns or [*], not both")
	default:
		s.Compare, s.Ignore = nil, r.Strings(r.Options.Get("updated_at"))
	}
}

func (r snapshotReader) historicalInput(s *materialize.SCD) {
	o := r.Options
	n := o.Get("historical_input")
	s.Changes = r.Choice(n, "snapshot", "snapshot", "changes") == "changes"
	switch {
	case o.Get("observed_at") == nil:
		r.Refuse(o, "needs observed_at", "historical_input")
	case n == nil && s.UpdatedAt != "":
		r.Fail(o.Get("observed_at").Pos, "with snapshot_strategy timestamp, observed_at needs historical_input: snapshot or changes")
	case !s.Changes:
		s.ObservedAt = r.Text(o.Get("observed_at"))
	case s.UpdatedAt == "":
		r.Fail(n.Pos, "historical_input changes needs snapshot_strategy timestamp")
	case !s.KeepMissing:
		r.Fail(n.Pos, "historical_input changes cannot show a deletion: remove invalidate_hard_deletes")
	}
}

func (r snapshotReader) snapshotPolicies(s *materialize.SCD) {
	o, shared := r.Options, r.project.Settings.snapshots
	refresh := r.strictness(shared.Get("current_state_full_refresh"), "deny", refreshPolicies)
	if o.Get("observed_at") != nil {
		refresh = r.strictness(shared.Get("historical_full_refresh"), "require_confirmation", refreshPolicies)
	}
	refresh = min(refresh, r.strictness(o.Get("snapshot_full_refresh"), "allow", refreshPolicies))
	s.FullRefresh = []materialize.Guard{materialize.GuardDeny, materialize.GuardConsent, materialize.GuardAllow}[refresh]

	own := o.Get("snapshot_schema_change")
	change := min(r.strictness(shared.Get("schema_change"), "append_new_columns", snapshotSchemaPolicies),
		r.strictness(own, "append_new_columns", snapshotSchemaPolicies))
	if s.UpdatedAt == "" && len(s.Compare) == 0 {
		change = min(change, r.strictness(shared.Get("wildcard_check_schema_change"), "require_confirmation", snapshotSchemaPolicies))
	}
	s.OnSchemaChange = []materialize.SchemaPolicy{materialize.SchemaFail, materialize.SchemaConfirm, materialize.SchemaAppend}[change]
	if strings.EqualFold(r.Text(own), "append_new_columns") && strings.EqualFold(r.Text(o.Get("contract")), "enforced") {
		r.Fail(own.Pos, "snapshot_schema_change append_new_columns would break the enforced contract: remove one of them (K012)")
	}
}

// strictness returns a policy's index, which is lower for a stricter one.
func (r snapshotReader) strictness(n *node.Node, absent string, policies []string) int {
	return slices.Index(policies, r.Choice(n, absent, policies...))
}
