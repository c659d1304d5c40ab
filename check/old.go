package check

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/rules"
	"github.com/interlace-go/interlace/relation"
)

// These names go once their callers use internal/checks and internal/rules.

const This = rules.This

type Target struct {
	Query         func(ctx context.Context, sql string) (engine.Rows, error)
	Columns       []engine.Column
	NormalizeType func(ctx context.Context, typ string) (string, error)
	Relation      func() *relation.Relation
	Previous      map[string]float64
	Changed       int64
}

func Run(ctx context.Context, t Target, list []Check) []Result {
	bound := make([]rules.Rule, len(list))
	for i, c := range list {
		bound[i] = rules.Of(c).Fail(c.Validate())
	}
	read := func(ctx context.Context, _ string) (array.RecordReader, error) { return t.Relation().Reader(ctx) }
	target := rules.Target{Query: t.Query, Columns: t.Columns, NormalizeType: t.NormalizeType, Read: read, Previous: t.Previous, Changed: t.Changed}
	results := make([]Result, len(list))
	for i, o := range rules.Run(ctx, target, bound) {
		results[i] = Result{list[i].Label(), list[i].Severity, Passed, o.Failures, o.Sample, o.Message, o.Measures, o.Err}
		if o.Err != nil {
			results[i].Status = Errored
		} else if o.Failures != 0 {
			results[i].Status = Failed
		}
	}
	return results
}

func Blocking(results []Result) error {
	var blocking []Result
	for _, r := range results {
		if r.Severity == Error && r.Status != Passed {
			blocking = append(blocking, r)
		}
	}
	if blocking == nil {
		return nil
	}
	return &FailedError{Results: blocking}
}
