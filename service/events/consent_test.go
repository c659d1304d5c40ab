package events_test

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/events"
)

func TestRenamingAFieldNeedsConsent(t *testing.T) {
	page, url := events.Field{Name: "page", Type: "TEXT"}, events.Field{Name: "url", Type: "TEXT"}
	for where, runs := range map[string][2]bool{"stored": {false, true}, "buffered": {true, false}, "never built": {}} {
		t.Run(where, func(t *testing.T) {
			s := newSite(t, interlace.Config{}, events.Options{}, hits(page))
			if runs[0] {
				s.run()
			}
			s.post("raw/hits", `{"id":1,"page":"/"}`, 202)
			if runs[1] {
				s.run()
				s.run()
			}
			s.ok(s.reg.Replace(hits(url)))
			if err := s.try("prod"); !errors.Is(err, interlace.ErrHistory) || !strings.Contains(err.Error(), `"page"`) {
				t.Fatalf("the rename gave %v", err)
			}
			s.ok(s.reg.Replace(hits(page, url)))
			s.run()
			s.want("SELECT page FROM raw.hits", "/")

			s.ok(s.reg.Replace(hits(url)))
			_, err := interlace.NewExecutor(s.wh, interlace.ExecutorOptions{}).Build(t.Context(), s.reg, interlace.PlanOptions{AllowSchemaChange: true})
			s.ok(err)
			s.run()
			s.want("SELECT h FROM raw.hits h", "{'id': 1, 'url': NULL}")
		})
	}
}

func TestUnknownFieldsAreNamed(t *testing.T) {
	var log strings.Builder
	s := newSite(t, interlace.Config{}, events.Options{Logger: slog.New(slog.NewTextHandler(&log, nil))},
		hits(events.Field{Name: "stops", Type: "STRUCT(lat DOUBLE)[]"}, events.Field{Name: "any", Type: "JSON"}))
	for range 2 {
		got := s.post("raw/hits/batch", `[{"id":1,"pgae":"/","ID":7},{"Id":2,"stops":[{"lat":1,"lng":2}],"any":{"k":1}}]`, 202)
		if want := `{"accepted":2,"unknownFields":["ID","pgae","stops.lng"]}` + "\n"; got != want {
			t.Fatalf("got %s", got)
		}
	}
	if strings.Count(log.String(), "pgae") != 1 {
		t.Errorf("the log says %s", &log)
	}
	s.run()
	s.wantIDs("1 1 2 2")
}

func TestAuthorize(t *testing.T) {
	for _, c := range []struct {
		authorize            func(*http.Request, string) error
		root, acme, notThere int
	}{
		{nil, 202, 401, 404},
		{func(_ *http.Request, model string) error {
			if model != "acme.clicks" {
				return errors.New("not this sender's")
			}
			return nil
		}, 401, 202, 401},
	} {
		s := newSite(t, interlace.Config{}, events.Options{Authorize: c.authorize, Logger: slog.New(slog.DiscardHandler)}, hits())
		s.ok(s.reg.Namespace("acme", nil).Register(events.Model("clicks", events.Field{Name: "id", Type: "INT"})))
		s.post("raw/hits", `{"id":1}`, c.root)
		s.post("acme/Clicks", `{"id":1}`, c.acme)
		s.post("raw/misses", `{"id":1}`, c.notThere)
	}
}

func TestALargeBatchIsStoredInPieces(t *testing.T) {
	s := newSite(t, interlace.Config{}, events.Options{}, events.Model("raw.hits", events.Field{Name: "received_at", Type: "TIMESTAMP"}))
	many := "[" + strings.Repeat("{},", 60_000)
	s.post("raw/hits/batch", many+"7]", 400)
	s.post("raw/hits/batch", many+"{}]", 202)
	s.want("SELECT count(*) = 3 AND max(bytes) < 1100000 FROM _interlace.event_batches", "true")
	s.run()
	s.want("SELECT count(received_at) FROM raw.hits", "60001")
}
