package materialize

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/interlace-go/interlace/internal/interval"
)

// ledger is what a [Windowed] table remembers.
type ledger struct {
	// Origin is where catching up starts. It is zero until a first window is written.
	Origin time.Time `json:"origin,omitzero"`
	Done   []Window  `json:"done,omitempty"`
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

func (l ledger) done() interval.Set {
	done := make([]interval.Interval, len(l.Done))
	for i, w := range l.Done {
		done[i] = w.interval()
	}
	return interval.Of(done...)
}

// record notes what was written, as far as it lies before the end of the last finished window.
func (l ledger) record(s State, written interval.Set, finished int64) error {
	if l.Origin.IsZero() && len(written) > 0 {
		l.Origin = interval.Time(min(written[0].Start, finished))
	}
	done := l.done().Union(written.Intersect(interval.Before(finished))...)
	l.Done = make([]Window, len(done))
	for n, i := range done {
		l.Done[n] = windowOf(i)
	}
	text, err := json.Marshal(l)
	s[stateLedger] = string(text)
	return err
}
