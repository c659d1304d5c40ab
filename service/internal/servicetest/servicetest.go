// Package servicetest has what the tests of the services share.
package servicetest

import (
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
)

// Quiet logs nothing.
var Quiet = slog.New(slog.DiscardHandler)

// Clock moves only when it is told to.
type Clock struct {
	mu  sync.Mutex
	now time.Time
}

// Now reads the clock.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// Add moves the clock.
func (c *Clock) Add(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
}

// Open returns a temporary DuckDB warehouse whose clock reads noon on Monday 2 March 2026.
func Open(t testing.TB) (*interlace.Warehouse, *Clock) { return OpenWith(t, interlace.Config{}) }

// OpenPostgres is like [Open], and skips the test if there is no server.
func OpenPostgres(t *testing.T) (*interlace.Warehouse, *Clock) {
	return OpenWith(t, interlace.Config{Home: testserver.Postgres.Open(t).(engine.Home)})
}

// OpenWith is like [Open], with a configuration.
func OpenWith(t testing.TB, cfg interlace.Config) (*interlace.Warehouse, *Clock) {
	clock := &Clock{now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)}
	cfg.Now = clock.Now
	cfg.Logger = Quiet
	wh, err := interlace.Open(t.Context(), cfg)
	OK(t, err)
	t.Cleanup(func() { OK(t, wh.Close()) })
	return wh, clock
}

// Homes runs a test on each kind of home engine.
func Homes(t *testing.T, test func(*testing.T, *interlace.Warehouse, *Clock)) {
	t.Run("duckdb", func(t *testing.T) { wh, clock := Open(t); test(t, wh, clock) })
	t.Run("postgres", func(t *testing.T) { wh, clock := OpenPostgres(t); test(t, wh, clock) })
}

// OK ends the test on an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Is ends the test unless err is target.
func Is(t testing.TB, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got the error %v, want %v", err, target)
	}
}

// Equal ends the test unless got is want.
func Equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

// Exec runs statements.
func Exec(t testing.TB, wh *interlace.Warehouse, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		_, err := wh.DB().ExecContext(t.Context(), sql)
		OK(t, err)
	}
}

// Int returns a query's one number.
func Int(t testing.TB, wh *interlace.Warehouse, sql string) (n int) {
	t.Helper()
	OK(t, wh.DB().QueryRowContext(t.Context(), sql).Scan(&n))
	return n
}
