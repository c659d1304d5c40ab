package materialize_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/interlace-go/interlace/materialize"
)

// feed makes a run's source from the one before.
type feed func(rng *rand.Rand, previous []record, now int) []record

func randomRecord(rng *rand.Rand, now int) record {
	one := func(values ...string) string { return values[rng.IntN(len(values))] }
	// Some rows come more than two days late.
	return record{k1: one("1", "2", "3", null), k2: one("a", "A", null), v: one("x", "X", "", null), w: one("x", "", null), ts: now - rng.IntN(60)}
}

// withRepeats drops and adds rows, whatever their keys.
func withRepeats(rng *rand.Rand, previous []record, now int) []record {
	if len(previous) > 0 && rng.IntN(12) == 0 {
		return nil
	}
	rows := keep(previous, func(record) bool { return rng.IntN(4) > 0 })
	for range 2 + rng.IntN(5) {
		rows = append(rows, randomRecord(rng, now))
	}
	return append(rows, rows[:rng.IntN(2)]...)
}

// anchored never loses its oldest row, which would make it a feed that forgets.
func anchored(rng *rand.Rand, previous []record, now int) []record {
	anchor := record{k1: "0", k2: "a", v: "x", w: "x"}
	return append(keep(withRepeats(rng, previous, now), func(r record) bool { return r != anchor }), anchor)
}

// oneEach has one row a key: keys change, leave and return.
func oneEach(rng *rand.Rand, previous []record, now int) (rows []record) {
	for _, r := range slices.Backward(withRepeats(rng, previous, now)) {
		if !hasKey(rows, r.key()) {
			rows = append(rows, r)
		}
	}
	return rows
}

// observations adds whole states, and sometimes forgets the old ones.
func observations(rng *rand.Rand, previous []record, now int) []record {
	state := keep(previous, func(r record) bool { return r.seen == previous[len(previous)-1].seen })
	rows := slices.Clone(previous)
	if rng.IntN(3) == 0 {
		rows = nil
	}
	for seen := now - rng.IntN(3); seen <= now; seen++ {
		state = oneEach(rng, state, seen)
		for i := range state {
			state[i].seen = seen
		}
		rows = append(rows, state...)
	}
	return rows
}

// changes has one row for each key and time.
func changes(rng *rand.Rand, previous []record, now int) (rows []record) {
	for _, r := range withRepeats(rng, previous, now) {
		if !slices.ContainsFunc(rows, func(o record) bool { return o.key() == r.key() && o.ts == r.ts }) {
			rows = append(rows, r)
		}
	}
	return rows
}

type randomCase struct {
	name      string
	strategy  Materializer
	feed      feed
	reference reference
}

