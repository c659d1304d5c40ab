package project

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

func (u *unit) snapshot() materialize.Materializer {
	o := u.options
	s := materialize.SCD{
		Key:         u.Strings(o.Get("unique_key")),
		KeepMissing: !u.Bool(o.Get("invalidate_hard_deletes"), false),
		ValidFrom:   cmp.Or(u.Text(o.Get("valid_from_column")), "valid_from"),
		ValidTo:     cmp.Or(u.Text(o.Get("valid_to_column")), "valid_to"),
	}
	if len(s.Key) == 0 {
		u.Fail(o.Pos, "materialized snapshot needs unique_key")
	}
	if strings.EqualFold(s.ValidFrom, s.ValidTo) {
		u.Fail(o.Get("valid_to_column", "valid_from_column").Pos, "valid_from_column and valid_to_column must differ")
	}
	u.Need(o, "snapshot_strategy", "materialized snapshot")
	switch u.Choice(o.Get("snapshot_strategy"), "", "timestamp", "check") {
	case "timestamp":
		s.UpdatedAt = u.Need(o, "updated_at", "snapshot_strategy timestamp")
		u.Refuse(u.own, "needs snapshot_strategy check", "check_columns")
	case "check":
		u.checkColumns(&s)
	}
	u.historicalInput(&s)
	switch start := u.Choice(o.Get("initial_valid_from"), "", "updated_at", "observed_at", "execution_time"); start {
	case "execution_time":
		s.StartAtRun = true
	case "updated_at", "observed_at":
		s.StartColumn = u.Need(o, start, "initial_valid_from "+start)
	}
	u.snapshotPolicies(&s)
	return s
}

func (u *unit) checkColumns(s *materialize.SCD) {
	n := u.options.Get("check_columns")
	switch s.Compare = u.Strings(n); {
	case len(s.Compare) == 0:
		u.Fail(u.options.Get("snapshot_strategy").Pos, "snapshot_strategy check needs check_columns: a list, or [*]")
	case !slices.Contains(s.Compare, "*"):
	case len(s.Compare) > 1:
		u.Fail(n.Pos, "check_columns is a list of columns or [*], not both")
	default:
		s.Compare, s.Ignore = nil, u.Strings(u.options.Get("updated_at"))
	}
}

func (u *unit) historicalInput(s *materialize.SCD) {
	o := u.options
	n := o.Get("historical_input")
	s.Changes = u.Choice(n, "snapshot", "snapshot", "changes") == "changes"
	switch {
	case o.Get("observed_at") == nil:
		u.Refuse(o, "needs observed_at", "historical_input")
	case n == nil && s.UpdatedAt != "":
		u.Fail(o.Get("observed_at").Pos, "with snapshot_strategy timestamp, observed_at needs historical_input: snapshot or changes")
	case !s.Changes:
		s.ObservedAt = u.Text(o.Get("observed_at"))
	case s.UpdatedAt == "":
		u.Fail(n.Pos, "historical_input changes needs snapshot_strategy timestamp")
	case !s.KeepMissing:
		u.Fail(n.Pos, "historical_input changes cannot show a deletion: remove invalidate_hard_deletes")
	}
}

func (u *unit) snapshotPolicies(s *materialize.SCD) {
	o, project := u.options, u.settings.snapshots
	refresh := u.strictness(project.Get("current_state_full_refresh"), "deny", refreshPolicies)
	if o.Get("observed_at") != nil {
		refresh = u.strictness(project.Get("historical_full_refresh"), "require_confirmation", refreshPolicies)
	}
	refresh = min(refresh, u.strictness(o.Get("snapshot_full_refresh"), "allow", refreshPolicies))
	s.FullRefresh = []materialize.Guard{materialize.GuardDeny, materialize.GuardConsent, materialize.GuardAllow}[refresh]

	own := o.Get("snapshot_schema_change")
	change := min(u.strictness(project.Get("schema_change"), "append_new_columns", snapshotSchemaPolicies),
		u.strictness(own, "append_new_columns", snapshotSchemaPolicies))
	if s.UpdatedAt == "" && len(s.Compare) == 0 {
		change = min(change, u.strictness(project.Get("wildcard_check_schema_change"), "require_confirmation", snapshotSchemaPolicies))
	}
	s.OnSchemaChange = []materialize.SchemaPolicy{materialize.SchemaFail, materialize.SchemaConfirm, materialize.SchemaAppend}[change]
	if strings.EqualFold(u.Text(own), "append_new_columns") && strings.EqualFold(u.Text(o.Get("contract")), "enforced") {
		u.Fail(own.Pos, "snapshot_schema_change append_new_columns would break the enforced contract: remove one of them (K012)")
	}
}

// strictness returns a policy's index, which is lower for a stricter one.
func (u *unit) strictness(n *node.Node, absent string, policies []string) int {
	return slices.Index(policies, u.Choice(n, absent, policies...))
}
