package eventlog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/state"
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
func (*Strategy) Settings() (materialize.Settings, error) {
	return materialize.Settings{Kind: "events"}, nil
}

// Traits implements [materialize.Describer].
func (*Strategy) Traits() materialize.Traits {
	return materialize.Traits{History: materialize.History{Forward: true}, Captures: true}
}

// Shape implements [materialize.Shaper].
func (*Strategy) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	return appending.Shape(d, source, existing)
}

// Due implements [materialize.Scheduler].
func (*Strategy) Due(run materialize.Run, _ materialize.State) (bool, error) {
	return run.Env == model.Prod, nil
}

// Write implements [materialize.Materializer].
func (s *Strategy) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	rows, err := b.StageSource(ctx)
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

// drain adds to rows the events that the table lacks, and moves its mark.
func (s *Strategy) drain(ctx context.Context, b *materialize.Build, rows *materialize.Rows) error {
	key := model.Key("", b.Model)
	start, err := strconv.ParseInt(cmp.Or(b.State[stateSeq], "0"), 10, 64)
	if err != nil {
		return fmt.Errorf("read the table's place in the event buffer: %w", err)
	}
	ends, err := chunkEnds(ctx, b.Tx, key, start)
	if err != nil {
		return fmt.Errorf("read the event buffer: %w", err)
	}
	last := start
	for _, end := range ends {
		if err := s.stage(ctx, b, rows, key, last, end); err != nil {
			return err
		}
		last = end
	}
	b.State[stateSeq] = strconv.FormatInt(last, 10)
	moved := b.State[stateTable] != b.Target.Table
	if from := b.State[stateTable]; moved && from != "" { // prod may have adopted it without ever writing it
		err = reader{engine.Name{Schema: b.Target.Schema, Table: from}, start}.record(ctx, b.Tx, key)
	}
	if err == nil && (moved || last > start) {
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
	err := state.Each(ctx, b.Tx, `SELECT body FROM `+state.EventBatches+` WHERE model = ? AND seq > ? AND seq <= ? ORDER BY seq`,
		[]any{key, after, end}, []any{&body}, func() error { return s.decode(ctx, b, builder, body) })
	if err != nil {
		return err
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

func (s *Strategy) decode(ctx context.Context, b *materialize.Build, builder typed.Builder, lines []byte) error {
	d := json.NewDecoder(bytes.NewReader(lines))
	d.UseNumber()
	row, event := make([]typed.Value, len(s.fields)), map[string]any{}
	for d.More() {
		clear(event)
		if err := d.Decode(&event); err != nil {
			return fmt.Errorf("read the event buffer: %w", err)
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
