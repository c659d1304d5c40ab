package events_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/events"
)

// site is a warehouse with a collector.
type site struct {
	testing.TB
	wh  *interlace.Warehouse
	reg *interlace.Registry
	*events.Collector
}

func newSite(t testing.TB, cfg interlace.Config, opts events.Options, models ...interlace.Model) *site {
	t.Helper()
	cfg.Now = func() time.Time { return time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC) }
	wh, err := interlace.Open(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	s := &site{TB: t, wh: wh, reg: interlace.NewRegistry()}
	s.Collector = events.NewCollector(wh, s.reg, opts)
	t.Cleanup(func() { s.ok(s.Close()); s.ok(wh.Close()) })
	s.ok(s.reg.Register(models...))
	return s
}

func (s *site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) post(path, body string, status int) string {
	s.Helper()
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/collect/"+path, strings.NewReader(body)))
	if w.Code != status {
		s.Fatalf("POST %s %.80s: %d %s, want %d", path, body, w.Code, w.Body, status)
	}
	return w.Body.String()
}

func (s *site) try(env string) error {
	plan, err := interlace.NewPlanner(s.wh, s.reg).Plan(s.Context(), interlace.PlanOptions{Env: env, Refresh: true})
	if err == nil {
		_, err = interlace.NewExecutor(s.wh, interlace.ExecutorOptions{}).Apply(s.Context(), plan)
	}
	return err
}

func (s *site) run() { s.Helper(); s.ok(s.try("prod")) }

func (s *site) want(query, want string) {
	s.Helper()
	var got string
	s.ok(s.wh.DB().QueryRow("SELECT coalesce(CAST((" + query + ") AS VARCHAR), 'NULL')").Scan(&got))
	if got != want {
		s.Fatalf("%s\n got %s\nwant %s", query, got, want)
	}
}

func (s *site) wantIDs(want string) {
	s.Helper()
	s.want("SELECT array_to_string(array_agg(id ORDER BY id), ' ') FROM raw.hits", want)
}

func hits(more ...events.Field) interlace.Model {
	return events.Model("raw.hits", append([]events.Field{{Name: "id", Type: "INTEGER", NotNull: true}}, more...)...)
}
