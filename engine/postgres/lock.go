package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	sqldriver "database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// These decide which advisory lock stands for a key, so every process
// that shares a warehouse must agree on them, as on the hashes below.
const (
	// buckets bounds the locks of one space: the server has room for a few thousand in all.
	buckets = 512
	// maxExact is the most keys of one space that are locked one by one.
	maxExact = 128
	// lockClass keeps our spaces away from the small numbers that applications use.
	lockClass = 0x494c4345
	// fence is shared by commits that are under way. Whoever takes locks waits
	// for it, since a holder that was cut off may have sent its COMMIT already.
	fence = 0x494c4345_46454e43
)

// releaseTimeout is how long the server gets to let go before we hang up on it.
const releaseTimeout = 10 * time.Second

// ErrLockLost means that the connection that held this engine's locks was cut,
// so another process may have taken them. No transaction of the engine commits
// until those locks have been unlocked.
var ErrLockLost = errors.New("postgres: the connection that held the locks was lost")

// Lock implements [engine.Locker]. The locks are advisory, and belong to a
// connection outside any pool: the server frees them if the process dies.
func (e *Engine) Lock(ctx context.Context, locks []engine.Lock) (unlock func() error, err error) {
	return e.locks.take(ctx, locks, true)
}

// TryLock implements [engine.Locker].
func (e *Engine) TryLock(ctx context.Context, locks []engine.Lock) (unlock func() error, err error) {
	return e.locks.take(ctx, locks, false)
}

// locker holds each set of locks in an open transaction, which unlike a
// session survives a pooler such as PgBouncer.
type locker struct {
	db *sql.DB
	mu sync.Mutex
	// held is keyed by a lock that only its holder takes, which shows that it is alive.
	held map[int64]*sql.Conn
}

func newLocker(src source) *locker {
	db := src.open(func(config *pgx.ConnConfig) {
		// Giving up waits for the server, so the locks taken so far are free on return.
		config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
			return &canceller{conn: conn}
		}
	})
	db.SetMaxIdleConns(1)
	return &locker{db: db, held: map[int64]*sql.Conn{}}
}

// canceller asks the server to stop a statement. Unlike pgx's own, it sees the
// request through when the statement ends first: PgBouncer 1.18 crashes if the sender hangs up.
type canceller struct {
	conn *pgconn.PgConn
	sent sync.WaitGroup
}

func (c *canceller) HandleCancel(context.Context) {
	deadline := time.Now().Add(releaseTimeout)
	// If either of these fails, the statement ends with the deadline or with its connection.
	_ = c.conn.Conn().SetDeadline(deadline)
	c.sent.Go(func() {
		ctx, cancel := context.WithDeadline(context.Background(), deadline)
		defer cancel()
		_ = c.conn.CancelRequest(ctx)
	})
}

func (c *canceller) HandleUnwatchAfterCancel() {
	c.sent.Wait()
	_ = c.conn.Conn().SetDeadline(time.Time{}) // fails only if the connection is closed
}

// advisory is one of the server's locks: a bucket, or with a key one name in it.
type advisory struct {
	class, bucket int32
	key           uint64
}

func bucketOf(l engine.Lock) advisory {
	h := fnv.New32a()
	h.Write([]byte(l.Key))
	sum := h.Sum32()
	return advisory{class: lockClass ^ l.Space, bucket: int32((sum ^ sum>>16) % buckets)}
}

func exactOf(l engine.Lock) advisory {
	sum := sha256.Sum256(fmt.Append(nil, l.Space, ":", l.Key))
	a := bucketOf(l)
	a.key = binary.BigEndian.Uint64(sum[:]) | 1
	return a
}

// advisories says of each lock to take whether it is exclusive. A few keys are
// locked exactly, and share their buckets. Many take their buckets for themselves.
func advisories(locks []engine.Lock) map[advisory]bool {
	count := map[int32]int{}
	for _, l := range locks {
		count[l.Space]++
	}
	exclusive := map[advisory]bool{}
	for _, l := range locks {
		many := count[l.Space] > maxExact
		exclusive[bucketOf(l)] = many
		if exact := exactOf(l); !many {
			exclusive[exact] = exclusive[exact] || !l.Shared
		}
	}
	return exclusive
}

