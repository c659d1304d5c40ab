package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/materialize"
)

// partitioned remembers a checksum of each partition of one input, and computes
// again only the partitions whose checksum has changed.
type partitioned struct {
	// Input is the upstream model, and Column the text column, never NULL, that
	// partitions both it and the output.
	Input, Column string
}

// statePrefix keeps our keys apart from those that Build's methods use.
const statePrefix = "partition:"

func (p partitioned) Settings() (materialize.Settings, error) {
	if p.Input == "" || p.Column == "" {
		return materialize.Settings{}, errors.New("partitioned needs an input and a column")
	}
	return materialize.Settings{Kind: "partitioned", Values: map[string]string{"input": p.Input, "column": p.Column}}, nil
}

func (p partitioned) Traits() materialize.Traits {
	return materialize.Traits{
		Columns:  []string{p.Column},
		Inputs:   map[string]string{p.Input: p.Column},
		History:  materialize.History{None: true},
		Captures: true,
		SQLOnly:  "only SQL can have its input restricted to a partition",
	}
}

func (p partitioned) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	sums, err := p.checksums(ctx, b)
	if err != nil {
		return materialize.Outcome{}, err
	}
	stale := stalePartitions(b, sums)
	if len(stale) == 0 && b.Existing == nil {
		// Readers need a table, even an empty one.
		err := p.overwrite(ctx, b, "FALSE")
		return b.Written(), err
	}
	d := b.Tx.Dialect()
	for i, partition := range stale {
		value, err := d.SQL.Literal(partition)
		if err != nil {
			return materialize.Outcome{}, err
		}
		if err := p.overwrite(ctx, b, d.Quote(p.Column)+" = "+value); err != nil {
			return materialize.Outcome{}, fmt.Errorf("partition %s: %w", partition, err)
		}
		if b.State[statePrefix+partition] = sums[partition]; sums[partition] == "" {
			delete(b.State, statePrefix+partition)
		}
		b.Progress(i+1, len(stale), partition)
	}
	return b.Written(), nil
}

// stalePartitions returns those that are new, changed or gone, or all after an edit.
func stalePartitions(b *materialize.Build, sums map[string]string) []string {
	all := maps.Clone(sums)
	for key := range b.State {
		if partition, ok := strings.CutPrefix(key, statePrefix); ok {
			all[partition] = sums[partition]
		}
	}
	maps.DeleteFunc(all, func(partition, sum string) bool { return !b.QueryChanged && b.State[statePrefix+partition] == sum })
	return slices.Sorted(maps.Keys(all))
}

func (p partitioned) checksums(ctx context.Context, b *materialize.Build) (map[string]string, error) {
	input := b.Inputs[p.Input]
	columns, err := b.Tx.Describe(ctx, input)
	if err != nil {
		return nil, err
	}
	d := b.Tx.Dialect()
	rows, err := b.Tx.Query(ctx, fmt.Sprintf("SELECT %s, %s FROM (%s) AS input GROUP BY 1", d.Quote(p.Column), storedChecksum(d, columns), input))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	sums := map[string]string{}
	for rows.Next() {
		var partition, sum string
		if err := rows.Scan(&partition, &sum); err != nil {
			return nil, err
		}
		sums[partition] = sum
	}
	return sums, rows.Err()
}

// storedChecksum, unlike Dialect.Checksum, stays the same when the engine is upgraded.
func storedChecksum(d *engine.Dialect, columns []engine.Column) string {
	return d.GroupHash(d.RowHash(columns))
}

// overwrite runs the model on part of its input, and puts the result in place of that part of the table.
func (p partitioned) overwrite(ctx context.Context, b *materialize.Build, where string) error {
	query, err := b.Render(ctx, materialize.RenderOptions{Where: map[string]string{p.Input: where}})
	if err != nil {
		return err
	}
	rows, err := b.Stage(ctx, query)
	if err != nil {
		return err
	}
	if err := b.CheckDelta(ctx, rows.Table); err != nil {
		return err
	}
	if rows, err = b.Align(ctx, rows, materialize.SchemaSync); err != nil {
		return err
	}
	return b.Overwrite(ctx, where, rows)
}
