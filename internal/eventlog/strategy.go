package eventlog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/internal/typed"
	"github.com/interlace-go/interlace/materialize"
)

// The keys of a table's state. They are part of the stored format.
const (
	stateSeq   = "event_seq"
	stateTable = "event_table"
)

// Strategy appends to a table the buffered events that it lacks.
type Strategy struct{ fields []typed.Field }

var appending = materialize.Append{OnSchemaChange: materialize.SchemaSync}

// Settings implements [materialize.Materializer].
func (s *Strategy) Settings() (materialize.Settings, error) {
	values := map[string]string{}
	for _, f := range s.fields {
		if f.Type.Kind == typed.JSON {
			values["json."+f.Name] = "true"
		}
	}
	return materialize.Settings{Kind: "events", Values: values}, nil
}

// Traits implements [materialize.Describer].
func (*Strategy) Traits() materialize.Traits {
	return materialize.Traits{History: materialize.History{Forward: true}, Captures: true}
}

// Shape implements [materialize.Shaper].
func (s *Strategy) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	return appending.Shape(d, s.withJSON(d, source), existing)
}

// withJSON gives the query's columns their declared types, as the home engines spell them.
func (s *Strategy) withJSON(d *engine.Dialect, source []engine.Column) []engine.Column {
	columns := slices.Clone(source)
	for i := range min(len(columns), len(s.fields)) {
		if s.fields[i].Type.Kind != typed.JSON {
			continue
		}
		if columns[i].Type = "json"; d.SQL == sqltree.DuckDB {
			columns[i].Type = "JSON"
		}
	}
	return columns
}

// emptyRows makes the working table that the events go into.
func (s *Strategy) emptyRows(ctx context.Context, b *materialize.Build) (*materialize.Rows, error) {
	source, err := b.Tx.Describe(ctx, b.Source)
	if err != nil {
		return nil, err
	}
	d := b.Tx.Dialect()
	var list []string
	for _, c := range s.withJSON(d, source) {
		list = append(list, d.Cast("NULL", c.Type)+" AS "+d.Quote(c.Name))
	}
	return b.Stage(ctx, "SELECT "+strings.Join(list, ", ")+" WHERE false")
}

// Due implements [materialize.Scheduler].
func (*Strategy) Due(run materialize.Run, _ materialize.State) (bool, error) {
	return run.Env == model.Prod, nil
}

// Write implements [materialize.Materializer].
func (s *Strategy) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	if err := s.guardStoredFields(ctx, b); err != nil {
		return materialize.Outcome{}, err
	}
	rows, err := s.emptyRows(ctx, b)
	if err == nil && b.Env == model.Prod {
		err = s.drain(ctx, b, rows)
	}
	if err == nil {
		err = b.CheckDelta(ctx, rows.Table)
	}
	if err == nil {
		rows, err = b.Align(ctx, rows, appending.OnSchemaChange)
	}
	if err == nil {
		err = b.Insert(ctx, rows)
	}
	b.State[stateTable] = b.Target.Table
	return b.Written(), err
}

// guardStoredFields refuses to drop a column that holds values, since nothing can send them again.
func (s *Strategy) guardStoredFields(ctx context.Context, b *materialize.Build) error {
	d := b.Tx.Dialect()
	for _, c := range b.Existing {
		if b.AllowSchemaChange || s.declares(c.Name) {
			continue
		}
		var values int64
		if err := store.QueryRow(ctx, b.Tx, "SELECT count("+d.Quote(c.Name)+") FROM "+d.Table(b.Target), nil, &values); err != nil {
			return err
		}
		if values > 0 {
			return fieldLost(c.Name)
		}
	}
	return nil
}

func (s *Strategy) declares(name string) bool {
	return slices.ContainsFunc(s.fields, func(f typed.Field) bool { return strings.EqualFold(f.Name, name) })
}

func fieldLost(name string) error {
	return fmt.Errorf("%w: collected events have values in the field %q, which the model no longer declares; "+
		"declare it again, beside any new field, or consent to lose them by allowing the schema change (--allow-schema-change)", model.ErrHistory, name)
}

// guardBufferedFields does the same for an event that is still in the buffer. It
// notes in lost the fields that it lets go.
func (s *Strategy) guardBufferedFields(b *materialize.Build, event map[string]any, lost map[string]bool) error {
	for name, v := range event {
		if v == nil || s.declares(name) {
			continue
		}
		// An edit can be put right, but a refresh must never be stuck.
		if !b.AllowSchemaChange && (b.QueryChanged || b.Existing == nil) {
			return fieldLost(name)
		}
		lost[name] = true
	}
	return nil
}

