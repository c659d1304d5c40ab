package postgres_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/postgres"
	"github.com/interlace-go/interlace/internal/testserver"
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

func TestNextHolderWaitsForACommitUnderWay(t *testing.T) {
	t.Parallel()
	dsn := testserver.Postgres.DSN(t)
	first, second := open(t, postgres.Config{DSN: dsn}), open(t, postgres.Config{DSN: dsn})
	// A deferred trigger holds the commit up for as long as gate is locked.
	exec(t, first, "CREATE TABLE t (n int)", "CREATE TABLE gate ()",
		"CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM FROM gate; RETURN NULL; END'",
		"CREATE CONSTRAINT TRIGGER pass AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION pass()")
	gate := begin(t, second, engine.TxOptions{})
	exec(t, gate, "LOCK gate")

	locks := []engine.Lock{{Key: "t"}}
	_, err := first.Lock(t.Context(), locks)
	must(t, err)
	tx := begin(t, first, engine.TxOptions{})
	exec(t, tx, "INSERT INTO t VALUES (1)")
	committed, locked := make(chan error, 1), make(chan error, 1)
	await := func(query string) {
		for value(t, second, query) == "0" && len(committed)+len(locked) == 0 {
			time.Sleep(5 * time.Millisecond)
		}
	}
	go func() { committed <- tx.Commit() }()
	await("SELECT count(*) FROM pg_locks WHERE relation = 'gate'::regclass AND NOT granted")
	exec(t, second, "SELECT pg_terminate_backend(pid, 60000) "+advisoryLocks+" AND objsubid = 2")

	go func() { _, err := second.Lock(t.Context(), locks); locked <- err }()
	await("SELECT count(*) " + advisoryLocks + " AND NOT granted")
	if len(locked) > 0 {
		t.Fatal("the lock was handed on before its last holder's commit had ended")
	}
	must(t, gate.Rollback())
	must(t, <-locked)
	want(t, second, "SELECT count(*) FROM t", "1")
	must(t, <-committed)
}

func TestFewLocksAreExact(t *testing.T) {
	e := fresh(t)
	keys := func(prefix string, n int, shared bool) (locks []engine.Lock) {
		for i := range n {
			locks = append(locks, engine.Lock{Key: fmt.Sprint(prefix, i), Shared: shared})
		}
		return locks
	}
	_, err := e.Lock(t.Context(), keys("a", 100, false))
	must(t, err)
	unlock, err := e.TryLock(t.Context(), keys("b", 100, false)) // many of these share a bucket with the first
	must(t, err)
	must(t, unlock())
	if _, err := e.TryLock(t.Context(), keys("a", 1000, true)); !errors.Is(err, engine.ErrLocked) {
		t.Errorf("many locks over a few: got %v", err)
	}
}
