package materialize

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/interlace-go/interlace/engine"
)

// stateValidity holds the names of the added columns, so that they can be renamed.
const stateValidity = "scd_validity"

// scdWrite is one Write of an [SCD]. Every mode finds its events, then closes
// and opens versions from them in the same way. An event has the key and:
//
//	_seen   which of the key's rows it is, if the source may have several
//	_at     when it takes effect
//	_until  when the key's next event does, or NULL
//	_gone   1 if the key leaves, and 0 if a version starts
//	_nth    1 for the key's first event
type scdWrite struct {
	SCD
	b    *Build
	rows *Rows
	key  []engine.Column
	// own are the added columns as the table spells them.
	own []engine.Column
	// now is a literal for this build's time or number.
	now string
}

func (w *scdWrite) run(ctx context.Context) error {
	if err := w.prepare(ctx); err != nil {
		return err
	}
	find := w.presentEvents
	if w.order() != "" {
		find = w.historicalEvents
	}
	query, err := find(ctx)
	if err != nil {
		return err
	}
	// An event may be about a key that only the table has, so nothing is known of its NULLs.
	events, err := w.b.Stage(ctx, query)
	if err != nil || events.Count == 0 {
		return err
	}
	if err := w.b.checkNulls(ctx, events, w.Key, NullsMatch); err != nil {
		return err
	}
	if w.rows, err = w.b.keepValuesByKey(ctx, w.rows, w.isOpen(""), w.key, w.own...); err != nil {
		return err
	}
	if err := w.close(ctx, events); err != nil {
		return err
	}
	return w.open(ctx, events)
}

func (w *scdWrite) prepare(ctx context.Context) error {
	b, own := w.b, w.validity(w.b.dialect())
	rows, err := b.StageSource(ctx)
	if err != nil {
		return err
	}
	if err := b.checkNulls(ctx, rows, w.times(), NullsRefused); err != nil {
		return err
	}
	if err := w.renameValidity(ctx, own); err != nil {
		return err
	}
	inherited := b.inherits(own...) || b.exists() && len(without(own, names(b.Existing)...)) > 0
	if w.rows, err = b.admitKeyed(ctx, rows, append(slices.Clone(w.Key), nonEmpty(w.order())...), w.NullKeys, w.OnSchemaChange, own...); err != nil {
		return err
	}
	if _, err := pick(w.rows.Columns, slices.Concat(w.Compare, w.times())...); err != nil {
		return err
	}
	if w.key, err = pick(w.rows.Columns, w.Key...); err != nil {
		return err
	}
	if w.own, err = pick(b.Existing, names(own)...); err != nil {
		return err
	}
	if err := w.readClock(ctx); err != nil {
		return err
	}
	if inherited {
		if err := w.adopt(ctx); err != nil {
			return err
		}
	}
	return b.checkCarriedKey(ctx, w.Key, w.isOpen(""))
}

// renameValidity gives the added columns their new names, if the definition has changed them.
func (w *scdWrite) renameValidity(ctx context.Context, own []engine.Column) error {
	b := w.b
	var previous []string
	if err := json.Unmarshal([]byte(cmp.Or(b.State[stateValidity], "[]")), &previous); err != nil {
		return fmt.Errorf("stored %s is damaged; rebuild with a full refresh: %w", stateValidity, err)
	}
	for i, name := range previous[:min(len(previous), len(own))] {
		old, had := find(b.Existing, name)
		if had && engine.ParseType(old.Type).Numeric() != engine.ParseType(own[i].Type).Numeric() {
			return errors.New("versions that are numbered cannot become timed, nor the reverse: undo the change, or discard the history")
		}
		if _, has := find(b.Existing, own[i].Name); has || !had {
			continue
		}
		if err := b.exec(ctx, "ALTER TABLE "+b.target()+" RENAME COLUMN "+b.ref("", old.Name)+" TO "+b.ref("", own[i].Name)); err != nil {
			return err
		}
		b.Existing, b.reshaped = slices.Clone(b.Existing), true
		b.Existing[slices.Index(b.Existing, old)].Name = own[i].Name
	}
	text, err := json.Marshal(names(own))
	b.State[stateValidity] = string(text)
	return err
}

