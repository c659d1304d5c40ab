package materialize

import (
	"context"

	"github.com/interlace-go/interlace/engine"
)

// Wrapper hands every call to another strategy. Embed it in a strategy that
// adds to another, and write only the methods that differ.
type Wrapper struct {
	// Strategy is the one that is wrapped. Nil means [Replace].
	Strategy Materializer
}

// Settings implements [Materializer]. Override it if the wrapper changes what is written.
func (w Wrapper) Settings() (Settings, error) { return orReplace(w.Strategy).Settings() }

// Write implements [Materializer].
func (w Wrapper) Write(ctx context.Context, b *Build) (Outcome, error) {
	return orReplace(w.Strategy).Write(ctx, b)
}

// Traits implements [Describer]. It leaves out Captures, Contained and AcceptsPart,
// which only the wrapper can promise.
func (w Wrapper) Traits() Traits {
	t := TraitsOf(w.Strategy)
	t.Captures = false
	t.Contained = false
	t.refuseParts()
	return t
}

// Shape implements [Shaper].
func (w Wrapper) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	if s, ok := orReplace(w.Strategy).(Shaper); ok {
		return s.Shape(d, source, existing)
	}
	return nil, nil
}

// Due implements [Scheduler].
func (w Wrapper) Due(run Run, state State) (bool, error) {
	if s, ok := w.Strategy.(Scheduler); ok {
		return s.Due(run, state)
	}
	return false, nil
}
