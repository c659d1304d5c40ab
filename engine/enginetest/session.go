package enginetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace/engine"
)

func testExecAndQuery(s *suite) {
	const awkward = `it's a \ ? "é" 🙂`
	t, types := s.table("t"), s.dialect.Types.OrStandard()
	s.exec(s.engine, "CREATE TABLE "+t+" (n "+types.BigInt+", s "+types.Text+")")
	if n := s.exec(s.engine, "INSERT INTO "+t+" VALUES (?, ?), (?, '?'), (3, NULL)", 1, awkward, 2); n != 3 {
		s.Errorf("INSERT affected %d rows, want 3", n)
	}
	s.want(s.engine, awkward+",?,NULL", "SELECT s FROM "+t+" ORDER BY n")
	s.want(s.engine, "1", "SELECT n FROM "+t+" WHERE s = ?", awkward)
	if n := s.exec(s.engine, "DELETE FROM "+t+" WHERE n > 1"); n != 2 {
		s.Errorf("DELETE affected %d rows, want 2", n)
	}
}

func testErrors(s *suite) {
	query := "SELECT 'é' AS a, missing_column FROM " + s.numbers("t")
	_, execErr := s.engine.Exec(s.ctx, query)
	_, describeErr := s.engine.Describe(s.ctx, query)
	for _, err := range []error{execErr, describeErr} {
		e, ok := errors.AsType[*engine.Error](err)
		if !ok {
			s.Fatalf("got %T (%v), want an *engine.Error", err, err)
		}
		if !strings.Contains(strings.ToLower(e.Message), "missing_column") || strings.Contains(e.Message, "AS a,") {
			s.Errorf("the message must name the column, and not echo the statement: %s", e.Message)
		}
		if want := strings.Index(query, "missing_column"); e.Offset != -1 && e.Offset != want {
			s.Errorf("got offset %d, want %d or -1", e.Offset, want)
		}
	}
}

func testNames(s *suite) {
	names := []string{"select", s.dialect.Fit(strings.Repeat("long", 25), "__1")}
	if !s.dialect.RebuildsOnly { // several such products allow little but letters
		names = append(names, "it's \"a` é")
	}
	for _, name := range names {
		s.want(s.engine, "3", "SELECT count(*) FROM "+s.numbers(name))
		s.wantRelations(s.engine, name, name)
		s.exec(s.engine, "DROP TABLE "+s.table(name))
	}
}

func testUTC(s *suite) {
	if s.dialect.RebuildsOnly {
		s.Skip("the engine runs no strategy that reads the clock")
	}
	local := s.dialect.Micros("CAST(CURRENT_TIMESTAMP AS " + s.dialect.Types.OrStandard().Timestamp + ")")
	query := fmt.Sprintf("SELECT CASE WHEN abs(%s - %d) < %d THEN 'UTC' END", local, time.Now().UnixMicro(), (20 * time.Minute).Microseconds())
	s.want(s.begin(s.ctx, engine.TxOptions{}), "UTC", query)
	s.want(s.engine, "UTC", query)
}

func testDescribe(s *suite) {
	if s.dialect.RebuildsOnly {
		s.Skip("the engine declares no table from a query's columns")
	}
	query := "SELECT n, 1.5 AS price, DATE '2024-02-29' AS due, n > 1 AS big FROM " + s.numbers("t") + " -- a comment"
	described, err := s.engine.Describe(s.ctx, query)
	s.ok(err)
	var names, columns []string
	for _, c := range described {
		names, columns = append(names, c.Name), append(columns, s.dialect.Quote(c.Name)+" "+c.Type)
	}
	if got := strings.Join(names, ","); got != "n,price,due,big" {
		s.Errorf("got columns %s", got)
	}
	s.exec(s.engine, "CREATE TABLE "+s.table("made")+" AS "+query)
	s.exec(s.engine, "CREATE TABLE "+s.table("declared")+" ("+strings.Join(columns, ", ")+")")
	for _, table := range []string{"made", "declared"} {
		got, err := s.engine.Describe(s.ctx, "SELECT * FROM "+s.table(table))
		s.ok(err)
		if !slices.Equal(got, described) {
			s.Errorf("the %s table has %v, but the query was described as %v", table, got, described)
		}
	}
}

