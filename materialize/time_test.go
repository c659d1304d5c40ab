package materialize_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/engine"
	. "github.com/interlace-go/interlace/materialize"
)

// events gives a row for each hour, with the same v.
func events(v int, hours ...int) string {
	list := "[]::INTEGER[]"
	for _, h := range hours {
		list += fmt.Sprintf(" || [%d]", h)
	}
	return fmt.Sprintf("SELECT h AS id, TIMESTAMP '2025-01-01' + INTERVAL (h) HOUR AS ts, %d AS v FROM unnest(%s) AS t(h)", v, list)
}

func stale(start, end int) option {
	return func(b *Build) { b.Stale = []Window{{Start: hour(start), End: hour(end)}} }
}

func (r *rig) wantDue(s Scheduler, want bool) {
	r.t.Helper()
	if got := must(s.Due(Run{Now: r.now}, r.state))(r.t); got != want {
		r.t.Fatalf("Due is %v at %s with %v", got, r.now, r.state)
	}
}

func TestWindowedLedger(t *testing.T) {
	r, m := openDuckDB(t).rig(t), Windowed{Column: "TS"}
	r.now = hour(30)
	r.write(m, events(1, 0, 23, 24))
	r.wantDue(m, false)

	// The second day was unfinished, and the third is missed.
	r.now = hour(80)
	r.wantDue(m, true)
	o := r.write(m, events(2, 0, 24, 40, 50, 75))
	r.want("ts v", "0|1", "23|1", "24|2", "40|2", "50|2")
	if !slices.Equal(o.Windows, []Window{{Start: hour(24), End: hour(72)}}) {
		t.Errorf("wrote %v", o.Windows)
	}
	r.wantDue(m, false)

	if !r.write(m, events(3, 0), between(0, 24)).Unchanged {
		t.Error("a window that was done was written")
	}
	wantCounts(t, r.write(m, events(3, 0, 24), between(0, 24), restate), "+1 ~0 -2")
	r.write(m, events(4, 0, 24, 41, 50), stale(30, 31))
	r.want("ts v", "0|3", "24|4", "41|4", "50|2")

	// Asking for a window that has not ended does not make it done.
	r.write(m, events(5, 75), between(72, 96))
	r.now = hour(96)
	r.write(m, events(6, 75, 90))
	r.want("ts v", "0|3", "24|4", "41|4", "50|2", "75|6", "90|6")

	if _, err := r.try(m, events(1), between(5, 5)); err == nil {
		t.Error("an empty window was accepted")
	}
}

func TestWindowedFirstBuild(t *testing.T) {
	db := openDuckDB(t)
	for _, c := range []struct {
		m    Windowed
		want []string
	}{
		{Windowed{Column: "ts", Start: hour(24).In(time.FixedZone("", -6*3600))}, []string{"24", "50", "75"}},
		{Windowed{Column: "ts", NoBackfill: true}, []string{"50"}},
		{Windowed{Column: "ts", NoBackfill: true, Interval: 4 * time.Hour}, nil},
	} {
		r := db.rig(t)
		r.now = hour(80)
		r.write(c.m, events(1, 0, 24, 50, 75))
		r.want("ts", c.want...)
	}
	r, m := db.rig(t), Windowed{Column: "ts"}
	r.write(m, events(1))
	r.write(m, events(1, 3))
	r.want("ts", "3")
}

func TestWindowedTakesDatesZonesAndText(t *testing.T) {
	db, m := openDuckDB(t), Windowed{Column: "at"}
	for _, typ := range []string{"DATE", "TIMESTAMPTZ", "TIMESTAMP_NS", "VARCHAR"} {
		r := db.rig(t)
		source := func(v int) string {
			return `SELECT id, v, ts::` + typ + ` AS "at" FROM (` + events(v, 23, 24, 47, 48) + ")"
		}
		r.write(m, source(1))
		r.write(m, source(2), between(24, 48), restate)
		r.want("id v", "23|1", "24|2", "47|2", "48|1")
	}
}

func TestKeyedCatchUpEqualsDailyRuns(t *testing.T) {
	r, m := openDuckDB(t).rig(t), Windowed{Column: "ts", Key: []string{"v"}}
	r.write(m, events(1, 0))
	r.write(m, events(1, 0, 30, 500))
	r.want("ts v", "500|1")
	_, err := r.try(m, events(1, 30, 31), between(0, 72), restate)
	wantError[*DuplicateKeyError](t, err)
}

const readIn = "SELECT * FROM {in}"

var inTS = map[string]string{"in": "ts"}

