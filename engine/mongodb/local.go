package mongodb

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/array"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// SQL that does more than select a whole table runs in a temporary DuckDB, on
// copies of the tables that it names. So every check means what it does at home.

// local returns a database in which the query can run. The caller closes it.
func (e *Engine) local(ctx context.Context, query string, withRows bool) (*duckdb.Engine, error) {
	db, err := duckdb.Open(ctx, duckdb.Config{})
	if err != nil {
		return nil, err
	}
	if err := e.copyTables(ctx, db, query, withRows); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (e *Engine) copyTables(ctx context.Context, db *duckdb.Engine, query string, withRows bool) error {
	tree, err := db.Parse(ctx, query)
	if err != nil {
		return err
	}
	summary, err := sqltree.Summarize(tree)
	if err != nil {
		return err
	}
	if summary.Kind != sqltree.KindSelect {
		return errStatement
	}
	copied := map[string]bool{}
	for _, ref := range summary.Tables {
		name := strings.Join(ref.Name, ".")
		if copied[name] {
			continue
		}
		copied[name] = true
		to := engine.Name{Table: name}
		if len(ref.Name) == 2 {
			to = engine.Name{Schema: ref.Name[0], Table: ref.Name[1]}
			if _, err := db.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+dialect.Quote(to.Schema)); err != nil {
				return err
			}
		}
		if err := e.copyTable(ctx, db, name, to, withRows); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) copyTable(ctx context.Context, db *duckdb.Engine, name string, to engine.Name, withRows bool) error {
	t, err := e.open(ctx, name)
	if err != nil {
		return err
	}
	var rows array.RecordReader
	if withRows {
		rows, err = e.stream(ctx, t)
	} else {
		rows, err = array.NewRecordReader(t.schema, nil)
	}
	if err != nil {
		return err
	}
	defer rows.Release()
	_, err = db.Load(ctx, to, rows)
	return err
}

func (e *Engine) describeLocally(ctx context.Context, query string) ([]engine.Column, error) {
	db, err := e.local(ctx, query, false)
	if err != nil {
		return nil, err
	}
	columns, err := db.Describe(ctx, query)
	return columns, errors.Join(err, db.Close())
}

// Query implements [engine.Session].
func (e *Engine) Query(ctx context.Context, query string, args ...any) (engine.Rows, error) {
	if name, ok := tableAfter(query, "SELECT", "count", "(", "*", ")", "FROM"); ok && !strings.HasPrefix(name, commandPrefix) {
		n, err := e.db.Collection(name).CountDocuments(ctx, bson.D{})
		if err == nil {
			err = e.require(ctx, &command{Aggregate: name})
		}
		if err != nil {
			return nil, explain(err)
		}
		query = fmt.Sprintf("SELECT CAST(%d AS BIGINT)", n)
	}
	db, err := e.local(ctx, query, true)
	if err != nil {
		return nil, err
	}
	rows, err := db.Query(ctx, query, args...)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return localRows{rows, db}, nil
}

type localRows struct {
	engine.Rows
	db *duckdb.Engine
}

func (r localRows) Close() error { return errors.Join(r.Rows.Close(), r.db.Close()) }

func (e *Engine) readLocally(ctx context.Context, query string) (array.RecordReader, error) {
	db, err := e.local(ctx, query, true)
	if err != nil {
		return nil, err
	}
	rows, err := db.Read(ctx, query)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &localReader{RecordReader: rows, db: db}, nil
}

type localReader struct {
	array.RecordReader
	db       *duckdb.Engine
	retained atomic.Int64
	closeErr error
}

func (r *localReader) Retain()    { r.retained.Add(1) }
func (r *localReader) Err() error { return errors.Join(r.RecordReader.Err(), r.closeErr) }

func (r *localReader) Release() {
	if r.retained.Add(-1) < 0 {
		r.RecordReader.Release()
		r.closeErr = r.db.Close()
	}
}
