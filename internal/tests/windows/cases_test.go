package windows

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

var replaced = model{Name: "replaced", SQL: `FROM raw`}

func daily(strategy materialize.Materializer) materialize.Cursor {
	return materialize.Cursor{Column: "ts", Grain: materialize.GrainDay, Strategy: strategy}
}

func TestLookbackRewritesAllThatItsRowsTouch(t *testing.T) {
	const months = `SELECT date_trunc('month', ts) AS month, sum(amount) AS n FROM replaced GROUP BY 1`
	for _, sql := range []string{months, `SELECT month, sum(n) OVER (PARTITION BY n) AS n FROM (` + months + `) QUALIFY count(*) OVER () > 0`} {
		w := onDuckDB(t)
		w.set(replaced, model{Name: "m", SQL: sql, Materialize: materialize.Cursor{
			Column: "month", Grain: materialize.GrainDay, Inputs: map[string]string{"replaced": "ts"}, Lookback: days(3),
			Strategy: materialize.Merge{Key: []string{"month"}},
		}})
		// January, two days of February and two of March.
		facts := []fact{{1, -24 * 40, 0, 1}, {2, -24 * 20, 0, 20}, {3, 30, 0, 300}, {4, 24 * 4, 0, 4000}, {5, 24 * 30, 0, 50000}}
		w.step(facts...)
		res := w.step(append(facts, fact{6, -24 * 39, 0, 1}, fact{7, -24 * 38, 0, 1}, fact{8, 31, 0, 300}, fact{9, 24 * 31, 0, 50000})...)
		w.rows(`SELECT month(month), n FROM m`, "1|1", "2|620", "3|104000")
		if late(res, "m") != 2 || !strings.Contains(res.String(), "2 late") {
			t.Errorf("January's rows were not counted:\n%s", res)
		}
	}
}

func TestLateRowForAForgottenWindowIsReported(t *testing.T) {
	w := onDuckDB(t)
	w.set(replaced, model{Name: "m", SQL: `SELECT ts::DATE AS ts, sum(amount) AS n FROM replaced GROUP BY 1`, Materialize: daily(nil)},
		model{Name: "keyed", SQL: `FROM replaced`, Materialize: daily(materialize.Merge{Key: byID})})
	w.step(fact{1, 5, 0, 10}, fact{2, 30, 0, 20})
	if res := w.step(fact{2, 30, 0, 20}, fact{3, 50, 0, 30}); late(res, "m") != 0 {
		t.Errorf("a row that was only forgotten was reported:\n%s", res)
	}
	if res := w.step(fact{4, 6, 0, 1}, fact{2, 30, 0, 20}, fact{3, 50, 0, 30}); late(res, "m") != 1 || late(res, "keyed") != 0 {
		t.Errorf("the late row was not reported, or not merged:\n%s", res)
	}
	w.rows(`FROM m`, "0|10", "24|20", "48|30")
	w.rows(`SELECT id FROM keyed`, "1", "2", "3", "4")
	w.build(options{Refresh: true, Restate: true, Window: materialize.Window{Start: hour(0), End: hour(24)}})
	w.rows(`FROM m`, "0|1", "24|20", "48|30")
}

func TestOldestRowGivenALaterTimeIsNotForgotten(t *testing.T) {
	const totals = `SELECT ts::DATE AS ts, sum(amount) AS n FROM replaced GROUP BY 1`
	queries := map[string]string{
		"plain": `FROM replaced`, "totals": totals, "unproved": totals + ` QUALIFY count(*) OVER () > 0`,
		"counts": `SELECT ts::DATE AS ts, count(*) AS n FROM replaced GROUP BY 1`, "file": `FROM ` + fromFile,
	}
	for name, facts := range map[string][]fact{
		"in the only window":  {{1, 5, 0, 10}, {2, 12, 0, 5}},
		"alone in its window": {{1, 5, 0, 10}, {2, 30, 0, 5}},
	} {
		t.Run(name, func(t *testing.T) {
			w := onDuckDB(t)
			w.set(replaced)
			for name, sql := range queries {
				w.set(model{Name: name, SQL: sql, Materialize: daily(nil)}, model{Name: name + "_windowed", SQL: sql, Materialize: materialize.Windowed{Column: "ts"}})
			}
			w.step(facts...)
			for id := 3; id < 5; id++ {
				facts[0].hour++
				w.step(facts...)
				facts = append(facts, fact{id, 10 + id, 0, 100})
				w.step(facts...)
				for name, sql := range queries {
					w.rows(`FROM `+name, w.lines(sql)...)
					w.rows(`FROM `+name+`_windowed`, w.lines(sql)...)
				}
			}
		})
	}
}

