package windows

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/interlace-go/interlace/materialize"
)

// oracle is a table of one window a day, kept by the rules for look-backs,
// look-ups and inputs that forget. It has a row for each fact, or a total for each day.
type oracle struct {
	totals, cursor bool
	// lookback is in days. Zero means none.
	lookback int
	table    map[int][]line
}

type line struct{ hour, n int }

func byDay(facts []fact) map[int][]fact {
	all := map[int][]fact{}
	for _, f := range facts {
		all[f.hour/24] = append(all[f.hour/24], f)
	}
	return all
}

// refresh is given the input's last version and its present one, the look-up, and
// the hour before which the input has forgotten rows.
func (o *oracle) refresh(before, now []fact, rate, horizon int, partial bool) {
	was, is := byDay(before), byDay(now)
	tail := 0
	if len(o.table) > 0 {
		tail = slices.Max(slices.Collect(maps.Keys(o.table))) - o.lookback
	}
	for day, facts := range is { // so a window that the input lacks is kept
		changed := !slices.Equal(was[day], facts) && (o.lookback == 0 || day >= tail)
		if !changed && (!o.cursor || day < tail) {
			continue
		}
		stored := o.table[day]
		if len(stored) > 0 && (day < horizon/24 || o.totals && partial && day == horizon/24) {
			continue
		}
		fresh := slices.DeleteFunc(slices.Clone(stored), func(l line) bool { return o.totals || l.hour >= horizon })
		sum := line{hour: day * 24}
		for _, f := range facts {
			if sum.n += f.amount * rate; !o.totals {
				fresh = append(fresh, line{f.hour, f.amount * rate})
			}
		}
		if o.totals {
			fresh = []line{sum}
		}
		o.table[day] = fresh
	}
}

func (o *oracle) lines() (lines []string) {
	for _, day := range o.table {
		for _, l := range day {
			lines = append(lines, fmt.Sprintf("%d|%d", l.hour, l.n))
		}
	}
	return lines
}

func (o *oracle) model(name, input string) model {
	m := model{Name: name, SQL: "SELECT ts AS t, amount * rate AS n FROM " + input + " JOIN shops USING (shop)", Materialize: materialize.Windowed{Column: "t"}}
	if o.totals {
		m.SQL = "SELECT date_trunc('day', ts) AS t, sum(amount * rate) AS n FROM " + input + " JOIN shops USING (shop) GROUP BY 1"
	}
	if o.cursor {
		m.Materialize = materialize.Cursor{Column: "t", Grain: materialize.GrainDay, Lookback: days(o.lookback)}
	}
	return m
}

// rolling is an input that forgets its oldest rows. No two of its facts have one time.
type rolling struct {
	*rand.Rand
	facts []fact
	used  map[int]bool
	// horizon is the hour of the oldest fact that is not late, and partial is true if its day has lost others.
	horizon, end int
	partial      bool
}

func (r *rolling) add(from, to int) {
	if hour := from + r.IntN(to-from); !r.used[hour] {
		r.used[hour] = true
		r.facts = append(r.facts, fact{len(r.used), hour, r.IntN(3), 1 + r.IntN(9)})
		slices.SortFunc(r.facts, func(a, b fact) int { return a.hour - b.hour })
	}
}

func (r *rolling) change() {
	r.facts = slices.Clone(r.facts)
	first := slices.IndexFunc(r.facts, func(f fact) bool { return f.hour >= r.horizon })
	i := first + 1 + r.IntN(len(r.facts)-first-1)
	switch op := r.IntN(8); {
	case op < 2 && len(r.facts) > first+8:
		next := first + 1 + r.IntN(3)
		r.horizon, r.partial = r.facts[next].hour, r.facts[next-1].hour/24 == r.facts[next].hour/24
		r.facts = r.facts[next:]
	case op == 2 && r.horizon >= 24:
		r.add(0, 24)
	case op == 3:
		r.facts[i].amount++
	case op == 4 && r.facts[i].hour/24 > r.horizon/24 && len(r.facts) > first+4:
		r.facts = slices.Delete(r.facts, i, i+1)
	case op == 5:
		r.add(r.horizon+1, r.end)
	default:
		r.end += 20
		r.add(r.end-20, r.end)
	}
}

func TestTablesFollowTheRules(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+max(*seeds/2, 1); seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { runRules(onDuckDB(t), seed) })
	}
}

func runRules(w *world, seed uint64) {
	r := &rolling{Rand: rand.New(rand.NewPCG(seed, 16)), used: map[int]bool{}, end: 24 * 6}
	r.add(0, 1)
	for range 16 {
		r.add(1, r.end)
	}
	w.set(model{Name: "replaced", SQL: `FROM raw`}, model{Name: "shops", SQL: `FROM raw_shops`})
	var oracles []*oracle
	for i := range 4 {
		o := &oracle{totals: i%2 == 0, cursor: r.IntN(3) > 0, table: map[int][]line{}}
		if o.cursor {
			o.lookback = r.IntN(3)
		}
		oracles = append(oracles, o)
		w.set(o.model(fmt.Sprint("m", i), one(r.Rand, "replaced", fromFile)))
	}
	var before []fact
	for step, rate := 0, 1; step <= 2**steps; step++ {
		w.step(r.facts...)
		for i, o := range oracles {
			o.refresh(before, r.facts, rate, r.horizon, r.partial)
			if got, want := w.lines(fmt.Sprint("FROM m", i)), slices.Sorted(slices.Values(o.lines())); !slices.Equal(got, want) {
				w.Fatalf("step %d: %+v\n got %q\nwant %q\nfrom %v\n  to %v", step, *o, got, want, before, r.facts)
			}
		}
		before = r.facts
		if r.change(); r.IntN(3) == 0 {
			rate *= 2
			w.exec(fmt.Sprint("UPDATE raw_shops SET rate = ", rate))
		}
	}
}