func randomCases() []randomCase {
	key, in := []string{"k1", "k2"}, map[string]string{"in": "ts"}
	hours := func(n time.Duration) Span { return Span{Duration: n * time.Hour} }
	seen, ts := func(r record) int { return r.seen }, func(r record) int { return r.ts }
	return []randomCase{
		{"replace", Replace{}, withRepeats, &plain{step: replaced}},
		{"append", Append{}, withRepeats, &plain{step: appended}},
		{"merge", Merge{Key: key}, oneEach, &plain{step: merged}},
		{"hash merge", HashMerge{Key: key}, oneEach, &plain{step: merged}},
		{"full merge", FullMerge{Key: key}, oneEach, &plain{step: replaced}},
		{"delete insert", DeleteInsert{Key: key}, oneEach, &plain{step: merged}},
		{"tracked", Tracked{Key: key}, withRepeats, &plain{step: replaced}},
		{"windowed", Windowed{Column: "ts"}, anchored, windowed(false)},
		{"windowed by key", Windowed{Column: "ts", Key: key}, oneEach, windowed(true)},
		{"cursor", Cursor{Column: "ts", Grain: GrainHour, Inputs: in, Lookback: hours(5)}, anchored, cursored(1, 5, false)},
		{"cursor in batches", Cursor{Column: "ts", Grain: GrainDay, Inputs: in, Lookback: hours(24), Batch: hours(30)}, anchored, cursored(24, 24, false)},
		{"cursor merge", Cursor{Column: "ts", Grain: GrainDay, Strategy: Merge{Key: key}}, growing, cursored(24, 0, true)},
		{"cursor append", Cursor{Column: "ts", Grain: GrainDay, Inputs: in, Strategy: Append{}, Exclusive: true}, withRepeats, &plain{step: appendedAfter}},
		{"scd", SCD{Key: key}, oneEach, &dimension{differs: anyValue}},
		{"scd checked", SCD{Key: key, Compare: []string{"v"}, KeepMissing: true}, oneEach, &dimension{differs: onlyV, keepMissing: true}},
		{"scd numbered", SCD{Key: key, Numbered: true}, oneEach, &dimension{differs: anyValue, numbered: true}},
		{"scd event time", SCD{Key: key, EventTime: "ts"}, oneEach, &dimension{differs: anyValue, byTime: true}},
		{"scd timestamp", SCD{Key: key, UpdatedAt: "ts"}, oneEach, &dimension{differs: newerTime, byTime: true}},
		{"scd observed", SCD{Key: key, Compare: []string{"v"}, ObservedAt: "seen"}, observations, &dimension{differs: onlyV, order: seen}},
		{"scd observed keeping", SCD{Key: key, Compare: []string{"v"}, ObservedAt: "seen", KeepMissing: true}, observations, &dimension{differs: onlyV, order: seen, keepMissing: true}},
		{"scd observed timestamp", SCD{Key: key, UpdatedAt: "ts", ObservedAt: "seen"}, observations, &dimension{differs: newerTime, byTime: true, order: seen}},
		{"scd changes", SCD{Key: key, UpdatedAt: "ts", Changes: true}, changes, &dimension{differs: newerTime, byTime: true, keepMissing: true, order: ts}},
	}
}

// growing never moves a key back in time, which would move the cursor back.
func growing(rng *rand.Rand, previous []record, now int) []record {
	return keep(oneEach(rng, previous, now), func(r record) bool { return r.ts > now-30 || slices.Contains(previous, r) })
}

func TestStrategiesAgreeWithTheirReferences(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, effort effort) {
		seen := map[reflect.Type]bool{}
		for i, c := range randomCases() {
			if effort.sparing && seen[reflect.TypeOf(c.strategy)] {
				continue
			}
			seen[reflect.TypeOf(c.strategy)] = true
			t.Run(c.name, func(t *testing.T) {
				for seed := range effort.seeds {
					// The change log takes another path through a merge, so every other seed goes without.
					logged := (seed+i)%2 == 0 && (!effort.sparing || c.name == "merge")
					runRandom(db.rig(t), randomCases()[i], uint64(seed*100+i), effort, logged)
				}
			})
		}
	})
}

func runRandom(r *rig, c randomCase, seed uint64, effort effort, logged bool) {
	t, rng := r.t, rand.New(rand.NewPCG(seed, 7))
	columns := []string{"k1", "k2", "v", "w", "ts", "seen"}
	if s, ok := c.strategy.(SCD); ok && s.Numbered {
		columns = append(columns, "valid_from_snapshot", "valid_to_snapshot")
	} else if ok {
		columns = append(columns, "_valid_from", "_valid_to")
	}
	replica := &replica{}
	if logged {
		r.changeLog = r.db.name("log")
	}
	clock, sources := []int{240}, [][]record{c.feed(rng, nil, 240)}
	for run := 1; run < effort.runs; run++ {
		clock = append(clock, clock[run-1]+3+rng.IntN(40))
		sources = append(sources, c.feed(rng, sources[run-1], clock[run]))
	}
	table := r.load(sources)
	for run, source := range sources {
		now := clock[run]
		r.now, r.input = hour(now), fmt.Sprintf("SELECT k1, k2, v, w, ts, seen FROM %s WHERE run = %d", table, run)
		before := slices.Sorted(slices.Values(c.reference.lines()))
		o := r.write(c.strategy, "SELECT * FROM {in}")
		c.reference.write(source, now)
		want := slices.Sorted(slices.Values(c.reference.lines()))
		if got := r.lines(columns...); !slices.Equal(got, want) {
			t.Fatalf("seed %d, run %d at %d\nbefore %q\nsource %q\n   got %q\n  want %q", seed, run, now, before, source, got, want)
		}
		if int(o.Inserted-o.Deleted) != len(want)-len(before) || o.Unchanged && !slices.Equal(before, want) {
			t.Fatalf("seed %d, run %d: %+v does not lead from %q to %q", seed, run, o, before, want)
		}
		if logged {
			if logged := replica.consume(r, columns); logged != [3]int64{o.Inserted, o.Updated, o.Deleted} || !slices.Equal(replica.rows, want) {
				t.Fatalf("seed %d, run %d: the log has %v for %+v, and replays to\n%q, not\n%q", seed, run, logged, o, replica.rows, want)
			}
		}
		if run%2 == 1 || effort.sparing || c.name == "append" || c.name == "replace" {
			continue
		}
		o = r.write(c.strategy, "SELECT * FROM {in}")
		c.reference.write(source, now)
		// A write can move a cursor back, or leave windows due, and then the reference changes too.
		if same := slices.Equal(want, slices.Sorted(slices.Values(c.reference.lines()))); o.Unchanged != same || !same && !takesWindows(c.strategy) {
			t.Fatalf("seed %d, run %d: the same source again gave %+v", seed, run, o)
		}
		r.want(strings.Join(columns, " "), c.reference.lines()...)
		if logged {
			replica.consume(r, columns)
		}
	}
}