// drain adds to rows the events that the table lacks, and moves its mark.
func (s *Strategy) drain(ctx context.Context, b *materialize.Build, rows *materialize.Rows) error {
	key := model.Key("", b.Model)
	start, err := strconv.ParseInt(cmp.Or(b.State[stateSeq], "0"), 10, 64)
	if err != nil {
		return fmt.Errorf("read the table's place in the event buffer: %w", err)
	}
	ends, trimmed, err := chunkEnds(ctx, b.Tx, key, start)
	if err != nil {
		return fmt.Errorf("read the event buffer: %w", err)
	}
	if trimmed && b.State[stateSeq] != "" { // only a sandbox's table that prod published but never wrote can fall so far behind
		return fmt.Errorf("%w: the published table lacks events that are no longer buffered: roll back to the generation that has them", model.ErrHistory)
	}
	last := start
	for _, end := range ends {
		if err := s.stage(ctx, b, rows, key, last, end); err != nil {
			return err
		}
		last = end
	}
	b.State[stateSeq] = strconv.FormatInt(last, 10)
	if from := b.State[stateTable]; from != b.Target.Table && from != "" { // prod may have adopted it without ever writing it
		err = reader{engine.Name{Schema: b.Target.Schema, Table: from}, start}.record(ctx, b.Tx, key)
	}
	if err == nil {
		err = reader{b.Target, last}.record(ctx, b.Tx, key)
	}
	if err != nil {
		return err
	}
	// Only the table that this one started from is known to be published.
	return trim(ctx, b.Tx, key, start)
}

// stage adds a chunk of batches to rows.
func (s *Strategy) stage(ctx context.Context, b *materialize.Build, rows *materialize.Rows, key string, after, end int64) error {
	builder := typed.NewBuilder(s.fields)
	var body []byte
	lost := map[string]bool{}
	err := store.Each(ctx, b.Tx, `SELECT body FROM `+state.EventBatches+` WHERE model = ? AND seq > ? AND seq <= ? ORDER BY seq`,
		[]any{key, after, end}, []any{&body}, func() error { return s.decode(ctx, b, builder, body, lost) })
	if err != nil {
		return err
	}
	if len(lost) > 0 {
		b.Log.WarnContext(ctx, "leaving out fields that were collected under another definition", "fields", slices.Sorted(maps.Keys(lost)))
	}
	batch := builder.Take()
	defer batch.Release()
	stream, err := array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})
	if err != nil {
		return err
	}
	defer stream.Release()
	d := b.Tx.Dialect()
	chunk := engine.Name{Schema: b.Target.Schema, Table: d.Fit(b.Target.Table, "__chunk")}
	n, err := b.Tx.Load(ctx, chunk, stream)
	if err != nil {
		return err
	}
	list := make([]string, len(rows.Columns))
	for i, c := range rows.Columns {
		list[i] = d.Cast(d.Quote(s.fields[i].Name), c.Type)
	}
	if _, err := b.Tx.Exec(ctx, "INSERT INTO "+d.Table(rows.Table)+" SELECT "+strings.Join(list, ", ")+" FROM "+d.Table(chunk)); err != nil {
		return err
	}
	rows.Count += n
	_, err = b.Tx.Exec(ctx, "DROP TABLE "+d.Table(chunk))
	return err
}

func (s *Strategy) decode(ctx context.Context, b *materialize.Build, builder typed.Builder, lines []byte, lost map[string]bool) error {
	d := json.NewDecoder(bytes.NewReader(lines))
	d.UseNumber()
	row, event := make([]typed.Value, len(s.fields)), map[string]any{}
	for d.More() {
		clear(event)
		if err := d.Decode(&event); err != nil {
			return fmt.Errorf("read the event buffer: %w", err)
		}
		if err := s.guardBufferedFields(b, event, lost); err != nil {
			return err
		}
		for i, f := range s.fields {
			v, _ := typed.Member(event, f.Name)
			var err error
			if row[i], err = fit(f.Type, v); err == nil {
				continue
			}
			// It was collected under another definition. An edit can be put right, but a refresh must never be stuck.
			if b.QueryChanged {
				return model.Invalid("in an event that is already collected, %s: keep the field's type, and declare a new field", typed.Within(f.Name, err))
			}
			b.Log.WarnContext(ctx, "storing NULL for a value that was collected under another definition", "error", typed.Within(f.Name, err))
		}
		builder.Add(row)
	}
	return nil
}

// fit reads a value as it was validated, or failing that as a changed type can take it.
func fit(t *typed.Type, v any) (typed.Value, error) {
	if value, err := t.Convert(v, typed.Strict); err == nil {
		return value, nil
	}
	return t.Convert(v, typed.Loose)
}
