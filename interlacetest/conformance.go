package interlacetest

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/rowdiff"
	"github.com/interlace-go/interlace/materialize"
)

// Conformance describes a strategy to [TestMaterializer].
//
// The strategy must write a table, and be set up for a model that reads an
// upstream called "source" and has these columns:
//
//	id    BIGINT     unique, and greater in later rows
//	part  VARCHAR    shared by a few rows, all of which come in the same run
//	ts    TIMESTAMP  on a day that has ended, and greater in later rows
//
// There are others, with awkward names and NULLs. The source only ever grows.
type Conformance struct {
	Materializer materialize.Materializer
	// Appends is true if the strategy adds rows that it was given before.
	Appends bool
	// Setup, if set, adjusts each test's warehouse and model: to put the model
	// on another engine, say.
	Setup func(t testing.TB, opts *Options, model *interlace.Model)
}

// TestMaterializer checks what Interlace relies on in any strategy. Every write
// must report true counts, claim Unchanged only if it is so, leave the columns
// that its Shape promised, make no stray table, and, if its traits say that it
// captures changes, log them all. Subtests cover growth, an empty source, forks,
// reordered columns, Go models, blocking checks and a failure of each statement.
func TestMaterializer(t *testing.T, c Conformance) {
	for _, p := range properties {
		t.Run(p.name, func(t *testing.T) { p.test(t, c) })
	}
}

var properties = []struct {
	name string
	test func(testing.TB, Conformance)
}{
	{"settings", testSettings},
	{"growth", testGrowth},
	{"empty source", testEmptySource},
	{"fork", testFork},
	{"reordered columns", testReorderedColumns},
	{"Go model", testGoModel},
	{"blocking check", testBlockingCheck},
	{"failing statements", testFailingStatements},
}

type sample struct {
	ID    int64     `arrow:"id"`
	Part  string    `arrow:"part"`
	TS    time.Time `arrow:"ts"`
	Order *string   `arrow:"order"`
	Note  string    `arrow:"a note"`
}

// subject is a harness around the strategy under test.
type subject struct {
	*Harness
	Conformance
	audit *audit
	def   interlace.Model
	// source is what the model was last given.
	source []sample
}

func (c Conformance) start(t testing.TB, edit func(*interlace.Model)) *subject {
	t.Helper()
	s := &subject{Conformance: c, audit: &audit{Materializer: c.Materializer, t: t}}
	s.def = interlace.Model{Name: "subject", SQL: `SELECT id, part, ts, "order", "a note" FROM source`, Materialize: s.audit}
	if edit != nil {
		edit(&s.def)
	}
	var opts Options
	if c.Setup != nil {
		c.Setup(t, &opts, &s.def)
	}
	s.Harness = New(t, s.def, opts)
	s.Given("source", Rows[sample]())
	return s
}

// grow adds a day's rows to the source, and moves the clock past that day.
func (s *subject) grow() {
	today := s.Now().Truncate(24 * time.Hour)
	for i, order := range []*string{nil, new(""), new(`it's \ "quoted"`)} {
		s.source = append(s.source, sample{
			ID: int64(len(s.source) + 1), Part: today.Format(time.DateOnly), TS: today.Add(time.Duration(i) * 9 * time.Hour), Order: order, Note: "ünï",
		})
	}
	s.Given("source", Rows(s.source...))
	s.Advance(24 * time.Hour)
}

// wantSource checks that the table holds the source's rows, and nothing else.
func (s *subject) wantSource() {
	s.t.Helper()
	got, want := lines(Read[sample](s.Harness)), lines(s.source)
	if s.Appends {
		slices.Sort(got)
		got = slices.Compact(got)
	}
	if diff := rowdiff.Lines(header(reflect.TypeFor[sample]()), got, want); diff != "" {
		s.t.Fatalf("the table does not hold the source's rows:\n%s", diff)
	}
}

func (s *subject) step() {
	s.t.Helper()
	s.grow()
	s.Run()
	s.wantSource()
}

