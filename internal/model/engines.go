package model

import (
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
