package schedule

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// PipelineReport is news of one of the host's own pipelines.
type PipelineReport struct {
	// Pipeline is the name that [Trigger.Pipelines] uses, case and all.
	Pipeline string
	// ID, if set, makes the report safe to repeat: one with the ID of any of the
	// pipeline's last 100 is ignored.
	ID string
	// Err says that the pipeline failed, so that it starts nothing.
	Err error
	// Continuous says that the pipeline never finishes, as in change data capture,
	// and has landed changes. The first such report opens a window, and the pipeline
	// counts as finished once, when that closes.
	Continuous bool
	// Window is that window's length. Zero means 15 minutes.
	Window time.Duration
}

// pipeline is what is stored about one.
type pipeline struct {
	Seen   []string  `json:"seen,omitempty"`
	Closes time.Time `json:"closes,omitzero"`
}

const rememberedIDs = 100

// Report records that a pipeline has finished, and queues the models that wait for it.
func (s *Scheduler) Report(ctx context.Context, report PipelineReport) error {
	if err := checkPipeline(report.Pipeline); err != nil {
		return err
	}
	if report.Window < 0 || report.Window > 0 && !report.Continuous {
		return invalid("a window must be positive, and belongs to a continuous pipeline")
	}
	defer s.nudge()
	return s.update(ctx, func(c *change) error {
		pipelines, err := s.pipelines.Open(ctx, c.tx)
		if err != nil {
			return err
		}
		name := report.Pipeline
		known := cmp.Or(pipelines.Get(name), &pipeline{})
		if slices.Contains(known.Seen, report.ID) {
			return nil
		}
		if report.ID != "" {
			p := pipelines.Edit(name)
			p.Seen = append(p.Seen[max(len(p.Seen)-rememberedIDs+1, 0):], report.ID)
		}
		switch {
		case !report.Continuous || report.Err != nil:
			c.finishPipeline(name, report.Err)
		case known.Closes.IsZero():
			pipelines.Edit(name).Closes = c.now.Add(cmp.Or(report.Window, 15*time.Minute))
		}
		return nil
	})
}

func (c *change) finishPipeline(name string, failure error) {
	run, outcome := Run{ID: c.tx.Next(), Pipeline: name, Cause: CauseReport, QueuedAt: c.now}, Succeeded
	if failure != nil {
		run.Message, outcome = failure.Error(), Failed
	}
	c.archive(run, outcome)
	c.propagate(pipelineKey(name), name, failure == nil)
}

// closeWindows closes those that are over, and returns when the next will be.
func (c *change) closeWindows(ctx context.Context) (next time.Time, err error) {
	pipelines, err := c.pipelines.Open(ctx, c.tx)
	if err != nil {
		return next, err
	}
	for name, p := range pipelines.All() {
		if p.Closes.After(c.now) {
			next = earlier(next, p.Closes)
		} else if !p.Closes.IsZero() {
			pipelines.Edit(name).Closes = time.Time{}
			c.finishPipeline(name, nil)
		}
	}
	return next, nil
}
