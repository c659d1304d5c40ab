package materialize

import (
	"context"
	"errors"
	"fmt"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/interval"
)

// write reads some windows and stores their rows.
func (s *sweep) write(ctx context.Context, windows, restated interval.Set) error {
	emptied := s.Emptied.Union(restated...).Intersect(windows...)
	if !s.appends() {
		return s.writePart(ctx, part{windows: windows, emptied: emptied})
	}
	// An append that goes over old ground on request must not double it, and a new total is no new row.
	redo := s.Redo.Union(restated...).Intersect(windows...)
	if s.proved && s.lineage.Grouped {
		redo = windows
	}
	if len(redo) > 0 {
		if err := s.writePart(ctx, part{windows: redo, emptied: emptied}); err != nil {
			return err
		}
		if windows = windows.Minus(redo...); len(windows) == 0 {
			return nil
		}
	}
	return s.writePart(ctx, part{windows: windows, adds: true})
}

// part is windows that are stored in one way.
type part struct {
	// emptied are those of windows that lose their rows if the source gives none.
	windows, emptied interval.Set
	// adds is true if rows are only added.
	adds bool
}

func (s *sweep) writePart(ctx context.Context, p part) error {
	b := s.b
	rows, err := s.read(ctx, p.windows)
	if err != nil {
		return err
	}
	if !s.nullTimes {
		if err := b.checkNulls(ctx, rows, []string{s.name}, NullsRefused); err != nil {
			return err
		}
	}
	// A single row that has a key is whole, whatever its window has lost.
	if !p.adds && (!s.keyed() || s.lineage.Grouped) {
		if rows, err = s.dropForgotten(ctx, rows, p.windows); err != nil {
			return err
		}
		if err := s.countKept(ctx, rows, p); err != nil {
			return err
		}
	}
	touched, err := s.touched(ctx, rows, p)
	if err != nil {
		return err
	}
	before := b.Written().changes()
	switch {
	case p.adds:
		err = s.add(ctx, rows)
	case s.keyed():
		err = s.merge(ctx, rows, p)
	default:
		err = s.replace(ctx, rows, p)
	}
	if err != nil {
		return err
	}
	if b.Written().changes() > before {
		s.written = s.written.Union(touched...)
	}
	_, err = b.columns(ctx)
	return err
}

// dropForgotten leaves out the rows for stored windows that can no longer be computed whole.
func (s *sweep) dropForgotten(ctx context.Context, rows *Rows, windows interval.Set) (*Rows, error) {
	b, forgotten := s.b, s.Forgotten.Intersect(windows...)
	stored, ok := find(b.Existing, s.name)
	if !ok || len(forgotten) == 0 {
		return rows, nil
	}
	held := b.target() + " WHERE " + s.within(stored, forgotten...)
	partial := s.within(s.column, forgotten...) + " AND " + s.label(s.column) + " IN (SELECT " + s.label(stored) + " FROM " + held + ")"
	dropped, err := b.Stage(ctx, filter(b.selectAll(rows), partial))
	if err != nil || dropped.Count == 0 {
		return rows, err
	}
	kept, err := b.Stage(ctx, "SELECT * FROM "+held)
	if err != nil {
		return nil, err
	}
	volatile, err := b.volatile(ctx)
	if err != nil {
		return nil, err
	}
	late, err := b.minus(ctx, dropped, kept, names(without(dropped.Columns, volatile...)))
	if err != nil {
		return nil, err
	}
	s.late += late.Count
	return b.derive(ctx, rows, filter(b.selectAll(rows), "CASE WHEN "+partial+" THEN 0 ELSE 1 END = 1"))
}

