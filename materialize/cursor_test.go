package materialize_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/interlace-go/interlace/engine"
	. "github.com/interlace-go/interlace/materialize"
)

func TestCursorStartWithinAGrain(t *testing.T) {
	db := openDuckDB(t)
	r, m := db.rig(t), Cursor{Column: "ts", Grain: GrainDay, Inputs: inTS}
	r.input = events(1, 1, 20)
	r.write(m, readIn)
	m.Start, r.input = hour(12), events(2, 1, 20)
	r.write(m, readIn, changed)
	r.want("ts v", "1|1", "20|2")

	r = db.rig(t)
	for _, r.input = range []string{events(1, 1, 20), events(1, 1, 20, 21)} {
		r.write(m, "SELECT date_trunc('day', ts) AS ts, count(*) AS n FROM {in} GROUP BY ALL")
	}
	r.want("ts n", "0|3") // a total is whole, or not there at all
}

func daily(strategy Materializer) Cursor {
	return Cursor{Column: "ts", Grain: GrainDay, Inputs: inTS, Strategy: strategy, Batch: Span{Duration: 24 * time.Hour}}
}

// stopAt runs a build whose nth batch fails.
func (r *rig) stopAt(n int, m Materializer, opts ...option) {
	r.t.Helper()
	broken := errors.New("broken")
	_, err := r.try(m, readIn, append(opts, func(b *Build) {
		b.CheckDelta = func(context.Context, engine.Name) error {
			if n--; n == 0 {
				return broken
			}
			return nil
		}
	})...)
	if !errors.Is(err, broken) {
		r.t.Fatalf("got %v", err)
	}
}

func TestRestatementStartsAgainAfterAFailure(t *testing.T) {
	db := openDuckDB(t)
	for _, strategy := range []Materializer{nil, Append{}, Merge{Key: byID}} {
		for end, want := range map[int][]string{72: {"1|3", "25|3", "49|3"}, 24: {"1|3", "25|2", "49|1"}} {
			r, m := db.rig(t), daily(strategy)
			r.input = events(1, 1, 25, 49)
			r.write(m, readIn)
			r.input = events(2, 1, 25, 49)
			r.stopAt(3, m, restate, between(0, 72))
			r.input = events(3, 1, 25, 49)
			r.write(m, readIn, restate, between(0, end))
			r.want("ts v", want...)
		}
	}
}

func TestFailedRestatementLeavesAnAppendAppending(t *testing.T) {
	db := openDuckDB(t)
	for _, opts := range [][]option{{restate, between(0, 72)}, {restate}} {
		r, m := db.rig(t), daily(Append{})
		m.Exclusive = true
		r.input = events(1, 1, 25, 49)
		r.write(m, readIn)
		r.input = events(1, 1, 25, 49, 73)
		r.stopAt(2, m, opts...)
		r.wantDue(m, false)
		r.input = events(1, 97)
		r.write(m, readIn)
		r.want("ts", "1", "25", "49", "97")
	}
}

func TestAppendResumesWithoutLossOrRepeat(t *testing.T) {
	db := openDuckDB(t)
	for name, c := range map[string]struct {
		asked []option
		then  func(*rig, Cursor)
	}{
		"plain":     {nil, func(*rig, Cursor) {}},
		"asked":     {[]option{between(0, 72)}, func(*rig, Cursor) {}},
		"overtaken": {nil, func(r *rig, m Cursor) { r.write(m, readIn, restate, between(0, 72)) }},
		"unbatched": {nil, func(r *rig, m Cursor) { m.Batch = Span{}; r.write(m, readIn, changed) }},
	} {
		t.Run(name, func(t *testing.T) {
			r, m := db.rig(t), daily(Append{})
			m.Exclusive = true
			r.input = events(1, 1, 25, 49)
			r.stopAt(3, m, c.asked...)
			r.input = events(1, 1, 25, 30, 49)
			c.then(r, m)
			r.write(m, readIn, c.asked...)
			r.want("ts", "1", "25", "30", "49")
			r.wantDue(m, false)
		})
	}
}

func TestUnfinishedReplayOutlivesOtherWindows(t *testing.T) {
	db := openDuckDB(t)
	for _, strategy := range []Materializer{nil, Append{}} {
		r, m := db.rig(t), daily(strategy)
		m.Replay = Span{Months: 1}
		r.input = events(1, 1, 25, 49, 73)
		r.write(m, readIn)
		r.input = events(2, 1, 25, 49, 73)
		r.stopAt(2, m, changed)
		r.write(m, readIn, restate, between(0, 24))
		r.write(m, readIn, func(b *Build) { b.Window.End = hour(48) })
		r.write(m, readIn)
		r.want("ts v", "1|2", "25|2", "49|2", "73|2")
		r.wantDue(m, false)
	}
}

