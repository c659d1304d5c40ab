package connector

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"go.starlark.net/starlark"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/connector/internal/script"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/libcall"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/typed"
)

// runArgs are what every function of a fetch can ask for.
var runArgs = []string{"columns", "target", "is_backfill", "last_value", "initial_value", "last_run", "cursor"}

// fetcher is the function of a @fetch model.
type fetcher struct {
	libcall.Fetch
	connector *Connector
	lib       *lib
	args      starlark.StringDict
	// fields are the output's columns, in the order of Fields.
	fields []typed.Field
}

// Fetch is for package project, which calls it as it loads a model.
func (c *Connector) Fetch(m *interlace.Model, spec libcall.Fetch) error {
	l, err := c.lib(spec.Lib)
	if err != nil {
		return err
	}
	f := &fetcher{Fetch: spec, connector: c, lib: l}
	if f.args, err = l.bind(l.fetch.direction, spec.LibCall, spec.Kind, slices.Concat(runArgs, []string{"page", "job_ref", "result_ref"})); err != nil {
		return err
	}
	if err := f.checkSignatures(); err != nil {
		return err
	}
	// The lib's text is left out: it is transport, and a new time-out must not cost a table its history.
	version := slices.Concat([]string{spec.Lib, spec.Initial, strconv.Itoa(len(spec.Args))}, spec.Args)
	for _, field := range spec.Fields {
		t, err := typed.Parse(field.Type)
		if err != nil {
			return fmt.Errorf("column %s: %w", field.Name, err)
		}
		if allowed := l.fetch.columns; allowed != nil && !slices.ContainsFunc(allowed, func(name string) bool { return strings.EqualFold(name, field.Source) }) {
			return fmt.Errorf("%s has no column %s: %s", l.path, field.Source, hint(field.Source, allowed))
		}
		f.fields, version = append(f.fields, typed.Field{Name: field.Name, Type: t}), append(version, field.Source, field.Name, t.SQL)
	}
	m.Func, m.Version = f.run, fingerprint.Strings(version...)
	f.declare(m)
	return nil
}

func (f *fetcher) checkSignatures() error {
	require := func(name string, own ...string) error {
		return f.lib.require(name, slices.Concat(own, f.args.Keys(), runArgs)...)
	}
	if !f.lib.fetch.async {
		return require("fetch", "page")
	}
	return errors.Join(require("submit"), require("check", "job_ref"), require("fetch_result", "result_ref", "page"))
}

// portable types are loaded under their own name by either home engine.
var portable = []string{"BOOLEAN", "INTEGER", "BIGINT", "DOUBLE", "VARCHAR", "UUID", "DATE", "TIMESTAMP", "TIMESTAMPTZ"}

// declare tells the planner the columns, so that it can bind the models below.
func (f *fetcher) declare(m *interlace.Model) {
	// A tag may be a mask, which changes its column's type.
	if m.Engine != "" || slices.ContainsFunc(slices.Collect(maps.Keys(m.Meta)), func(key string) bool { return strings.HasPrefix(key, "tags.") }) {
		return
	}
	columns := make([]interlace.Column, len(f.fields))
	described := map[string]string{}
	for _, c := range m.Columns {
		described[sqltree.Fold(c.Name)] = c.Description
	}
	for i, field := range f.fields {
		if field.Type.Kind != typed.Decimal && !slices.Contains(portable, field.Type.SQL) {
			return
		}
		columns[i] = interlace.Column{Name: field.Name, Type: field.Type.SQL, Description: described[sqltree.Fold(field.Name)]}
		delete(described, sqltree.Fold(field.Name))
	}
	if len(described) == 0 { // or else it describes a column that the strategy adds
		m.Columns, m.Contract = columns, interlace.ContractExact
	}
}

func (f *fetcher) run(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
	args, err := f.arguments(in)
	if err != nil {
		return nil, err
	}
	p := &pager{fetcher: f, ctx: ctx, args: args, cursor: starlark.None, builder: typed.NewBuilder(f.fields), schema: typed.Schema(f.fields)}
	p.Retain()
	// The first rows are read now, to know whether there are any.
	if err = p.open(in); err == nil {
		err = p.advance()
	}
	_, built := in.BuiltAt()
	switch {
	case errors.Is(err, script.ErrAbort) && built:
		return nil, interlace.Skip(err.Error())
	case errors.Is(err, script.ErrAbort):
		p.last = true
	case err != nil:
		return nil, err
	case p.ahead == nil && built && f.keepsIfEmpty(p.emptyResult):
		return nil, interlace.Skip("the lib gave no rows")
	}
	return p, nil
}

func (f *fetcher) keepsIfEmpty(emptyResult string) bool {
	if f.Kind == "tracked" || f.Kind == "scd2" {
		return emptyResult != "delete_missing"
	}
	return f.Kind == "table" && emptyResult == "no_change"
}

func (f *fetcher) arguments(in *interlace.Inputs) (starlark.StringDict, error) {
	var columns []any
	for i, field := range f.Fields {
		if !slices.ContainsFunc(f.Fields[:i], func(earlier libcall.Field) bool { return earlier.Source == field.Source }) {
			columns = append(columns, column(field.Source, field.Type))
		}
	}
	lastRun, built := in.BuiltAt()
	if !built {
		lastRun = time.Unix(0, 0)
	}
	last, err := f.lastValue(in)
	args := with(f.args, map[string]any{
		"columns": columns, "target": in.Model(), "cursor": f.Cursor, "last_value": last, "initial_value": f.Initial,
		"last_run": lastRun.UTC(),
		// A table without a cursor is replaced by whatever comes, so it needs everything each time.
		"is_backfill": !built || f.Kind == "table" && f.Cursor == "",
	})
	args.Freeze()
	return args, err
}

func (f *fetcher) lastValue(in *interlace.Inputs) (string, error) {
	v, ok, err := interlace.Cursor[any](in)
	if !ok {
		return f.Initial, err
	}
	t := f.fields[slices.IndexFunc(f.fields, func(field typed.Field) bool { return field.Name == f.Cursor })].Type
	return script.Text(toLib(t, v)), nil
}
