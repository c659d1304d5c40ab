package materialize

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"strconv"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Watermark tells a SQL model how far its table has come, and leaves the
// filtering to the model. It fills these placeholders, then calls Strategy:
//
//	@@@incr_last_value   the greatest value of Column as text, or Initial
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
)

// Settings implements [Materializer].
func (w Watermark) Settings() (Settings, error) {
	_, err := w.placeholders(cmp.Or(w.Initial, epoch), epoch, true)
	_, renders := w.Strategy.(Cursor)
	return newSettings("watermark").
		refuse(w.Column == "", "needs a column").
		refuse(err != nil, "has a bad value: %w", err).
		refuse(renders, "cannot wrap a Cursor, which filters for itself").
		text("column", w.Column). // as written, since the SQL is given it
		unless("initial", w.Initial, epoch).wrap(orReplace(w.Strategy)).done()
}

// Traits implements [Describer].
func (w Watermark) Traits() Traits {
	t := TraitsOf(w.Strategy)
	t.Columns = append([]string{w.Column}, t.Columns...)
	t.Overwrites, t.AcceptsDelta = false, false
	t.SQLOnly = "set Model.Cursor, and read it in the function"
	if own, err := w.placeholders(cmp.Or(w.Initial, epoch), epoch, true); err == nil { // Settings reports the error.
		maps.Copy(own, t.Placeholders)
		t.Placeholders = own
	}
	return t
}

// Shape implements [Shaper].
func (w Watermark) Shape(d *engine.Dialect, source, existing []engine.Column) ([]engine.Column, error) {
	return shapeOf(w.Strategy, d, source, existing)
}

// Due implements [Scheduler].
func (w Watermark) Due(run Run, state State) (bool, error) { return dueOf(w.Strategy, run, state) }

// Write implements [Materializer].
func (w Watermark) Write(ctx context.Context, b *Build) (Outcome, error) {
	_, appends := w.Strategy.(Append)
	if err := b.checkCarriedColumn(ctx, stateWatermarkColumn, w.Column, !appends); err != nil {
		return Outcome{}, err
	}
	last := sql.NullString{}
	if c, ok := find(b.Existing, w.Column); ok {
		if err := b.scan(ctx, "SELECT "+b.dialect().Text("max("+b.ref("", c.Name)+")", c.Type)+" FROM "+b.target(), &last); err != nil {
			return Outcome{}, err
		}
	}
	if !last.Valid {
		last.String = cmp.Or(w.Initial, epoch)
	}
	placeholders, err := w.placeholders(last.String, cmp.Or(b.State[stateLastRun], epoch), !b.exists())
	if err != nil {
		return Outcome{}, err
	}
	if b.Source, err = b.Render(ctx, RenderOptions{Placeholders: placeholders}); err != nil {
		return Outcome{}, err
	}
	b.State[stateLastRun] = b.Now.UTC().Format(time.RFC3339Nano)
	return orReplace(w.Strategy).Write(ctx, b)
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