func TestRowThatTakesTheOldestOnesPlaceIsNoCorrection(t *testing.T) {
	w := onDuckDB(t)
	w.set(replaced, model{Name: "late", SQL: `SELECT ts, amount FROM replaced`, Materialize: daily(nil)})
	w.step(fact{1, 5, 0, 10}, fact{2, 12, 0, 10})
	w.step(fact{3, 6, 0, 10}, fact{2, 12, 0, 10})
	w.rows(`SELECT ts FROM late`, "5", "6", "12")

	// Rows that repeat each other's values have nothing to know them by.
	w = onDuckDB(t)
	w.set(model{Name: "bare", SQL: `SELECT ts, amount FROM raw`}, model{Name: "alike", SQL: `FROM bare`, Materialize: daily(nil)})
	w.step(fact{1, 5, 0, 10}, fact{2, 12, 0, 10})
	w.step(fact{3, 6, 0, 10}, fact{2, 12, 0, 10})
	w.rows(`SELECT ts FROM alike`, "5", "6", "12")

	// A feed of the latest reading alone, which happens to repeat.
	w = onDuckDB(t)
	w.set(replaced, model{Name: "readings", SQL: `FROM replaced`, Materialize: daily(nil)})
	w.step(fact{1, 5, 0, 10})
	w.step(fact{1, 6, 0, 10})
	w.rows(`SELECT ts FROM readings`, "5", "6")
}

func TestWindowThatARowHasLeftEmptyIsReported(t *testing.T) {
	const totals = `SELECT ts::DATE AS ts, sum(amount) AS n FROM replaced GROUP BY 1`
	w := onDuckDB(t)
	w.set(replaced, model{Name: "plain", SQL: `FROM replaced`, Materialize: daily(nil)},
		model{Name: "totals", SQL: totals, Materialize: daily(nil)},
		model{Name: "unproved", SQL: totals + ` QUALIFY count(*) OVER () > 0`, Materialize: daily(nil)},
		model{Name: "keyed", SQL: `FROM replaced`, Materialize: daily(materialize.Merge{Key: byID})})
	w.step(fact{1, 5, 0, 10}, fact{2, 30, 0, 20}, fact{3, 50, 0, 30}, fact{4, 51, 0, 40}, fact{5, 80, 0, 50})
	res := w.step(fact{1, 5, 0, 10}, fact{2, 81, 0, 20}, fact{3, 50, 0, 30}, fact{4, 82, 0, 40}, fact{5, 80, 0, 50})
	for name, want := range map[string]int64{"plain": 1, "totals": 1, "unproved": 1, "keyed": 0} {
		if got := late(res, name); got != want {
			t.Errorf("%s reported %d rows, want %d", name, got, want)
		}
	}
	w.rows(`FROM totals`, "0|10", "24|20", "48|30", "72|110")
	w.build(options{Refresh: true, Restate: true, Window: materialize.Window{Start: hour(24), End: hour(48)}})
	w.rows(`FROM totals`, "0|10", "48|30", "72|110")
}

func TestInputBuiltFromNothingDeletesNoHistoryBelowIt(t *testing.T) {
	w := onDuckDB(t)
	w.set(model{Name: "kept", SQL: `FROM raw`, Materialize: materialize.Merge{Key: byID}}, model{Name: "m", SQL: `FROM kept`, Materialize: daily(nil)})
	w.step(fact{1, 5, 0, 1}, fact{2, 30, 0, 1})
	w.source(fact{2, 30, 0, 1})
	w.build(options{Refresh: true, FullRefresh: true, Select: []string{"kept"}, DiscardHistory: []string{"kept"}})
	w.build(refresh)
	w.rows(`SELECT id FROM m`, "1", "2")
}

