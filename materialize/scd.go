package materialize

import (
	"cmp"
	"context"
	"slices"

	"github.com/interlace-go/interlace/engine"
)

// SCD keeps every version of each row: a slowly changing dimension of type 2.
// A version is valid from one time up to, but not including, another, which is
// NULL while it is current. A key never has two current versions, and its
// versions neither overlap nor run backwards.
//
// By default the source is the present state, a change in any column starts a
// version at the time of the run, and a key that is gone has its version closed.
type SCD struct {
	// Key names the columns that identify a row. It is required.
	Key      []string
	NullKeys NullKeys

	// UpdatedAt, if set, starts a version only when this column advances, and at its value.
	UpdatedAt string
	// Compare names the columns whose change starts a version. Empty means all
	// but Key, Ignore and ObservedAt.
	Compare []string
	Ignore  []string
	// EventTime starts a changed row's version at this column's value, or at
	// the start of the version before if that is later.
	EventTime string

	// ObservedAt makes the source a series of whole states, one for each value
	// of this column. One build may then add several versions of a key.
	ObservedAt string
	// Changes makes the source a log with a row for each key and UpdatedAt.
	// It implies KeepMissing.
	Changes bool
	// KeepMissing leaves a key's version open when the source lacks it.
	KeepMissing bool

	// StartColumn starts a key's first version at this column's value, and
	// StartAtRun at the time of the run.
	StartColumn string
	StartAtRun  bool

	// ValidFrom and ValidTo name the added columns. Empty means _valid_from
	// and _valid_to.
	ValidFrom, ValidTo string
	// IsCurrent, if set, names a third, which is true for current versions.
	IsCurrent string
	// Numbered counts the builds that changed the table instead of telling the
	// time: build N starts versions at N and ends them at N-1. The columns'
	// names default to valid_from_snapshot, valid_to_snapshot and is_current.
	Numbered bool

	// FullRefresh says what it takes to discard the history.
	FullRefresh    Guard
	OnSchemaChange SchemaPolicy
}

// Settings implements [Materializer].
func (s SCD) Settings() (Settings, error) {
	own := names(s.validity(&engine.Dialect{}))
	out := newSettings("scd")
	out.distinct("validity", own)
	if !slices.Equal(own, names(SCD{Numbered: s.Numbered}.validity(&engine.Dialect{}))) {
		out.json("validity", own)
	}
	return out.key(s.Key, s.NullKeys).
		refuse(s.UpdatedAt != "" && len(s.Compare) > 0, "finds changes by a timestamp or by columns, not both").
		refuse(s.EventTime != "" && s.UpdatedAt+s.ObservedAt != "", "cannot have an event time beside an updated-at or observed-at column").
		refuse(s.Changes && s.UpdatedAt == "", "needs an updated-at column to read a log of changes").
		refuse(s.StartAtRun && s.StartColumn != "", "starts a first version at a column or at the run, not both").
		refuse(s.Numbered && len(s.times()) > 0, "cannot take times from columns if it is numbered").
		refuse(len(without(s.validity(&engine.Dialect{}), slices.Concat(s.Key, s.Compare, s.times())...)) < len(own), "reads a column that it adds itself").
		refuse(s.FullRefresh < GuardConsent || s.FullRefresh > GuardDeny, "has an unknown FullRefresh, %d", s.FullRefresh).
		columns("compare", s.Compare).columns("ignore", s.Ignore).
		column("updated_at", s.UpdatedAt).column("event_time", s.EventTime).column("observed_at", s.ObservedAt).column("start_column", s.StartColumn).
		flag("changes", s.Changes).flag("keep_missing", !s.closesMissing()).flag("start_at_run", s.StartAtRun).flag("numbered", s.Numbered).
		policy(s.OnSchemaChange).done()
}

// Traits implements [Describer].
func (s SCD) Traits() Traits {
	t := tableTraits(StoreVersions, s.Key, s.OnSchemaChange)
	t.Columns = slices.Concat(s.Key, s.Compare, s.Ignore, s.times())
	t.History = History{Forward: true, Guard: s.FullRefresh}
	// An observation is whole by itself, so the earlier ones may be left out.
	t.RemovesMissing = s.closesMissing() && s.ObservedAt == ""
	t.builtInPart = s.order() == ""
	return t
}

// Shape implements [Shaper].
func (s SCD) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	if err := needTime(source, s.times()...); err != nil {
		return nil, err
	}
	own := s.validity(d)
	if existing != nil && len(without(own, names(existing)...)) > 0 {
		// The old table may have them under other names, which only its state tells.
		return nil, refuseClash(source, own)
	}
	return s.OnSchemaChange.shape(d, source, existing, own...)
}

// Write implements [Materializer].
func (s SCD) Write(ctx context.Context, b *Build) (Outcome, error) {
	w := &scdWrite{SCD: s, b: b}
	return b.outcome(w.run(ctx))
}

// times names the source's columns that versions take their times from.
func (s SCD) times() []string { return nonEmpty(s.UpdatedAt, s.EventTime, s.ObservedAt, s.StartColumn) }

func (s SCD) closesMissing() bool { return !s.KeepMissing && !s.Changes }

// order names the column that sorts a key's rows, if the source may have several.
func (s SCD) order() string {
	if s.Changes {
		return s.UpdatedAt
	}
	return s.ObservedAt
}

// validity returns the added columns: from, to, and perhaps the flag.
func (s SCD) validity(d *engine.Dialect) []engine.Column {
	types := d.Types.OrStandard()
	from, to, current, typ := "_valid_from", "_valid_to", "", types.Timestamp
	if s.Numbered {
		from, to, current, typ = "valid_from_snapshot", "valid_to_snapshot", "is_current", types.BigInt
	}
	own := []engine.Column{{Name: cmp.Or(s.ValidFrom, from), Type: typ}, {Name: cmp.Or(s.ValidTo, to), Type: typ}}
	if current = cmp.Or(s.IsCurrent, current); current != "" {
		own = append(own, engine.Column{Name: current, Type: types.Boolean})
	}
	return own
}
