// Package telemetry reports a warehouse's applies to OpenTelemetry, through the
// providers that the host passes:
//
//	observer, err := telemetry.New(tracerProvider, meterProvider)
//	wh, err := interlace.Open(ctx, interlace.Config{Observer: observer})
//
// Each apply is a span, with a child for each model that was built or failed.
// Metrics name a tenant's model without its namespace, so that their number does
// not grow with the tenants'; only the gauge of [Observer.RecordStatus] does.
package telemetry

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	nometrics "go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/trace"
	notraces "go.opentelemetry.io/otel/trace/noop"

	"github.com/interlace-go/interlace"
)

const scope = "github.com/interlace-go/interlace"

// The attributes of spans and metrics.
const (
	envKey       attribute.Key = "interlace.env"
	runKey       attribute.Key = "interlace.run"
	namespaceKey attribute.Key = "interlace.namespace"
	modelKey     attribute.Key = "interlace.model"
	statusKey    attribute.Key = "interlace.status"
	changeKey    attribute.Key = "interlace.change"
	severityKey  attribute.Key = "interlace.severity"
)

// Observer is an [interlace.Observer]. It is safe for concurrent use.
type Observer struct {
	tracer             trace.Tracer
	applies, models    metric.Float64Histogram
	rows, failedChecks metric.Int64Counter
	status             atomic.Pointer[status]
}

// status is the last that was recorded.
type status struct {
	units []interlace.UnitStatus
	at    time.Time
}

// New returns an Observer. Either provider may be nil, to go without.
func New(traces trace.TracerProvider, metrics metric.MeterProvider) (*Observer, error) {
	if traces == nil {
		traces = notraces.NewTracerProvider()
	}
	if metrics == nil {
		metrics = nometrics.NewMeterProvider()
	}
	o, meter := &Observer{tracer: traces.Tracer(scope)}, metrics.Meter(scope)
	seconds, buckets := metric.WithUnit("s"), metric.WithExplicitBucketBoundaries(0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000)
	var errs [5]error
	o.applies, errs[0] = meter.Float64Histogram("interlace.apply.duration", seconds, buckets, metric.WithDescription("The time that each apply took."))
	o.models, errs[1] = meter.Float64Histogram("interlace.model.duration", seconds, buckets, metric.WithDescription("The time of each model that was built or failed."))
	o.rows, errs[2] = meter.Int64Counter("interlace.model.rows", metric.WithUnit("{row}"), metric.WithDescription("The published rows that were inserted, updated or deleted."))
	o.failedChecks, errs[3] = meter.Int64Counter("interlace.check.failures", metric.WithUnit("{check}"), metric.WithDescription("The checks that did not pass."))
	_, errs[4] = meter.Float64ObservableGauge("interlace.unit.behind", seconds, metric.WithFloat64Callback(o.observeBehind),
		metric.WithDescription("How far behind each unit is, under KeepFresh."))
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	return o, nil
}

// RecordStatus feeds the gauge interlace.unit.behind. Pass it as [interlace.KeepFreshOptions.OnStatus].
func (o *Observer) RecordStatus(units []interlace.UnitStatus) {
	o.status.Store(&status{units: units, at: time.Now()})
}

func (o *Observer) observeBehind(_ context.Context, gauge metric.Float64Observer) error {
	last := o.status.Load()
	if last == nil {
		return nil
	}
	// It goes on rising if the reports stop.
	since := time.Since(last.at)
	for _, u := range last.units {
		unit := namespaceKey.String(u.Namespace)
		if u.Namespace == "" && len(u.Models) > 0 {
			unit = modelKey.String(u.Models[0])
		}
		gauge.Observe((u.Behind + since).Seconds(), metric.WithAttributes(unit))
	}
	return nil
}