func TestQueryThatRollsDeletesNoHistory(t *testing.T) {
	w := onDuckDB(t)
	w.set(model{Name: "kept", SQL: `FROM raw`, Materialize: materialize.Merge{Key: byID}},
		model{Name: "m", SQL: `FROM kept WHERE ts > (SELECT max(ts) FROM kept) - INTERVAL 2 DAY`, Materialize: daily(nil)})
	for id := range 4 {
		w.step(fact{id, 30 * id, 0, 1})
	}
	w.rows(`SELECT id FROM m`, "0", "1", "2", "3")
}

// An external table is not compared, so the cursor alone says what is new.
func TestFutureRowStallsNothing(t *testing.T) {
	w := onDuckDB(t)
	w.now = hour(10)
	w.set(model{Name: "cursor", SQL: `FROM raw`, Materialize: daily(nil)},
		model{Name: "appended", SQL: `SELECT *, now() AS loaded FROM raw`, Materialize: daily(materialize.Append{})},
		model{Name: "windowed", SQL: `FROM raw`, Materialize: materialize.Windowed{Column: "ts", Interval: time.Hour}},
		model{Name: "marked", SQL: `FROM raw WHERE ts > @@@incr_last_value`, Materialize: materialize.Watermark{Column: "ts", Strategy: materialize.Append{}}},
		model{Name: "text", SQL: `SELECT id, ts::VARCHAR AS seen FROM raw WHERE seen >= @@@incr_last_value`, Materialize: materialize.Watermark{Column: "seen", Strategy: materialize.Append{}}})
	facts := []fact{{1, 1, 0, 1}, {2, 60, 0, 1}}
	w.step(facts...)
	w.now = hour(31)
	w.step(append(facts, fact{3, 5, 0, 1}, fact{4, 30, 0, 1})...)
	// The row has gone from the source, and its time has passed.
	w.now = hour(70)
	w.step(fact{1, 1, 0, 1}, fact{3, 5, 0, 1}, fact{4, 30, 0, 1}, fact{5, 40, 0, 1})
	for _, name := range []string{"cursor", "appended", "windowed", "marked", "text"} {
		w.rows(`SELECT id FROM "`+name+`"`, "1", "2", "3", "4", "5")
	}
}

func TestACorrectedFutureRowLeavesItsWindow(t *testing.T) {
	w := onDuckDB(t)
	w.now = hour(10)
	w.set(replaced, model{Name: "cursor", SQL: `FROM replaced`, Materialize: daily(nil)},
		model{Name: "windowed", SQL: `FROM replaced`, Materialize: materialize.Windowed{Column: "ts"}})
	w.step(fact{1, 1, 0, 1}, fact{2, 900, 0, 1})
	w.step(fact{1, 1, 0, 1}, fact{2, 9, 0, 1})
	w.rows(`SELECT id FROM "cursor"`, "1", "2")
	w.rows(`SELECT id FROM windowed`, "1", "2")
}

func TestAppendAddsNoRowTwice(t *testing.T) {
	w := onDuckDB(t)
	w.set(replaced, model{Name: "shops", SQL: `FROM raw_shops`},
		model{Name: "plain", SQL: `SELECT id, ts::DATE AS ts, amount FROM replaced`, Materialize: daily(materialize.Append{})},
		model{Name: "joined", SQL: `SELECT id, ts::DATE AS ts, rate, random() AS r FROM replaced JOIN shops USING (shop)`, Materialize: daily(materialize.Append{})})
	w.step(fact{1, 1, 0, 1}, fact{2, 30, 0, 1})
	w.exec(`UPDATE raw_shops SET rate = 2`)
	w.step(fact{3, 2, 0, 1}, fact{1, 1, 0, 9}, fact{4, 31, 0, 1}, fact{2, 30, 0, 1})
	w.rows(`SELECT id, amount FROM plain`, "1|1", "2|1", "3|1", "4|1")
	w.rows(`SELECT id, rate FROM joined`, "1|1", "2|1", "3|2", "4|2")
	// Each batch replaces the last, and has the same date.
	w.step(fact{5, 32, 0, 1})
	w.rows(`SELECT id FROM plain`, "1", "2", "3", "4", "5")
	w.rows(`SELECT id FROM joined`, "1", "2", "3", "4", "5")
}