// lockScript takes the locks in one order. Each statement gives false if it failed to.
func lockScript(locks []engine.Lock, token int64, wait bool) string {
	var b strings.Builder
	b.WriteString(`BEGIN ISOLATION LEVEL READ COMMITTED;
		SELECT set_config(name, '0', true)
		FROM unnest('{statement_timeout,lock_timeout,idle_in_transaction_session_timeout,transaction_timeout}'::text[]) name
		WHERE current_setting(name, true) <> '0';
		SET LOCAL tcp_keepalives_idle = 30; SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 6;`)
	fmt.Fprintf(&b, "SELECT pg_advisory_xact_lock(%d);", token)
	exclusive := advisories(locks)
	for _, a := range slices.SortedFunc(maps.Keys(exclusive), func(a, b advisory) int {
		return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(a.bucket, b.bucket), cmp.Compare(a.key, b.key))
	}) {
		function := "advisory_xact_lock"
		if !exclusive[a] {
			function += "_shared"
		}
		if !wait {
			function = "try_" + function
		}
		if a.key == 0 {
			fmt.Fprintf(&b, "SELECT pg_%s('%d', %d);", function, a.class, a.bucket)
		} else {
			fmt.Fprintf(&b, "SELECT pg_%s('%d');", function, int64(a.key))
		}
	}
	fmt.Fprintf(&b, "SAVEPOINT fence; SELECT pg_advisory_xact_lock(%d); ROLLBACK TO fence", int64(fence))
	return b.String()
}

func (l *locker) take(ctx context.Context, locks []engine.Lock, wait bool) (func() error, error) {
	if len(locks) == 0 {
		return func() error { return nil }, ctx.Err()
	}
	conn, err := l.db.Conn(ctx)
	if err != nil {
		return nil, fmt.Errorf("postgres: take locks: %w", err)
	}
	token := rand.Int64()
	err = conn.Raw(func(raw any) error {
		results, err := unwrap(raw).Exec(ctx, lockScript(locks, token, wait)).ReadAll()
		if slices.ContainsFunc(results, func(r *pgconn.Result) bool { return len(r.Rows) > 0 && string(r.Rows[0][0]) == "f" }) {
			return engine.ErrLocked
		}
		return err
	})
	if err == nil {
		err = l.register(token, conn)
	}
	if err != nil {
		_ = release(conn) // at worst it hangs up, which frees the locks too
		return nil, fmt.Errorf("postgres: take locks: %w", cmp.Or(ctx.Err(), err))
	}
	return func() error { return l.unlock(token) }, nil
}

func (l *locker) register(token int64, conn *sql.Conn) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		return sqldb.ErrClosed
	}
	l.held[token] = conn
	return nil
}

func (l *locker) unlock(token int64) error {
	l.mu.Lock()
	conn := l.held[token]
	delete(l.held, token)
	l.mu.Unlock()
	if conn == nil {
		return nil
	}
	return release(conn)
}

func release(conn *sql.Conn) error {
	ctx, cancel := context.WithTimeout(context.Background(), releaseTimeout)
	defer cancel()
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = conn.Raw(func(any) error { return sqldriver.ErrBadConn }) // makes the pool close it
		return fmt.Errorf("%w: %w", ErrLockLost, err)
	}
	return nil
}

func (l *locker) tokens() []int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.held))
}

// check refuses a commit if locks that the caller believes it holds are gone.
func (l *locker) check(ctx context.Context, c *sqldb.Conn) error {
	tokens := l.tokens()
	if len(tokens) == 0 {
		return nil
	}
	if _, err := c.Exec(ctx, "SELECT pg_advisory_xact_lock_shared(?::bigint)", int64(fence)); err != nil {
		return err
	}
	free, err := sqldb.Collect(ctx, c, sqldb.ScanValue[int64],
		`SELECT token FROM unnest(?::bigint[]) token WHERE pg_try_advisory_xact_lock_shared(token)`, tokens)
	if err != nil {
		return err
	}
	// A token is also free if it was unlocked just now.
	if slices.ContainsFunc(l.tokens(), func(token int64) bool { return slices.Contains(free, token) }) {
		return ErrLockLost
	}
	return nil
}

func (l *locker) close() error {
	l.mu.Lock()
	held := l.held
	l.held = nil
	l.mu.Unlock()
	var errs []error
	for _, conn := range held {
		errs = append(errs, release(conn))
	}
	return errors.Join(append(errs, l.db.Close())...)
}
