// Package enginetest checks that an adapter keeps the promises of
// [engine.Engine], and of each optional interface that it implements.
//
//	func TestConformance(t *testing.T) {
//		enginetest.Run(t, func(t *testing.T) engine.Engine { return connect(t) })
//	}
package enginetest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/engine"
)

// Run runs the suite as subtests of t. Each calls open once and closes what it
// returns, which open's own clean-up may close again. Each works in a new
// schema of the default catalog, and drops it afterwards. Tests of abilities
// that the engine does not claim are skipped.
func Run(t *testing.T, open func(t *testing.T) engine.Engine) {
	for _, test := range []struct {
		name string
		run  func(*suite)
	}{
		{"ExecAndQuery", testExecAndQuery},
		{"Errors", testErrors},
		{"Names", testNames},
		{"UTC", testUTC},
		{"Spellings", testSpellings},
		{"Describe", testDescribe},
		{"Relations", testRelations},
		{"Publish", testPublish},
		{"Commit", testCommit},
		{"Rollback", testRollback},
		{"Discard", testDiscard},
		{"Snapshot", testSnapshot},
		{"Reset", testReset},
		{"ArrowRoundTrip", testArrowRoundTrip},
		{"ArrowInTransaction", testArrowInTransaction},
		{"ArrowFailures", testArrowFailures},
		{"Cancel", testCancel},
		{"Locks", testLocks},
		{"Catalogs", testCatalogs},
		{"Functions", testFunctions},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(newSuite(t, open(t))) })
	}
}

// suite is one subtest's engine and schema.
type suite struct {
	*testing.T
	ctx     context.Context
	engine  engine.Engine
	dialect *engine.Dialect
	schema  string
}

func newSuite(t *testing.T, e engine.Engine) *suite {
	t.Cleanup(func() {
		if err := e.Close(); err != nil {
			t.Errorf("Close: %v", err)
		}
	})
	s := &suite{t, t.Context(), e, e.Dialect(), "enginetest_" + strings.ToLower(rand.Text()[:12])}
	s.exec(e, "CREATE SCHEMA IF NOT EXISTS "+s.dialect.Quote(s.schema))
	t.Cleanup(func() { DropSchema(t, e, s.schema) })
	return s
}

// DropSchema drops a test's schema and all that is in it, even after the test's context has ended.
func DropSchema(t testing.TB, e engine.Engine, schema string) {
	t.Helper()
	ctx, d := context.WithoutCancel(t.Context()), e.Dialect()
	drops := []string{"DROP SCHEMA IF EXISTS " + d.Quote(schema)}
	switch {
	case d.RebuildsOnly: // it need not have CASCADE
		relations, err := e.Relations(ctx, "", schema)
		if err != nil {
			t.Errorf("list %s: %v", schema, err)
		}
		var views, tables []string
		for _, r := range relations {
			if r.IsView {
				views = append(views, "DROP VIEW IF EXISTS "+d.Table(r.Name))
			} else {
				tables = append(tables, "DROP TABLE IF EXISTS "+d.Table(r.Name))
			}
		}
		drops = slices.Concat(views, tables, drops)
	case !d.SchemasCascade:
		drops[0] += " CASCADE"
	}
	for _, drop := range drops {
		if _, err := e.Exec(ctx, drop); err != nil {
			t.Errorf("%s: %v", drop, err)
		}
	}
}

func (s *suite) name(table string) engine.Name { return engine.Name{Schema: s.schema, Table: table} }

func (s *suite) table(table string) string { return s.dialect.Table(s.name(table)) }

func (s *suite) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *suite) wantIs(what string, err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

func (s *suite) exec(on engine.Session, statement string, args ...any) int64 {
	s.Helper()
	n, err := on.Exec(s.ctx, statement, args...)
	if err != nil {
		s.Fatalf("%s: %v", statement, err)
	}
	return n
}

// numbers makes a table whose column n holds 1, 2 and 3, and returns its quoted name.
func (s *suite) numbers(table string) string {
	s.Helper()
	s.exec(s.engine, "CREATE TABLE "+s.table(table)+" (n "+s.dialect.Types.OrStandard().BigInt+")")
	s.exec(s.engine, "INSERT INTO "+s.table(table)+" VALUES (1), (2), (3)")
	return s.table(table)
}

// want checks the values of a query's one column, joined by commas.
func (s *suite) want(on engine.Session, want, query string, args ...any) {
	s.Helper()
	rows, err := on.Query(s.ctx, query, args...)
	if err != nil {
		s.Fatalf("%s: %v", query, err)
	}
	var values []string
	for rows.Next() {
		var v sql.NullString
		s.ok(rows.Scan(&v))
		if !v.Valid {
			v.String = "NULL"
		}
		values = append(values, v.String)
	}
	s.ok(errors.Join(rows.Err(), rows.Close()))
	if got := strings.Join(values, ","); got != want {
		s.Errorf("%s: got %s, want %s", query, got, want)
	}
}

func (s *suite) begin(ctx context.Context, opts engine.TxOptions) engine.Tx {
	s.Helper()
	tx, err := s.engine.Begin(ctx, opts)
	s.ok(err)
	s.Cleanup(func() {
		if err := tx.Rollback(); err != nil {
			s.Errorf("Rollback: %v", err)
		}
	})
	return tx
}

// ability returns the engine as an optional interface, or skips the test.
func ability[T any](s *suite) T {
	able, ok := s.engine.(T)
	if !ok {
		s.Skip("the engine does not implement the interface")
	}
	return able
}
