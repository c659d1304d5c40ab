package materialize

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/interlace-go/interlace/internal/interval"
)

// memory is what a table that is written in windows keeps in its State.
type memory struct {
	// Pending are the windows that have yet to be written.
	Pending interval.Set `json:"pending,omitempty"`
	// Emptied are those of them that lose their rows if the source gives none,
	// and Redo those that an append must replace.
	Emptied interval.Set `json:"emptied,omitempty"`
	Redo    interval.Set `json:"redo,omitempty"`
	// Waiting are the windows that a slow input has yet to come to.
	Waiting interval.Set `json:"waiting,omitempty"`
	// Forgotten is where an input has dropped old rows that the table still counts.
	Forgotten interval.Set `json:"forgotten,omitempty"`
	// Oldest is the first position that the inputs were seen to have, if they are not compared.
	Oldest *int64 `json:"oldest,omitempty"`

	// Seen describes each input as the last build found it.
	Seen map[string]seen `json:"seen,omitempty"`
	// Digests is true once the companion that holds them exists.
	Digests bool `json:"digests,omitempty"`
	// Edited is true if another definition wrote some of the rows.
	Edited  bool      `json:"edited,omitempty"`
	LastRun time.Time `json:"lastRun,omitzero"`
}

// seen is one version of an input.
type seen struct {
	Version    string `json:"version,omitempty"`
	Definition string `json:"definition,omitempty"`
	// Place and Columns say how its digests were cut and what they cover, and
	// Probe is the digest of a fixed row, which shows if the engine's hash has changed.
	Place   string `json:"place,omitempty"`
	Columns string `json:"columns,omitempty"`
	Probe   string `json:"probe,omitempty"`
	// Untimed is the digest of its oldest window's rows, without their times.
	Untimed string `json:"untimed,omitempty"`
}

const stateWindows = "windows"

func (s State) memory() (m memory, err error) {
	if text, ok := s[stateWindows]; ok {
		if err := json.Unmarshal([]byte(text), &m); err != nil {
			return m, fmt.Errorf("the stored windows are damaged; rebuild with a full refresh: %w", err)
		}
	}
	return m, m.migrate(s)
}

// cursorPrefix starts the keys in which state format 1 kept a cursor's unfinished work.
const cursorPrefix = "cursor_"

func (m *memory) migrate(s State) error {
	resume, unfinished, resumeErr := s.integer(cursorPrefix + "resume")
	start, stale, startErr := s.integer(cursorPrefix + "stale_start")
	end, _, endErr := s.integer(cursorPrefix + "stale_end")
	if unfinished {
		m.Pending = m.Pending.Union(interval.From(resume))
		if s[cursorPrefix+"redo"] != "" {
			m.Redo = m.Redo.Union(interval.From(resume))
		}
	}
	if stale {
		m.Pending = m.Pending.Union(interval.Interval{Start: start, End: end})
		m.Emptied = m.Emptied.Union(interval.Interval{Start: start, End: end})
	}
	return errors.Join(resumeErr, startErr, endErr)
}

func (s State) remember(m memory) error {
	s.forgetWindows()
	text, err := json.Marshal(m)
	s[stateWindows] = string(text)
	return err
}

func (s State) forgetWindows() {
	maps.DeleteFunc(s, func(key, _ string) bool { return key == stateWindows || strings.HasPrefix(key, cursorPrefix) })
}

// hasPending reports whether an earlier build has left windows that could be written now.
func (s State) hasPending() (bool, error) {
	m, err := s.memory()
	return len(m.Pending.Minus(m.Waiting...)) > 0 || s[cursorPrefix+"behind"] != "", err
}

// finish notes that some windows are written.
func (m *memory) finish(windows interval.Set) {
	m.Pending = m.Pending.Minus(windows...)
	m.Emptied = m.Emptied.Minus(windows...)
	m.Redo = m.Redo.Minus(windows...)
}
