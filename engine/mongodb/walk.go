package mongodb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
)

// volatiles can give other results from the same documents.
var volatiles = []string{
	"$$NOW", "$$CLUSTER_TIME", "$$USER_ROLES", "$currentDate", "$rand", "$sample", "$sampleRate", "$createUUID", "$createObjectId",
	"$function", "$accumulator", "$where", "$collStats", "$indexStats", "$planCacheStats", "$search", "$searchMeta", "$vectorSearch",
}

// walker visits a command at every depth, so that no stage that nests pipelines needs to be known.
type walker struct {
	// rename is given each collection that is read, and returns what to read in its place.
	rename   func(string) string
	volatile string
	err      error
}

func (c *command) walk(rename func(string) string) *walker {
	w := &walker{rename: rename}
	c.Aggregate = w.collection("aggregate", c.Aggregate)
	for _, stage := range c.Pipeline {
		w.value(stage)
	}
	return w
}

func (w *walker) value(v any) {
	switch v := v.(type) {
	case string:
		if variable, _, _ := strings.Cut(v, "."); strings.HasPrefix(variable, "$$") {
			w.note(variable)
		}
	case bson.A:
		for _, item := range v {
			w.value(item)
		}
	case bson.D:
		for i := range v {
			w.field(&v[i])
		}
	}
}

func (w *walker) note(name string) {
	if slices.Contains(volatiles, name) {
		w.volatile = cmp.Or(w.volatile, name)
	}
}

func (w *walker) field(f *bson.E) {
	w.note(f.Key)
	switch f.Key {
	case "$literal":
		return
	case "$out", "$merge", "$changeStream":
		w.err = cmp.Or(w.err, fmt.Errorf("a model's pipeline only reads what is there, so it cannot have %s", f.Key))
	case "$lookup", "$graphLookup", "$unionWith":
		arguments, ok := f.Value.(bson.D)
		if !ok {
			f.Value = w.collection(f.Key, f.Value)
		}
		for i, argument := range arguments {
			switch argument.Key {
			case "from", "coll":
				arguments[i].Value = w.collection(f.Key, argument.Value)
			case "db":
				w.collection(f.Key, nil)
			}
		}
	}
	w.value(f.Value)
}

func (w *walker) collection(stage string, v any) string {
	name, _ := v.(string)
	if name == "" {
		w.err = cmp.Or(w.err, fmt.Errorf("%s must name a collection of the same database, as a plain string", stage))
		return ""
	}
	return w.rename(name)
}
