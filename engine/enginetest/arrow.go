package enginetest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/relation"
)

// sample holds the types that every engine has.
type sample struct {
	ID     int64
	Small  *int32
	Ratio  *float64
	Label  *string
	Price  *string    `arrow:",decimal(12,2)"`
	Due    *time.Time `arrow:",date"`
	Placed *time.Time `arrow:",timestamp"`
	Raw    []byte
}

// samples fills more than one batch. Every third row is NULL but for its ID.
func (s *suite) samples() []sample {
	shortest := 0
	if _, err := s.dialect.SQL.Literal(""); err != nil { // the engine has no empty text
		shortest = 1
	}
	rows := make([]sample, 2100)
	for i := range rows {
		day := time.Date(1969, 12, 25+i, 0, 0, 0, 0, time.UTC)
		if rows[i].ID = int64(i); i%3 != 0 {
			rows[i] = sample{
				int64(i), new(int32(-i)), new(float64(i) / 8), new(strings.Repeat("é'\\\t", max(i%5, shortest))),
				new(fmt.Sprintf("-%d.05", i)), &day, new(day.Add(1234567 * time.Microsecond)), []byte{0, byte(i), 0xff},
			}
		}
	}
	return rows
}

func (s *suite) load(on engine.Session, table string, rows array.RecordReader, want int) {
	s.Helper()
	defer rows.Release()
	n, err := on.Load(s.ctx, s.name(table), rows)
	s.ok(err)
	if n != int64(want) {
		s.Errorf("loaded %d rows, want %d", n, want)
	}
}

func (s *suite) stream(rows []sample) array.RecordReader {
	stream, err := relation.FromSlice(rows)
	s.ok(err)
	return stream
}

func (s *suite) wantSamples(on engine.Session, table string, want []sample) {
	s.Helper()
	r := relation.New(table, func(ctx context.Context) (array.RecordReader, error) {
		return on.Read(ctx, "SELECT * FROM "+s.table(table)+" ORDER BY id")
	})
	got, err := relation.Collect[sample](s.ctx, r)
	s.ok(errors.Join(err, r.Close()))
	if len(got) != len(want) {
		s.Fatalf("%s has %d rows, want %d", table, len(got), len(want))
	}
	for i := range got {
		if !reflect.DeepEqual(got[i], want[i]) {
			s.Fatalf("row %d of %s differs from what was loaded", i, table)
		}
	}
}

func testArrowRoundTrip(s *suite) {
	for table, want := range map[string][]sample{"full": s.samples(), "empty": nil} {
		s.load(s.engine, table, s.stream(want), len(want))
		rows, err := s.engine.Read(s.ctx, "SELECT * FROM "+s.table(table))
		s.ok(err)
		s.load(s.engine, table+"_copy", rows, len(want))
		s.wantSamples(s.engine, table+"_copy", want)
	}
}

func testArrowInTransaction(s *suite) {
	want := s.samples()
	tx := s.begin(s.ctx, engine.TxOptions{})
	s.load(tx, "t", s.stream(want), len(want))
	s.wantSamples(tx, "t", want)
	if s.dialect.Transactional {
		s.wantRelations(s.engine, "")
	}
	// Giving up on a stream is no failure.
	rows, err := tx.Read(s.ctx, "SELECT * FROM "+s.table("t"))
	s.ok(err)
	rows.Next()
	rows.Release()
	s.ok(tx.Commit())
	s.want(s.engine, fmt.Sprint(len(want)), "SELECT count(*) FROM "+s.table("t"))
}

func testArrowFailures(s *suite) {
	broken := errors.New("the reader broke")
	rows, err := relation.FromSeq(func(yield func(sample, error) bool) {
		for _, row := range s.samples() {
			if !yield(row, nil) {
				return
			}
		}
		yield(sample{}, broken)
	})
	s.ok(err)
	defer rows.Release()
	tx := s.begin(s.ctx, engine.TxOptions{})
	_, err = tx.Load(s.ctx, s.name("t"), rows)
	s.wantIs("Load", err, broken)
	s.wantIs("Commit after a failed Load", tx.Commit(), broken)
	if s.dialect.Transactional {
		s.wantRelations(s.engine, "")
	}

	taken, other := s.numbers("taken"), s.stream(nil)
	defer other.Release()
	if _, err := s.engine.Load(s.ctx, s.name("taken"), other); err == nil {
		s.Error("Load replaced a table")
	}
	s.want(s.engine, "3", "SELECT count(*) FROM "+taken)
}
