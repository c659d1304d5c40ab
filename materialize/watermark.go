package materialize

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/interval"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Watermark tells a SQL model how far its table has come, and leaves the
// filtering to the model. It fills these placeholders, then calls Strategy:
//
//	@@@incr_last_value   the greatest value of Column as text, or Initial; future times do not count
//	@@@incr_is_backfill  true if the table does not exist yet
//	@@@incr_last_run     the time of the last build as text, or the start of 1970
//	@@@incr_cursor       Column's name
type Watermark struct {
	// Column is the cursor in the model's output. It is required.
	Column string
	// Initial stands in while the table has no value. Empty means 1970-01-01T00:00:00Z.
	Initial string
	// Strategy writes the rows. Nil means [Replace].
	Strategy Materializer
}

const (
	epoch        = "1970-01-01T00:00:00Z"
	stateLastRun = "last_run"
	// stateEditedAt is the mark at the last change of definition, whose rows another query wrote.
	stateEditedAt = "watermark_edited_at"
)

// Settings implements [Materializer].
func (w Watermark) Settings() (Settings, error) {
	_, err := w.placeholders(cmp.Or(w.Initial, epoch), epoch, true)
	inner := TraitsOf(w.Strategy)
	return newSettings("watermark").
		refuse(w.Column == "", "needs a column").
		refuse(err != nil, "has a bad value: %w", err).
		refuse(len(inner.Inputs) > 0, "cannot wrap a Cursor with Inputs, which filters for itself").
		text("column", w.Column). // as written, since the SQL is given it
		unless("initial", w.Initial, epoch).wrap(orReplace(w.Strategy)).done()
}

// Traits implements [Describer].
func (w Watermark) Traits() Traits {
	t := TraitsOf(w.Strategy)
	t.Columns = append([]string{w.Column}, t.Columns...)
	t.Varying = append([]string{"incr_last_value", "incr_last_run", "incr_is_backfill"}, t.Varying...)
	t.Read = ReadMarked
	t.Overwrites = false
	t.refuseParts()
	t.SQLOnly = "set Model.Cursor, and read it in the function"
	if own, err := w.placeholders(cmp.Or(w.Initial, epoch), epoch, true); err == nil { // Settings reports the error.
		maps.Copy(own, t.Placeholders)
		t.Placeholders = own
	}
	return t
}

// Shape implements [Shaper].
func (w Watermark) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	return Wrapper{w.Strategy}.Shape(d, source, existing)
}

// Due implements [Scheduler].
func (w Watermark) Due(run Run, state State) (bool, error) {
	return Wrapper{w.Strategy}.Due(run, state)
}

// Write implements [Materializer].
func (w Watermark) Write(ctx context.Context, b *Build) (Outcome, error) {
	appends := TraitsOf(w.Strategy).Store == StoreAppend
	if err := b.checkCarriedColumn(ctx, stateWatermarkColumn, w.Column, !appends); err != nil {
		return Outcome{}, err
	}
	lastRun, err := time.Parse(time.RFC3339Nano, cmp.Or(b.State[stateLastRun], b.Now.Format(time.RFC3339Nano)))
	if err != nil {
		return Outcome{}, fmt.Errorf("stored %s is damaged; rebuild with a full refresh: %w", stateLastRun, err)
	}
	mark, past, err := w.mark(ctx, b, lastRun)
	if err != nil {
		return Outcome{}, err
	}
	placeholders, err := w.placeholders(mark, cmp.Or(b.State[stateLastRun], epoch), !b.exists())
	if err != nil {
		return Outcome{}, err
	}
	if b.Source, err = b.Render(ctx, RenderOptions{Placeholders: placeholders}); err != nil {
		return Outcome{}, err
	}
	b.Trace = nil // it knows only the query without them
	b.State[stateLastRun] = b.Now.UTC().Format(time.RFC3339Nano)
	if b.Delta != nil {
		b.Delta.Unedited = append(b.Delta.Unedited, w.Column)
	}
	if !appends || !b.exists() || b.Delta != nil {
		return orReplace(w.Strategy).Write(ctx, b)
	}
	// The query gives again the rows after the mark, and perhaps those at it.
	rows, err := b.StageSource(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if b.QueryChanged {
		b.State[stateEditedAt] = mark
	}
	rows, err = b.unseen(ctx, rows, w.Column, func(engine.Column) string {
		if b.State[stateEditedAt] == mark {
			return "TRUE"
		}
		return "NOT " + cmp.Or(past, "TRUE")
	})
	if err != nil {
		return Outcome{}, err
	}
	return b.writeRows(ctx, w.Strategy, rows)
}

// mark returns the table's greatest value as text. A time that was in the future
// when it was loaded does not count: past is then a condition for the other rows.
func (w Watermark) mark(ctx context.Context, b *Build, lastRun time.Time) (mark, past string, err error) {
	var greatest sql.NullString
	if c, ok := find(b.Existing, w.Column); ok {
		query := "SELECT " + b.dialect().Text("max("+b.ref("", c.Name)+")", c.Type) + " FROM " + b.target()
		err = b.scan(ctx, query, &greatest)
		if past = interval.NotAfter(b.dialect(), c.Name, greatest.String, lastRun); past != "" {
			err = b.scan(ctx, query+" WHERE "+past, &greatest)
		}
	}
	if !greatest.Valid {
		greatest.String = cmp.Or(w.Initial, epoch)
	}
	return greatest.String, past, err
}

func (w Watermark) placeholders(lastValue, lastRun string, backfill bool) (map[string]string, error) {
	values := map[string]string{"incr_last_value": lastValue, "incr_last_run": lastRun, "incr_cursor": w.Column}
	for name, text := range values {
		var err error
		if values[name], err = sqltree.DuckDB.Literal(text); err != nil {
			return nil, err
		}
	}
	values["incr_is_backfill"] = strconv.FormatBool(backfill)
	return values, nil
}
