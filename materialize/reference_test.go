package materialize_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// This file says in plain Go what each strategy should do.

// record is a row of the source. Times are hours since the origin.
type record struct {
	k1, k2, v, w string
	ts, seen     int
}

func (r record) key() string { return r.k1 + "|" + r.k2 }
func (r record) String() string {
	return fmt.Sprintf("%s|%s|%s|%d|%d", r.key(), r.v, r.w, r.ts, r.seen)
}

// reference is a table in memory.
type reference interface {
	write(source []record, now int)
	lines() []string
}

// plain is a table whose rows are records.
type plain struct {
	rows []record
	step func(table, source []record, now int) []record
}

func (p *plain) write(source []record, now int) { p.rows = p.step(p.rows, source, now) }

func (p *plain) lines() (lines []string) {
	for _, r := range p.rows {
		lines = append(lines, r.String())
	}
	return lines
}

func keep(rows []record, ok func(record) bool) []record {
	return slices.DeleteFunc(slices.Clone(rows), func(r record) bool { return !ok(r) })
}

func hasKey(rows []record, key string) bool {
	return slices.ContainsFunc(rows, func(r record) bool { return r.key() == key })
}

func replaced(_, source []record, _ int) []record     { return source }
func appended(table, source []record, _ int) []record { return slices.Concat(table, source) }

func merged(table, source []record, _ int) []record {
	return append(keep(table, func(r record) bool { return !hasKey(source, r.key()) }), source...)
}

// overwritten replaces the windows, of so many hours, for which the source has rows.
func overwritten(table, source []record, hours int, in func(record) bool) []record {
	source = keep(source, in)
	return append(keep(table, func(r record) bool {
		return !slices.ContainsFunc(source, func(s record) bool { return s.ts/hours == r.ts/hours })
	}), source...)
}

func latest(rows []record) int {
	return slices.MaxFunc(rows, func(a, b record) int { return a.ts - b.ts }).ts
}

// windowed takes everything once, then each day when it has ended.
func windowed(keyed bool) *plain {
	started, done := false, 0
	return &plain{step: func(table, source []record, now int) []record {
		today := now / 24 * 24
		if !started {
			if started = len(source) > 0; started {
				done = min(today, latest(source)/24*24+24)
			}
			return source
		}
		from := done
		due := func(r record) bool { return from <= r.ts && r.ts < today }
		if done = today; keyed {
			return merged(table, keep(source, due), now)
		}
		return overwritten(table, source, 24, due)
	}}
}

// cursored writes from lookback hours before the table's last grain to the end of the source's.
func cursored(grain, lookback int, keyed bool) *plain {
	return &plain{step: func(table, source []record, now int) []record {
		if len(source) == 0 || len(table) == 0 {
			return slices.Concat(table, source)
		}
		from, to := latest(table)/grain*grain-lookback, latest(source)/grain*grain+grain
		in := func(r record) bool { return from <= r.ts && r.ts < to }
		if keyed {
			return merged(table, keep(source, in), now)
		}
		return overwritten(table, source, grain, in)
	}}
}

func appendedAfter(table, source []record, _ int) []record {
	return slices.Concat(table, keep(source, func(r record) bool { return len(table) == 0 || r.ts > latest(table) }))
}

type version struct {
	record
	from, to int
	closed   bool
}

// dimension applies one whole state of the source at a time.
type dimension struct {
	differs func(old, fresh record) bool
	// byTime starts versions at ts; otherwise they start when they are seen.
	byTime, keepMissing, numbered bool
	// order, if set, splits the source into states.
	order func(record) int

	versions map[string][]version
	builds   int
	seen     int
}

func anyValue(old, fresh record) bool  { return old != fresh }
func onlyV(old, fresh record) bool     { return old.v != fresh.v }
func newerTime(old, fresh record) bool { return fresh.ts > old.ts }

func (d *dimension) write(source []record, now int) {
	if d.versions == nil {
		d.versions, d.seen = map[string][]version{}, -1
	}
	if d.numbered {
		before := d.lines()
		if d.state(source, d.builds+1); !slices.Equal(before, d.lines()) {
			d.builds++
		}
		return
	}
	if d.order == nil {
		d.state(source, now)
		return
	}
	states := map[int][]record{}
	for _, r := range source {
		states[d.order(r)] = append(states[d.order(r)], r)
	}
	for _, at := range slices.Sorted(maps.Keys(states)) {
		if at > d.seen || d.byTime && d.keepMissing {
			d.state(states[at], at)
			d.seen = at
		}
	}
}

func (d *dimension) state(source []record, now int) {
	for _, r := range source {
		versions, at := d.versions[r.key()], now
		if d.byTime {
			at = r.ts
		}
		if n := len(versions); n > 0 {
			switch last := &versions[n-1]; {
			case last.closed && at < last.to:
				at = max(now, last.to)
			case last.closed:
			case !d.differs(last.record, r):
				continue
			default:
				at = max(at, last.from)
				last.to, last.closed = at, true
			}
		}
		d.versions[r.key()] = append(versions, version{record: r, from: at})
	}
	for key, versions := range d.versions {
		if last := &versions[len(versions)-1]; !last.closed && !d.keepMissing && !hasKey(source, key) {
			last.to, last.closed = max(now, last.from), true
		}
	}
}

func (d *dimension) lines() (lines []string) {
	for _, versions := range d.versions {
		for _, v := range versions {
			to := null
			if v.closed && d.numbered {
				to = fmt.Sprint(v.to - 1)
			} else if v.closed {
				to = fmt.Sprint(v.to)
			}
			lines = append(lines, fmt.Sprintf("%s|%d|%s", v.record, v.from, to))
		}
	}
	slices.SortFunc(lines, cmp.Compare)
	return lines
}
