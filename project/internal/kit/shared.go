package kit

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// shared is SQL that any model may reach, with its variables filled in.
type shared struct {
	sqltext.Source
	secrets []Secret
}

// part returns a piece of s, with the secrets that are in it.
func (s shared) part(piece sqltext.Source) shared {
	return shared{piece, slices.DeleteFunc(slices.Clone(s.secrets), func(secret Secret) bool {
		return !strings.Contains(piece.Text, strings.ReplaceAll(secret.Value, "'", "''"))
	})}
}

// share fills in SQL that any model may reach. What has no value is a fault of those that do.
func (p *Project) share(s sqltext.Source) shared {
	d := p.NewDraft(s.At.File)
	s = d.FillVariables(s)
	p.Macros.secrets = append(p.Macros.secrets, d.Secrets...)
	p.Absorb(d)
	return shared{s, d.Secrets}
}

// setVariables goes in order, as a session would: each sees those before it.
func (p *Project) setVariables(list []sqltext.Variable) {
	p.Vars.scripted = map[string]shared{}
	for i, v := range list {
		value := p.share(v.Source)
		if len(p.Errors) > 0 {
			return
		}
		defaulted := sqltext.OptionalVariables(value.Text)[v.Name]
		value.Text = sqltext.Calls(value.Source, GetVariable, func(_, name string, at node.Pos) string {
			if defaulted && sqltree.Fold(name) == v.Name {
				return "NULL"
			}
			if slices.ContainsFunc(list[i:], func(later sqltext.Variable) bool { return later.Name == sqltree.Fold(name) }) {
				p.Fail(at, "the variable %s is read before it is set: files are read in the order of their names", name)
			}
			return ""
		})
		p.Vars.scripted[v.Name] = value
	}
}

// Calls returns the folded name of each function that text calls, itself or through macros.
func (s *Macros) Calls(text string) []string {
	names, seen := []string(nil), map[string]bool{}
	for queue := sqltext.Called(text); len(queue) > 0; queue = queue[1:] {
		if name := queue[0]; !seen[name] {
			seen[name] = true
			names = append(names, name)
			queue = append(queue, sqltext.Called(s.bodies[name].Text)...)
		}
	}
	return names
}
