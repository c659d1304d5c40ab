package def

import (
	"encoding/json"
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/push"
)

// Status is what became of a model in an apply.
type Status string

// The statuses.
const (
	// Built means that its query or function ran.
	Built Status = "built"
	// Reused means that its definition changed, and a table that existed serves.
	Reused Status = "reused"
	// Skipped means that there was nothing to do, or that a hook said so.
	Skipped Status = "skipped"
	// Failed means that it has an error.
	Failed Status = "failed"
	// Blocked means that it did not run, because of another model or a cancellation.
	Blocked Status = "blocked"
)

// ModelResult is one model's part in an apply.
type ModelResult struct {
	Model     string `json:"model"`
	Namespace string `json:"namespace,omitempty"`
	Status    Status `json:"status"`
	Reason    string `json:"reason,omitempty"`
	// Published is true if the apply got as far as publishing the model.
	Published bool           `json:"published"`
	Inserted  int64          `json:"inserted"`
	Updated   int64          `json:"updated"`
	Deleted   int64          `json:"deleted"`
	Checks    []check.Result `json:"checks,omitempty"`
	// Late counts the changes that a Windowed or Cursor model did not apply: rows older than its look-back or
	// for a window that its input has forgotten, and the kept rows of a window for which the input has none left.
	Late int64 `json:"late,omitempty"`
	// Delta is true if it computed only the rows that its inputs' changes touch.
	// Followed then counts the changed rows that it read. Otherwise Reason says why the full query ran.
	Delta    bool  `json:"delta,omitempty"`
	Followed int64 `json:"followed,omitempty"`
	// Push is nil if there was nothing to push. A failed push sets Err, and leaves Status alone.
	Push *push.Summary `json:"push,omitempty"`
	// Duration is in nanoseconds in JSON.
	Duration time.Duration `json:"duration"`
	// Err is a *ModelError. JSON has its text, as "error".
	Err error `json:"-"`
}

// MarshalJSON adds the text of Err.
func (m ModelResult) MarshalJSON() ([]byte, error) {
	type fields ModelResult
	out := struct {
		fields
		Error string `json:"error,omitempty"`
	}{fields: fields(m)}
	if m.Err != nil {
		out.Error = m.Err.Error()
	}
	return json.Marshal(out)
}

// UnitResult is what became of one unit in an apply: a namespace, or a connected group of root models.
type UnitResult struct {
	Namespace string
	// Models has parents first. Their pushes are still to come.
	Models []ModelResult
	// Err is a failure that is no one model's, such as a stale plan.
	Err error
}

// Event is a step in an apply's progress.
type Event struct {
	Kind EventKind
	// Model is empty for events of the whole apply.
	Model string
	// Done and Total count the models of an EventPlanned, or a strategy's steps
	// in an EventProgress, which may have a Message.
	Done, Total int
	Message     string
	// Result is set for an EventFinished.
	Result *ModelResult
}

// EventKind says what an [Event] reports.
type EventKind string

// The kinds of event, in the order in which they come.
const (
	EventPlanned   EventKind = "planned"
	EventStarted   EventKind = "started"
	EventProgress  EventKind = "progress"
	EventFinished  EventKind = "finished"
	EventPublished EventKind = "published"
)
