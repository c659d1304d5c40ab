// Package changes says what has happened to a table between two of its versions,
// and trims the logs in which writes record the rows that they change.
package changes

import (
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/interval"
	"github.com/interlace-go/interlace/internal/multiset"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/push"
)

// Kind is the most that is known of some changes.
type Kind int

// The kinds.
const (
	// All means that any row may have changed.
	All Kind = iota
	// Intervals means that writes have said where they went.
	Intervals
	// Rows means that each changed row is known.
	Rows
	// None means that the versions are the same.
	None
)

// Changes is what has happened to a table between two versions.
type Changes struct {
	Kind Kind
	// Signed is set for Rows: a query of the table's columns, with multiset.Sign and multiset.Order.
	Signed string
	// Written is what the table's own strategy, or one above it, says it has written.
	Written Written
	// Restarted is true if the table was built again from nothing, so that no row that it lacks was deleted.
	Restarted bool
}

// Between returns the changes that lead from a version of a table to the present one.
func Between(d *engine.Dialect, t *state.Table, version string) Changes {
	if version == t.Version {
		return Changes{Kind: None}
	}
	var c Changes
	for _, rewrite := range t.Rewrites {
		if rewrite.Seq > state.Seq(version) {
			c.Written = c.Written.Union(WrittenIn(rewrite.Windows, rewrite.Ranges))
			c.Restarted = c.Restarted || rewrite.Restart
		}
	}
	// A version that is no earlier is of another line, as after a rollback.
	c.Restarted = c.Restarted || state.Seq(t.Version) <= state.Seq(version)
	if after, logged := t.Since[version]; logged {
		c.Kind = Rows
		c.Signed = fmt.Sprintf("SELECT %s, CASE WHEN %s IN ('%s', '%s') THEN 1 ELSE -1 END AS %s, %s AS %s FROM %s WHERE %s > %d",
			multiset.List(d, t.Columns), materialize.ChangeTypeColumn, push.Insert, push.UpdatePostimage, multiset.Sign,
			materialize.ChangeIDColumn, multiset.Order, d.Table(t.Companions[state.ChangeLog]), materialize.ChangeIDColumn, after)
	} else if !c.Written.empty() {
		c.Kind = Intervals
	}
	return c
}

// Written is intervals of time, which all columns share, and of integer columns by their folded names.
type Written struct {
	Times    interval.Set
	Integers map[string]interval.Set
}

// WrittenIn converts from the form that strategies and records use.
func WrittenIn(windows []materialize.Window, ranges []materialize.Range) Written {
	w := Written{Integers: map[string]interval.Set{}}
	for _, window := range windows {
		w.Times = w.Times.Union(interval.Between(window.Start, window.End))
	}
	for _, r := range ranges {
		column := sqltree.Fold(r.Column)
		w.Integers[column] = w.Integers[column].Union(interval.Interval{Start: r.Start, End: r.End})
	}
	return w
}

func (w Written) empty() bool { return len(w.Times)+len(w.Integers) == 0 }

// Union returns what is in either.
func (w Written) Union(o Written) Written {
	integers := map[string]interval.Set{}
	maps.Copy(integers, w.Integers)
	for column, set := range o.Integers {
		integers[column] = integers[column].Union(set...)
	}
	return Written{Times: w.Times.Union(o.Times...), Integers: integers}
}

// maxIntervals and maxRewrites bound a record. Past them a reader only redoes more.
const (
	maxIntervals = 64
	maxRewrites  = 32
)

// Out is the reverse of WrittenIn.
func (w Written) Out() (windows []materialize.Window, ranges []materialize.Range) {
	for _, i := range w.Times.Coarsen(maxIntervals) {
		windows = append(windows, materialize.Window{Start: interval.Time(i.Start), End: interval.Time(i.End)})
	}
	for _, column := range slices.Sorted(maps.Keys(w.Integers)) {
		for _, i := range w.Integers[column].Coarsen(maxIntervals) {
			ranges = append(ranges, materialize.Range{Column: column, Start: i.Start, End: i.End})
		}
	}
	return windows, ranges
}

// Record notes in a table what the write of its present version has covered,
// and whether it started from nothing in place of an earlier table.
func Record(t *state.Table, w Written, restart bool) {
	if w.empty() && !restart {
		return
	}
	last := state.Rewrite{Seq: state.Seq(t.Version), Restart: restart}
	last.Windows, last.Ranges = w.Out()
	log := append(slices.Clone(t.Rewrites), last)
	if len(log) > maxRewrites {
		log[1].Windows, log[1].Ranges = WrittenIn(log[0].Windows, log[0].Ranges).Union(WrittenIn(log[1].Windows, log[1].Ranges)).Out()
		log[1].Restart = log[0].Restart || log[1].Restart
		log = log[1:]
	}
	t.Rewrites = log
}