func TestCursorFollowsAnUpstreamThatShrinks(t *testing.T) {
	db := openDuckDB(t)
	for _, m := range []Cursor{daily(nil), {Column: "ts", Grain: GrainDay, Inputs: inTS}, {Column: "ts", Grain: GrainDay}} {
		r := db.rig(t)
		r.input = events(1, 1, 49, 97)
		r.write(m, readIn)
		r.input = events(1, 1, 49)
		r.write(m, readIn)
		r.want("ts", "1", "49", "97")
		r.write(m, readIn, stale(96, 120))
		r.want("ts", "1", "49")
		r.input = events(1)
		r.write(m, readIn, stale(48, 72))
		r.want("ts", "1")
		r.wantDue(m, false)
	}
}

func TestCursorOwesWhatAnAskedWindowLeftOut(t *testing.T) {
	r, m := openDuckDB(t).rig(t), daily(nil)
	r.input = events(1, 1, 25, 49, 73)
	r.write(m, readIn)
	r.input = events(2, 1, 25, 49, 73)
	r.write(m, readIn, restate, between(48, 72), stale(48, 72))
	r.wantDue(m, false)
	r.write(m, readIn, restate, between(48, 72), stale(24, 48))
	r.want("ts v", "1|1", "25|1", "49|2", "73|1")
	r.wantDue(m, true)
	r.write(m, readIn)
	r.want("ts v", "1|1", "25|2", "49|2", "73|2")
	r.wantDue(m, false)
}

func TestKeyThatMovesReportsBothWindows(t *testing.T) {
	eachEngine(t, func(t *testing.T, db *database, effort effort) {
		all := []Materializer{
			Windowed{Column: "ts", Key: byID},
			Cursor{Column: "ts", Grain: GrainDay, Strategy: HashMerge{Key: byID}},
			Cursor{Column: "ts", Grain: GrainDay, Strategy: DeleteInsert{Key: byID}},
		}
		for _, m := range all[:effort.cases(len(all))] {
			r := db.rig(t)
			r.write(m, "SELECT 1 AS id, "+db.at(1)+" AS ts UNION ALL SELECT 2, "+db.at(49))
			o := r.write(m, "SELECT 1 AS id, "+db.at(73)+" AS ts", between(72, 96))
			if want := []Window{{Start: hour(0), End: hour(24)}, {Start: hour(72), End: hour(96)}}; !slices.Equal(o.Windows, want) {
				t.Errorf("%v wrote %v", m, o.Windows)
			}
		}
	})
}

func TestAppendFinishedWithALateEndTakesLaterRows(t *testing.T) {
	r, m := openDuckDB(t).rig(t), daily(Append{})
	m.Exclusive = true
	r.input = events(1, 1, 25, 49)
	r.stopAt(3, m)
	r.write(m, readIn, func(b *Build) { b.Window.End = hour(240) })
	r.input = events(1, 1, 25, 49, 73)
	r.write(m, readIn)
	r.want("ts", "1", "25", "49", "73")
}

func TestResumedAppendRepeatsNoCalendarRow(t *testing.T) {
	db := openDuckDB(t)
	r, m := db.rig(t), daily(Append{})
	m.Exclusive = true
	query := "SELECT ts FROM {in} UNION ALL SELECT " + db.at(20)
	r.input = events(1, 1, 25)
	if _, err := r.try(m, query, func(b *Build) {
		b.Progress = func(done, _ int, _ string) {
			if done == 1 {
				b.CheckDelta = func(context.Context, engine.Name) error { return errors.New("broken") }
			}
		}
	}); err == nil {
		t.Fatal("the second batch passed")
	}
	r.write(m, query)
	r.want("ts", "1", "20", "25")
}

func TestCursorIsDueWhileRowsLieBeyondAnAskedEnd(t *testing.T) {
	db := openDuckDB(t)
	for _, m := range []Cursor{daily(nil), daily(Append{}), {Column: "ts", Grain: GrainDay}} {
		r := db.rig(t)
		r.kind = InputReplaced
		r.input = events(1, 1, 25)
		r.write(m, readIn)
		r.write(m, readIn, restate, between(0, 24))
		r.wantDue(m, false)
		r.input = events(1, 1, 25, 30)
		r.write(m, readIn, restate, between(0, 24))
		r.wantDue(m, true)
		r.write(m, readIn)
		r.wantDue(m, false)
	}
}

func TestCursorKeepsWhatItsInputsHaveRolledPast(t *testing.T) {
	db := openDuckDB(t)
	for _, m := range []Cursor{daily(nil), {Column: "ts", Grain: GrainDay}} {
		r := db.rig(t)
		r.input = events(1, 1, 49, 73, 97, 121)
		r.write(m, readIn)
		r.input = events(1, 49, 73, 97, 121)
		r.write(m, readIn, stale(0, 24))
		r.want("ts", "49", "73", "97", "121")
		r.input = events(2, 97, 121)
		r.write(m, readIn, stale(48, 72))
		r.want("ts v", "49|1", "73|1", "97|1", "121|2")
		r.write(m, readIn, stale(72, 120))
		r.want("ts v", "49|1", "73|1", "97|2", "121|2")
		r.wantDue(m, false)
	}
}
