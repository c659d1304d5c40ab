package console

import (
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/schedule"
)

// What a user gets in place of the name of a model that they cannot see, and of a text about one.
const (
	hiddenName     = "a hidden model"
	hiddenPipeline = "a hidden pipeline"
	hiddenText     = "The details involve a model that you cannot see."
)

var (
	dottedName = regexp.MustCompile(`[\pL\pN_]+(\.[\pL\pN_]+)*`)
	// tableAffixes are what the name of a model's table adds to the model's own.
	tableAffixes = regexp.MustCompile(`\binterlace__|__[0-9a-f]{8,}\w*`)
)

func (r *request) hide(key string, m *interlace.Model) {
	delete(r.models, key)
	r.hidden[key] = m
	if dottedName.FindString(m.Name) != m.Name {
		r.oddNames = append(r.oddNames, strings.ToLower(m.Name))
	}
}

// name returns a model's full name, unless the user may not know it.
func (r *request) name(model string) string {
	if r.hidden[names.Key(model)] != nil || !r.visible(model) {
		return hiddenName
	}
	return model
}

func (r *request) names(models []string) []string {
	var shown []string
	for _, model := range models {
		shown = append(shown, r.name(model))
	}
	return shown
}

// text returns a message about a model, unless it names a hidden one. The whole
// message goes, since the rest of it may be that model's SQL or rows.
func (r *request) text(about, message string) string {
	if len(r.hidden) == 0 {
		return message
	}
	plain := tableAffixes.ReplaceAllString(strings.NewReplacer(`"`, "", "`", "").Replace(strings.ToLower(message)), "")
	schema, _, _ := strings.Cut(names.Key(about), ".")
	if slices.ContainsFunc(r.oddNames, func(name string) bool { return strings.Contains(plain, name) }) ||
		slices.ContainsFunc(dottedName.FindAllString(plain, -1), func(word string) bool { return r.namesHidden(schema, word) }) {
		return hiddenText
	}
	return message
}

// namesHidden reports whether a dotted word has a hidden model's name in it, as a
// model of that schema would write it. It may also have a catalog, or a column.
func (r *request) namesHidden(schema, word string) bool {
	const longest = 4
	parts := strings.Split(word, ".")
	for start := range parts {
		for end := start + 1; end <= min(start+longest, len(parts)); end++ {
			name := strings.Join(parts[start:end], ".")
			local := names.Key(schema + "." + name)
			// A part alone after a dot is a column, or some other schema's table.
			if (start == 0 || end-start > 1) && r.models[local] == nil && (r.hidden[local] != nil || r.hidden[names.Key(name)] != nil) {
				return true
			}
		}
	}
	return false
}

// shownStatus returns a status without what the user may not see.
func (r *request) shownStatus(s *shape, status schedule.Status) schedule.Status {
	status.Trigger.Models = r.names(status.Trigger.Models)
	for i, name := range status.Trigger.Pipelines {
		if !r.visible(name) {
			status.Trigger.Pipelines[i] = hiddenPipeline
		}
	}
	status.NotRefreshed = r.names(status.NotRefreshed)
	status.Problem = r.text(status.Model, status.Problem)
	status.Checks = r.shownChecks(s, status.Model, status.Checks)
	for _, run := range []*schedule.Run{status.LastRun, status.LastWrite} {
		if run != nil {
			*run = r.shownRun(s, *run)
		}
	}
	return status
}

func (r *request) shownRun(s *shape, run schedule.Run) schedule.Run {
	if run.Model == "" {
		return run
	}
	if run.Cause == schedule.CauseUpstream || run.Cause == schedule.CauseReader {
		run.By = r.name(run.By)
	}
	run.NotRefreshed = r.names(run.NotRefreshed)
	run.Message = r.text(run.Model, run.Message)
	run.Checks = r.shownChecks(s, run.Model, run.Checks)
	// A failure's message repeats the samples of its checks.
	if run.Outcome != schedule.Succeeded && slices.ContainsFunc(run.Checks, func(c check.Result) bool { return c.Message == hiddenText }) {
		run.Message = hiddenText
	}
	return run
}

// shownChecks leaves out the details of a failure if its rows may come from a hidden model.
func (r *request) shownChecks(s *shape, model string, results []check.Result) []check.Result {
	info, compiles := s.info[model]
	readsHidden := !compiles && len(r.hidden) > 0 || slices.ContainsFunc(info.CheckReads, func(name string) bool { return !r.sees(name) })
	results = slices.Clone(results)
	for i, c := range results {
		if c.Status != check.Passed && (readsHidden || r.text(model, strings.Join(append([]string{c.Message}, c.Sample...), "\n")) == hiddenText) {
			results[i].Message = hiddenText
			results[i].Sample = nil
		}
	}
	return results
}
