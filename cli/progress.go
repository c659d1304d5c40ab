package cli

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/interlace-go/interlace"
)

// progress shows an apply's events as they come.
type progress interface {
	report(interlace.Event)
	close()
}

func (a *app) newProgress(log *logOutput) progress {
	if !a.animated {
		return &lines{out: log}
	}
	p := mpb.New(mpb.WithOutput(a.stderr), mpb.WithWidth(40))
	return &bars{screen: p, log: log, stderr: log.swap(p), running: map[string]*modelBar{}}
}

// lines is progress for a log file: a line for each model that has run.
type lines struct {
	out         io.Writer
	done, total int
}

func (l *lines) report(e interlace.Event) {
	switch e.Kind {
	case interlace.EventPlanned:
		l.total = e.Total
	case interlace.EventFinished:
		if l.done++; e.Result.Status == interlace.Built || e.Result.Status == interlace.Failed {
			fmt.Fprintf(l.out, "[%d/%d] %s %s in %s\n", l.done, l.total, e.Model, e.Result.Status, e.Result.Duration.Round(time.Millisecond))
		}
	}
}

func (l *lines) close() {}

// bars is progress for a terminal: a bar for the apply, and a spinner for each running model.
type bars struct {
	screen  *mpb.Progress
	log     *logOutput
	stderr  io.Writer
	all     *mpb.Bar
	running map[string]*modelBar
}

type modelBar struct {
	*mpb.Bar
	note atomic.Pointer[string]
}

func (b *bars) report(e interlace.Event) {
	switch model := b.running[e.Model]; {
	case e.Kind == interlace.EventPlanned:
		b.all = b.screen.AddBar(0, mpb.AppendDecorators(decor.CountersNoUnit("%d/%d models  "), decor.Elapsed(decor.ET_STYLE_GO)))
		b.all.SetTotal(int64(e.Total), false) // it stays until the views have moved
	case e.Kind == interlace.EventStarted && model == nil:
		b.running[e.Model] = b.start(e.Model)
	case e.Kind == interlace.EventProgress && model != nil:
		model.note.Store(new(fmt.Sprintf("  %d/%d %s", e.Done, e.Total, e.Message)))
	case e.Kind == interlace.EventFinished && b.all != nil:
		if b.all.Increment(); model != nil {
			model.Abort(true)
			delete(b.running, e.Model)
		}
	}
}

func (b *bars) start(name string) *modelBar {
	m := &modelBar{}
	m.note.Store(new(""))
	note := decor.Any(func(decor.Statistics) string { return *m.note.Load() })
	m.Bar = b.screen.AddSpinner(0, mpb.BarWidth(1), mpb.AppendDecorators(decor.Name(name+"  "), decor.Elapsed(decor.ET_STYLE_GO), note))
	return m
}

func (b *bars) close() {
	b.log.swap(b.stderr)
	for _, m := range b.running {
		m.Abort(true)
	}
	if b.all != nil {
		b.all.Abort(true)
	}
	b.screen.Wait()
}
