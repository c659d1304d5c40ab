package execute

import "sync"

// once runs a function once for each key, and shares what it returns. A failure
// is not remembered, since it may be one caller's time-out.
type once struct{ cells sync.Map }

type cell struct {
	mu    sync.Mutex
	done  bool
	value any
}

func do[T any](o *once, key any, f func() (T, error)) (T, error) {
	stored, _ := o.cells.LoadOrStore(key, &cell{})
	c := stored.(*cell)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.done {
		return c.value.(T), nil
	}
	value, err := f()
	c.value, c.done = value, err == nil
	return value, err
}
