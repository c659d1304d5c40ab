package plan

import (
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/materialize"
)

// beyond reports whether a model is production's, and its scope another target's.
// An ephemeral model is anyone's, since it stores nothing.
func (p *Plan) beyond(n *compile.Node) bool {
	return !p.ChecksOnly && n.Unit.Beyond(p.Env, n.Name) && !n.Is(materialize.OutputNone)
}

// confine fails a step that would change production from another target.
func (p *Plan) confine(s *Step) {
	n := s.Node
	if !s.Changed || n.Broken || !p.beyond(n) {
		return
	}
	c := n.Unit.Confinement
	own := "has no schema of its own"
	if c.Schema != "" {
		own = "may change only the schema " + c.Schema
	}
	s.Fault = n.Fail(model.Invalid("the target %s shares production's database and %s: build this model in a sandbox (-e %[1]s), or with the production target", c.Target, own))
}
