package mongodb

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// selected returns the table of SELECT * FROM "table".
func selected(query string) (table string, ok bool) { return tableAfter(query, "SELECT", "*", "FROM") }

// tableAfter returns the one name that follows some words, and ends a query.
func tableAfter(query string, words ...string) (table string, ok bool) {
	s, err := sqltree.NewStream(dialect.SQL, query)
	c := sqltree.Cursor{Stream: s}
	ok = err == nil && c.Accept(words...) && len(s.Tokens) == c.Pos+1 && s.At(c.Pos).Kind == sqltree.TokenQuoted
	return s.At(c.Pos).Value(), ok
}

// commandOf returns the command that gives a table's documents.
func commandOf(table string) (*command, error) {
	text, ok := strings.CutPrefix(table, commandPrefix)
	if !ok {
		return &command{Aggregate: table, Pipeline: []bson.D{}}, nil
	}
	c := new(command)
	return c, bson.UnmarshalExtJSON([]byte(text), true, c)
}

// open returns a table with its columns. A published view gives way to what it
// shows, so that the documents are those whose fields were looked at.
func (e *Engine) open(ctx context.Context, name string) (*table, error) {
	c, err := commandOf(name)
	if err != nil {
		return nil, err
	}
	d, err := e.declare(ctx, c)
	if err != nil {
		return nil, err
	}
	for follow := !strings.HasPrefix(name, commandPrefix); follow; {
		found, err := e.find(ctx, c.Aggregate)
		if err != nil {
			return nil, err
		}
		if found == nil {
			return nil, e.missing(ctx, c.Aggregate)
		}
		if follow = found.isView() && len(found.Options.Pipeline) == 0; follow {
			c.Aggregate = found.Options.ViewOn
		}
		d = found.declared()
	}
	if err := e.require(ctx, c); err != nil {
		return nil, err
	}
	return e.survey(ctx, c, d)
}

// Describe implements [engine.Session]. It reads the names and types of every document's fields.
func (e *Engine) Describe(ctx context.Context, query string) ([]engine.Column, error) {
	name, whole := selected(query)
	switch {
	case !whole:
		return e.describeLocally(ctx, query)
	case strings.HasPrefix(name, commandPrefix):
		return nil, e.validate(ctx, name)
	}
	t, err := e.open(ctx, name)
	if err != nil {
		return nil, err
	}
	return t.columns, nil
}

// validate has the server plan a model's command, without running it.
func (e *Engine) validate(ctx context.Context, table string) error {
	c, err := commandOf(table)
	if err != nil {
		return err
	}
	if err := e.require(ctx, c, standIn); err != nil {
		return err
	}
	aggregate := bson.D{{Key: "aggregate", Value: c.Aggregate}, {Key: "pipeline", Value: c.Pipeline}, {Key: "cursor", Value: bson.D{}}}
	return explain(e.db.RunCommand(ctx, bson.D{{Key: "explain", Value: aggregate}, {Key: "verbosity", Value: "queryPlanner"}}).Err())
}

// Read implements [engine.Session].
func (e *Engine) Read(ctx context.Context, query string) (array.RecordReader, error) {
	name, whole := selected(query)
	if !whole {
		return e.readLocally(ctx, query)
	}
	t, err := e.open(ctx, name)
	if err != nil {
		return nil, err
	}
	return e.stream(ctx, t)
}

func (e *Engine) stream(ctx context.Context, t *table) (array.RecordReader, error) {
	if t.unreadable != nil {
		return nil, t.unreadable
	}
	cursor, err := e.db.Collection(t.Aggregate).Aggregate(ctx, t.Pipeline)
	if err != nil {
		return nil, explain(err)
	}
	return sqldb.Stream(&sqldb.Source{
		Schema: t.schema,
		Close:  func() error { return cursor.Close(context.WithoutCancel(ctx)) },
		Fill: func(b *array.RecordBuilder) error {
			if n, err := t.fill(ctx, b, cursor); n > 0 || err != nil {
				return explain(err)
			}
			return e.require(ctx, t.command) // it may have been dropped before the cursor was opened
		},
	}), nil
}

// fill appends a batch of documents, and returns how many.
func (t *table) fill(ctx context.Context, b *array.RecordBuilder, cursor *mongo.Cursor) (n int, err error) {
	row := make([]bson.RawValue, len(t.columns))
	for size := 0; n < sqldb.BatchRows && size < sqldb.BatchBytes && cursor.Next(ctx); n++ {
		size += len(cursor.Current) + 8*len(row)
		fields, err := cursor.Current.Elements()
		if err != nil {
			return 0, err
		}
		clear(row)
		for _, f := range fields {
			if i, ok := t.index[f.Key()]; ok {
				row[i] = f.Value()
			} else if f.Key() != idField {
				return 0, fmt.Errorf("the field %q appeared while the documents were being read: run again", f.Key())
			}
		}
		for i, raw := range row {
			v, err := fromBSON(raw, t.types[i])
			if err == nil {
				err = cell.Put(b.Field(i), v)
			}
			if err != nil {
				return 0, cell.ColumnError(t.columns[i].Name, err)
			}
		}
	}
	return n, cmp.Or(cursor.Err(), ctx.Err())
}