func TestOldWindowPutsNoValueOverANewer(t *testing.T) {
	w := onDuckDB(t)
	w.set(replaced, model{Name: "m", SQL: `FROM replaced`, Materialize: materialize.Windowed{Column: "ts", Key: byID}})
	first := materialize.Window{Start: hour(0), End: hour(24)}
	w.step(fact{1, 1, 0, 1}, fact{1, 30, 0, 2})
	w.step(fact{1, 1, 0, 1}, fact{1, 30, 0, 2}, fact{2, 2, 0, 1})
	w.source(fact{1, 1, 0, 1}, fact{2, 2, 0, 1})
	w.build(options{Refresh: true, Restate: true, Window: first})
	w.rows(`SELECT id, amount FROM m`, "1|2", "2|1")
}

func TestRowWithNoTimeNeedsACursorWithAKey(t *testing.T) {
	for _, strategy := range []materialize.Materializer{daily(nil), daily(materialize.Append{}), materialize.Windowed{Column: "ts", Key: byID}} {
		w := onDuckDB(t)
		w.set(replaced, model{Name: "m", SQL: `FROM replaced`, Materialize: strategy})
		w.step(fact{1, 1, 0, 1})
		w.build(refresh)
		w.source(fact{1, 1, 0, 1}, fact{2, noTime, 0, 1})
		if _, err := w.try(refresh); !errors.As(err, new(*materialize.NullKeyError)) {
			t.Errorf("%+v gave %v", strategy, err)
		}
	}
}

func TestForwardOnlyLeavesOldWindowsButTakesLateRows(t *testing.T) {
	w := onDuckDB(t)
	m := model{Name: "m", SQL: `SELECT ts, amount FROM replaced`, Materialize: daily(nil)}
	w.set(replaced, m)
	facts := []fact{{1, 1, 0, 1}, {2, 30, 0, 1}, {3, 50, 0, 1}}
	w.step(facts...)
	m.SQL = `SELECT ts, amount * 10 + shop AS amount FROM replaced`
	w.set(m)
	w.source(append(facts, fact{4, 31, 0, 1})...)
	w.build(options{Refresh: true, ForwardOnly: true})
	w.build(refresh)
	w.rows(`FROM m`, "1|1", "30|10", "31|10", "50|10")
}

func TestForwardOnlyDoublesNoRowOfADeltaAppend(t *testing.T) {
	w := onDuckDB(t)
	edit := func(sql string) {
		w.set(model{Name: "m", SQL: sql, Materialize: &materialize.Append{}, Delta: true})
		w.build(options{Refresh: true, ForwardOnly: true})
	}
	w.file("s.csv", "id,town", "1,ely", "2,HOY")
	edit(`SELECT id, town FROM 's.csv'`)
	w.file("s.csv", "id,town", "1,ely", "2,HOY", "3,par")
	edit(`SELECT id, upper(town) AS town FROM 's.csv'`)
	w.file("s.csv", "id,town", "1,ely", "2,HOY", "3,par", "1,wem")
	w.build(refresh)
	w.rows(`FROM m`, "1|ely", "2|HOY", "3|PAR", "1|WEM")
	edit(`SELECT id, upper(town) AS town, 1 AS one FROM 's.csv'`)
	w.file("s.csv", "id,town", "1,ely", "4,ely")
	w.build(refresh)
	w.rows(`SELECT id, town FROM m`, "1|ely", "2|HOY", "3|PAR", "1|WEM", "4|ELY")
}

func TestPointerToAnAppendIsOneUnderAWatermark(t *testing.T) {
	w := onDuckDB(t)
	w.source(fact{1, 1, 0, 1})
	for _, column := range []string{"ts", "moment"} {
		w.set(model{Name: "m", SQL: `SELECT ts AS ` + column + ` FROM raw WHERE ts > @@@incr_last_value`, Materialize: materialize.Watermark{Column: column, Strategy: &materialize.Append{}}})
		if column == "ts" {
			w.build(refresh)
		}
	}
	w.fails(options{ForwardOnly: true}, "written twice")
}

