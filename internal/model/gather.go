package model

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// NamespaceColumn says which namespace a row of each_namespace is from.
const NamespaceColumn = "namespace"

// NewGatherer returns the root model that stands behind each_namespace('name').
// It stores the rows, so that a refresh copies only those of the namespaces
// that have changed. The executor gives it its source, and never calls its Func.
func NewGatherer(name string) *Def {
	m := def.Model{
		Name: EachNamespace + "." + name, Materialize: gather{}, Version: "1", Pure: true,
		Description: "The rows of " + name + " in every namespace.",
		Func:        func(context.Context, *def.Inputs) (array.RecordReader, error) { return nil, errors.ErrUnsupported },
	}
	view := View("", strings.Split(m.Name, "."))
	d := &Def{Model: m, Registered: m, Key: KeyOf(view), View: view, Gathers: name, Settings: materialize.Settings{Kind: EachNamespace}, Traits: gather{}.Traits()}
	d.Dialect, d.Environments = sqltree.DuckDB, []string{Prod}
	return d
}

// gather takes a query for each namespace from Build.Inputs, and the version of
// its rows from Build.Params. Build.Source has the columns, and no rows.
type gather struct{}

func (gather) Settings() (materialize.Settings, error) {
	return materialize.Settings{Kind: EachNamespace}, nil
}

func (gather) Traits() materialize.Traits {
	return materialize.Traits{History: materialize.History{None: true}, Captures: true}
}

// gatherBatch bounds the tables of one statement.
const gatherBatch = 50

func (gather) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	d := b.Tx.Dialect()
	empty, err := b.StageSource(ctx)
	if err != nil {
		return materialize.Outcome{}, err
	}
	if !slices.Equal(empty.Columns, b.Existing) {
		if _, err := b.Tx.Exec(ctx, "DROP TABLE IF EXISTS "+d.Table(b.Target)); err != nil {
			return materialize.Outcome{}, err
		}
		b.Existing = nil
		clear(b.State)
		if _, err := b.Align(ctx, empty, materialize.SchemaEvolve); err != nil {
			return materialize.Outcome{}, err
		}
	}
	changed := slices.Sorted(maps.Keys(b.Inputs))
	changed = slices.DeleteFunc(changed, func(name string) bool { return b.State[name] != "" && b.State[name] == b.Params[name] })
	for name := range b.State {
		if b.Inputs[name] == "" {
			changed = append(changed, name)
		}
	}
	for batch := range slices.Chunk(changed, gatherBatch) {
		names, queries := []string{}, []string{"SELECT * FROM " + d.Table(empty.Table)}
		for _, name := range batch {
			literal, err := d.SQL.Literal(name)
			if err != nil {
				return materialize.Outcome{}, err
			}
			names = append(names, literal)
			if delete(b.State, name); b.Inputs[name] != "" {
				queries = append(queries, b.Inputs[name])
				b.State[name] = fmt.Sprint(b.Params[name])
			}
		}
		rows, err := b.Stage(ctx, strings.Join(queries, " UNION ALL "))
		if err == nil {
			err = b.Overwrite(ctx, d.Quote(NamespaceColumn)+" IN ("+strings.Join(names, ", ")+")", rows)
		}
		if err != nil {
			return materialize.Outcome{}, err
		}
	}
	return b.Written(), nil
}
