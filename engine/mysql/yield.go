package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"time"

	gomysql "github.com/go-sql-driver/mysql"

	"github.com/interlace-go/interlace/engine/internal/sqldb"
)

// The errors of a statement that did not get its lock.
const (
	errLockWaitTimeout = 1205
	errDeadlock        = 1213
	errInterrupted     = 1317
)

// yielder stops a waiting statement from another connection, because
// lock_wait_timeout counts whole seconds. That is left as the last resort.
type yielder struct{ db *sql.DB }

func (y yielder) Attempt(ctx context.Context, conn *sql.Conn, verb string, wait time.Duration, run func() error) (busy bool, patience time.Duration, err error) {
	var id, limit int64
	if err := conn.QueryRowContext(ctx, "SELECT CONNECTION_ID(), @@SESSION.lock_wait_timeout").Scan(&id, &limit); err != nil {
		return false, 0, err
	}
	if _, err := conn.ExecContext(ctx, "SET SESSION lock_wait_timeout = 1"); err != nil {
		return false, 0, err
	}
	running, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	killed := false
	watcher.Go(func() { killed = y.stopIfWaiting(running, id, wait) })
	failure := run()
	stop()
	watcher.Wait()
	if _, err := conn.ExecContext(context.WithoutCancel(ctx), fmt.Sprint("SET SESSION lock_wait_timeout = ", limit)); err != nil {
		return false, 0, errors.Join(failure, err)
	}
	if server, ok := errors.AsType[*gomysql.MySQLError](failure); ok {
		busy = server.Number == errLockWaitTimeout || server.Number == errDeadlock || server.Number == errInterrupted && killed
	}
	patience = time.Duration(limit) * time.Second
	if verb != "rename" { // which publishes, and is worth waiting for
		patience = min(patience, sqldb.UsualPatience)
	}
	return busy, patience, failure
}

// stopIfWaiting looks at a connection at intervals until ctx ends, and reports
// whether it interrupted it. If it cannot, the statement times out by itself.
func (y yielder) stopIfWaiting(ctx context.Context, id int64, interval time.Duration) (killed bool) {
	for !killed {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(interval):
		}
		conn, err := y.db.Conn(ctx)
		if err != nil {
			return false
		}
		var waiting bool
		err = conn.QueryRowContext(ctx, `SELECT count(*) FROM information_schema.processlist WHERE id = ? AND state LIKE 'Waiting for%lock'`, id).Scan(&waiting)
		if killed = err == nil && waiting; killed {
			// It is seen through, or it could arrive during the next statement.
			_, err = conn.ExecContext(context.WithoutCancel(ctx), fmt.Sprint("KILL QUERY ", id))
		}
		if errors.Join(err, conn.Close()) != nil {
			break
		}
	}
	return killed
}
