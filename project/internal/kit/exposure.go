package kit

import (
	"regexp"
	"slices"

	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

// Anyone who can list a database's tables can read a view's SQL and a column's
// name, so a value from the environment must end up in neither.

// RefuseExposure fails each draft that would put such a value there.
func RefuseExposure(drafts []*Draft) {
	hasSecrets := func(d *Draft) bool { return len(d.Secrets)+len(d.Project.Macros.secrets) > 0 }
	if !slices.ContainsFunc(drafts, hasSecrets) {
		return
	}
	inlined := map[string]*Draft{}
	for _, d := range drafts {
		if _, ok := d.Model.Materialize.(materialize.Ephemeral); ok {
			inlined[Key(d.Model.Name)] = d
		}
	}
	for _, d := range drafts {
		if d.Failed() || d.Model.SQL == "" {
			continue
		}
		if _, isView := d.Model.Materialize.(materialize.View); isView {
			d.refuseInView(d, inlined, map[*Draft]bool{})
		}
		if hasSecrets(d) {
			d.refuseInNames()
		}
	}
}

// refuseInView checks a part of the view's text: its own query, or one that is inlined into it.
func (d *Draft) refuseInView(part *Draft, inlined map[string]*Draft, seen map[*Draft]bool) {
	if seen[part] {
		return
	}
	seen[part] = true
	if name := part.secretIn(part.Body.Text); name != "" {
		d.Fail(d.Pos(), "the value of the environment variable %s, in the query of %s, would be readable in the view's definition: make this model a table", name, part.Model.Name)
	}
	for _, table := range sqltext.Tables(part.Model.SQL) {
		if input := inlined[Key(table)]; input != nil {
			d.refuseInView(input, inlined, seen)
		}
	}
}

func (d *Draft) refuseInNames() {
	for _, text := range sqltext.ColumnNames(d.Body.Text) {
		if name := d.secretIn(text); name != "" {
			d.Fail(d.Pos(), "the value of the environment variable %s would become part of a column's name: give %s a fixed name with AS", name, text)
		}
	}
}

var variableMark = regexp.MustCompile(`^@@(ENV:)?(\w+)`)

// secretIn returns the name of an environment variable whose value goes into
// text, which is SQL as the file has it, or "".
func (d *Draft) secretIn(text string) string {
	probe := d.Project.NewDraft(d.Model.File)
	probe.Session = d.Session
	src := sqltext.Source{Text: text}
	probe.FillVariables(src)
	_, err := sqltext.Interpolate(src, func(m sqltext.Mark) (int, string, error) {
		if found := variableMark.FindStringSubmatch(m.Rest); found != nil && found[1] != "" {
			probe.Secrets = append(probe.Secrets, Secret{Name: found[2]})
		} else if found != nil {
			probe.Secrets = append(probe.Secrets, d.Project.Vars.Secrets[found[2]]...)
		}
		return 0, "", nil
	})
	d.OK(d.Pos(), err)
	for _, found := range typedVariable.FindAllStringSubmatch(text, -1) {
		probe.Secrets = append(probe.Secrets, Secret{Name: found[2]})
	}
	called := d.Project.Macros.Calls(text)
	sqltext.Calls(src, []string{"__udf"}, func(_, name string, _ node.Pos) string {
		called = append(called, d.Project.Macros.Calls(sqltext.Bare(name)+"()")...)
		return ""
	})
	for _, name := range called {
		probe.Secrets = append(probe.Secrets, d.Project.Macros.bodies[name].secrets...)
	}
	// In some spellings a mark is only text, so it counts only if the draft did read the variable.
	for _, s := range probe.Secrets {
		if slices.ContainsFunc(slices.Concat(d.Secrets, d.Project.Macros.secrets), func(read Secret) bool { return read.Name == s.Name }) {
			return s.Name
		}
	}
	return ""
}