func TestMicrobatchesResume(t *testing.T) {
	db, broken := openDuckDB(t), errors.New("broken")
	failBatch := func(n int) option {
		return func(b *Build) {
			b.CheckDelta = func(context.Context, engine.Name) error {
				if n--; n == 0 {
					return broken
				}
				return nil
			}
		}
	}
	for _, strategy := range []Materializer{nil, Append{}} {
		r := db.rig(t)
		m := Cursor{Column: "ts", Grain: GrainHour, Inputs: inTS, Strategy: strategy, Batch: Span{Duration: 24 * time.Hour}, Replay: Span{Months: 2}}
		r.input = events(1, 1, 2, 30, 900)
		if _, err := r.try(m, readIn, failBatch(3)); !errors.Is(err, broken) {
			t.Fatal(err)
		}
		r.want("ts", "1", "2", "30")
		r.wantDue(m, true)
		r.write(m, readIn)
		r.want("ts", "1", "2", "30", "900")
		r.wantDue(m, false)

		// A replay that stops is behind the table's greatest value.
		r.input = events(2, 1, 2, 30, 900)
		if _, err := r.try(m, readIn, changed, failBatch(2)); !errors.Is(err, broken) {
			t.Fatal(err)
		}
		r.want("ts v", "1|2", "2|2", "30|1", "900|1")
		r.write(m, readIn)
		r.want("ts v", "1|2", "2|2", "30|2", "900|2")
	}
}

func TestCursorWindows(t *testing.T) {
	db, two := openDuckDB(t), int64(2)
	for name, c := range map[string]struct {
		m    Cursor
		opts []option
		want []string
	}{
		"last grain":     {Cursor{Grain: GrainDay}, nil, []string{"1|1", "25|1", "49|2", "50|2", "99|2"}},
		"start":          {Cursor{Grain: GrainMonth, Start: hour(24)}, nil, []string{"25|2", "49|2", "50|2", "99|2"}},
		"bounded replay": {Cursor{Grain: GrainDay, Replay: Span{Duration: 96 * time.Hour}}, []option{changed}, []string{"1|1", "25|2", "49|2", "50|2", "99|2"}},
		"asked":          {Cursor{Grain: GrainDay}, []option{between(26, 27)}, []string{"1|1", "25|2", "49|1", "50|1"}},
		"stale":          {Cursor{Grain: GrainDay}, []option{stale(30, 31)}, []string{"1|1", "25|2", "49|2", "50|2", "99|2"}},
		"append":         {Cursor{Grain: GrainDay, Strategy: Append{}}, nil, []string{"1|1", "25|1", "49|1", "50|1", "50|2", "99|2"}},
		"integer":        {Cursor{Grain: GrainInteger, StartInt: &two, Lookback: Span{Count: 1}}, nil, []string{"25|1", "49|2", "50|2", "99|2"}},
	} {
		t.Run(name, func(t *testing.T) {
			if c.m.Column = "ts"; c.m.Grain == GrainInteger {
				c.m.Column = "id"
			}
			for _, c.m.Inputs = range []map[string]string{nil, {"IN": c.m.Column}} {
				r := db.rig(t)
				r.input = events(1, 1, 25, 49, 50)
				r.write(c.m, readIn)
				r.input = events(2, 1, 25, 49, 50, 99)
				r.write(c.m, readIn, c.opts...)
				r.want("id v", c.want...)
			}
		})
	}
}

func TestCursorOutputOutsideTheWindow(t *testing.T) {
	db := openDuckDB(t)
	m := Cursor{Column: "d", Grain: GrainDay, Inputs: inTS, Batch: Span{Duration: 24 * time.Hour}}
	for query, want := range map[string][]string{
		"SELECT date_trunc('month', ts) AS d, count(*) AS n FROM {in} GROUP BY 1": {"0|3"},
		"SELECT ts + INTERVAL 2 DAY AS d, 1 AS n FROM {in}":                       {"49|1", "73|1", "97|1"},
		"SELECT d, count(ts) AS n FROM range(TIMESTAMP '2025-01-01', TIMESTAMP '2025-01-05', INTERVAL 1 DAY) AS t(d) LEFT JOIN {in} ON ts::DATE = d GROUP BY d": {
			"0|1", "24|1", "48|1", "72|0",
		},
	} {
		r := db.rig(t)
		for _, r.input = range []string{events(1, 1, 25), events(1, 1, 25, 49)} {
			r.kind = InputReplaced
			r.write(m, query)
		}
		r.want("d n", want...)
	}
	r := db.rig(t)
	r.input = events(1, 1)
	_, err := r.try(m, "SELECT nullif(ts, ts) AS d FROM {in}")
	wantError[*NullKeyError](t, err, `"d"`)
}

func TestCursorOverSeveralInputs(t *testing.T) {
	db := openDuckDB(t)
	for wait, want := range map[bool][]string{false: {"1", "5", "9"}, true: {"1", "5"}} {
		r := db.rig(t)
		m := Cursor{Column: "id", Grain: GrainInteger, Inputs: map[string]string{"in": "id", "slow": "id"}, WaitForAll: wait}
		r.others = []Input{{Name: "slow", Query: events(1, 5)}}
		r.input = events(1, 1)
		r.write(m, readIn)
		r.input = events(1, 1, 5, 9)
		r.write(m, readIn)
		r.want("id", want...)
	}
}

