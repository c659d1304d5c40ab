package materialize

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// ranges are windows in order that neither overlap nor touch.
type ranges []Window

func (w Window) empty() bool { return !w.Start.Before(w.End) }

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func union(windows ...Window) ranges {
	sorted := slices.SortedFunc(slices.Values(windows), func(a, b Window) int { return a.Start.Compare(b.Start) })
	var out ranges
	for _, w := range sorted {
		switch last := len(out) - 1; {
		case w.empty():
		case last >= 0 && !w.Start.After(out[last].End):
			out[last].End = later(out[last].End, w.End)
		default:
			out = append(out, w)
		}
	}
	return out
}

// gaps returns the parts of w that r does not cover.
func (r ranges) gaps(w Window) ranges {
	var out ranges
	for _, done := range r {
		if gap := (Window{w.Start, earlier(done.Start, w.End)}); !gap.empty() {
			out = append(out, gap)
		}
		w.Start = later(w.Start, done.End)
	}
	if !w.empty() {
		out = append(out, w)
	}
	return out
}

// ledger is what a [Windowed] table remembers.
type ledger struct {
	// Origin is where catching up starts. It is zero until a first window is written.
	Origin time.Time `json:"origin,omitzero"`
	Done   ranges    `json:"done,omitempty"`
}

const stateLedger = "ledger"

func (s State) ledger() (l ledger, err error) {
	if text, ok := s[stateLedger]; ok {
		if err := json.Unmarshal([]byte(text), &l); err != nil {
			return l, fmt.Errorf("the stored ledger is damaged; rebuild with a full refresh: %w", err)
		}
	}
	return l, nil
}

// record notes what was written, as far as it lies before the end of the last finished window.
func (l ledger) record(s State, written ranges, finished time.Time) error {
	if l.Origin.IsZero() && len(written) > 0 {
		l.Origin = earlier(written[0].Start, finished)
	}
	for _, w := range written {
		l.Done = append(l.Done, Window{w.Start, earlier(w.End, finished)})
	}
	l.Done = union(l.Done...)
	text, err := json.Marshal(l)
	s[stateLedger] = string(text)
	return err
}
