package duckdb

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/interlace-go/interlace/engine/duckdb/internal/chunk"
)

var errReleased = errors.New("the reader was released before its last row")

// Read streams a query's result. The reader holds a connection until it
// reaches the end, is released, or ctx ends.
//
// Where the Arrow type does not imply DuckDB's, the innermost field's duckdb.type
// metadata names it. That counts only while the field keeps this Arrow type:
//
//	DuckDB                      Arrow                               duckdb.type
//	BOOLEAN, FLOAT, DOUBLE      the same
//	integers to 64 bits         the same
//	DECIMAL(p,s)                decimal128(p,s)
//	HUGEINT, UHUGEINT           decimal128(38,0), decimal256(39,0)  the type's name
//	VARCHAR, BLOB               utf8, binary
//	JSON, BIT, BIGNUM, TIMETZ   utf8                                the type's name
//	ENUM                        utf8                                ENUM; labels in duckdb.enum
//	UUID                        the arrow.uuid extension
//	DATE, TIME, TIME_NS         date32, time64[us], time64[ns]
//	TIMESTAMP, _S, _MS, _NS     timestamp of that unit, no zone
//	TIMESTAMPTZ                 timestamp[us, UTC]
//	TIMESTAMPTZ_NS              timestamp[ns, UTC]                  TIMESTAMPTZ_NS
//	INTERVAL                    month_day_nano_interval
//	list, array, STRUCT, MAP    list, fixed_size_list, struct, map
//	TUPLE                       struct of element1, element2, …     TUPLE
//	UNION                       sparse_union; last member for NULL  NULL, on that member
//	an untyped NULL             null
//
// VARIANT, GEOMETRY and an interval with more than 292 years in its hours are errors that name the column.
func (e *Engine) Read(ctx context.Context, query string) (array.RecordReader, error) {
	c, err := e.borrow(ctx)
	if err != nil {
		return nil, err
	}
	s, err := c.read(ctx, query)
	if err != nil {
		return nil, join(err, c.close())
	}
	c.closeWithLife()
	return s, nil
}

// Read streams too, but a further statement in the transaction first moves
// the rows that are left into memory.
func (t tx) Read(ctx context.Context, query string) (array.RecordReader, error) {
	return t.read(ctx, query)
}

// stream is a result that DuckDB produces as it is read.
type stream struct {
	conn    *conn
	ctx     context.Context
	query   string
	decoder *chunk.Decoder
	refs    atomic.Int64
	batch   arrow.RecordBatch

	// Guarded by conn.mu. The result is live while conn.stream is this stream.
	result  capi.Result
	fetched []arrow.RecordBatch
	err     error
}

func (c *conn) read(ctx context.Context, query string) (array.RecordReader, error) {
	s := &stream{conn: c, ctx: ctx, query: query}
	s.refs.Store(1)
	err := c.use(ctx, func() (err error) {
		if _, err := oneStatement(query); err != nil {
			return err
		}
		if err = startStreaming(c.raw, query, &s.result); err == nil {
			s.decoder, err = chunk.NewDecoder(&s.result)
		}
		if c.stream = s; err != nil {
			s.stop(err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// startStreaming runs a query up to its first rows. DuckDB makes several
// statements of a PIVOT, of which the last gives the rows.
func startStreaming(raw capi.Connection, query string, res *capi.Result) error {
	var statements capi.ExtractedStatements
	defer capi.DestroyExtracted(&statements)
	count := capi.ExtractStatements(raw, query, &statements)
	if count == 0 {
		if message := capi.ExtractStatementsError(statements); message != "" {
			return statementError(message, query)
		}
		return statementError("the query is empty", query)
	}
	for i := range count {
		var prepared capi.PreparedStatement
		defer capi.DestroyPrepare(&prepared)
		if capi.PrepareExtractedStatement(raw, statements, i, &prepared) == capi.StateError {
			return statementError(capi.PrepareError(prepared), query)
		}
		execute, out := capi.ExecutePreparedStreaming, res
		if i < count-1 {
			execute, out = capi.ExecutePrepared, new(capi.Result)
			defer capi.DestroyResult(out)
		}
		if execute(prepared, out) == capi.StateError {
			return statementError(capi.ResultError(out), query)
		}
	}
	return nil
}

// fetch adds a batch to fetched, or ends the result.
func (s *stream) fetch() {
	if err := ended(s.ctx); err != nil {
		s.stop(err)
		return
	}
	done := false
	err := s.conn.run(s.ctx, func() error {
		c := capi.FetchChunk(s.result)
		if done = c.Ptr == nil; done {
			// Without asking, a failure would look like the last row.
			if message := capi.ResultError(&s.result); message != "" {
				return statementError(message, s.query)
			}
			return nil
		}
		defer capi.DestroyDataChunk(&c)
		batch, err := s.decoder.Decode(c)
		if err == nil {
			s.fetched = append(s.fetched, batch)
		}
		return err
	})
	if done || err != nil {
		s.stop(err)
	}
}

func (s *stream) live() bool { return s.conn.stream == s }

// drain fetches the rest, which the connection's next statement would cut off.
func (s *stream) drain() {
	for s.live() {
		s.fetch()
	}
}

// stop ends the result. A nil cause means that every row was fetched.
func (s *stream) stop(cause error) {
	capi.DestroyResult(&s.result)
	s.conn.stream, s.err = nil, cause
	// An unfinished query would keep its snapshot while the connection idles.
	if cause != nil && !s.conn.inTx {
		s.conn.discard = true
	}
}

// settle returns the connection, if the stream has ended and was its only use.
func (s *stream) settle() {
	if !s.live() && !s.conn.inTx {
		s.err = join(s.err, s.conn.closeLocked())
	}
}

func (s *stream) Next() bool {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if len(s.fetched) == 0 && s.live() {
		s.fetch()
		s.settle()
	}
	if len(s.fetched) == 0 {
		s.batch = nil
		return false
	}
	s.batch, s.fetched[0], s.fetched = s.fetched[0], nil, s.fetched[1:]
	return true
}

func (s *stream) Err() error {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	return s.err
}

func (s *stream) Schema() *arrow.Schema          { return s.decoder.Schema() }
func (s *stream) RecordBatch() arrow.RecordBatch { return s.batch }
func (s *stream) Record() arrow.RecordBatch      { return s.batch }
func (s *stream) Retain()                        { s.refs.Add(1) }

// Release leaves the batches to the garbage collector, whose memory they are.
func (s *stream) Release() {
	if s.refs.Add(-1) != 0 {
		return
	}
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if s.live() {
		s.stop(errReleased)
		s.settle()
	} else if len(s.fetched) > 0 {
		s.err = join(s.err, errReleased)
	}
	s.fetched = nil
}
