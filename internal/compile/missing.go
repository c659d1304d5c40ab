package compile

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/suggest"
)

// missingTable is an engine's complaint about a name that is no model's.
type missingTable struct {
	error
	text string
}

func (e missingTable) Error() string        { return e.text }
func (e missingTable) Unwrap() error        { return e.error }
func (e missingTable) Is(target error) bool { return target == model.ErrNotFound }

// explain returns err, unless the engine points at an external table. Then it
// suggests a model in place of the engine's guess, since the engine knows its
// own system tables and not the models that are yet to be built.
func (q *Query) explain(offset int, located *engine.Error, err error) error {
	if q.Summary == nil {
		return err
	}
	for i, ref := range q.Summary.Tables {
		if ref.Offset != offset || q.Refs[i] != nil {
			continue
		}
		text, _, _ := strings.Cut(located.Message, "\n")
		if near := suggest.Nearest(strings.Join(ref.Name, "."), q.Owner.readableNames()); near != "" {
			text += " (did you mean " + near + "?)"
		}
		return missingTable{err, text}
	}
	return err
}

// readableNames returns the other models that n could read, as it would write them.
func (n *Node) readableNames() []string {
	var names []string
	for u := n.Unit; u != nil; u = u.root {
		names = slices.Grow(names, len(u.Nodes))
		for _, other := range u.Nodes {
			if other != n {
				names = append(names, n.NameOf(other))
			}
		}
	}
	return names
}
