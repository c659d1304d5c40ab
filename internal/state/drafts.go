package state

import "github.com/interlace-go/interlace/engine"

// KindDraft is the working tables of a write to a published table outside the
// home engine. Its Name is a view of that table as it will be, if one was needed.
//
// While it is Pending the write has not committed, and all that has its private
// prefix can be dropped. Afterwards its Patch, if it has one, must be applied
// before anyone reads the table, and then only its Name and Companions dropped.
const KindDraft Kind = "draft"

// DraftLock guards a draft while it is applied and dropped. Its holder takes no other lock.
func DraftLock(id string) engine.Lock { return engine.Lock{Space: sandboxSpace, Key: "draft " + id} }

// Drafts returns the records of the drafts that match.
func (s *Scope) Drafts(match func(*Table) bool) []*Table {
	var drafts []*Table
	for _, t := range s.Tables {
		if t.Kind == KindDraft && match(t) {
			drafts = append(drafts, t)
		}
	}
	return drafts
}
