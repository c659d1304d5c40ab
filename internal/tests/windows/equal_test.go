package windows

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
)

// shape is a query over {facts} and {shops}. Its output has the time t and the number n.
type shape struct {
	sql string
	key []string
	// single is true if each row comes from one fact, and is not changed by any other.
	single bool
}

var shapes = []shape{
	{`SELECT id, ts AS t, amount AS n FROM {facts}`, byID, true},
	{`SELECT id, ts AS t, amount AS n FROM {facts} WHERE amount % 3 <> 0`, byID, true},
	{`SELECT id, CAST(ts AS DATE) AS t, amount * rate AS n FROM {facts} JOIN {shops} USING (shop)`, byID, true},
	{`SELECT id, ts + INTERVAL '30 hours' AS t, amount * rate AS n FROM {facts} LEFT JOIN {shops} USING (shop)`, byID, true},
	{`SELECT id, ts AS t, amount AS n FROM {facts} UNION ALL SELECT -id, ts, 1 FROM {facts}`, byID, true},
	{`SELECT date_trunc('hour', ts) AS t, shop, sum(amount) AS n FROM {facts} GROUP BY 1, 2`, []string{"t", "shop"}, false},
	{`SELECT date_trunc('day', ts) AS t, sum(amount * rate) AS n FROM {facts} JOIN {shops} USING (shop) GROUP BY 1`, []string{"t"}, false},
	{`SELECT date_trunc('week', ts) AS t, shop, max(amount) AS n FROM {facts} GROUP BY 1, 2`, []string{"t", "shop"}, false},
	{`SELECT date_trunc('month', ts) AS t, sum(amount) AS n FROM {facts} GROUP BY 1`, []string{"t"}, false},
	{`SELECT id, ts AS t, sum(amount) OVER (ORDER BY ts, id) AS n FROM {facts}`, byID, false},
	{`SELECT id, ts AS t, lead(amount, 1, 0) OVER (PARTITION BY shop ORDER BY ts, id) AS n FROM {facts}`, byID, false},
	{`SELECT id, ts AS t, rank() OVER (PARTITION BY date_trunc('day', ts) ORDER BY amount) AS n FROM {facts}`, byID, false},
	{`SELECT t, sum(n) OVER (ORDER BY t) AS n FROM (SELECT date_trunc('week', ts) AS t, sum(amount) AS n FROM {facts} GROUP BY 1) AS weeks`, []string{"t"}, false},
	{`SELECT a.id, a.ts AS t, count(*) AS n FROM {facts} AS a JOIN {facts} AS b USING (shop) GROUP BY 1, 2`, byID, false},
}

// mode is what may happen to the facts, and so which inputs and strategies must keep up with it.
type mode int

const (
	// The first has an input that states its deletes, so anything may happen.
	_ mode = iota
	// replacing has one that does not. It keeps a row in each day and shop, so that no window goes.
	replacing
	// growing only adds rows, which an append can follow.
	growing
	// untimed is deleting, with rows that have no time.
	untimed
	modes
)

func TestTablesEqualTheirQueries(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("duckdb/", seed), func(t *testing.T) { runEqual(onDuckDB(t), seed, true) })
		if seed%5 == 0 {
			t.Run(fmt.Sprint("postgres/", seed), func(t *testing.T) { runEqual(onPostgres(t), seed, false) })
		}
	}
}

type history struct {
	*rand.Rand
	mode  mode
	facts []fact
	// fixed facts never change, and end is the hour that the newest rows have come to.
	fixed, ids, end int
}

func one[T any](rng *rand.Rand, all ...T) T { return all[rng.IntN(len(all))] }

func (h *history) add(hour int) {
	h.ids++
	h.facts = append(h.facts, fact{h.ids, hour, h.IntN(3), 1 + h.IntN(9)})
}

func (h *history) pastHour() int { return 1 + h.IntN(h.end-1) }

func (h *history) start() {
	h.end = 24 * 8
	for day := 0; h.mode == replacing && day < 8; day++ {
		for shop := range 3 {
			h.ids++
			h.facts = append(h.facts, fact{h.ids, 24 * day, shop, 1})
		}
	}
	h.fixed = len(h.facts)
	for range 10 {
		h.add(h.pastHour())
	}
}

func (h *history) change() {
	i := h.fixed + h.IntN(len(h.facts)-h.fixed)
	// Only where a day has its fixed rows can one of a replaced input leave it.
	leaves := h.mode != growing && len(h.facts) > h.fixed+3 && (h.mode != replacing || h.facts[i].hour < 24*8)
	switch op := h.IntN(9); {
	case op == 0:
		h.add(24*365*150 + h.IntN(48))
	case op == 1 && h.mode == untimed:
		h.add(noTime)
	case op == 2 && h.mode == untimed:
		h.facts[i].hour = noTime
	case op == 3 && h.mode != growing:
		h.facts[i].amount += 1 + h.IntN(4)
	case op == 4 && leaves:
		h.facts[i].hour = h.pastHour()
	case op == 5 && leaves:
		h.facts = slices.Delete(h.facts, i, i+1)
	case op == 6 && h.facts[i].hour > 0:
		h.add(h.facts[i].hour)
	case op < 8:
		h.add(h.pastHour())
	default:
		h.end += 1 + h.IntN(40)
		h.add(h.end - 1)
	}
}

