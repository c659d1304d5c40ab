package compile

import (
	"slices"

	"github.com/interlace-go/interlace/def"
)

// KeyedInputs returns the inputs whose changes tell a Go model which keys to
// compute again. If there are none, it says why.
func (n *Node) KeyedInputs() (inputs []*Node, why string) {
	switch {
	case len(n.IndependentBy) == 0 || n.Broken:
		return nil, ""
	case n.Engine != "":
		return nil, "it is not on the home engine"
	case slices.ContainsFunc(n.Parents, func(up *Node) bool { return up.Engine != "" }):
		return nil, "it reads another engine"
	case !n.Traits.AcceptsPart || n.Appends():
		return nil, "its strategy needs every row"
	case n.HasHooks(def.BeforeWrite, def.AfterWrite):
		return nil, "its hooks may write to its table"
	}
	if inputs = slices.DeleteFunc(slices.Clone(n.Parents), func(up *Node) bool { return up.Uncaptured() != "" }); len(inputs) == 0 {
		return nil, "none of its inputs records its changes"
	}
	return inputs, ""
}
