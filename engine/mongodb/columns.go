package mongodb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/sqltree"
)

const (
	idField   = "_id"
	maxFields = 10_000
)

// table is the documents of a command, seen as rows.
type table struct {
	*command
	columns []engine.Column
	types   []columnType
	schema  *arrow.Schema
	index   map[string]int
	// unreadable is why the documents cannot become rows. Pipelines can read them all the same.
	unreadable error
}

// field is what the documents hold under one name.
type field struct {
	name string
	// position is the earliest that it has in a document.
	position int
	// kinds are the names of its values' BSON types, but for null.
	kinds []string
}

// byShape groups documents by the names and types of their fields.
var byShape = bson.D{{Key: "$group", Value: bson.M{"_id": bson.M{"$map": bson.M{
	"input": bson.M{"$objectToArray": "$$ROOT"},
	"in":    bson.A{"$$this.k", bson.M{"$type": "$$this.v"}},
}}}}}

// fields looks at every document, since a sample would miss the rare field or type.
func (e *Engine) fields(ctx context.Context, c *command) ([]*field, error) {
	cursor, err := e.db.Collection(c.Aggregate).Aggregate(ctx, append(slices.Clip(c.Pipeline), byShape))
	if err != nil {
		return nil, err
	}
	defer func() { _ = cursor.Close(context.WithoutCancel(ctx)) }() // the server ends an idle cursor by itself
	byName := map[string]*field{}
	for cursor.Next(ctx) {
		var group struct {
			Shape [][2]string `bson:"_id"`
		}
		if err := cursor.Decode(&group); err != nil {
			return nil, err
		}
		for i, pair := range group.Shape {
			name, kind := pair[0], pair[1]
			f := cmp.Or(byName[name], &field{name: name, position: i})
			f.position = min(f.position, i)
			if kind != "null" && kind != "undefined" && !slices.Contains(f.kinds, kind) {
				f.kinds = append(f.kinds, kind)
				slices.Sort(f.kinds)
			}
			byName[name] = f
		}
		if len(byName) > maxFields {
			return nil, fmt.Errorf("the documents have more than %d different fields: nest them under one", maxFields)
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b *field) int {
		return cmp.Or(a.position-b.position, strings.Compare(a.name, b.name))
	}), cursor.Err()
}

// survey gives a command's result its columns: the declared ones, and then the other fields.
func (e *Engine) survey(ctx context.Context, c *command, d declaration) (*table, error) {
	fields, err := e.fields(ctx, c)
	if err != nil {
		return nil, explain(err)
	}
	t := &table{command: c, index: map[string]int{}}
	for _, declared := range d.columns {
		i := slices.IndexFunc(fields, func(f *field) bool { return f.name == declared.Name })
		if i < 0 {
			i = slices.IndexFunc(fields, func(f *field) bool { return sqltree.Fold(f.name) == sqltree.Fold(declared.Name) })
		}
		f := &field{name: declared.Name}
		if i >= 0 {
			f = fields[i]
			fields = slices.Delete(fields, i, i+1)
		}
		typ, typed := typeNamed(declared.Type)
		if !typed {
			typ = t.infer(f)
		} else if !typ.holds(f.kinds...) {
			return nil, fmt.Errorf("the field %q is declared as %s, but holds %s: convert it in the pipeline", f.name, declared.Type, strings.Join(f.kinds, " and "))
		}
		t.add(f.name, typ)
	}
	for _, f := range fields {
		if f.name != idField || !d.madeID {
			t.add(f.name, t.infer(f))
		}
	}
	if len(t.columns) == 0 {
		t.add(idField, t.infer(&field{}))
	}
	t.unreadable = cmp.Or(t.unreadable, distinctNames(t.columns))
	arrowFields := make([]arrow.Field, len(t.columns))
	for i, column := range t.columns {
		arrowFields[i] = arrow.Field{Name: column.Name, Type: t.types[i].arrow, Nullable: true}
	}
	t.schema = arrow.NewSchema(arrowFields, nil)
	return t, nil
}

func (t *table) add(name string, typ columnType) {
	t.index[name] = len(t.columns)
	t.columns = append(t.columns, engine.Column{Name: name, Type: typ.name})
	t.types = append(t.types, typ)
}

// infer returns the first type that holds a field. If one odd value made JSON of
// the rest, comparisons with them would silently fail, so that is left to the user.
func (t *table) infer(f *field) columnType {
	for _, typ := range inferred {
		if typ.holds(f.kinds...) {
			return typ
		}
	}
	for _, kind := range f.kinds {
		if slices.ContainsFunc(inferred, func(typ columnType) bool { return typ.holds(kind) }) {
			t.unreadable = cmp.Or(t.unreadable, fmt.Errorf("the field %q holds %s: convert it in the pipeline, or declare the column as JSON",
				f.name, strings.Join(f.kinds, " and ")))
		}
	}
	return jsonType
}

func distinctNames(columns []engine.Column) error {
	seen := map[string]string{}
	for _, c := range columns {
		if other, taken := seen[sqltree.Fold(c.Name)]; taken {
			return fmt.Errorf("%q and %q would be one column: rename one of them", other, c.Name)
		}
		seen[sqltree.Fold(c.Name)] = c.Name
	}
	return nil
}

// declarationTitle marks a JSON schema that requires nothing, and only carries declared columns.
const declarationTitle = "Interlace's columns"

// madeIDNote is the description of a declaration whose documents have no _id of their own.
const madeIDNote = "_id is no column"

// declaration is what is stored with a collection or a view about its columns.
type declaration struct {
	columns []engine.Column
	madeID  bool
}

func (e *Engine) declare(ctx context.Context, c *command) (declaration, error) {
	lacks, err := e.lacksID(ctx, c)
	return declaration{columns: c.Columns, madeID: lacks}, err
}

func (d declaration) empty() bool { return len(d.columns) == 0 && !d.madeID }

// condition is met by every document. It is kept as a collection's validator, or as a view's last stage.
func (d declaration) condition() bson.D {
	described := bson.D{}
	for _, c := range d.columns {
		described = append(described, bson.E{Key: c.Name, Value: bson.D{{Key: "description", Value: c.Type}}})
	}
	schema := bson.D{{Key: "title", Value: declarationTitle}, {Key: "properties", Value: described}}
	if d.madeID {
		schema = append(schema, bson.E{Key: "description", Value: madeIDNote})
	}
	return bson.D{{Key: "$jsonSchema", Value: schema}}
}

// declared returns an entry's declaration, if it has one.
func (e *entry) declared() (d declaration) {
	condition := e.Options.Validator
	if stages := e.Options.Pipeline; len(stages) > 0 {
		condition = member[bson.D](stages[len(stages)-1], "$match")
	}
	schema := member[bson.D](condition, "$jsonSchema")
	if member[string](schema, "title") != declarationTitle {
		return d
	}
	for _, property := range member[bson.D](schema, "properties") {
		described, _ := property.Value.(bson.D)
		d.columns = append(d.columns, engine.Column{Name: property.Key, Type: member[string](described, "description")})
	}
	d.madeID = member[string](schema, "description") == madeIDNote
	return d
}

// member returns a document's value, or zero if it has none of that key and type.
func member[T any](document bson.D, key string) (value T) {
	if i := slices.IndexFunc(document, func(f bson.E) bool { return f.Key == key }); i >= 0 {
		value, _ = document[i].Value.(T)
	}
	return value
}
