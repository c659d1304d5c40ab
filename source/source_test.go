package source_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/source"
	"github.com/interlace-go/interlace/source/sourcetest"
)

// journal is a source that replays the transactions that it has been given.
type journal struct {
	mu      sync.Mutex
	entries []func(*source.Writer)
	copies  int
	fault   error
}

func (j *journal) add(entry func(*source.Writer)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}

func (j *journal) Read(_ context.Context, position string, w *source.Writer) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	given, err := strconv.Atoi(position)
	if err != nil {
		j.copies++
	}
	for _, entry := range j.entries[given:] {
		entry(w)
	}
	if j.fault != nil {
		return j.fault
	}
	return w.Commit(strconv.Itoa(len(j.entries)))
}

func columns(spec string) (list []interlace.Column) {
	for c := range strings.SplitSeq(spec, ", ") {
		name, typ, _ := strings.Cut(c, " ")
		list = append(list, interlace.Column{Name: name, Type: typ})
	}
	return list
}

func TestConformance(t *testing.T) {
	sourcetest.Run(t, func(*testing.T) sourcetest.System {
		j := &journal{}
		j.add(func(w *source.Writer) { w.Reset("notes", columns("id BIGINT, note VARCHAR"), "id") })
		return sourcetest.System{
			Source: j, Table: "notes",
			Put: func(_ context.Context, id int64, note string) error {
				j.add(func(w *source.Writer) { w.Insert("notes", id, note) })
				return nil
			},
			Remove: func(_ context.Context, id int64) error {
				j.add(func(w *source.Writer) { w.Delete("notes", id) })
				return nil
			},
		}
	})
}

// site has the tables a and b of one journal, each with a key id and a value v.
type site struct {
	*testing.T
	*journal
	wh   *interlace.Warehouse
	reg  *interlace.Registry
	feed *source.Feed
}

func newSite(t *testing.T, cfg interlace.Config) *site {
	s := &site{T: t, journal: &journal{}, reg: interlace.NewRegistry()}
	cfg.Logger = slog.New(slog.DiscardHandler)
	var err error
	s.wh, err = interlace.Open(t.Context(), cfg)
	s.must(err)
	t.Cleanup(func() { s.must(s.wh.Close()) })
	s.feed = source.New("j", s.journal)
	s.must(s.reg.Register(s.feed.Model("a", "a"), s.feed.Model("b", "b")))
	s.add(func(w *source.Writer) {
		w.Reset("a", columns("id INTEGER, v VARCHAR"), "id")
		w.Reset("b", columns("id INTEGER, v VARCHAR"), "id")
	})
	return s
}

func eachHome(t *testing.T, test func(*site)) {
	t.Run("duckdb", func(t *testing.T) { test(newSite(t, interlace.Config{})) })
	t.Run("postgres", func(t *testing.T) {
		test(newSite(t, interlace.Config{Home: testserver.Postgres.Open(t).(engine.Home)}))
	})
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) apply(opts interlace.PlanOptions) (*interlace.Result, error) {
	plan, err := interlace.NewPlanner(s.wh, s.reg).Plan(s.Context(), opts)
	if err != nil {
		return nil, err
	}
	return interlace.NewExecutor(s.wh, interlace.ExecutorOptions{}).Apply(s.Context(), plan)
}

func (s *site) refresh() *interlace.Result {
	s.Helper()
	res, err := s.apply(interlace.PlanOptions{Refresh: true})
	s.must(err)
	return res
}

func (s *site) want(query, want string) {
	s.Helper()
	rows, err := s.wh.DB().QueryContext(s.Context(), query)
	s.must(err)
	defer rows.Close()
	var got []string
	for rows.Next() {
		var text string
		s.must(rows.Scan(&text))
		got = append(got, text)
	}
	s.must(rows.Err())
	if slices.Sort(got); strings.Join(got, " ") != want {
		s.Fatalf("%s:\n got %s\nwant %s", query, strings.Join(got, " "), want)
	}
}

func (s *site) insertInBoth(id int, v string) {
	s.add(func(w *source.Writer) {
		w.Insert("a", id, v)
		w.Insert("b", id, v)
	})
}

const both = "SELECT concat('a', id, v) FROM a UNION ALL SELECT concat('b', id, v) FROM b"

