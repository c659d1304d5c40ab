package state

import (
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/materialize"
)

// As in records.go, the JSON of these types is the stored format.

// KindOutbox is what a model has pushed, and has yet to, from one environment.
// Its Name is the table of the rows that the receiver holds once the queues are
// drained, its Version that of the model's table which those rows equal, and
// its Companions the queues.
const KindOutbox Kind = "outbox"

// ChangeLog labels the companion that holds a table's changed rows.
const ChangeLog = "_changes"

// OutboxID returns the ID of the record that a pushed model has in an environment.
func OutboxID(env, key string) string { return "outbox/" + env + "/" + key }

// OutboxLock guards an outbox. It comes before a model's lock, never after.
func OutboxLock(id string) engine.Lock { return engine.Lock{Space: outboxSpace, Key: id} }

// Outbox is the rest of a KindOutbox record.
type Outbox struct {
	// Source is the ID of the table that was last queued from.
	Source string `json:"source"`
	Shape  Pushed `json:"shape"`
	// Queues are delivered in this order.
	Queues []Queue `json:"queues,omitempty"`
	// Seq, Row and Step are the last numbers given to a change, to a row, and
	// to a group of changes that may be delivered in any order.
	Seq  int64 `json:"seq"`
	Row  int64 `json:"row"`
	Step int64 `json:"step"`
	// Unfinalized is true from before a batch is sent until the sink's finalizer succeeds.
	Unfinalized bool `json:"unfinalized,omitempty"`
}

// Pushed is the columns that a receiver gets, and those by which it knows a row.
type Pushed struct {
	Columns []engine.Column `json:"columns"`
	Key     []string        `json:"key,omitempty"`
	// Receiver is that of push.Config.
	Receiver string `json:"receiver,omitempty"`
}

// Queue is a table of changes, waiting or rejected, that have one shape.
type Queue struct {
	Name  engine.Name `json:"name"`
	Shape Pushed      `json:"shape"`
}

// Appended is what a Delta append knows of its table.
type Appended struct {
	// Unfilled names the columns that came after some rows did, and so cannot
	// tell whether a row is there already.
	Unfilled []string `json:"unfilled,omitempty"`
}

// Rewrite is the windows that one write covered.
type Rewrite struct {
	Seq     int64                `json:"seq"`
	Windows []materialize.Window `json:"windows"`
	Ranges  []materialize.Range  `json:"ranges,omitempty"`
	// Restart is true if it built the table from nothing, in place of an earlier one.
	Restart bool `json:"restart,omitempty"`
}
