package mongodb

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/internal/sqldb"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/suggest"
)

// entry is a collection or a view, as the server lists it.
type entry struct {
	Name    string `bson:"name"`
	Type    string `bson:"type"`
	Options struct {
		ViewOn    string   `bson:"viewOn"`
		Pipeline  []bson.D `bson:"pipeline"`
		Validator bson.D   `bson:"validator"`
		Collation bson.D   `bson:"collation"`
	} `bson:"options"`
}

func (e *entry) isView() bool { return e.Type == "view" }

// list returns the entries whose name matches a string or a regular expression.
func (e *Engine) list(ctx context.Context, name any) (entries []entry, err error) {
	cursor, err := e.db.ListCollections(ctx, bson.D{{Key: "name", Value: name}})
	if err == nil {
		err = cursor.All(ctx, &entries)
	}
	return entries, err
}

// find returns nil if nothing has the name.
func (e *Engine) find(ctx context.Context, name string) (*entry, error) {
	entries, err := e.list(ctx, name)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	return &entries[0], nil
}

// require fails if a command reads, through views or not, a collection that is missing
// and not among known. The server would take it for an empty one.
func (e *Engine) require(ctx context.Context, c *command, known ...string) error {
	var names []string
	add := func(name string) string {
		if !slices.Contains(names, name) && !slices.Contains(known, name) {
			names = append(names, name)
		}
		return name
	}
	c.walk(add)
	for i := 0; i < len(names); i++ {
		found, err := e.find(ctx, names[i])
		switch {
		case err != nil:
			return err
		case found == nil:
			return e.missing(ctx, names[i])
		case found.isView():
			view := command{Aggregate: found.Options.ViewOn, Pipeline: found.Options.Pipeline}
			view.walk(add)
		}
	}
	return nil
}

func (e *Engine) missing(ctx context.Context, name string) error {
	others, err := e.db.ListCollectionNames(ctx, bson.D{})
	if err != nil {
		return err
	}
	message := fmt.Sprintf("the collection %q does not exist in the database %s", name, e.db.Name())
	if near := suggest.Nearest(name, others); near != "" {
		message += ": did you mean " + near + "?"
	}
	return &engine.Error{Offset: -1, Message: message}
}

// Relations implements [engine.Session].
func (e *Engine) Relations(ctx context.Context, catalog, schema string, tables ...string) ([]engine.Relation, error) {
	prefix := engine.Name{Catalog: catalog, Schema: schema}.Flat()
	entries, err := e.list(ctx, bson.Regex{Pattern: "^" + regexp.QuoteMeta(prefix) + "[^.]+$"})
	wanted := map[string]bool{}
	for _, table := range tables {
		wanted[sqltree.Fold(table)] = true
	}
	var relations []engine.Relation
	for _, found := range entries {
		if table := strings.TrimPrefix(found.Name, prefix); len(tables) == 0 || wanted[sqltree.Fold(table)] {
			relations = append(relations, engine.Relation{Name: engine.Name{Catalog: catalog, Schema: schema, Table: table}, IsView: found.isView()})
		}
	}
	return relations, err
}

// Publish implements [engine.Engine]. Each view moves in one step, but one after
// another. Nothing changes unless every target exists.
func (e *Engine) Publish(ctx context.Context, tx engine.Tx, views []engine.View) error {
	return sqldb.ReplaceViews(ctx, tx, views, func(name string) string { return name })
}
