package model

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/hidden"
)

// Engines are a warehouse's databases. The home engine's name is empty.
type Engines struct {
	Home   engine.Home
	Others map[string]engine.Engine
	// Catalogs are the home engine's, folded, the default one first.
	Catalogs []string
}

// ResultSettings returns, by name, the settings of each engine that has some which can change a query's result.
func (e *Engines) ResultSettings() map[string]string {
	all := map[string]string{}
	add := func(name string, db engine.Engine) {
		if db, ok := db.(engine.Configured); ok && db.ResultSettings() != "" {
			all[name] = db.ResultSettings()
		}
	}
	add("", e.Home)
	for name, db := range e.Others {
		add(name, db)
	}
	return all
}

// Get returns the engine of that name.
func (e *Engines) Get(name string) (engine.Engine, error) {
	if name == "" {
		return e.Home, nil
	}
	if other := e.Others[name]; other != nil {
		return other, nil
	}
	return nil, Invalid("unknown engine %q: the warehouse was opened with [%s]", name, strings.Join(slices.Sorted(maps.Keys(e.Others)), ", "))
}

// EnginesOf returns the engines of a *interlace.Warehouse, for the library's own services.
func EnginesOf(warehouse hidden.Holder[*Engines]) *Engines { return *hidden.In(warehouse) }

// Compact has the engines give back the space of deleted rows.
func (e *Engines) Compact(ctx context.Context) error {
	var errs []error
	for _, db := range append(slices.Collect(maps.Values(e.Others)), e.Home) {
		if c, ok := db.(engine.Compactor); ok {
			errs = append(errs, c.Compact(ctx))
		}
	}
	return errors.Join(errs...)
}
