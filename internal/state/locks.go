package state

import "github.com/interlace-go/interlace/engine"

// The lock spaces of this file follow those of store.go.
const (
	useSpace = outboxSpace + 1 + iota
	sandboxSpace
)

// UseLock keeps gc away from the tables of a model that others are reading.
// Readers share it, and gc only tries it, so nobody waits for long.
func UseLock(key string, shared bool) engine.Lock {
	return engine.Lock{Space: useSpace, Key: key, Shared: shared}
}

// SandboxLock keeps a sandbox's schemas while applies, which share it, publish
// in them. It comes before a model's lock, never after.
func SandboxLock(env string, shared bool) engine.Lock {
	return engine.Lock{Space: sandboxSpace, Key: env, Shared: shared}
}

// SourceLock guards one activity on a source's buffer.
func SourceLock(activity, source string) engine.Lock {
	return engine.Lock{Space: sourceSpace, Key: activity + " " + source}
}