func TestWatermark(t *testing.T) {
	r, m := openDuckDB(t).rig(t), Watermark{Column: "ts", Initial: "2025-01-01 01:00:00", Strategy: Append{}}
	const source = "SELECT ts, @@@incr_is_backfill AS first, @@@incr_last_run::TIMESTAMP >= '2025-01-01' AS ran, @@@incr_cursor AS c FROM {in} WHERE ts > @@@incr_last_value"
	r.input = events(1, 1, 2)
	r.write(m, source)
	r.input = events(1, 1, 2, 3)
	r.write(m, source)
	r.want("ts first ran c", "2|true|false|ts", "3|false|true|ts")
}

func TestSCDAcrossDefinitions(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, effort effort) {
		if effort.sparing {
			t.Skip("many writes")
		}
		r := db.rig(t)
		r.write(Merge{Key: byID}, "SELECT 1 AS id, 5 AS a")
		r.now = hour(1001)
		r.write(SCD{Key: byID}, "SELECT 1 AS id, 5 AS a", changed)
		r.want("a _valid_from _valid_to", "5|1001|NULL")

		r.now = hour(1002)
		renamed := SCD{Key: byID, ValidFrom: "since", ValidTo: "until", IsCurrent: "live"}
		r.write(renamed, "SELECT 1 AS id, 7 AS b, 5 AS a", changed)
		r.want("a b since until", "5|NULL|1001|1002", "5|7|1002|NULL")
		r.exec("DELETE FROM " + r.table() + " WHERE NOT live")
		r.want("b", "7")

		// A clock that runs backwards makes no interval that does.
		r.now = hour(900)
		r.write(renamed, "SELECT 1 AS id, 8 AS b, 5 AS a")
		r.want("b since until", "7|1002|1002", "8|1002|NULL")
		if _, err := r.try(SCD{Key: byID, Numbered: true}, "SELECT 1 AS id, 8 AS b, 5 AS a", changed); err == nil {
			t.Error("timed versions became numbered")
		}
	})
}

func TestSCDTimes(t *testing.T) {
	db, key := openDuckDB(t), []string{"v"}
	r := db.rig(t)
	r.write(SCD{Key: key, UpdatedAt: "ts", StartAtRun: true}, events(1, 3))
	r.want("_valid_from", "1000")

	r = db.rig(t)
	r.write(SCD{Key: key, Ignore: []string{"ts"}, StartColumn: "ts"}, events(1, 3))
	r.want("_valid_from", "3")

	_, err := db.rig(t).try(SCD{Key: byID, UpdatedAt: "ts"}, "SELECT 1 AS id, NULL::TIMESTAMP AS ts")
	wantError[*NullKeyError](t, err, `"ts"`)

	r, m := db.rig(t), SCD{Key: key, ObservedAt: "ts"}
	r.write(m, events(1, 1, 5))
	if !r.write(m, events(2, 3)).Unchanged {
		t.Error("a backdated observation was spliced in")
	}
	_, err = r.try(m, events(1, 6, 6))
	wantError[*DuplicateKeyError](t, err, "(v, ts)")
}

// A table of state format 1 has no digests, and may have a cursor's unfinished work under other keys.
func TestTableWithoutDigestsIsAdopted(t *testing.T) {
	r, m := openDuckDB(t).rig(t), daily(nil)
	r.exec("CREATE TABLE " + r.table() + " AS " + events(1, 1, 25, 49, 73, 97))
	r.state = State{"window_column": "ts", "cursor_resume": fmt.Sprint(hour(72).UnixMicro())}
	r.wantDue(m, true)
	r.kind, r.input = InputReplaced, events(2, 25, 49, 50, 73, 97)
	r.write(m, readIn)
	r.want("ts v", "1|1", "25|1", "49|2", "50|2", "73|2", "97|2")
	r.wantDue(m, false)
	r.input = events(2, 2, 25, 49, 50, 73, 97)
	if o := r.write(m, readIn); o.Late != 1 || !o.Unchanged {
		t.Errorf("a row for a forgotten window gave %+v", o)
	}
}

func TestManyScatteredWindows(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, _ effort) {
		r, m := db.rig(t), Cursor{Column: "id", Grain: GrainInteger}
		r.kind = InputKept
		for v := range 2 {
			var rows []string
			for id := range 200 {
				rows = append(rows, fmt.Sprintf("(%d, %d)", id, v*(id%2)))
			}
			table := db.Dialect().Table(db.name("in"))
			r.exec("CREATE TABLE " + table + " (id INTEGER, v INTEGER)")
			r.exec("INSERT INTO " + table + " VALUES " + strings.Join(rows[v:], ", "))
			r.input = "SELECT * FROM " + table
			if o := r.write(m, readIn); v == 1 {
				wantCounts(t, o, "+100 ~0 -101")
			}
		}
	})
}
