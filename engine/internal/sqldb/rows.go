package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// Rows is a result whose failures count against its transaction.
type Rows struct {
	*sql.Rows
	conn      *Conn
	statement Statement
	prepared  *sql.Stmt
	ctx       context.Context
	cancel    context.CancelFunc
	owner     bool // the connection ends with the rows
	closed    bool
	err       error
	types     []*sql.ColumnType
}

// Next implements [engine.Rows].
func (r *Rows) Next() bool {
	if r.Rows.Next() {
		return true
	}
	_ = r.Close() // Err has it
	return false
}

// Scan implements [engine.Rows]. Text that is scanned into an interface is a
// string, whatever the driver makes of it.
func (r *Rows) Scan(dest ...any) error {
	if err := r.Rows.Scan(dest...); err != nil {
		return err
	}
	for i, d := range dest {
		p, ok := d.(*any)
		if !ok {
			continue
		}
		if b, ok := (*p).([]byte); ok && r.isText(i) {
			*p = string(b)
		}
	}
	return nil
}

func (r *Rows) isText(column int) bool {
	if r.types == nil {
		var err error
		if r.types, err = r.ColumnTypes(); err != nil {
			return false // the rows were closed meanwhile, and Err will say why
		}
	}
	name := r.types[column].DatabaseTypeName()
	for _, binary := range []string{"BINARY", "BLOB", "BYTEA", "BIT", "GEOMETRY"} {
		if strings.HasSuffix(name, binary) {
			return false
		}
	}
	return true
}

// Err implements [engine.Rows].
func (r *Rows) Err() error {
	if !r.closed && r.Rows.Err() != nil {
		return r.Close()
	}
	return r.err
}

// Close implements [engine.Rows].
func (r *Rows) Close() error {
	if r.closed {
		return r.err
	}
	r.closed = true
	err := r.Rows.Close()
	if err == nil {
		err = r.Rows.Err()
	}
	r.conn.mu.Lock()
	if r.prepared != nil && !r.conn.ended {
		err = cmp.Or(err, r.prepared.Close())
	}
	r.err = r.conn.record(r.ctx, r.statement, err)
	r.conn.mu.Unlock()
	r.cancel()
	if r.owner && r.err == nil && r.conn.transaction {
		r.err = r.conn.Commit() // the query may have written
	} else if r.owner {
		r.conn.end(false)
	}
	return r.err
}

// abandon stops a result that Close would read to its end.
func (r *Rows) abandon() error {
	if !r.closed {
		r.cancel()
		r.conn.mu.Lock()
		r.conn.kill = true
		r.conn.mu.Unlock()
		_ = r.Close() // reports the cancellation
	}
	return nil
}

// Collect runs a query and returns what scan makes of each row.
func Collect[T any](ctx context.Context, s engine.Session, scan func(engine.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := s.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	var all []T
	for rows.Next() {
		var item T
		if err := scan(rows, &item); err != nil {
			return nil, errors.Join(err, rows.Close())
		}
		all = append(all, item)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	return all, rows.Close()
}

// ScanValue scans a row of one column, for [Collect].
func ScanValue[T any](rows engine.Rows, v *T) error { return rows.Scan(v) }

// ScanRelation returns a scanner for rows of a name and whether it is a view's.
func ScanRelation(catalog, schema string) func(engine.Rows, *engine.Relation) error {
	return func(rows engine.Rows, r *engine.Relation) error {
		r.Name.Catalog, r.Name.Schema = catalog, schema
		return rows.Scan(&r.Name.Table, &r.IsView)
	}
}