// draw returns a model, and the plain query that it must equal.
func (h *history) draw(name string, files bool) (model, string) {
	for {
		s := one(h.Rand, shapes...)
		input := one(h.Rand, "kept", "kept_view")
		if h.mode == replacing || h.mode == growing {
			input = one(h.Rand, "replaced", "replaced_view", "kept", fromFile)
		}
		if strategy := h.strategy(s, input); strategy != nil && (files || input != fromFile) {
			return model{Name: name, SQL: strings.NewReplacer("{facts}", input, "{shops}", "shops").Replace(s.sql), Materialize: strategy},
				strings.NewReplacer("{facts}", "raw", "{shops}", "raw_shops").Replace(s.sql)
		}
	}
}

// strategy returns nil if what it has drawn does not promise to equal the query.
func (h *history) strategy(s shape, input string) materialize.Materializer {
	c := materialize.Cursor{Column: "t", Grain: one(h.Rand, materialize.GrainSecond, materialize.GrainHour, materialize.GrainDay, materialize.GrainMonth)}
	w := materialize.Windowed{Column: "t", Interval: one(h.Rand, time.Hour, 24*time.Hour, 7*24*time.Hour)}
	if input != fromFile && h.IntN(2) == 0 {
		c.Inputs = map[string]string{input: "ts"}
		c.Batch = one(h.Rand, days(0), days(3))
	}
	forgets := h.mode == replacing && input != "kept"
	if forgets && (c.Grain < materialize.GrainDay || w.Interval == time.Hour) {
		return nil
	}
	switch kind := h.IntN(8); {
	case kind == 0 && h.mode != untimed:
		return w
	case kind == 1 && h.mode != untimed:
		return c
	case kind == 2:
		c.Key = s.key
	case forgets: // a key keeps the rows that are merely absent
		return nil
	case kind == 3 && h.mode != untimed:
		w.Key = s.key
		return w
	case kind < 6:
		c.Strategy = one[materialize.Materializer](h.Rand, materialize.Merge{Key: s.key}, materialize.DeleteInsert{Key: s.key})
	case h.mode == growing && s.single:
		c.Strategy = materialize.Append{}
		c.Exclusive = h.IntN(2) == 0
	default:
		return nil
	}
	return c
}

const poison = 1000

func runEqual(w *world, seed uint64, files bool) {
	h := &history{Rand: rand.New(rand.NewPCG(seed, 15)), mode: mode(seed) % modes}
	h.start()
	w.set(model{Name: "kept", SQL: `FROM raw`, Materialize: materialize.FullMerge{Key: byID}},
		model{Name: "kept_view", SQL: `FROM kept`, Materialize: materialize.View{}},
		model{Name: "replaced", SQL: `FROM raw`},
		model{Name: "replaced_view", SQL: `FROM replaced`, Materialize: materialize.Ephemeral{}},
		model{Name: "shops", SQL: `FROM raw_shops`})
	var models []model
	var plain []string
	all := "SELECT amount AS n FROM kept"
	for i := range 4 {
		m, query := h.draw(fmt.Sprint("m", i), files)
		models, plain = append(models, m), append(plain, query)
		all += " UNION ALL SELECT n FROM " + m.Name
	}
	total := "SELECT sum(n) AS n, (SELECT max(amount) FROM kept) AS most FROM (" + all + ") AS a"
	w.set(append(models, model{Name: "total", SQL: total, Checks: []check.Check{check.Range("most", nil, poison-1)}})...)
	equal := func(step int) {
		for i, m := range models {
			if got, want := w.lines("SELECT * FROM "+m.Name), w.lines(plain[i]); !slices.Equal(got, want) {
				w.Fatalf("step %d: %s\n%#v\n got %q\nwant %q\nfrom %v", step, m.SQL, m.Materialize, got, want, h.facts)
			}
		}
	}
	w.step(h.facts...)
	equal(0)
	defer w.watch("SELECT count(*) FROM total, (" + total + ") AS b WHERE total.n = b.n")()
	for step := 1; step <= *steps; step++ {
		before := h.snapshot(w)
		for range 1 + h.IntN(3) {
			h.change()
		}
		switch h.IntN(6) {
		case 0:
			w.source(append(slices.Clone(h.facts), fact{-9999, h.pastHour(), 0, poison})...)
			if _, err := w.try(refresh); !errors.As(err, new(*check.FailedError)) {
				w.Fatalf("step %d: got %v for a row that fails a check", step, err)
			}
			if after := h.snapshot(w); !slices.Equal(before, after) {
				w.Fatalf("step %d: a failed refresh changed\n%q into\n%q", step, before, after)
			}
		case 1: // what lies outside a bounded run stays pending
			w.source(h.facts...)
			start := h.pastHour()
			w.build(options{Refresh: true, Window: materialize.Window{Start: hour(start), End: hour(start + 48)}})
		}
		w.step(h.facts...)
		equal(step)
	}
}

func (h *history) snapshot(w *world) (lines []string) {
	for _, table := range []string{"kept", "m0", "m1", "m2", "m3", "total"} {
		lines = append(lines, w.lines("SELECT * FROM "+table)...)
	}
	return lines
}

// watch expects a query to give 1 again and again, until the function that it returns is called.
func (w *world) watch(query string) (stop func()) {
	done := make(chan struct{})
	var reader sync.WaitGroup
	reader.Go(func() {
		for {
			if got, err := w.query(query); err != nil || !slices.Equal(got, []string{"1"}) {
				w.Errorf("a reader saw a refresh half done: %q, %v", got, err)
				return
			}
			select {
			case <-done:
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	})
	return func() {
		close(done)
		reader.Wait()
	}
}