// countKept counts as late the stored rows of a window that the source has ceased to give. They
// stay, since absence is no delete, but they are there twice if they have moved to another window.
func (s *sweep) countKept(ctx context.Context, rows *Rows, p part) error {
	b, doubtful := s.b, s.thinned.Intersect(p.windows...).Minus(p.emptied...).Minus(s.Forgotten...)
	stored, ok := find(b.Existing, s.name)
	if !ok || len(doubtful) == 0 {
		return nil
	}
	filled := "SELECT " + s.label(s.column) + " FROM " + b.table(rows.Table) + " WHERE " + s.within(s.column, doubtful...)
	kept, err := b.count(ctx, b.target()+" WHERE "+s.within(stored, doubtful...)+" AND "+s.label(stored)+" NOT IN ("+filled+")")
	s.late += kept
	return err
}

// touched returns the windows in which storing rows may change the table.
func (s *sweep) touched(ctx context.Context, rows *Rows, p part) (interval.Set, error) {
	b := s.b
	fresh, err := s.extent(ctx, s.column, b.table(rows.Table))
	if err != nil {
		return nil, err
	}
	emptied, err := s.stored(ctx, s.name, p.emptied...)
	if err != nil {
		return nil, err
	}
	touched := p.windows.Intersect(s.grid.Cover(interval.Of(fresh, emptied).Hull()))
	stored, ok := find(b.Existing, s.name)
	if !ok || !s.keyed() || !b.hasColumns(s.traits.Key) || rows.Count == 0 {
		return touched, nil
	}
	present, err := b.HasKey(ctx, rows, s.traits.Key)
	if err != nil {
		return nil, err
	}
	left, err := s.windows(ctx, stored, b.target()+" WHERE "+s.outside(stored, touched...)+" AND "+present)
	return touched.Union(left...), err
}

// outdated returns a condition for the stored rows whose place rows take: those
// in a window that has new ones, or that may be emptied.
func (s *sweep) outdated(stored engine.Column, rows *Rows, p part) string {
	windows := p.windows.Minus(s.Forgotten...)
	filled := s.label(stored) + " IN (SELECT " + s.label(s.column) + " FROM " + s.b.table(rows.Table) + ")"
	return "(" + s.within(stored, windows...) + " AND (" + s.within(stored, p.emptied...) + " OR " + filled + "))"
}

func (s *sweep) replace(ctx context.Context, rows *Rows, p part) error {
	b := s.b
	first := !b.exists()
	aligned, err := b.admit(ctx, rows, s.traits.OnSchemaChange)
	if err != nil {
		return err
	}
	if first {
		return b.Insert(ctx, aligned)
	}
	stored, err := pick(b.Existing, s.name)
	if err != nil {
		return err
	}
	return b.overwrite(ctx, s.outdated(stored[0], rows, p), aligned, []string{s.name})
}

// add appends the rows that the table lacks.
func (s *sweep) add(ctx context.Context, rows *Rows) error {
	// A stored row that the source now gives with other values is not added again.
	// But at the table's end, and where the input has moved on, the source may hold only its next rows.
	distinct := s.Forgotten
	if len(s.lookups) == 0 && !s.Edited {
		held, err := s.stored(ctx, s.name, s.past(s.b.Now))
		if err != nil {
			return err
		}
		distinct = distinct.Union(interval.Interval{Start: held.End - 1, End: held.End})
	}
	rows, err := s.b.unseen(ctx, rows, s.name, func(c engine.Column) string { return s.outside(c, distinct...) })
	if err != nil {
		return err
	}
	_, err = s.b.writeRows(ctx, s.strategy, rows)
	return err
}

