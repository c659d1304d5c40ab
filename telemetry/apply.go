package telemetry

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
)

// apply follows one apply. A model's span is made at the end, when it is known
// whether the model had anything to do, and whether that was published.
type apply struct {
	*Observer
	ctx   context.Context
	span  trace.Span
	env   attribute.KeyValue
	began time.Time
	// started holds when each model did.
	started map[string]time.Time
}

// ObserveApply implements [interlace.Observer].
func (o *Observer) ObserveApply(ctx context.Context, env string) (context.Context, interlace.ApplyObserver) {
	a := &apply{Observer: o, env: envKey.String(env), began: time.Now(), started: map[string]time.Time{}}
	a.ctx, a.span = o.tracer.Start(ctx, "interlace.apply", trace.WithAttributes(a.env))
	return a.ctx, a
}

func (a *apply) Event(e interlace.Event) {
	if e.Kind == interlace.EventStarted {
		a.started[e.Model] = time.Now()
	}
}

func (a *apply) End(res *interlace.Result, err error) {
	defer a.span.End()
	outcome := "succeeded"
	if err != nil {
		outcome = "failed"
		a.span.SetStatus(codes.Error, errorStatus)
	}
	a.applies.Record(a.ctx, time.Since(a.began).Seconds(), metric.WithAttributes(a.env, statusKey.String(outcome)))
	if res == nil {
		return
	}
	a.span.SetAttributes(runKey.String(res.RunID))
	for _, m := range res.Models {
		model := modelKey.String(strings.TrimPrefix(m.Model, m.Namespace+"."))
		for _, c := range m.Checks {
			if c.Status != check.Passed {
				a.failedChecks.Add(a.ctx, 1, metric.WithAttributes(a.env, model, severityKey.String(c.Severity.String())))
			}
		}
		if m.Status == interlace.Built || m.Err != nil {
			a.measure(m, model)
			a.trace(m, model)
		}
	}
}

// errorStatus stands for an error's text, which can hold the tenants' rows.
const errorStatus = "the log has the error"

func (a *apply) measure(m interlace.ModelResult, model attribute.KeyValue) {
	a.models.Record(a.ctx, m.Duration.Seconds(), metric.WithAttributes(a.env, model, statusKey.String(string(m.Status))))
	for change, n := range map[string]int64{"inserted": m.Inserted, "updated": m.Updated, "deleted": m.Deleted} {
		if n > 0 && m.Published {
			a.rows.Add(a.ctx, n, metric.WithAttributes(a.env, model, changeKey.String(change)))
		}
	}
}

func (a *apply) trace(m interlace.ModelResult, model attribute.KeyValue) {
	started, ok := a.started[m.Model]
	if !ok {
		started = a.began
	}
	_, span := a.tracer.Start(a.ctx, "interlace.model", trace.WithTimestamp(started), trace.WithAttributes(
		model, namespaceKey.String(m.Namespace), statusKey.String(string(m.Status)), attribute.Bool("interlace.published", m.Published),
		attribute.Int64("interlace.inserted", m.Inserted), attribute.Int64("interlace.updated", m.Updated), attribute.Int64("interlace.deleted", m.Deleted),
	))
	if m.Err != nil {
		span.SetStatus(codes.Error, errorStatus)
	}
	span.End(trace.WithTimestamp(started.Add(m.Duration)))
}
