package telemetry_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/telemetry"
)

func Example() {
	ctx := context.Background()
	must := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	spans := tracetest.NewSpanRecorder() // a service has an exporter here
	observer, err := telemetry.New(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)), nil)
	must(err)
	wh, err := interlace.Open(ctx, interlace.Config{Observer: observer})
	must(err)
	defer wh.Close()
	reg := interlace.NewRegistry()
	must(reg.Register(interlace.Model{Name: "orders", SQL: `SELECT 1 AS id`}))
	_, err = wh.Build(ctx, reg)
	must(err)

	for _, span := range spans.Ended() {
		fmt.Println(span.Name(), span.Attributes()[0].Value.AsString())
	}
	// Output:
	// interlace.model orders
	// interlace.apply prod
}
