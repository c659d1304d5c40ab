package host

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/interlacetest"
)

func TestPrice(t *testing.T) {
	got := interlacetest.Call[charge](t, price, interlacetest.Given{
		Inputs: map[string]interlacetest.Table{"usage": interlacetest.Rows(usage{"mon", 4}, usage{"tue", 12})},
		Params: interlace.Params{"free": 10, "cents": 3},
	})
	interlacetest.Equal(t, got, []charge{{"tue", 6}})
}

func TestByDay(t *testing.T) {
	interlacetest.TestMaterializer(t, interlacetest.Conformance{Materializer: byDay{Column: "part"}})
}

var tenants = []Tenant{{"acme", 10, 3}, {`O'Neil "& Sons"`, 0, 5}, {"idle", 0, 1}}

func june(day int) time.Time { return time.Date(2025, 6, day, 12, 0, 0, 0, time.UTC) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *Service {
	t.Helper()
	s, err := Open(t.Context(), path, tenants...)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func wantOwed(t *testing.T, s *Service, tenant string, want int64) {
	t.Helper()
	if got, err := s.Owed(t.Context(), tenant); err != nil || got != want {
		t.Errorf("%s owes %d, %v; want %d", tenant, got, err, want)
	}
}

func TestTenants(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "meter.duckdb")
	s := open(t, path)
	must(t, s.Record(ctx, tenants[0].Name, june(1), 12))
	must(t, s.Record(ctx, tenants[1].Name, june(1), 2))
	_, err := s.Refresh(ctx)
	must(t, err)
	wantOwed(t, s, tenants[0].Name, 6)
	wantOwed(t, s, tenants[1].Name, 10)
	wantOwed(t, s, "idle", 0)
	if _, err := s.Owed(ctx, "nobody"); !errors.Is(err, interlace.ErrNotFound) {
		t.Errorf("an unknown tenant: %v", err)
	}
	must(t, s.Close())

	// After a restart, one tenant's bad reading holds back no other.
	s = open(t, path)
	must(t, s.Record(ctx, tenants[0].Name, june(2), -1))
	must(t, s.Record(ctx, tenants[1].Name, june(2), 1))
	res, err := s.Refresh(ctx)
	if _, ok := errors.AsType[*check.FailedError](err); !ok {
		t.Fatalf("a negative reading: %v", err)
	}
	wantOwed(t, s, tenants[0].Name, 6)
	wantOwed(t, s, tenants[1].Name, 15)
	if m, _ := res.Model("idle.billing.charges"); m.Status != interlace.Skipped {
		t.Errorf("an idle tenant was priced again:\n%s", res)
	}
}

func TestOnboardSideBySide(t *testing.T) {
	ctx, s := t.Context(), open(t, "")
	name := func(i int64) string { return fmt.Sprintf("new, no. %d", i) }
	if err := s.Onboard(ctx, Tenant{Name: name(0)}); !errors.Is(err, interlace.ErrInvalid) {
		t.Errorf("a name with a dot: %v", err)
	}

	// Each finds the shared model unbuilt, so all plans but one are overtaken.
	name = func(i int64) string { return fmt.Sprintf("new, +%d", i) }
	for i := range int64(4) {
		must(t, s.Record(ctx, name(i), june(1), 7))
	}
	var g errgroup.Group
	for i := range int64(4) {
		g.Go(func() error { return s.Onboard(ctx, Tenant{Name: name(i), Cents: i}) })
	}
	must(t, g.Wait())
	for i := range int64(4) {
		wantOwed(t, s, name(i), 7*i)
	}
	if _, err := s.Owed(ctx, "acme"); !errors.Is(err, interlace.ErrNotFound) {
		t.Errorf("a tenant that was not selected: %v", err)
	}
}
