package plan

import (
	"context"
	"errors"
	"fmt"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/checks"
	"github.com/interlace-go/interlace/internal/compile"
)

var errOnlyBound = errors.New("the check was bound, and not run")

// bindRules binds the query that each built-in check would run, on an engine that has forms for only some of them.
func (p *Plan) bindRules(ctx context.Context, n *compile.Node, shape Shape) error {
	if t := n.DB.Dialect().Translation; t == nil || !t.ChecksOnly {
		return nil
	}
	for _, c := range n.Checks {
		if c.Rule() == "func" {
			continue
		}
		var fault error
		checks.Run(ctx, checks.Target{Columns: shape.Columns, Query: func(ctx context.Context, sql string) (engine.Rows, error) {
			var q *compile.Query
			if q, fault = p.Compiler.Select(ctx, n, sql); fault == nil {
				_, fault = p.bind(ctx, q, shape)
			}
			return nil, errOnlyBound
		}}, []check.Check{c})
		if own, ok := errors.AsType[*def.ModelError](fault); ok {
			fault = own.Err
		}
		if fault != nil {
			return fmt.Errorf("check %s: %w", c.Label(), fault)
		}
	}
	return nil
}
