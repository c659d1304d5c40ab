package events_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/events"
)

func TestRefusals(t *testing.T) {
	s := newSite(t, interlace.Config{}, events.Options{MaxEventBytes: 100, MaxBatchBytes: 200},
		hits(events.Field{Name: "page", Type: "VARCHAR"}, events.Field{Name: "geo", Type: "STRUCT(xs INT[])"}),
		interlace.Model{Name: "plain", SQL: "SELECT 1 AS a"})
	for _, c := range []struct {
		path, body string
		status     int
		says       string
	}{
		{"raw/hits", `{}`, 400, `is required","field":"id"`},
		{"raw/hits", `{"id":null}`, 400, `must not be null","field":"id"`},
		{"raw/hits", `{"id":"1"}`, 400, `must be INTEGER, but is text","field":"id"`},
		{"raw/hits", `{"id":1.5}`, 400, `"field":"id"`},
		{"raw/hits", `{"id":2147483648}`, 400, `range`},
		{"raw/hits", `{"id":1,"page":7}`, 400, `"field":"page"`},
		{"raw/hits", `{"id":1,"geo":{"xs":[1,true]}}`, 400, `"field":"geo.xs[1]"`},
		{"raw/hits", `{"id":1} {"id":2}`, 400, `not JSON`},
		{"raw/hits", "{\"id\":1,\"page\":\"\xff\"}", 400, `UTF-8`},
		{"raw/hits", `null`, 400, `object`},
		{"raw/hits", `[{"id":1}]`, 400, `object`},
		{"raw/hits/batch", `{"id":1}`, 400, `array`},
		{"raw/hits/batch", `[{"id":1},{}]`, 400, `index 1`},
		{"raw/hits", `{"id":1,"page":"` + strings.Repeat("x", 100) + `"}`, 413, `100 bytes`},
		{"raw/hits/batch", `[` + strings.Repeat(`{"id":1},`, 30) + `{"id":1}]`, 413, `200 bytes`},
		{"raw/misses", `{}`, 404, `raw.misses`},
		{"main/plain", `{}`, 404, `model plain was`},
		{"raw/hits/batch", `[]`, 202, `"accepted":0`},
	} {
		if got := s.post(c.path, c.body, c.status); !strings.Contains(got, c.says) {
			t.Errorf("%s: got %s, want %s", c.body, got, c.says)
		}
	}
	s.run()
	s.want("SELECT count(*) FROM raw.hits", "0")
	s.ok(s.Close())
	s.post("raw/hits", `{"id":1}`, 503)
}

// Whatever is accepted must be stored, and as it was meant.
func TestEveryTypeLands(t *testing.T) {
	cases := [][3]string{
		{"BOOLEAN", `true`, "true"},
		{"TINYINT", `-128`, "-128"},
		{"BIGINT", `"9007199254740993"`, "9007199254740993"},
		{"UBIGINT", `18446744073709551615`, "18446744073709551615"},
		{"HUGEINT", `1e30`, "1" + strings.Repeat("0", 30)},
		{"FLOAT", `0.1`, "0.1"},
		{"DOUBLE", `1e-3`, "0.001"},
		{"DECIMAL(30,2)", `12345678901234567890.10`, "12345678901234567890.10"},
		{"VARCHAR(3)", `"a\ud800<'"`, "a\ufffd<'"},
		{"JSON", `{"b":[1e999,"\ud800"],"a":1.10}`, "{\"a\":1.10,\"b\":[1e999,\"\ufffd\"]}"},
		{"JSON", `"[1]"`, `"[1]"`},
		{"BLOB", `"AGE="`, `\x00a`},
		{"UUID", `"00000000-0000-4000-8000-00000000000F"`, "00000000-0000-4000-8000-00000000000f"},
		{"DATE", `"1960-02-29"`, "1960-02-29"},
		{"TIME", `"23:59:01.5"`, "23:59:01.5"},
		{"TIMESTAMP", `"2024-01-01T01:00:00.123456789+02:00"`, "2023-12-31 23:00:00.123456"},
		{"TIMESTAMPTZ", `"2024-01-01 01:00:00"`, "2024-01-01 01:00:00+00"},
		{"TIMESTAMP_S", `"0001-01-01"`, "0001-01-01 00:00:00"},
		{"INTERVAL", `"P1Y2DT1.5S"`, "1 year 2 days 00:00:01.5"},
		{"ENUM('a', 'it''s')", `"it's"`, "it's"},
		{"INT[][]", `[[1,null],null]`, "[[1, NULL], NULL]"},
		{"INT[2]", `[1,2]`, "[1, 2]"},
		{`STRUCT("a b" DATE, u UUID[], j JSON)`, `{"a b":"2020-01-01","x":1}`, "{'a b': 2020-01-01, 'u': NULL, 'j': NULL}"},
		{"MAP(VARCHAR, DECIMAL(4,1))", `{"k":1.5}`, "{k=1.5}"},
	}
	fields, members := []events.Field{{Name: "received_at", Type: "TIMESTAMP", NotNull: true}}, `"ID":1,"unknown":0`
	for i, c := range cases {
		fields = append(fields, events.Field{Name: fmt.Sprint("c", i), Type: c[0]})
		members += fmt.Sprintf(`,"c%d":%s`, i, c[1])
	}
	s := newSite(t, interlace.Config{}, events.Options{}, hits(fields...))
	s.post("raw/hits/batch", `[{`+members+`},{"id":2}]`, 202)
	s.run()
	for i, c := range cases {
		s.want(fmt.Sprintf("SELECT c%d FROM raw.hits WHERE id = 1", i), c[2])
		s.want(fmt.Sprintf("SELECT c%d FROM raw.hits WHERE id = 2", i), "NULL")
	}
	s.want("SELECT min(received_at) FROM raw.hits", "2030-01-02 03:04:05")
}