// wantRelations checks the sorted names, joined by commas, with a star after each view.
func (s *suite) wantRelations(on engine.Session, want string, tables ...string) {
	s.Helper()
	found, err := on.Relations(s.ctx, "", s.schema, tables...)
	s.ok(err)
	var names []string
	for _, r := range found {
		if r.Name.Schema != s.schema {
			s.Errorf("%s is listed under the wrong schema", r.Name)
		}
		if r.IsView {
			r.Name.Table += "*"
		}
		names = append(names, r.Name.Table)
	}
	slices.Sort(names)
	if got := strings.Join(names, ","); got != want {
		s.Errorf("Relations%q: got %s, want %s", tables, got, want)
	}
}

func testRelations(s *suite) {
	s.wantRelations(s.engine, "")
	s.numbers("a_b")
	s.exec(s.engine, "CREATE VIEW "+s.table("v")+" AS SELECT n FROM "+s.numbers("axb"))
	s.wantRelations(s.engine, "a_b,axb,v*")
	s.wantRelations(s.engine, "a_b,v*", "A_B", "a_b", "v", "missing")
	found, err := s.engine.Relations(s.ctx, "", s.schema+"_missing")
	if err != nil || len(found) != 0 {
		s.Errorf("a missing schema: got %v, %v", found, err)
	}
}

func (s *suite) publish(views ...engine.View) {
	s.Helper()
	tx := s.begin(s.ctx, engine.TxOptions{})
	s.ok(s.engine.Publish(s.ctx, tx, views))
	s.ok(tx.Commit())
}

func testPublish(s *suite) {
	s.numbers("one")
	s.exec(s.engine, "CREATE TABLE "+s.table("two")+" AS SELECT n * 10 AS n FROM "+s.table("one"))
	s.exec(s.engine, "CREATE TABLE "+s.table("other")+" AS SELECT 'x' AS label")
	v, w := s.name("v"), s.name("w")
	s.publish(engine.View{Name: v, Target: s.name("one")}, engine.View{Name: w, Target: s.name("one")})
	s.exec(s.engine, "CREATE VIEW "+s.table("theirs")+" AS SELECT n FROM "+s.table("v"))

	s.publish(engine.View{Name: v, Target: s.name("two")}, engine.View{Name: w, Target: s.name("other")})
	s.want(s.engine, "10,20,30", "SELECT n FROM "+s.table("theirs")+" ORDER BY n")
	s.want(s.engine, "x", "SELECT * FROM "+s.table("w"))

	s.publish(engine.View{Name: w}, engine.View{Name: s.name("never_made")})
	s.wantRelations(s.engine, "one,other,theirs*,two,v*")

	// One bad view keeps the good one before it from moving.
	for why, bad := range map[string]engine.View{
		"a table has its name":  {Name: s.name("other"), Target: s.name("one")},
		"its target is missing": {Name: w, Target: s.name("missing")},
	} {
		tx := s.begin(s.ctx, engine.TxOptions{})
		if s.engine.Publish(s.ctx, tx, []engine.View{{Name: v, Target: s.name("one")}, bad}) == nil {
			s.Errorf("published a view although %s", why)
		}
		s.ok(tx.Rollback())
		s.want(s.engine, "10,20,30", "SELECT n FROM "+s.table("v")+" ORDER BY n")
		s.wantRelations(s.engine, "one,other,theirs*,two,v*")
	}
}

func testSpellings(s *suite) {
	if !s.dialect.RebuildsOnly {
		at, err := s.dialect.SQL.Literal(time.UnixMicro(-1_000_001))
		s.ok(err)
		s.want(s.engine, "-1000001", "SELECT "+s.dialect.Micros(at))
	}

	columns, err := s.engine.Describe(s.ctx, "SELECT n FROM "+s.numbers("t"))
	s.ok(err)
	s.want(s.engine, "0", "SELECT count(n) FROM "+s.dialect.NoRows(columns)+" AS "+s.dialect.Quote("q"))
	if t := s.dialect.ParseType(columns[0].Type); t.Kind != engine.KindInteger || t.Bits != 64 {
		s.Errorf("%s is read as %+v", columns[0].Type, t)
	}
}