func (w *scdWrite) readClock(ctx context.Context) error {
	if !w.Numbered {
		w.now = w.b.timeLiteral(w.b.Now)
		return nil
	}
	var last int64
	err := w.b.scan(ctx, "SELECT coalesce(max(coalesce("+w.to("")+" + 1, "+w.from("")+")), 0) FROM "+w.b.target(), &last)
	w.now = strconv.FormatInt(last+1, 10)
	return err
}

// adopt fills the added columns where they are empty or wrong, which makes versions of the rows that another strategy left.
func (w *scdWrite) adopt(ctx context.Context) error {
	b := w.b
	start := w.now
	if c, ok := find(b.Existing, cmp.Or(w.UpdatedAt, w.EventTime, w.ObservedAt)); ok {
		start = "coalesce(" + b.timestamp(b.ref("_old", c.Name)) + ", " + w.now + ")"
	}
	known, err := w.frontier(ctx)
	if err != nil {
		return err
	}
	u := update{
		from: "(SELECT * FROM " + known + ")", on: b.sameKey("_old", "_new", w.key, nil), when: w.from("_old") + " IS NULL",
		key: append(slices.Clone(w.key), w.own[0], w.own[1]),
	}
	u.assign(w.own[0].Name, fmt.Sprintf("coalesce(%s, CASE WHEN _new._edge > %[2]s THEN _new._edge ELSE %[2]s END)", w.from("_old"), start))
	if len(w.own) > 2 {
		current := "(" + w.isOpen("_old") + ")"
		u.assign(w.own[2].Name, current)
		u.when = anyOf([]string{u.when, "NOT " + b.dialect().Same(b.ref("_old", w.own[2].Name), current)})
	}
	if err := b.update(ctx, u); err != nil {
		return err
	}
	return w.readClock(ctx)
}

func (w *scdWrite) from(alias string) string   { return w.b.ref(alias, w.own[0].Name) }
func (w *scdWrite) to(alias string) string     { return w.b.ref(alias, w.own[1].Name) }
func (w *scdWrite) isOpen(alias string) string { return w.to(alias) + " IS NULL" }

// time returns the first of the named columns that is set, as a timestamp, or else now.
func (w *scdWrite) time(alias string, columns ...string) string {
	if c, ok := find(w.rows.Columns, cmp.Or(columns...)); ok {
		return w.b.timestamp(w.b.ref(alias, c.Name))
	}
	return w.now
}

// boundary is when a row's version starts, other versions aside.
func (w *scdWrite) boundary(alias string) string {
	return w.time(alias, w.UpdatedAt, w.EventTime, w.ObservedAt)
}

// firstBoundary is boundary for a key's first version.
func (w *scdWrite) firstBoundary(alias string) string {
	if w.StartAtRun {
		return w.now
	}
	return w.time(alias, w.StartColumn, w.UpdatedAt, w.EventTime, w.ObservedAt)
}

func (w *scdWrite) compared() []engine.Column {
	columns := without(w.rows.Columns, slices.Concat(w.Key, w.Ignore, nonEmpty(w.ObservedAt))...)
	if len(w.Compare) == 0 {
		return columns
	}
	return without(w.rows.Columns, names(without(w.rows.Columns, w.Compare...))...)
}