func takesWindows(m Materializer) bool {
	switch m.(type) {
	case Cursor, Windowed:
		return true
	}
	return false
}

// load stores every run's source in one table, and returns its name.
func (r *rig) load(sources [][]record) string {
	d := r.db.Dialect()
	types, table := d.Types.OrStandard(), d.Table(r.db.name("source"))
	r.exec(fmt.Sprintf("CREATE TABLE %s (run %[2]s, k1 %[2]s, k2 %[3]s, v %[3]s, w %[3]s, ts %[4]s, seen %[4]s)", table, types.BigInt, types.Text, types.Timestamp))
	text := func(s string) string {
		if s == null {
			return s
		}
		return "'" + s + "'"
	}
	var rows []string
	for run, source := range sources {
		for _, x := range source {
			rows = append(rows, fmt.Sprintf("(%d, %s, %s, %s, %s, %s, %s)", run, x.k1, text(x.k2), text(x.v), text(x.w), r.db.at(x.ts), r.db.at(x.seen)))
		}
	}
	r.exec("INSERT INTO " + table + " VALUES " + strings.Join(rows, ", "))
	return table
}

// replica is a copy of a table that is kept up from its change log alone.
type replica struct {
	rows []string
	last int
}

// consume applies the log and trims it. It returns the inserts, updates and deletes.
func (c *replica) consume(r *rig, columns []string) (counts [3]int64) {
	if r.columns(r.changeLog) == nil {
		return counts
	}
	entries := r.read(r.changeLog, append([]string{ChangeIDColumn, ChangeTypeColumn}, columns...)...)
	id := func(entry []string) int { return must(strconv.Atoi(entry[0]))(r.t) }
	// A preimage sorts after its postimage by name, and must come first.
	slices.SortFunc(entries, func(a, b []string) int { return 2*(id(a)-id(b)) + strings.Compare(b[1], a[1]) })
	for i, e := range entries {
		if second := e[1] == "update_postimage"; second != (id(e) == c.last) || id(e) < c.last || second && !slices.Equal(e[2:4], entries[i-1][2:4]) {
			r.t.Fatalf("change %q follows number %d", e, c.last)
		}
		row := strings.Join(e[2:], "|")
		switch at := slices.Index(c.rows, row); {
		case e[1] == "insert" || e[1] == "update_postimage":
			c.rows = append(c.rows, row)
		case at < 0:
			r.t.Fatalf("change %q removes a row that is not there", e)
		default:
			c.rows = slices.Delete(c.rows, at, at+1)
		}
		if kind := slices.Index([]string{"insert", "update_postimage", "delete"}, e[1]); kind >= 0 {
			counts[kind]++
		}
		c.last = id(e)
	}
	slices.Sort(c.rows)
	r.exec("DELETE FROM " + r.db.Dialect().Table(r.changeLog))
	return counts
}
