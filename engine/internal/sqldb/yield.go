package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// A statement that waits for a table's exclusive lock makes every new reader
// wait behind it. So it waits in short attempts, and rests in between.
const (
	FirstAttempt   = 50 * time.Millisecond
	LongestAttempt = 400 * time.Millisecond
	// UsualPatience is how long the attempts go on, unless the session has a limit of its own.
	UsualPatience = 10 * time.Second
)

// Yielder is how a server is made to stop waiting for a lock.
type Yielder interface {
	// Attempt calls run, and stops it if it waits for a lock for longer than
	// wait. It then leaves the connection as it was, and reports busy with run's
	// error. patience is how long to keep trying a statement that starts with verb.
	Attempt(ctx context.Context, conn *sql.Conn, verb string, wait time.Duration, run func() error) (busy bool, patience time.Duration, err error)
}

// yielding runs a statement, in attempts if it locks readers out. The caller holds mu.
func (c *Conn) yielding(ctx context.Context, statement string, run func() error) error {
	yielder, d := c.engine.opts.Yielder, c.Dialect()
	if yielder == nil || d.Transactional && !c.transaction {
		return run()
	}
	verb, locks := locksOutReaders(d, statement)
	if !locks {
		return run()
	}
	start := time.Now()
	for wait := FirstAttempt; ; {
		busy, patience, err := yielder.Attempt(ctx, c.conn, verb, wait, run)
		if !busy {
			return err
		}
		left := patience - time.Since(start)
		if left <= 0 {
			return fmt.Errorf("%w for %s; try again when their query or transaction has ended: %w", engine.ErrLocked, patience, err)
		}
		rest := min(wait+rand.N(2*wait), left)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rest):
		}
		wait = max(min(2*wait, LongestAttempt, left-rest), time.Millisecond)
	}
}

func locksOutReaders(d *engine.Dialect, statement string) (verb string, locks bool) {
	s, err := sqltree.NewStream(d.SQL, statement)
	if err != nil {
		return "", false
	}
	switch verb = sqltree.Fold(s.At(0).Text); verb {
	case "alter", "truncate", "rename":
		return verb, true
	case "create":
		return verb, s.Is(1, "or")
	case "drop":
		// Working tables, which nobody else sees, are the ones with no schema.
		return verb, slices.ContainsFunc(s.Tokens, func(t sqltree.Token) bool { return t.Is(".") }) || !s.Is(1, "table", "temporary")
	}
	return verb, false
}
