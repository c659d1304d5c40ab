package mongodb_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/mongodb"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/relation"
)

// rig is a warehouse with a MongoDB engine named docs, and the application's own handle on that database.
type rig struct {
	*testing.T
	db *mongo.Database
	wh *interlace.Warehouse
}

func newRig(t *testing.T) *rig {
	dsn, db := testserver.MongoDB(t)
	r := &rig{T: t, db: db}
	server, err := mongodb.Open(t.Context(), mongodb.Config{DSN: dsn})
	r.ok(err)
	t.Cleanup(func() { r.ok(server.Close()) })
	r.wh, err = interlace.Open(t.Context(), interlace.Config{Engines: map[string]engine.Engine{"docs": server}, Logger: slog.New(slog.DiscardHandler)})
	r.ok(err)
	t.Cleanup(func() { r.ok(r.wh.Close()) })
	return r
}

func pipeline(name, source, stages string, columns ...interlace.Column) interlace.Model {
	return interlace.Model{Name: name, Engine: "docs", Dialect: mongodb.Pipeline, Columns: columns,
		SQL: `{"aggregate": "` + source + `", "pipeline": [` + stages + `]}`}
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fails(err error, says string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), says) {
		r.Errorf("got error %v, want one that says %q", err, says)
	}
}

func (r *rig) insert(collection string, documents ...string) {
	r.Helper()
	for _, text := range documents {
		var document bson.D
		r.ok(bson.UnmarshalExtJSON([]byte(text), false, &document))
		_, err := r.db.Collection(collection).InsertOne(r.Context(), document)
		r.ok(err)
	}
}

func (r *rig) registry(models ...interlace.Model) *interlace.Registry {
	r.Helper()
	reg := interlace.NewRegistry()
	r.ok(reg.Register(models...))
	return reg
}

func (r *rig) build(reg *interlace.Registry) *interlace.Result {
	r.Helper()
	result, err := r.wh.Build(r.Context(), reg)
	r.ok(err)
	return result
}

func (r *rig) tryBuild(models ...interlace.Model) error {
	_, err := r.wh.Build(r.Context(), r.registry(models...))
	return err
}

// rows returns a model's rows, sorted and joined by semicolons.
func (r *rig) rows(model string) (string, error) {
	rel, err := r.wh.Read(r.Context(), interlace.Prod, model)
	if err != nil {
		return "", err
	}
	defer rel.Close()
	var rows []string
	for row, err := range relation.Values(r.Context(), rel) {
		if err != nil {
			return "", err
		}
		rows = append(rows, strings.TrimSpace(fmt.Sprintln(row...)))
	}
	slices.Sort(rows)
	return strings.Join(rows, "; "), nil
}

func (r *rig) want(model, want string) {
	r.Helper()
	if got, err := r.rows(model); err != nil || got != want {
		r.Errorf("%s: got %q, %v; want %q", model, got, err, want)
	}
}

func (r *rig) collections() string {
	r.Helper()
	names, err := r.db.ListCollectionNames(r.Context(), bson.D{{Key: "name", Value: bson.M{"$ne": "system.views"}}})
	r.ok(err)
	for i, name := range names {
		if strings.HasPrefix(name, "interlace__") {
			names[i] = "+" + strings.Split(strings.SplitN(name, ".", 2)[1], "__")[0]
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}
