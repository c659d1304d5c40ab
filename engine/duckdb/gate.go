package duckdb

import (
	"context"
	"sync"
	"time"
)

// gate counts the open transactions, and can keep new ones waiting.
type gate struct {
	mu sync.Mutex
	// began has an entry for each open transaction.
	began map[*time.Time]bool
	// reopened is not nil while the gate is shut.
	reopened chan struct{}
}

// enter waits while the gate is shut. Call leave when the transaction ends.
func (g *gate) enter(ctx context.Context) (leave func(), err error) {
	g.mu.Lock()
	for g.reopened != nil {
		reopened := g.reopened
		g.mu.Unlock()
		select {
		case <-reopened:
		case <-ctx.Done():
			return nil, ended(ctx)
		}
		g.mu.Lock()
	}
	defer g.mu.Unlock()
	if g.began == nil {
		g.began = map[*time.Time]bool{}
	}
	now := new(time.Now())
	g.began[now] = true
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.began, now)
	}, nil
}

// shut is for one caller at a time.
func (g *gate) shut() (reopen func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reopened = make(chan struct{})
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		close(g.reopened)
		g.reopened = nil
	}
}

// oldest returns the age of the oldest open transaction, if there is one.
func (g *gate) oldest() (age time.Duration, found bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for began := range g.began {
		age = max(age, time.Since(*began))
	}
	return age, len(g.began) > 0
}