func (s *sweep) merge(ctx context.Context, rows *Rows, p part) error {
	b, first := s.b, !s.b.exists()
	rows, err := s.newest(ctx, rows)
	if err != nil {
		return err
	}
	newer, err := s.dropSuperseded(ctx, rows, p.windows)
	if err != nil {
		return err
	}
	if _, err := b.writeRows(ctx, s.strategy, newer); err != nil || first {
		return err
	}
	stored, err := pick(b.Existing, s.name)
	if err != nil {
		return err
	}
	var gone []string
	if s.replaces || s.proved && s.lineage.Grouped { // a total that its window no longer has would count rows twice
		gone = append(gone, s.outdated(stored[0], rows, p))
	}
	if s.allKept() {
		gone = append(gone, s.withinOrNull(stored[0], p.emptied.Minus(s.Forgotten...)))
	}
	if len(gone) == 0 {
		return nil
	}
	if rows.Count == 0 { // whose key may have a type that was only guessed
		return b.Delete(ctx, anyOf(gone))
	}
	present, err := b.HasKey(ctx, rows, s.traits.Key)
	if err != nil {
		return err
	}
	return b.Delete(ctx, anyOf(gone)+" AND NOT "+present)
}

// newest keeps, of a key that comes in several windows, the rows of the last.
func (s *sweep) newest(ctx context.Context, rows *Rows) (*Rows, error) {
	b := s.b
	err := b.CheckKey(ctx, rows, s.traits.Key, NullsMatch)
	if _, repeats := errors.AsType[*DuplicateKeyError](err); !repeats {
		return rows, err
	}
	key, err := pick(rows.Columns, s.traits.Key...)
	if err != nil {
		return nil, err
	}
	ranked := fmt.Sprintf("SELECT _rows.*, rank() OVER (PARTITION BY %s ORDER BY coalesce(%s, %d) DESC) AS __il_rank FROM %s AS _rows",
		b.refs("", key), s.label(s.column), interval.Min+1, b.table(rows.Table))
	if rows, err = b.derive(ctx, rows, "SELECT "+b.refs("", rows.Columns)+" FROM "+subquery(ranked, "_ranked")+" WHERE __il_rank = 1"); err != nil {
		return nil, err
	}
	return rows, b.CheckKey(ctx, rows, s.traits.Key, NullsMatch)
}

// dropSuperseded leaves out the rows whose key has a later row in another
// window. That is not so if the row has only moved back: then the source has no later one.
func (s *sweep) dropSuperseded(ctx context.Context, rows *Rows, windows interval.Set) (*Rows, error) {
	b := s.b
	stored, ok := find(b.Existing, s.name)
	if !ok || !b.hasColumns(s.traits.Key) || rows.Count == 0 {
		return rows, nil
	}
	key, err := pick(rows.Columns, s.traits.Key...)
	if err != nil {
		return nil, err
	}
	at := engine.Column{Name: "__il_at", Type: "TIMESTAMP"}
	if s.grid.Integer() {
		at.Type = "BIGINT"
	}
	placed := func(c engine.Column, from string) string {
		return "SELECT " + b.refs("", key) + ", " + s.whole(c, s.value("", c)) + " AS __il_at FROM " + from
	}
	fresh := s.value("_new", s.column)
	later := b.sameKey("_old", "_new", key, rows) + " AND (_old.__il_at > " + fresh + " OR " + fresh + " IS NULL AND _old.__il_at IS NOT NULL)"
	elsewhere := placed(stored, b.target()+" WHERE "+s.outside(stored, windows.Minus(s.Forgotten...)...))
	rivals, err := b.Stage(ctx, "SELECT * FROM "+subquery(elsewhere, "_old")+" WHERE "+b.anyRow(b.table(rows.Table)+" AS _new", later))
	if err != nil || rivals.Count == 0 {
		return rows, err
	}
	contested := b.anyRow(b.table(rivals.Table)+" AS _old", b.sameKey("_old", "_input", key, rows))
	standing, err := b.Stage(ctx, placed(s.column, subquery("SELECT * FROM "+s.output.from, "_input")+" WHERE "+contested)+
		" UNION ALL "+b.selectAll(rivals)+" WHERE "+s.outside(at, s.movable...))
	if err != nil {
		return nil, err
	}
	return b.derive(ctx, rows, "SELECT * FROM "+b.table(rows.Table)+" AS _new WHERE NOT "+b.anyRow(b.table(standing.Table)+" AS _old", later))
}
