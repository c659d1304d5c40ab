// Package compile turns a registry's definitions into a graph: it parses SQL,
// expands macros, resolves names and computes fingerprints. It also renders a
// model's SQL against whatever tables its caller chooses.
package compile

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
)

// Config is what a Compiler works with.
type Config struct {
	Engines *model.Engines
	Store   *state.Store
	// Parser returns the default dialect's parser, and Parsers holds the others.
	Parser  func(context.Context) (sqltree.Parser, error)
	Parsers map[sqltree.Dialect]sqltree.Parser
	// Dir is absolute, or empty to leave relative paths alone.
	Dir string
	// InheritedSettings are each engine's that fingerprints leave out.
	InheritedSettings map[string]string
}

// Compiler compiles again only the scopes that have changed since its last call.
type Compiler struct {
	cfg      Config
	analyses analyses

	mu    sync.Mutex
	units map[*model.Scope]*Unit
}

// New returns a Compiler.
func New(cfg Config) *Compiler {
	return &Compiler{cfg: cfg, analyses: analyses{version: buildVersion()}}
}

// Compile returns the graph of a snapshot. A broken model is a node with a
// Fault, and no error here.
func (c *Compiler) Compile(ctx context.Context, snap model.Snapshot) (*Graph, error) {
	if err := c.loadCache(ctx); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	units := make(map[*model.Scope]*Unit, len(snap.Namespaces)+1)
	g := &Graph{byKey: make(map[string]*Unit, len(snap.Namespaces))}
	var fresh []*Unit
	var root *Unit
	for _, scope := range append([]*model.Scope{snap.Root}, snap.Namespaces...) {
		u := c.units[scope]
		if u == nil || u.root != root {
			u = c.newUnit(scope, root, snap.Functions)
			fresh = append(fresh, u)
		}
		if root == nil {
			root = u
		} else {
			g.byKey[scope.Key] = u
		}
		units[scope] = u
		g.Units = append(g.Units, u)
	}
	if len(fresh) > 0 && fresh[0] == root {
		if err := c.define(ctx, snap.Functions); err != nil {
			return nil, err
		}
	}
	if err := c.link(ctx, fresh); err != nil {
		return nil, err
	}
	c.units = units
	return g, nil
}

// link resolves every new node, on all cores, and then orders each unit.
func (c *Compiler) link(ctx context.Context, units []*Unit) error {
	group, gctx := errgroup.WithContext(ctx)
	group.SetLimit(48 * runtime.GOMAXPROCS(0)) // the parser batches those that wait together
	for _, u := range units {
		for _, n := range u.Nodes {
			group.Go(func() error { return c.resolve(gctx, n) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, u := range units {
		c.linkDeliveries(u)
		u.order()
		if u.root == nil {
			u.markRollups()
		}
		for _, n := range u.Nodes {
			n.seal(c.cfg.InheritedSettings[n.Engine])
		}
	}
	return ctx.Err()
}

func (c *Compiler) define(ctx context.Context, functions map[string]model.Function) error {
	for _, e := range append(slices.Collect(maps.Values(c.cfg.Engines.Others)), c.cfg.Engines.Home) {
		host, ok := e.(engine.FunctionHost)
		if !ok {
			continue
		}
		for _, f := range functions {
			if err := host.Define(ctx, f.Function); err != nil {
				return model.Invalid("function %s: %w", f.Macro.Name, err)
			}
		}
	}
	return nil
}

// macroSet is the macros that a scope sees. Equal sets have equal hashes.
type macroSet struct {
	byName map[string]sqltree.Macro
	hash   string
	// stable holds the engine's names for the Go functions that are not volatile.
	stable map[string]bool
}

func newMacroSet(parent *macroSet, macros map[string]sqltree.Macro, functions map[string]model.Function) *macroSet {
	if parent != nil && len(macros) == 0 {
		return parent
	}
	set := &macroSet{byName: map[string]sqltree.Macro{}, stable: map[string]bool{}}
	for name, f := range functions {
		set.byName[name], set.stable[f.Name] = f.Macro, !f.Volatile
	}
	if parent != nil {
		maps.Copy(set.byName, parent.byName)
	}
	maps.Copy(set.byName, macros)
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(set.byName)) {
		m := set.byName[name]
		parts = append(parts, name, fmt.Sprintf("%q", m.Params), m.Body, m.Returns)
	}
	set.hash = fingerprint.Strings(parts...)
	return set
}
