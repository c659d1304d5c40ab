package schedule

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/words"
)

const maxUpstreams = 16

// Trigger says when a model runs. It has Cron, or Every, or upstreams. The zero
// value is manual.
type Trigger struct {
	// Cron has five fields, read in TimeZone, which defaults to UTC.
	Cron     string `json:"cron,omitempty"`
	TimeZone string `json:"timeZone,omitempty"`
	// Every fires at once, and then each time that it has passed. It is at least a second.
	Every time.Duration `json:"every,omitempty"`
	// Models and Pipelines are the upstreams, 16 at most, whose success starts a
	// run. A pipeline is the host's own: see [Scheduler.Report].
	Models    []string `json:"models,omitempty"`
	Pipelines []string `json:"pipelines,omitempty"`
	// All waits until every upstream has succeeded since the model last did.
	All bool `json:"all,omitempty"`
}

// Manual reports whether nothing fires the trigger.
func (t Trigger) Manual() bool { return !t.timed() && len(t.Models)+len(t.Pipelines) == 0 }

func (t Trigger) timed() bool { return t.Cron != "" || t.Every != 0 }

// String puts the trigger in words, such as "Every day at 03:00 (UTC)".
func (t Trigger) String() string {
	upstreams := slices.Concat(t.Models, t.Pipelines)
	switch {
	case t.Cron != "":
		return cronWords(t.Cron) + " (" + cmp.Or(t.TimeZone, "UTC") + ")"
	case t.Every != 0:
		return "Every " + strings.TrimPrefix(words.Duration(t.Every), "1 ")
	case len(upstreams) == 0:
		return "Manual"
	case len(upstreams) > 3 && t.All:
		return fmt.Sprintf("After all of %d upstreams", len(upstreams))
	case len(upstreams) > 3:
		return fmt.Sprintf("After any of %d upstreams", len(upstreams))
	case t.All:
		return "After " + words.Join(upstreams, "and")
	}
	return "After " + words.Join(upstreams, "or")
}

func invalid(format string, args ...any) error {
	return fault.New(interlace.ErrInvalid, format, args...)
}

func (t Trigger) validate(now time.Time) error {
	upstreams := t.upstreams()
	switch {
	case t.Cron != "" && t.Every != 0, t.timed() && len(upstreams) > 0:
		return invalid("a model has one trigger: give a cron expression, an interval or upstreams")
	case t.TimeZone != "" && t.Cron == "":
		return invalid("a time zone needs a cron expression")
	case t.All && len(upstreams) == 0:
		return invalid("waiting for all upstreams needs at least one")
	case t.Every != 0 && t.Every < time.Second:
		return invalid("the interval %s is shorter than a second", t.Every)
	case len(upstreams) > maxUpstreams:
		return invalid("a model can wait for %d upstreams, not %d", maxUpstreams, len(upstreams))
	case len(slices.Compact(slices.Sorted(slices.Values(upstreams)))) < len(upstreams):
		return invalid("an upstream is named twice")
	case t.Cron != "":
		_, err := nextCron(t.Cron, t.TimeZone, now)
		return err
	}
	for _, name := range t.Pipelines {
		if err := checkPipeline(name); err != nil {
			return err
		}
	}
	return nil
}

func checkPipeline(name string) error {
	if strings.TrimSpace(name) == "" || len(name) > 200 || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return invalid("the pipeline name %q is empty, over 200 bytes or not plain text", name)
	}
	return nil
}

// pipelineKey cannot be a model's key, which starts with a schema.
func pipelineKey(name string) string { return "." + name }

// upstreams returns their keys.
func (t Trigger) upstreams() []string {
	var keys []string
	for _, name := range t.Models {
		keys = append(keys, names.Key(name))
	}
	for _, name := range t.Pipelines {
		keys = append(keys, pipelineKey(name))
	}
	return keys
}

// clock is the part of the trigger that decides its times.
func (t Trigger) clock() interlace.Schedule {
	return interlace.Schedule{Cron: t.Cron, TimeZone: t.TimeZone, Every: t.Every}
}

// after returns the first time after now at which a timed trigger fires. An
// interval keeps in step with due, a time that has passed.
func (t Trigger) after(due, now time.Time) (time.Time, error) {
	if t.Cron != "" {
		return nextCron(t.Cron, t.TimeZone, now)
	}
	return now.Add(t.Every - now.Sub(due)%t.Every), nil
}

// first returns when a timed trigger that is new fires.
func (t Trigger) first(now time.Time) (time.Time, error) {
	if err := t.validate(now); err != nil {
		return time.Time{}, err
	}
	if t.Cron == "" {
		return now, nil
	}
	return nextCron(t.Cron, t.TimeZone, now)
}
