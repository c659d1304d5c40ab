package postgres_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/postgres"
)

const advisoryLocks = `FROM pg_locks WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`

func TestLocksAreBounded(t *testing.T) {
	e := fresh(t)
	var locks []engine.Lock
	for i := range 50_000 {
		locks = append(locks, engine.Lock{Space: 1, Key: fmt.Sprint("tenant", i, ".orders")})
	}
	unlock, err := e.Lock(t.Context(), locks)
	must(t, err)
	want(t, e, "SELECT count(*) "+advisoryLocks, "513")
	must(t, unlock())
	want(t, e, "SELECT count(*) "+advisoryLocks, "0")
}

// Processes of different versions must take the same lock for one key.
func TestLockNumbersArePinned(t *testing.T) {
	e := fresh(t)
	unlock, err := e.Lock(t.Context(), []engine.Lock{{Space: 1, Key: "a"}})
	must(t, err)
	want(t, e, "SELECT classid || ' ' || objid "+advisoryLocks+" AND objsubid = 2", "1229734724 288")
	must(t, unlock())
}

func TestLostLockIsFreeAndStopsCommits(t *testing.T) {
	e := fresh(t)
	locks := []engine.Lock{{Key: "orders"}}
	unlock, err := e.Lock(t.Context(), locks)
	must(t, err)
	tx := begin(t, e, engine.TxOptions{})
	exec(t, tx, "CREATE TABLE late ()")

	exec(t, e, "SELECT pg_terminate_backend(pid) FROM (SELECT DISTINCT pid "+advisoryLocks+") holder")
	unlockAgain, err := e.Lock(t.Context(), locks)
	must(t, err)
	if err := tx.Commit(); !errors.Is(err, postgres.ErrLockLost) {
		t.Errorf("Commit = %v, want ErrLockLost", err)
	}
	want(t, e, "SELECT to_regclass('late')", "")
	if err := unlock(); !errors.Is(err, postgres.ErrLockLost) {
		t.Errorf("unlock = %v, want ErrLockLost", err)
	}
	must(t, begin(t, e, engine.TxOptions{}).Commit())
	must(t, unlockAgain())
}
