package telemetry_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/telemetry"
)

func TestSpansAndMetrics(t *testing.T) {
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	spans, reader := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
	observer, err := telemetry.New(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)), sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))
	ok(err)
	wh, err := interlace.Open(t.Context(), interlace.Config{Observer: observer, Logger: slog.New(slog.DiscardHandler)})
	ok(err)
	defer func() { ok(wh.Close()) }()
	reg := interlace.NewRegistry()
	var inHook trace.SpanID
	ok(reg.Register(interlace.Model{Name: "base", SQL: `SELECT 1 AS n`, Hooks: []interlace.Hook{{Func: func(ctx context.Context, _ *interlace.HookContext) error {
		inHook = trace.SpanContextFromContext(ctx).SpanID()
		return nil
	}}}}))
	for tenant, n := range map[string]int{"a": 1, "b": 2, "c": 7777} {
		ok(reg.Namespace(tenant, interlace.Params{"n": n}).Register(interlace.Model{Name: "sales", SQL: `SELECT $n AS n`, Checks: []check.Check{check.Range("n", 0, 5)}}))
	}
	if _, err := wh.Build(t.Context(), reg); err == nil {
		t.Fatal("the check passed")
	}

	ended := spans.Ended()
	apply, failed := ended[len(ended)-1], 0
	for _, span := range ended {
		if span != apply && span.Parent().SpanID() != apply.SpanContext().SpanID() || strings.Contains(span.Status().Description, "7777") {
			t.Errorf("%s has the wrong parent, or holds a row: %+v", span.Name(), span.Status())
		}
		if span.Status().Code == codes.Error {
			failed++
		}
	}
	if len(ended) != 5 || failed != 2 || inHook != apply.SpanContext().SpanID() {
		t.Errorf("%d spans, of which %d failed; the hook ran in %s", len(ended), failed, inHook)
	}

	observer.RecordStatus([]interlace.UnitStatus{{Namespace: "a", Behind: time.Hour}})
	var collected metricdata.ResourceMetrics
	ok(reader.Collect(t.Context(), &collected))
	got := map[string]string{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			var total int64
			for _, point := range data.DataPoints {
				total += point.Value
			}
			got[m.Name] = fmt.Sprint(total, " in ", len(data.DataPoints))
		case metricdata.Histogram[float64]:
			got[m.Name] = fmt.Sprint(len(data.DataPoints))
		case metricdata.Gauge[float64]:
			got[m.Name] = fmt.Sprint(data.DataPoints[0].Value >= 3600)
		}
	}
	const want = "map[interlace.apply.duration:1 interlace.check.failures:1 in 1 interlace.model.duration:3 interlace.model.rows:3 in 2 interlace.unit.behind:true]"
	if fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}
