// Package mongodb runs aggregation pipelines as models.
//
// A model's text is an aggregate command in Extended JSON, and its Dialect is [Pipeline]:
//
//	{"aggregate": "orders", "pipeline": [{"$match": {"total": {"$gte": $least}}}]}
//
// Its result is written to a new collection, checked, and published as a view.
// A collection that it names, also in $lookup, $graphLookup and $unionWith, is
// the model of that name if there is one, and must exist otherwise. Outside
// quotes, $name is a param, and -- starts a comment.
//
// Everything lies in one database, where the view of main.orders is "orders"
// and that of staging.orders is "staging.orders".
//
// # Documents as rows
//
// Each top-level field is a column, and is NULL where a document lacks it.
//
//	int, long            BIGINT
//	those and double     DOUBLE
//	those and decimal    DECIMAL(38,9)
//	string, objectId     VARCHAR
//	bool                 BOOLEAN
//	date                 TIMESTAMP WITH TIME ZONE
//	binData              BLOB
//	anything else        JSON, in the relaxed extended form
//
// Reading fails on a value that its column would round, and on a field whose
// values fit no one line of that table. Model.Columns can give a field another
// type, such as DECIMAL(12,2), DATE or JSON, and makes it a column even if no
// document has it. An _id that the pipeline removes is no column, though the server stores one.
//
// Checks and probes are SQL in the default dialect. They run in this process,
// in a temporary DuckDB file, on a copy of the collections that they name.
package mongodb

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Config says where the database is. Give it a DSN or a Client.
type Config struct {
	// DSN is mongodb://user:password@host:27017/database.
	DSN string
	// Client is the host's own, which Close leaves connected.
	Client *mongo.Client
	// Database holds the sources and the models. Empty means the one in the DSN.
	Database string

	_ [0]func() // not comparable, so that it can gain a field of any type
}

// Engine is a MongoDB database.
type Engine struct {
	db       *mongo.Database
	borrowed bool
}

var (
	_ engine.Engine      = (*Engine)(nil)
	_ engine.Interpreter = (*Engine)(nil)
)

var dialect = &engine.Dialect{
	SQL:            sqltree.DuckDB,
	RebuildsOnly:   true,
	OneSchema:      true,
	MaxName:        90, // a database, a schema and a table share 255 bytes
	LateViews:      true,
	NoViewComments: true,
	Update:         engine.UpdateNone,
	Spelling: engine.Spelling{
		Rename: func(from, to engine.Name) string {
			return "ALTER TABLE " + sqltree.DuckDB.Quote(from.Flat()) + " RENAME TO " + sqltree.DuckDB.Quote(to.Flat())
		},
	},
}

var errDSN = errors.New("mongodb: the DSN is not valid; write mongodb://user:password@host:27017/database")

// Open connects to the database.
func Open(ctx context.Context, cfg Config) (*Engine, error) {
	if (cfg.DSN == "") == (cfg.Client == nil) {
		return nil, errors.New("mongodb: give either a DSN or a Client")
	}
	if cfg.DSN != "" {
		address, err := connstring.ParseAndValidate(cfg.DSN)
		if err != nil {
			return nil, errDSN // the driver's error may repeat the password
		}
		cfg.Database = cmp.Or(cfg.Database, address.Database)
	}
	if cfg.Database == "" {
		return nil, errors.New("mongodb: name a database, in the DSN or as Database")
	}
	client := cfg.Client
	if client == nil {
		var err error
		if client, err = mongo.Connect(options.Client().ApplyURI(cfg.DSN)); err != nil {
			return nil, errDSN
		}
	}
	// A secondary may not yet have the collection that was just built, and would give no rows.
	settings := options.Database().SetReadPreference(readpref.Primary()).SetWriteConcern(writeconcern.Majority())
	e := &Engine{db: client.Database(cfg.Database, settings), borrowed: cfg.Client != nil}
	if _, err := e.find(ctx, standIn); err != nil {
		return nil, errors.Join(sqldb.ConnectError(ctx, "mongodb", err, refusal(err)), e.Close())
	}
	return e, nil
}

func refusal(err error) string {
	if refused, ok := errors.AsType[mongo.CommandError](err); ok && refused.Code != 0 {
		return fmt.Sprintf("the server refused (%s)", refused.Name)
	}
	if mongo.IsTimeout(err) {
		return "no primary answered in time"
	}
	return "the server refused; check the user, the password and the name of the database"
}

// Dialect implements [engine.Session].
func (*Engine) Dialect() *engine.Dialect { return dialect }

// Close implements [engine.Engine].
func (e *Engine) Close() error {
	if e.borrowed {
		return nil
	}
	if err := e.db.Client().Disconnect(context.Background()); !errors.Is(err, mongo.ErrClientDisconnected) {
		return err
	}
	return nil
}

// explain turns the server's complaint into an *engine.Error.
func explain(err error) error {
	if failed, ok := errors.AsType[mongo.CommandError](err); ok && failed.Code != 0 {
		return &engine.Error{Offset: -1, Message: failed.Message, Err: err}
	}
	return err
}