func TestRandomChangesAgreeWithAMap(t *testing.T) {
	eachHome(t, func(s *site) {
		random := rand.New(rand.NewPCG(7, 7))
		rows := map[int]string{}
		for round := range 15 {
			for range random.IntN(12) {
				id, other, v := random.IntN(6), random.IntN(6), fmt.Sprint("v", random.IntN(1000))
				old, exists := rows[id]
				_, taken := rows[other]
				switch n := random.IntN(30); {
				case n == 0:
					clear(rows)
					s.add(func(w *source.Writer) { w.Reset("a", columns("id INTEGER, v VARCHAR"), "id") })
				case n < 5:
					delete(rows, id)
					s.add(func(w *source.Writer) { w.Delete("a", id) })
				case n < 20 && exists && (!taken || other == id):
					delete(rows, id)
					rows[other] = old
					s.add(func(w *source.Writer) { w.Update("a", []any{id}, other, source.Unchanged) })
				case n < 25 && exists:
					rows[id] = v
					s.add(func(w *source.Writer) { w.Update("a", []any{id}, id, v) })
				default:
					rows[id] = v
					s.add(func(w *source.Writer) { w.Insert("a", id, v) })
				}
			}
			var want []string
			for _, id := range slices.Sorted(maps.Keys(rows)) {
				want = append(want, fmt.Sprint(id, rows[id]))
			}
			s.Log("round", round)
			s.refresh()
			s.want("SELECT concat(id, v) FROM main.a", strings.Join(want, " "))
		}
		if s.copies != 1 {
			s.Errorf("the source was copied %d times", s.copies)
		}
	})
}

func TestNewColumnsReachReaders(t *testing.T) {
	eachHome(t, func(s *site) {
		s.must(s.reg.Register(interlace.Model{Name: "reader", SQL: "SELECT * FROM a"}))
		s.insertInBoth(1, "x")
		s.refresh()
		s.add(func(w *source.Writer) {
			w.Reset("a", columns("id BIGINT, v INTEGER, raw BLOB"), "id")
			w.Insert("a", 1, 5, []byte{0, 255})
		})
		s.refresh()
		s.want("SELECT concat(id, v + 1, octet_length(raw)) FROM main.reader", "162")
		s.add(func(w *source.Writer) {
			w.Reset("a", columns("v INTEGER"), "v")
			w.Insert("a", 7)
		})
		s.refresh()
		s.want("SELECT concat(v) FROM main.reader", "7")
		if _, err := s.wh.DB().ExecContext(s.Context(), "SELECT raw FROM main.a"); err == nil {
			s.Error("a dropped column is still there")
		}
	})
}

func TestTablesMoveTogether(t *testing.T) {
	s := newSite(t, interlace.Config{})
	b := s.feed.Model("b", "b")
	b.Checks = []check.Check{check.Expression("v <> 'bad'")}
	s.must(s.reg.Replace(b))
	s.refresh()

	s.insertInBoth(1, "x")
	_, err := s.apply(interlace.PlanOptions{Refresh: true, Select: []string{"a"}})
	s.must(err)
	s.want(both, "a1x b1x")

	s.insertInBoth(2, "bad")
	if _, err := s.apply(interlace.PlanOptions{Refresh: true, KeepGoing: true}); !errors.As(err, new(*check.FailedError)) {
		t.Errorf("got %v", err)
	}
	s.want(both, "a1x b1x")

	s.insertInBoth(2, "y")
	s.must(s.reg.Register(s.feed.Model("a_again", "a")))
	_, err = s.apply(interlace.PlanOptions{})
	s.must(err)
	s.want(both, "a1x a2y b1x b2y")
	s.want("SELECT v FROM a_again", "x y")
}

func TestNothingShowsBeforeItsCommit(t *testing.T) {
	s := newSite(t, interlace.Config{})
	s.insertInBoth(1, "x")
	s.refresh()
	s.fault = errors.New("the line is down")
	s.add(func(w *source.Writer) { w.Insert("a", 2, strings.Repeat("y", 2<<20)) }) // enough to leave memory
	if _, err := s.apply(interlace.PlanOptions{Refresh: true}); !errors.Is(err, s.fault) {
		t.Errorf("got %v", err)
	}
	s.fault = nil
	s.entries = s.entries[:2]
	s.insertInBoth(3, "z")
	s.refresh()
	s.want(both, "a1x a3z b1x b3z")
}

