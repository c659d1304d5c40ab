package mongodb

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/cell"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

var errStatement = errors.New("MongoDB runs no SQL statements: write with a client of your own")

// Exec implements [engine.Session], for the few statements by which Interlace
// creates, renames and drops its tables and views.
func (e *Engine) Exec(ctx context.Context, statement string, _ ...any) (int64, error) {
	s, err := sqltree.NewStream(dialect.SQL, statement)
	if err != nil {
		return 0, err
	}
	c := sqltree.Cursor{Stream: s}
	// rest reads a name, the given words, and the text that follows them.
	rest := func(words ...string) (name, text string, ok bool) {
		parts := c.Name()
		if len(parts) != 1 || !c.Accept(words...) {
			return "", "", false
		}
		return parts[0], s.Text(sqltree.Run{Lo: c.Pos, Hi: len(s.Tokens)}), true
	}
	switch {
	case c.Accept("CREATE", "SCHEMA"), c.Accept("DROP", "SCHEMA", "IF", "EXISTS"):
		return 0, nil
	case c.Accept("DROP", "TABLE"), c.Accept("DROP", "VIEW"):
		c.Accept("IF", "EXISTS")
		if name, more, ok := rest(); ok && more == "" {
			return 0, explain(e.db.Collection(name).Drop(ctx))
		}
	case c.Accept("ALTER", "TABLE"):
		if from, _, ok := rest("RENAME", "TO"); ok {
			return 0, e.rename(ctx, from, s.At(c.Pos).Value())
		}
	case c.Accept("CREATE", "TABLE"):
		if name, query, ok := rest("AS"); ok {
			return e.createAs(ctx, name, query)
		}
	case c.Accept("CREATE", "OR", "REPLACE", "VIEW"):
		if name, query, ok := rest("AS"); ok {
			return 0, e.replaceView(ctx, name, query)
		}
	}
	return 0, errStatement
}

func (e *Engine) rename(ctx context.Context, from, to string) error {
	in := e.db.Name() + "."
	return explain(e.db.Client().Database("admin").RunCommand(ctx, bson.D{
		{Key: "renameCollection", Value: in + from}, {Key: "to", Value: in + to}, majority,
	}).Err())
}

// majority is for the commands to which the driver adds no write concern.
var majority = bson.E{Key: "writeConcern", Value: bson.D{{Key: "w", Value: "majority"}}}

// source returns the command of a query that selects a whole table, once it is known to have its inputs.
func (e *Engine) source(ctx context.Context, query string) (*command, error) {
	table, ok := selected(query)
	if !ok {
		return nil, errStatement
	}
	c, err := commandOf(table)
	if err != nil {
		return nil, err
	}
	return c, e.require(ctx, c)
}

func (e *Engine) replaceView(ctx context.Context, name, query string) error {
	c, err := e.source(ctx, query)
	if err != nil {
		return err
	}
	on, err := e.find(ctx, c.Aggregate)
	if err != nil {
		return err
	}
	if on != nil && on.Options.Collation != nil {
		return fmt.Errorf("a view would ignore the collation of %q, and so give other results than the pipeline: use Replace", c.Aggregate)
	}
	d, err := e.declare(ctx, c)
	if err != nil {
		return err
	}
	if !d.empty() && len(c.Pipeline)+len(c.Columns) > 0 { // a plain view gives way to what it shows
		c.Pipeline = append(c.Pipeline, bson.D{{Key: "$match", Value: d.condition()}})
	}
	found, err := e.find(ctx, name)
	if err != nil {
		return err
	}
	verb := "create"
	if found != nil {
		verb = "collMod" // open cursors read on to their end
	}
	return explain(e.db.RunCommand(ctx, bson.D{
		{Key: verb, Value: name}, {Key: "viewOn", Value: c.Aggregate}, {Key: "pipeline", Value: c.Pipeline}, majority,
	}).Err())
}

func (e *Engine) createAs(ctx context.Context, name, query string) (int64, error) {
	c, err := e.source(ctx, query)
	if err != nil {
		return 0, err
	}
	d, err := e.declare(ctx, c)
	if err != nil {
		return 0, err
	}
	return e.create(ctx, name, d, func() (int64, error) {
		cursor, err := e.db.Collection(c.Aggregate).Aggregate(ctx, append(slices.Clip(c.Pipeline), bson.D{{Key: "$out", Value: name}}))
		if mongo.IsDuplicateKeyError(err) {
			return 0, errors.New(`the pipeline gives two documents the same _id, as $unwind does: end it with {"$unset": "_id"}`)
		}
		if err != nil {
			return 0, err
		}
		// A source may have been dropped before the pipeline came to it.
		if err := errors.Join(cursor.Close(ctx), e.require(ctx, c)); err != nil {
			return 0, err
		}
		return e.db.Collection(name).CountDocuments(ctx, bson.D{})
	})
}

// create makes a collection and fills it. One that could not be filled is dropped.
func (e *Engine) create(ctx context.Context, name string, d declaration, fill func() (int64, error)) (int64, error) {
	found, err := e.find(ctx, name)
	if err != nil {
		return 0, err
	}
	if found != nil {
		return 0, fmt.Errorf("the collection %q exists already", name)
	}
	settings := options.CreateCollection()
	if !d.empty() {
		settings.SetValidator(d.condition()).SetValidationLevel("off")
	}
	if err := e.db.CreateCollection(ctx, name, settings); err != nil {
		return 0, explain(err)
	}
	n, err := fill()
	if err != nil {
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
		defer cancel()
		return 0, errors.Join(explain(err), e.db.Collection(name).Drop(cleanup))
	}
	return n, nil
}

// Load implements [engine.Session]. Lists and structs become arrays and documents.
func (e *Engine) Load(ctx context.Context, table engine.Name, rows array.RecordReader) (int64, error) {
	fields := rows.Schema().Fields()
	types, err := cell.Declare(rows.Schema(), loadType)
	if err != nil {
		return 0, err
	}
	columns := make([]engine.Column, len(fields))
	for i, f := range fields {
		columns[i] = engine.Column{Name: f.Name, Type: types[i]}
		fields[i].Type = cell.Plain(f.Type)
	}
	if err := distinctNames(columns); err != nil {
		return 0, err
	}
	return e.create(ctx, table.Flat(), declaration{columns: columns, madeID: !rows.Schema().HasField(idField)}, func() (n int64, err error) {
		var batch []bson.Raw
		size := 0
		flush := func() error {
			if len(batch) == 0 {
				return nil
			}
			_, err := e.db.Collection(table.Flat()).InsertMany(ctx, batch)
			n += int64(len(batch))
			batch = batch[:0]
			size = 0
			return err
		}
		err = cell.EachRow(rows, func(row []any) error {
			document, err := toDocument(fields, row)
			if err != nil {
				return err
			}
			raw, err := bson.Marshal(document)
			batch = append(batch, raw)
			if size += len(raw); err != nil || size < sqldb.BatchBytes {
				return err
			}
			return flush()
		})
		if err == nil {
			err = flush()
		}
		return n, err
	})
}
