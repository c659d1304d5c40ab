package duckdb_test

import (
	"context"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"go.uber.org/goleak"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
)

const endless = `SELECT range AS n FROM range(1000000000000)`

var loadTarget = engine.Name{Table: "t"}

// hooked calls before ahead of each batch, with the number of those already given.
type hooked struct {
	array.RecordReader
	before func(int)
	given  int
}

func (h *hooked) Next() bool {
	h.before(h.given)
	h.given++
	return h.RecordReader.Next()
}

type relabelled struct {
	array.RecordReader
	schema *arrow.Schema
}

func (r relabelled) Schema() *arrow.Schema { return r.schema }

func startRead(t *testing.T, s engine.Session, query string) array.RecordReader {
	t.Helper()
	rows, err := s.Read(t.Context(), query)
	noError(t, err)
	t.Cleanup(rows.Release)
	return rows
}

func TestFailedLoadsLeaveNothing(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	e := openEngine(t, duckdb.Config{})
	defer e.Close()

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := e.Load(ctx, loadTarget, &hooked{RecordReader: startRead(t, e, endless), before: func(n int) {
		if n == 120 {
			cancel()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}

	_, err = e.Load(t.Context(), loadTarget, startRead(t, e, `SELECT if(range < 2000000, range, error('late fault')) AS n FROM range(2100000)`))
	errorHas(t, err, "late fault")

	_, err = e.Load(t.Context(), loadTarget, relabelled{startRead(t, e, `SELECT 'a' AS n`), startRead(t, e, endless).Schema()})
	errorHas(t, err, `column "n" is int64`)

	tx := begin(t, e, engine.TxOptions{})
	func() {
		defer func() {
			if p := recover(); p != "user code" {
				t.Errorf("recovered %v", p)
			}
		}()
		_, err := tx.Load(t.Context(), loadTarget, &hooked{RecordReader: startRead(t, e, endless), before: func(n int) {
			if n == 3 {
				panic("user code")
			}
		}})
		t.Errorf("Load returned %v", err)
	}()
	errorHas(t, tx.Commit(), "panicked")
	wantValue(t, e, `SELECT count(*) FROM duckdb_tables()`, "0")
}

func TestCancelInterruptsAStatement(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	noError(t, e.Define(ctx, engine.Function{Name: "cancel", Volatile: true, Func: func(n int) int { cancel(); return n }}))
	tx, err := e.Begin(ctx, engine.TxOptions{})
	noError(t, err)
	_, err = tx.Exec(t.Context(), `SELECT max(cancel(n)) FROM (`+endless+`)`)
	if !errors.Is(err, context.Canceled) || !errors.Is(tx.Commit(), context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
}

func TestTransactionLoadsItsOwnStream(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	tx := begin(t, e, engine.TxOptions{})
	execAll(t, tx, `CREATE TABLE source AS FROM range(300000)`)
	_, err := tx.Load(t.Context(), loadTarget, &hooked{RecordReader: startRead(t, tx, `FROM source`), before: func(int) {
		wantValue(t, tx, `SELECT 1`, "1")
	}})
	noError(t, err)
	startRead(t, tx, endless).Next()
	noError(t, tx.Commit())
	wantValue(t, e, `SELECT count(*) FROM t WHERE range = rowid`, "300000")
}

func TestPassThroughExceedsTheMemoryLimit(t *testing.T) {
	e := openEngine(t, duckdb.Config{Settings: map[string]string{"memory_limit": "128MB", "threads": "2"}})
	n, err := e.Load(t.Context(), loadTarget, startRead(t, e, `SELECT repeat('x', 500) || range % 10 AS s FROM range(400000)`))
	if err != nil || n != 400000 {
		t.Fatal(n, err)
	}
}

func TestStreamsHoldNothingAfterwards(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	for range 20 {
		rows, err := e.Read(t.Context(), endless)
		noError(t, err)
		rows.Next()
		rows.Release()
		_, err = e.Load(t.Context(), loadTarget, startRead(t, e, `SELECT [md5(range::TEXT)] AS l FROM range(5000)`))
		noError(t, err)
		execAll(t, e, `DROP TABLE t`)
	}
	wantValue(t, e, `SELECT count <= 3 FROM duckdb_connection_count()`, "true")
	wantValue(t, e, `SELECT sum(memory_usage_bytes) < 1000000 FROM duckdb_memory() WHERE tag IN ('ALLOCATOR', 'COLUMN_DATA')`, "true")
}

func TestCloseEndsWhatIsOpen(t *testing.T) {
	e := openEngine(t, duckdb.Config{})
	stream, tx := startRead(t, e, endless), begin(t, e, engine.TxOptions{})
	_, err := tx.Query(t.Context(), `SELECT 1`)
	noError(t, err)
	noError(t, e.Close())
	if stream.Next() {
		t.Error("read after Close")
	}
	errorHas(t, stream.Err(), "closed")
	errorHas(t, tx.Commit(), "closed")
}