func TestSandboxTakesNothing(t *testing.T) {
	s := newSite(t, interlace.Config{})
	if _, err := s.apply(interlace.PlanOptions{Env: "dev", Refresh: true}); err == nil || !strings.Contains(err.Error(), "only prod") || s.copies > 0 {
		t.Errorf("got %v, after %d copies", err, s.copies)
	}
	s.insertInBoth(1, "x")
	s.refresh()
	s.insertInBoth(2, "y")
	s.must(s.reg.Register(interlace.Model{Name: "n", SQL: "SELECT count(*) AS n FROM a"}))
	_, err := s.apply(interlace.PlanOptions{Env: "dev", Refresh: true})
	s.must(err)
	s.want("SELECT n::VARCHAR FROM dev__main.n", "1")
	s.refresh()
	s.want("SELECT n::VARCHAR FROM n", "2")
}

func TestBufferStaysSmall(t *testing.T) {
	s := newSite(t, interlace.Config{})
	for i := range 40 {
		s.add(func(w *source.Writer) { w.Insert("a", 1, fmt.Sprint(i)) })
		s.refresh()
	}
	s.want(`SELECT (count(*) < 10)::VARCHAR FROM _interlace.source_batches`, "true")
	if m, _ := s.refresh().Model("a"); m.Status == interlace.Built {
		t.Errorf("with no change: %+v", m)
	}
}

func TestMistakesAreRefused(t *testing.T) {
	s := newSite(t, interlace.Config{})
	for want, entry := range map[string]func(*source.Writer){
		"Reset":          func(w *source.Writer) { w.Insert("c", 1) },
		"1 values for 2": func(w *source.Writer) { w.Insert("a", 1) },
		"without loss":   func(w *source.Writer) { w.Insert("a", 1.5, "x") },
		"cannot be NULL": func(w *source.Writer) { w.Delete("a", nil) },
		"only an Update": func(w *source.Writer) { w.Insert("a", 1, source.Unchanged) },
		"not UTF-8":      func(w *source.Writer) { w.Insert("a", 1, "\xff") },
		"needs a key":    func(w *source.Writer) { w.Reset("a", columns("id INT")) },
		"as VARCHAR":     func(w *source.Writer) { w.Reset("a", columns("id INT[]"), "id") },
		"panic":          func(*source.Writer) { panic("oh") },
	} {
		s.entries = append(s.entries[:1], entry)
		if _, err := s.apply(interlace.PlanOptions{Refresh: true}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTableWithNoModelIsNotKept(t *testing.T) {
	s := newSite(t, interlace.Config{})
	s.must(s.reg.Remove("b"))
	s.insertInBoth(1, "x")
	s.refresh()
	s.want(`SELECT DISTINCT tbl FROM _interlace.source_batches`, "a")
	s.must(s.reg.Register(s.feed.Model("b", "b")))
	s.refresh()
	s.want(both, "a1x b1x")
}

func TestMoreThanFitsInMemory(t *testing.T) {
	s := newSite(t, interlace.Config{})
	large := strings.Repeat("x", 1<<20)
	s.add(func(w *source.Writer) {
		for id := range 34 {
			w.Insert("a", id, large)
		}
		w.Insert("a", 0, "again")
		w.Update("a", []any{1}, 99, source.Unchanged)
	})
	s.refresh()
	s.want("SELECT concat(id, ':', length(v)) FROM a WHERE id IN (0, 1, 99) UNION ALL SELECT count(*)::VARCHAR FROM a", "0:5 34 99:1048576")
}

func TestKeysMatchHoweverTheyAreSpelt(t *testing.T) {
	s := newSite(t, interlace.Config{})
	const id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	noon := time.Date(2024, 1, 2, 12, 0, 0, 0, time.UTC)
	s.add(func(w *source.Writer) {
		w.Reset("a", columns("n DECIMAL(9,2), i INT, u UUID, ts TIMESTAMPTZ, ok BOOLEAN, v TEXT"), "n", "i", "u", "ts", "ok")
		w.Insert("a", "1.50", "+07", strings.ToUpper(id), "2024-01-02 13:00:00+01", "t", "old")
		w.Insert("a", 1.5, 7, id, noon, true, "new")
	})
	s.refresh()
	s.want("SELECT v FROM a", "new")
	s.add(func(w *source.Writer) {
		w.Insert("a", "01.5", 7, id, "2024-01-02T12:00:00.000Z", "TRUE", "newer")
		w.Delete("a", 1.5, 7, id, noon, true)
	})
	s.refresh()
	s.want("SELECT v FROM a", "")
}