// published returns every column of the table in an environment.
func (s *subject) published(env string) contents {
	s.t.Helper()
	r, err := s.wh.Read(s.t.Context(), env, s.model)
	s.must(err)
	reader, err := r.Reader(s.t.Context())
	s.must(err)
	c, err := readContents(reader)
	s.must(errors.Join(err, r.Close()))
	return c
}

func (s *subject) wantPublished(env string, want contents, when string) {
	s.t.Helper()
	if diff := s.published(env).diff(want); diff != "" {
		s.t.Fatalf("%s:\n%s", when, diff)
	}
}

func testSettings(t testing.TB, c Conformance) {
	first, err1 := c.Materializer.Settings()
	second, err2 := c.Materializer.Settings()
	switch {
	case cmp.Or(err1, err2) != nil:
		t.Fatal(cmp.Or(err1, err2))
	case first.Kind == "":
		t.Fatal("Settings has no Kind")
	case !reflect.DeepEqual(first, second):
		t.Fatalf("Settings gave %v and then %v, so every plan would rebuild", first, second)
	case materialize.TraitsOf(c.Materializer).Output != materialize.OutputTable:
		t.Fatal("the suite is for strategies that write a table")
	}
}

func testGrowth(t testing.TB, c Conformance) {
	s := c.start(t, nil)
	s.step()
	s.grow() // a run is missed
	s.step()
	if !c.Appends {
		before := s.published("")
		s.Advance(time.Minute)
		s.Run()
		s.wantPublished("", before, "a second run on the same source changed the table")
	}
}

func testEmptySource(t testing.TB, c Conformance) {
	s := c.start(t, nil)
	s.Run()
	s.wantSource()
	s.step()
}

// testFork finds memory that is kept anywhere but in State and companions.
func testFork(t testing.TB, c Conformance) {
	s := c.start(t, nil)
	s.step()
	before := s.published("")
	s.grow()
	_, err := s.Try(interlace.PlanOptions{Env: "dev"})
	s.must(err)
	s.wantSource()
	s.wantPublished("", before, "a run in dev changed the table of prod")
	s.Run()
	s.wantSource()
}

func testReorderedColumns(t testing.TB, c Conformance) {
	s := c.start(t, func(m *interlace.Model) { m.History = interlace.HistoryForward })
	s.step()
	s.def.SQL = `SELECT "a note", "order", ts, part, id FROM source`
	s.Define(s.def)
	s.step()
}

func testGoModel(t testing.TB, c Conformance) {
	if reason := materialize.TraitsOf(c.Materializer).SQLOnly; reason != "" {
		t.Skip("the strategy refuses Go models: " + reason)
	}
	s := c.start(t, func(m *interlace.Model) {
		m.SQL, m.DependsOn, m.Version = "", []string{"source"}, "1"
		m.Func = func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
			return in.Relation("source").Reader(ctx)
		}
	})
	s.step()
	s.step()
}

func testBlockingCheck(t testing.TB, c Conformance) {
	s := c.start(t, func(m *interlace.Model) { m.Checks = []check.Check{check.Expression(`"a note" <> 'refused'`)} })
	s.step()
	before := s.published("")
	s.grow()
	// The first new row, so that no batch before it can commit.
	spoiled := slices.Clone(s.source)
	spoiled[len(spoiled)-3].Note = "refused"
	s.Given("source", Rows(spoiled...))
	if _, err := s.Try(interlace.PlanOptions{}); !errors.As(err, new(*check.FailedError)) {
		t.Fatalf("a run with rows that break a check gave %v", err)
	}
	s.wantPublished("", before, "a run that failed a check changed the table")
	s.Given("source", Rows(s.source...))
	s.Run()
	s.wantSource()
}

func testFailingStatements(t testing.TB, c Conformance) {
	s := c.start(t, nil)
	s.step()
	s.grow()
	for n := 1; ; n++ {
		s.audit.failAt, s.audit.failed = n, false
		_, err := s.Try(interlace.PlanOptions{})
		if !s.audit.failed {
			s.must(err)
			break
		}
		if !errors.Is(err, errInjected) {
			t.Fatalf("statement %d failed, but the run gave %v", n, err)
		}
	}
	s.wantSource()
}
