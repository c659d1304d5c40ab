package engine

import (
	"context"
	"database/sql"
	"errors"
)

// ErrLocked means that someone else holds a lock, or the database's file.
var ErrLocked = errors.New("locked by another user of the database")

// Home is an engine that can hold Interlace's state. Its transactions cover
// DDL, and it can keep its users out of each other's way.
type Home interface {
	Engine
	Locker
	// DB returns a pool for the host's own queries. The engine closes it.
	DB() *sql.DB
}

// Lock names something to be locked.
type Lock struct {
	// Space separates kinds of lock. Keys of one space may collide, which only
	// makes their holders wait; keys of different spaces never do.
	Space int32
	Key   string
	// Shared locks exclude only locks that are not shared.
	Shared bool
}

// Locker excludes other users of the same database, in this process or not.
type Locker interface {
	// Lock takes all the locks, in an order that cannot deadlock, waiting for
	// as long as ctx allows. A key given twice is taken once, in the stronger mode.
	Lock(ctx context.Context, locks []Lock) (unlock func() error, err error)
	// TryLock is like Lock, but returns ErrLocked and holds nothing if it
	// would have to wait.
	TryLock(ctx context.Context, locks []Lock) (unlock func() error, err error)
}

// Resetter is a [Tx] that can undo what its statements did to their session.
type Resetter interface {
	// Reset puts back the settings and variables that the transaction began with,
	// and drops every temporary table. Its writes stay. It implies [TxOptions.Discard].
	Reset(ctx context.Context) error
}

// Compactor is an engine that must be asked to reuse the space of old rows.
type Compactor interface {
	// Compact frees that space if enough has gathered, and is otherwise cheap. The
	// caller has no transaction open. New ones may wait a few seconds, and queries
	// do not. If the database stays busy, Compact returns nil and tries again later.
	Compact(ctx context.Context) error
}

// Backuper is an engine that can copy its database to a file while it is in use.
type Backuper interface {
	// Backup writes the database as it is at one moment. The file must not exist, and appears only when whole.
	Backup(ctx context.Context, path string) error
}

// Configured is an engine whose settings can change what a query gives.
type Configured interface {
	// ResultSettings returns a canonical text of those that the host has set, or "" if there are none.
	ResultSettings() string
}

// Cataloger is an engine on which a schema's name can be mistaken for a catalog's.
type Cataloger interface {
	// Catalogs lists the attached catalogs, the default one first.
	Catalogs(ctx context.Context) ([]string, error)
}

// Function is a scalar function written in Go.
type Function struct {
	Name string
	// Func is a Go function with one result, or a result and an error. Its
	// parameters and result are bool, integers, floats, string, []byte or
	// time.Time. A NULL argument gives NULL, unless that parameter is a pointer.
	Func any
	// Volatile functions may answer the same arguments differently.
	Volatile bool
}

// FunctionHost is an engine whose SQL can call Go.
type FunctionHost interface {
	// Define makes f callable on every connection. Defining a name again
	// replaces the Go function behind it, which must keep its signature.
	Define(ctx context.Context, f Function) error
}

// Error is a statement's failure, as the database reported it.
type Error struct {
	// Offset is the byte of the statement at fault, or -1 if it is not known.
	Offset int
	// Message is the database's explanation, without the statement's text.
	Message string
	// Err is the driver's error.
	Err error
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Err }
