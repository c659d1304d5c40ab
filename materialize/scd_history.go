package materialize

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// stateObserved holds the latest observation so far, in microseconds since 1970.
const stateObserved = "scd_observed"

// historicalEvents finds the events in a source that may have several rows a
// key. It lines up, for each key, where the table stands, the rows that are
// news, and the observations that lack the key; then it keeps the entries that
// differ from the one before.
func (w *scdWrite) historicalEvents(ctx context.Context) (string, error) {
	timeline, err := w.timeline(ctx)
	if err != nil {
		return "", err
	}
	key := w.b.refs("", w.key)
	over := "OVER (PARTITION BY " + key + " ORDER BY _news, _seen"
	sofar := over + " ROWS UNBOUNDED PRECEDING)"
	changed, value := "_value <> _value_before", "lag(_value) "+over+")"
	if w.UpdatedAt != "" {
		// A key that has been away starts afresh, whatever its time was before.
		changed = "_value_before IS NULL OR _value > _value_before"
		value = "max(_value) OVER (PARTITION BY " + key + ", _spell ORDER BY _news, _seen ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
	}
	query := "SELECT _line.*, sum(_gone) " + sofar + " AS _spell FROM " + subquery(timeline, "_line")
	query = fmt.Sprintf("SELECT _spells.*, lag(_gone) %[1]s) AS _gone_before, lag(_time) %[1]s) AS _time_before, %[2]s AS _value_before FROM %[3]s",
		over, value, subquery(query, "_spells"))
	query = fmt.Sprintf(`SELECT %s, _news, _seen, _gone, max(CASE WHEN _gone_before IS NULL THEN _first
	WHEN _gone_before = 1 AND _time < _time_before THEN _seen ELSE _time END) %s AS _at
FROM %s WHERE _news = 0 OR _gone <> coalesce(_gone_before, 1) OR (_gone = 0 AND (%s))`,
		key, sofar, subquery(query, "_pairs"), changed)
	return fmt.Sprintf("SELECT %s, _seen, _gone, _at, lead(_at) %[2]s) AS _until, row_number() %[2]s) AS _nth FROM %[3]s WHERE _news = 1",
		key, over, subquery(query, "_changes")), nil
}

// timeline returns entries with the key and _news, _seen, _time, _first (the
// time, were it a key's first version), _gone, and the _value that is compared.
func (w *scdWrite) timeline(ctx context.Context) (string, error) {
	b := w.b
	known, err := w.frontier(ctx)
	if err != nil {
		return "", err
	}
	isNews, err := w.newsTest(ctx)
	if err != nil {
		return "", err
	}
	value := b.dialect().RowHash(w.compared())
	if w.UpdatedAt != "" {
		value = w.time("", w.UpdatedAt)
	}
	key := b.refs("", w.key)
	entries := fmt.Sprintf("SELECT %s, 1 AS _news, %s AS _seen, %s AS _time, %s AS _first, 0 AS _gone, %s AS _value FROM %s",
		key, w.time("", w.order()), w.boundary(""), w.firstBoundary(""), value, b.table(w.rows.Table))
	if w.closesMissing() {
		entries += fmt.Sprintf(" UNION ALL SELECT %s, 1, _seen, _seen, _seen, 1, NULL FROM %s", key, subquery(w.absences(known, isNews), "_absent"))
	}
	return strings.Join([]string{
		fmt.Sprintf("SELECT _new.* FROM %s LEFT JOIN %s ON %s WHERE %s",
			subquery(entries, "_new"), known, b.sameKey("_known", "_new", w.key, nil), isNews("_new._seen", "_new._gone")),
		fmt.Sprintf("SELECT %s, 0, %[2]s, %[2]s, %[2]s, 0, %[3]s FROM %[4]s WHERE %[5]s", key, w.from(""), value, b.target(), w.isOpen("")),
		fmt.Sprintf("SELECT %s, 0, _edge, _edge, _edge, 1, NULL FROM %s WHERE _open = 0", key, known),
	}, "\nUNION ALL "), nil
}

// newsTest returns a maker of conditions, over _known, that an entry has yet to
// be taken into account. It moves the stored latest observation on.
func (w *scdWrite) newsTest(ctx context.Context) (func(seen, gone string) string, error) {
	b := w.b
	latest, resumed, err := b.State.integer(stateObserved)
	if err != nil {
		return nil, err
	}
	order, _ := find(w.rows.Columns, w.order())
	observed, err := b.times().extent(ctx, order, b.table(w.rows.Table))
	if last := observed.End - 1; !observed.Empty() && (!resumed || last > latest) {
		b.State[stateObserved] = strconv.FormatInt(last, 10)
	}
	return func(seen, gone string) string {
		tests := []string{"_known._open IS NULL", seen + " > _known._edge"}
		if w.UpdatedAt != "" {
			// The edge is in another kind of time, and an old row cannot advance it.
			tests = append(tests, "(_known._open = 1 AND "+gone+" = 0)")
		}
		if !resumed {
			return anyOf(tests)
		}
		mark := b.timeLiteral(time.UnixMicro(latest))
		// The latest observation may have been read before it was whole.
		condition := anyOf(append(tests, seen+" >= "+mark))
		if w.closesMissing() {
			// A backdated observation says nothing of who is there now.
			condition += " AND " + seen + " >= " + mark
		}
		return condition
	}, err
}

// absences returns each key with the observations at which it has just gone.
func (w *scdWrite) absences(known string, isNews func(seen, gone string) string) string {
	b := w.b
	source, seen := b.table(w.rows.Table)+" AS _new", w.time("_new", w.ObservedAt)
	all := "SELECT DISTINCT " + seen + " AS _seen FROM " + source
	afterRow := fmt.Sprintf("SELECT %s, _next._after AS _seen FROM %s JOIN (SELECT _seen, lead(_seen) OVER (ORDER BY _seen) AS _after FROM %s) AS _next ON _next._seen = %s WHERE _next._after IS NOT NULL",
		b.refs("_new", w.key), source, subquery(all, "_all"), seen)
	afterTable := fmt.Sprintf("SELECT %s, min(_all._seen) FROM %s CROSS JOIN %s WHERE _known._open = 1 AND %s GROUP BY %[1]s",
		b.refs("_known", w.key), known, subquery(all, "_all"), isNews("_all._seen", "1"))
	return "SELECT * FROM " + subquery(afterRow+" UNION "+afterTable, "_due") +
		" WHERE NOT " + b.anyRow(source, b.sameKey("_due", "_new", w.key, w.rows)+" AND _due._seen = "+seen)
}