func TestDroppedColumnFailsItsReaders(t *testing.T) {
	w := onDuckDB(t)
	m := model{Name: "m", SQL: `SELECT * FROM 's.csv'`, Materialize: materialize.SCD{Key: byID}}
	w.set(m)
	w.file("s.csv", "id,town,note", "1,ely,old")
	w.build(refresh)
	w.file("s.csv", "id,town", "1,ely")
	w.build(refresh)
	m.SQL = `SELECT id, town AS place FROM 's.csv'`
	w.set(m, model{Name: "reader", SQL: `SELECT town FROM m`})
	w.fails(options{}, "town")
	w.set(model{Name: "reader", SQL: `SELECT place, note FROM m WHERE _valid_to IS NULL`})
	w.build(options{})
	w.rows(`FROM reader`, "ely|old")
	if _, err := w.query(`SELECT town FROM m`); err == nil {
		t.Error("the view still has the column")
	}
}

func TestRebuildMayChangeValuesButLoseNoWindow(t *testing.T) {
	for words, facts := range map[string][]fact{
		"":                   {{1, 3, 0, 7}, {2, 4, 0, 7}, {3, 31, 0, 7}, {4, 50, 0, 7}},
		"hold 1 of the old":  {{1, 1, 0, 1}, {2, 2, 0, 1}, {4, 50, 0, 1}},
		"hold 2 of the old":  {{1, 1, 0, 1}, {2, 2, 0, 1}},
		"oldest part of one": {{2, 2, 0, 1}, {3, 30, 0, 1}, {4, 50, 0, 1}},
	} {
		w := onDuckDB(t)
		w.set(model{Name: "m", SQL: `SELECT ts, amount FROM raw`, Materialize: materialize.Windowed{Column: "ts"}})
		w.step(fact{1, 1, 0, 1}, fact{2, 2, 0, 1}, fact{3, 30, 0, 1}, fact{4, 50, 0, 1})
		w.source(facts...)
		w.set(model{Name: "m", SQL: `SELECT ts, amount, shop FROM raw`, Materialize: materialize.Windowed{Column: "ts"}})
		if words == "" {
			w.build(options{})
		} else {
			w.fails(options{}, words)
		}
	}
}

func TestCursorOfAFunctionNeedsAStrategyThatKeepsRows(t *testing.T) {
	fetch := func(context.Context, *interlace.Inputs) (array.RecordReader, error) { return nil, nil }
	for _, c := range []struct {
		strategy materialize.Materializer
		refused  bool
	}{
		{nil, true}, {materialize.FullMerge{Key: byID}, true}, {&materialize.SCD{Key: byID}, true}, {materialize.Tracked{Key: byID}, true},
		{materialize.Wrapper{Strategy: materialize.Replace{}}, true},
		{materialize.SCD{Key: byID, KeepMissing: true}, false}, {materialize.Merge{Key: byID}, false}, {materialize.Append{}, false},
	} {
		err := interlace.NewRegistry().Register(model{Name: "m", Func: fetch, Version: "1", Cursor: "id", Materialize: c.strategy})
		if errors.Is(err, interlace.ErrInvalid) != c.refused {
			t.Errorf("%#v gave %v", c.strategy, err)
		}
	}
}

func TestTenantsWindowsTakeOnlyTheirOwnRows(t *testing.T) {
	w := onDuckDB(t)
	w.set(model{Name: "facts", SQL: `FROM raw`, TenantKey: "shop"})
	w.must(w.reg.Namespace("one", interlace.Params{"tenant": 1}).Set(model{Name: "m", SQL: `FROM facts`, Materialize: materialize.Cursor{
		Column: "ts", Grain: materialize.GrainDay, Inputs: map[string]string{"facts": "ts"}, Lookback: days(2),
	}}))
	facts := []fact{{1, 1, 1, 1}, {2, 100, 1, 1}}
	w.step(facts...)
	if res := w.step(append(facts, fact{3, 2, 0, 1}, fact{4, 60, 0, 1}, fact{5, 61, 1, 1})...); late(res, "one.m") != 0 {
		t.Errorf("another tenant's row was counted:\n%s", res)
	}
	w.rows(`SELECT id FROM one.m`, "1", "2", "5")
}

