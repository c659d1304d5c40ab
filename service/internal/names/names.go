// Package names compares the full names of models as the registry does.
package names

import (
	"context"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Key is equal for all the spellings of one model's full name.
func Key(name string) string {
	schema, rest, ok := strings.Cut(sqltree.Fold(name), ".")
	if !ok {
		schema, rest = "main", schema
	}
	return schema + "." + strings.ReplaceAll(rest, ".", "__")
}

// Full returns the full name of a namespace's model.
func Full(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "." + name
}

type visibleKey struct{}

// WithVisible marks a request as that of a user from whom some models are hidden.
// The console knows which, and the governor must keep that user's SQL from those of its workspace.
func WithVisible(ctx context.Context, visible func(model string) bool) context.Context {
	return context.WithValue(ctx, visibleKey{}, visible)
}

// Visible reports whether the request's user may know of the model with that full name.
func Visible(ctx context.Context, model string) bool {
	visible, ok := ctx.Value(visibleKey{}).(func(string) bool)
	return !ok || visible(model)
}

// Models returns every registered model by Key, with its full name as its Name.
// Unlike a planner it parses nothing.
func Models(reg *interlace.Registry) map[string]*interlace.Model {
	all := map[string]*interlace.Model{}
	add := func(namespace string, models []interlace.Model) {
		for i := range models {
			m := &models[i]
			m.Name = Full(namespace, m.Name)
			all[Key(m.Name)] = m
		}
	}
	add("", reg.Models())
	for _, namespace := range reg.Namespaces() {
		add(namespace, reg.Namespace(namespace, nil).Models())
	}
	return all
}
