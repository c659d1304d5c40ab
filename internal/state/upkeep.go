package state

import "time"

// Upkeep is what a table's last write learnt about keeping it up from changes.
type Upkeep struct {
	// Rows is about how many the table has, and Changed how many that write inserted, updated or
	// deleted, if the table was there before. Both only weigh costs.
	Rows    int64 `json:"rows,omitempty"`
	Changed int64 `json:"changed,omitempty"`
	// Read is how many rows its query reads in full. It is set only if that is enough to be worth saving.
	Read int64 `json:"read,omitempty"`
	// TooMany, unless zero, is a number of changed input rows that touched much of the table.
	TooMany int64 `json:"tooMany,omitempty"`
	// FullAt is when its whole query last ran, if the last write followed changes.
	FullAt time.Time `json:"fullAt,omitzero"`
	// Follows has the models whose changes it can follow, by key.
	Follows map[string]Followed `json:"follows,omitempty"`
	// InFull says why the changes of some or all of its inputs make it run in full.
	InFull string `json:"inFull,omitempty"`
}

// RanInFull returns when all the table's rows were last computed.
func (t *Table) RanInFull() time.Time {
	if t.Upkeep.FullAt.IsZero() {
		return t.BuiltAt
	}
	return t.Upkeep.FullAt
}

// Followed is an input whose changes a table has a use for.
type Followed struct {
	// Column, if set, has one value in all the rows that bear on the table, and Hash is that of its text.
	Column string `json:"column,omitempty"`
	Hash   string `json:"hash,omitempty"`
	// InFull is true if the changes only tell whether there is anything to do.
	InFull bool `json:"inFull,omitempty"`
}