func TestFunctionsCursorIsNotStalled(t *testing.T) {
	type event struct {
		ID int       `arrow:"id"`
		At time.Time `arrow:"seen"`
	}
	w := onDuckDB(t)
	events := []event{{1, hour(1)}, {2, hour(24 * 365)}}
	w.set(model{Name: "m", Version: "1", Cursor: "seen", Materialize: materialize.Append{}, Func: func(_ context.Context, in *interlace.Inputs) (array.RecordReader, error) {
		since, _, err := interlace.Cursor[time.Time](in)
		if err != nil {
			return nil, err
		}
		return relation.FromSlice(slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.At.Before(since) }))
	}})
	w.build(refresh)
	events = append(events, event{3, hour(1)}, event{4, hour(2)})
	w.build(refresh)
	w.rows(`SELECT id FROM m`, "1", "2", "3", "4")
}

func TestStatedDeleteAppliesBeyondTheLookback(t *testing.T) {
	w := onDuckDB(t)
	cursor := daily(materialize.Merge{Key: byID})
	cursor.Lookback = days(1)
	w.set(replaced, model{Name: "kept", SQL: `FROM raw`, Materialize: materialize.FullMerge{Key: byID}},
		model{Name: "stated", SQL: `FROM kept`, Materialize: cursor}, model{Name: "absent", SQL: `FROM replaced`, Materialize: cursor})
	w.step(fact{1, 1, 0, 1}, fact{2, 30, 0, 1}, fact{3, 50, 0, 1}, fact{4, 200, 0, 1})
	if res := w.step(fact{1, 1, 0, 1}, fact{3, 201, 0, 1}, fact{4, 200, 0, 1}); late(res, "stated")+late(res, "absent") > 0 {
		t.Errorf("a row that moved on was counted as late:\n%s", res)
	}
	w.rows(`SELECT id, ts FROM stated`, "1|1", "3|201", "4|200")
	w.rows(`SELECT id, ts FROM absent`, "1|1", "2|30", "3|201", "4|200")
}

func TestLateRowOfAFileReachesItsWindowHoweverItIsNamed(t *testing.T) {
	w := onDuckDB(t)
	queries := []string{`FROM raw.csv`, `FROM 'raw.csv'`, `SELECT r.* FROM "raw.csv" AS r`, `SELECT raw.* FROM 'raw.csv'`, `FROM read_csv(['ra*.csv'])`}
	for i, sql := range queries {
		w.set(model{Name: fmt.Sprint("m", i), SQL: sql, Materialize: daily(nil)})
	}
	w.step(fact{1, 1, 0, 1}, fact{2, 50, 0, 1})
	w.step(fact{1, 1, 0, 1}, fact{2, 50, 0, 1}, fact{3, 30, 0, 1})
	for i := range queries {
		w.rows(fmt.Sprint("SELECT id FROM m", i), "1", "2", "3")
	}
}

// A row that is read again differs in what it says of the run, and is still the same row.
func TestRunPlaceholdersDoNotMakeARowNew(t *testing.T) {
	w := onDuckDB(t)
	const query = `SELECT id, ts, @@@incr_is_backfill AS first, TIMESTAMP @@@incr_last_run AS ran FROM raw WHERE ts >= TIMESTAMP @@@incr_last_value`
	marked := materialize.Watermark{Column: "ts", Strategy: materialize.Append{}}
	w.set(model{Name: "plain", SQL: query, Materialize: marked}, model{Name: "delta", SQL: query, Materialize: marked, Delta: true})
	facts := []fact{{1, 1, 0, 1}}
	for i, next := range []fact{{2, 2, 0, 1}, {3, 60, 0, 1}, {4, 3, 0, 1}} {
		w.now = hour(10 + i)
		facts = append(facts, next)
		w.step(facts...)
	}
	for _, name := range []string{"plain", "delta"} {
		w.rows(`SELECT id FROM `+name, "1", "2", "3", "4")
	}
}
