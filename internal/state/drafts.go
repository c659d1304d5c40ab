package state

import (
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// KindDraft is the working tables of a write to a published table outside the
// home engine. Its Name is a view of that table as it will be, if one was needed.
//
// Its first record is Pending: all that has its private prefix can be dropped. A
// commit adds a second, since its snapshot may not have the first, which is then
// void. The second's Patch, if it has one, must be applied before anyone reads
// the table, and then only its Name and Companions are dropped.
const KindDraft Kind = "draft"

const committedSuffix = "/committed"

// CommittedID returns the ID of a draft's second record, given that of either.
func CommittedID(id string) string { return BegunID(id) + committedSuffix }

// BegunID returns the ID of its first.
func BegunID(id string) string { return strings.TrimSuffix(id, committedSuffix) }

// DraftLock guards a draft while it is applied and dropped. Its holder takes no other lock.
func DraftLock(id string) engine.Lock {
	return engine.Lock{Space: sandboxSpace, Key: "draft " + BegunID(id)}
}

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