func TestEventsLandOnceWhileRunsGoOn(t *testing.T) {
	s := newSite(t, interlace.Config{}, events.Options{}, hits(), interlace.Model{Name: "n", SQL: "SELECT count(*) AS n FROM raw.hits"})
	var senders sync.WaitGroup
	for sender := range 8 {
		senders.Go(func() {
			for i := range 25 {
				if err := s.Collect(t.Context(), "raw.hits", map[string]int{"id": sender*25 + i}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 4 {
		s.run()
	}
	senders.Wait()
	s.run()
	s.want("SELECT [count(DISTINCT id), (FROM n)] FROM raw.hits", "[200, 200]")
	res, err := s.wh.Build(t.Context(), s.reg)
	s.ok(err)
	if n, _ := res.Model("n"); n.Status != interlace.Skipped {
		t.Errorf("with no new events, the reader was %s", n.Status)
	}
	s.want("SELECT sum(bytes) FROM _interlace.event_batches", "0")
}

func TestSandboxTakesNothing(t *testing.T) {
	s := newSite(t, interlace.Config{}, events.Options{}, hits())
	s.post("raw/hits", `{"id":1}`, 202)
	s.ok(s.try("dev"))
	s.want("SELECT count(*) FROM dev__raw.hits", "0")
	s.run()
	s.post("raw/hits", `{"id":2}`, 202)
	s.ok(s.reg.Replace(hits(events.Field{Name: "page", Type: "TEXT"})))
	s.ok(s.try("dev"))
	s.ok(s.try("dev"))
	s.run()
	s.wantIDs("1 2")
}

func TestFailedApplyLosesNothing(t *testing.T) {
	broken := interlace.Model{Name: "broken", SQL: "SELECT error('no') AS e FROM raw.hits"}
	s := newSite(t, interlace.Config{}, events.Options{})
	for i, m := range []interlace.Model{hits(), hits(events.Field{Name: "page", Type: "TEXT"})} {
		s.ok(s.reg.Replace(m, broken))
		for j := range 2 {
			s.post("raw/hits", fmt.Sprintf(`{"id":%d}`, 2*i+j), 202)
			if s.try("prod") == nil {
				t.Fatal("the apply did not fail")
			}
		}
		_, err := s.wh.GC(t.Context(), interlace.GCOptions{DiscardHistory: []string{"*"}})
		s.ok(err)
		s.ok(s.reg.Remove("broken"))
		s.run()
	}
	s.wantIDs("0 1 2 3")
}

func TestRollbackLosesNothing(t *testing.T) {
	s := newSite(t, interlace.Config{}, events.Options{})
	id := 0
	collect := func(m interlace.Model) {
		s.ok(s.reg.Replace(m))
		for range 3 {
			id++
			s.post("raw/hits", fmt.Sprintf(`{"id":%d}`, id), 202)
			s.run()
		}
	}
	rollBack := func(to int) {
		_, err := s.wh.Rollback(t.Context(), interlace.RollbackOptions{To: to})
		s.ok(err)
	}
	wider := hits(events.Field{Name: "page", Type: "TEXT"})
	collect(hits())
	collect(wider)
	rollBack(1)
	s.wantIDs("1 2 3")
	collect(hits())
	s.wantIDs("1 2 3 4 5 6 7 8 9")
	rollBack(2)
	collect(wider)
	s.wantIDs("1 2 3 4 5 6 7 8 9 10 11 12")
	_, err := s.wh.GC(t.Context(), interlace.GCOptions{DiscardHistory: []string{"raw.hits"}})
	s.ok(err)
	s.run()
	s.want("SELECT sum(bytes) FROM _interlace.event_batches", "0")
}

// Prod adopts a sandbox's table without writing it, so nothing keeps the buffer for that table.
func TestTableLeftTooFarBehindIsRefused(t *testing.T) {
	s := newSite(t, interlace.Config{}, events.Options{}, hits())
	apply := func(env string, m interlace.Model) {
		s.ok(s.reg.Replace(m))
		plan, err := interlace.NewPlanner(s.wh, s.reg).Plan(t.Context(), interlace.PlanOptions{Env: env})
		s.ok(err)
		_, err = interlace.NewExecutor(s.wh, interlace.ExecutorOptions{}).Apply(t.Context(), plan)
		s.ok(err)
	}
	rollBack := func(to int, m interlace.Model) {
		_, err := s.wh.Rollback(t.Context(), interlace.RollbackOptions{To: to})
		s.ok(errors.Join(err, s.reg.Replace(m)))
	}
	wider := hits(events.Field{Name: "page", Type: "TEXT"})
	apply("prod", hits())
	apply("dev", hits())
	apply("dev", wider)
	apply("prod", wider)
	rollBack(1, hits())
	s.post("raw/hits", `{"id":1}`, 202)
	s.run()
	s.run()
	rollBack(2, wider)
	if err := s.try("prod"); !errors.Is(err, interlace.ErrHistory) {
		t.Fatal(err)
	}
	rollBack(3, hits())
	s.run()
	s.wantIDs("1")
}

func TestSchemaEditKeepsEvents(t *testing.T) {
	s := newSite(t, interlace.Config{}, events.Options{}, hits(events.Field{Name: "n", Type: "INTEGER"}, events.Field{Name: "old", Type: "TEXT"}))
	s.post("raw/hits", `{"id":1,"n":1}`, 202)
	s.run()
	s.post("raw/hits", `{"id":2,"n":2,"old":null}`, 202)
	text := hits(events.Field{Name: "n", Type: "VARCHAR"}, events.Field{Name: "new", Type: "DATE", NotNull: true})
	s.ok(s.reg.Replace(text))
	s.run()
	s.want("SELECT list(h ORDER BY id) FROM raw.hits h", "[{'id': 1, 'n': 1, 'new': NULL}, {'id': 2, 'n': 2, 'new': NULL}]")

	s.post("raw/hits", `{"id":3,"n":"three","new":"2020-01-01"}`, 202)
	s.ok(s.reg.Replace(hits(events.Field{Name: "n", Type: "INTEGER"}, events.Field{Name: "new", Type: "DATE"})))
	if err := s.try("prod"); !errors.Is(err, interlace.ErrInvalid) || !strings.Contains(err.Error(), `"n"`) {
		t.Fatalf("an edit that would lose a buffered value: %v", err)
	}
	s.ok(s.reg.Replace(text))
	s.run()
	s.want("SELECT list(n ORDER BY id) FROM raw.hits", "[1, 2, three]")
}

func TestTextBecomesJSON(t *testing.T) {
	s := newSite(t, interlace.Config{}, events.Options{}, hits(events.Field{Name: "p", Type: "TEXT"}))
	s.run()
	s.ok(s.reg.Replace(hits(events.Field{Name: "p", Type: "JSON"})))
	s.post("raw/hits", `{"id":1,"p":{"a":2}}`, 202)
	s.run()
	s.want("SELECT typeof(p) || (p->>'a') FROM raw.hits", "JSON2")
}

func TestFullBuffer(t *testing.T) {
	s := newSite(t, interlace.Config{}, events.Options{MaxBufferBytes: 20}, hits())
	s.post("raw/hits", `{"id":1}`, 202)
	s.post("raw/hits", `{"id":2}`, 202)
	s.post("raw/hits", `{"id":3}`, 429)
	s.run()
	s.post("raw/hits", `{"id":4}`, 202)
	s.run()
	s.wantIDs("1 2 4")
}

func TestNamespacesAndDeepNames(t *testing.T) {
	id := events.Field{Name: "id", Type: "INT"}
	anyone := events.Options{Authorize: func(*http.Request, string) error { return nil }}
	s := newSite(t, interlace.Config{}, anyone, events.Model("top", id), events.Model("raw.web.hits", id))
	for _, tenant := range []string{"acme", "zeta"} {
		s.ok(s.reg.Namespace(tenant, nil).Register(events.Model("web.hits", id)))
	}
	s.post("main/top", `{"id":1}`, 202)
	s.post("raw/web__hits", `{"id":2}`, 202)
	s.post("acme/web__hits", `{"id":3}`, 202)
	s.ok(s.Collect(t.Context(), "zeta.web.hits", map[string]int{"id": 4}))
	s.run()
	s.want("SELECT [(FROM top), (FROM raw.web__hits), (FROM acme.web__hits), (FROM zeta.web__hits)]", "[1, 2, 3, 4]")
}