// frontier stages, for each key of the table that the source speaks for, whether it is _open, and the _edge
// before which nothing can start.
func (w *scdWrite) frontier(ctx context.Context) (string, error) {
	key := w.b.refs("", w.key)
	frontier, err := w.b.Stage(ctx, fmt.Sprintf(
		"SELECT %s, max(coalesce(%s, %s)) AS _edge, max(CASE WHEN %s THEN 1 ELSE 0 END) AS _open FROM %s WHERE %s GROUP BY %[1]s",
		key, w.to(""), w.from(""), w.isOpen(""), w.b.target(), w.b.InPart()))
	if err != nil {
		return "", err
	}
	return w.b.table(frontier.Table) + " AS _known", w.b.index(ctx, w.key, frontier.Table, w.rows.Table, w.b.Target)
}

// presentEvents compares a source of one row a key with the open versions.
func (w *scdWrite) presentEvents(ctx context.Context) (string, error) {
	b := w.b
	known, err := w.frontier(ctx)
	if err != nil {
		return "", err
	}
	source, onKnown := b.table(w.rows.Table)+" AS _new", b.sameKey("_known", "_new", w.key, w.rows)
	changed := b.differs("_old", "_new", w.compared())
	if c, ok := find(w.rows.Columns, w.UpdatedAt); ok {
		changed = b.ref("_old", c.Name) + " IS NULL OR " + b.instant("_new", c) + " > " + b.instant("_old", c)
	}
	// A key that returns with a time from before it left starts now.
	query := fmt.Sprintf(`SELECT %[1]s, CASE WHEN _known._open IS NULL THEN %[2]s
	WHEN _known._open = 0 AND %[3]s < _known._edge THEN greatest(%[4]s, _known._edge)
	ELSE greatest(%[3]s, _known._edge) END AS _at, 0 AS _gone
FROM %[5]s LEFT JOIN %[6]s ON %[7]s LEFT JOIN (SELECT * FROM %[8]s WHERE %[9]s) AS _old ON %[10]s
WHERE coalesce(_known._open, 0) = 0 OR %[11]s`,
		b.refs("_new", w.key), w.firstBoundary("_new"), w.boundary("_new"), w.now, source, known, onKnown,
		b.target(), w.isOpen("")+" AND "+b.InPart(), b.sameKey("_old", "_new", w.key, w.rows), changed)
	if w.closesMissing() {
		query += fmt.Sprintf("\nUNION ALL SELECT %s, greatest(%s, _known._edge), 1 FROM %s WHERE _known._open = 1 AND NOT %s",
			b.refs("_known", w.key), w.now, known, b.anyRow(source, onKnown))
	}
	// nullif makes a NULL of the right type on every engine.
	return "SELECT _events.*, nullif(_at, _at) AS _until, 1 AS _nth FROM " + subquery(query, "_events"), nil
}

func (w *scdWrite) close(ctx context.Context, events *Rows) error {
	b := w.b
	u := update{
		from: "(SELECT * FROM " + b.table(events.Table) + " WHERE _nth = 1)", key: w.key,
		on: b.sameKey("_old", "_new", w.key, events), when: w.isOpen("_old"),
	}
	end := "_new._at"
	if w.Numbered {
		end += " - 1"
	}
	u.assign(w.own[1].Name, end)
	if len(w.own) > 2 {
		u.assign(w.own[2].Name, "FALSE")
	}
	return b.update(ctx, u)
}

func (w *scdWrite) open(ctx context.Context, events *Rows) error {
	b := w.b
	list := b.refs("_new", w.rows.Columns) + ", _event._at AS " + w.from("") + ", _event._until AS " + w.to("")
	if len(w.own) > 2 {
		list += ", (_event._until IS NULL) AS " + b.ref("", w.own[2].Name)
	}
	on := b.sameKey("_event", "_new", w.key, events)
	if w.order() != "" {
		on += " AND _event._seen = " + w.time("_new", w.order())
	}
	return b.insert(ctx, slices.Concat(w.rows.Columns, w.own),
		"SELECT "+list+" FROM "+b.table(w.rows.Table)+" AS _new JOIN "+b.table(events.Table)+" AS _event ON "+on+" WHERE _event._gone = 0")
}
