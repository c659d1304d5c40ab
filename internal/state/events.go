package state

import (
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
)

// The tables of package eventlog. They are made with the rest of the state,
// because a collector and a build cannot safely race to make them.
const (
	EventBatches = `"` + model.StateSchema + `"."event_batches"`
	EventReaders = `"` + model.StateSchema + `"."event_readers"`

	createEventBatches = `CREATE TABLE ` + EventBatches + ` (model TEXT NOT NULL, seq BIGINT NOT NULL, bytes BIGINT NOT NULL, body TEXT NOT NULL)`
	createEventReaders = `CREATE TABLE ` + EventReaders + ` (model TEXT NOT NULL, table_schema TEXT NOT NULL, table_name TEXT NOT NULL, seq BIGINT NOT NULL)`
)

// EventsLock is held while events are appended. No other lock is taken under it.
func EventsLock() engine.Lock { return engine.Lock{Space: eventsSpace, Key: "events"} }
