package interlace

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Scope is where models are registered: the root of a [Registry], or one of
// its namespaces. Each change takes effect whole or not at all.
type Scope struct {
	reg    *Registry
	name   string
	named  bool
	params Params
	// replaced are the params that Namespace put params in place of, until a
	// change through this Scope has succeeded. Registry.mu guards it.
	replaced *Params
}

// Register adds models. A name that is taken gives [ErrDuplicate].
func (s *Scope) Register(models ...Model) error { return s.put(models, refuseDuplicates) }

// Replace adds models, in place of any of the same names.
func (s *Scope) Replace(models ...Model) error { return s.put(models, replaceDuplicates) }

// Set makes these the scope's only models.
func (s *Scope) Set(models ...Model) error { return s.put(models, replaceAll) }

// Remove takes models out, so that the next apply drops their views. A name
// that is not registered gives [ErrNotFound].
func (s *Scope) Remove(names ...string) error {
	return s.edit(func(c *contents) error {
		for _, name := range names {
			if _, ok := c.models[model.Key(s.name, name)]; !ok {
				return fmt.Errorf("model %q: %w", name, ErrNotFound)
			}
		}
		for _, name := range names {
			delete(c.models, model.Key(s.name, name))
		}
		return nil
	})
}

// Models returns the scope's own models as they were registered, by name. The
// caller must not change their slices and maps.
func (s *Scope) Models() []Model {
	s.reg.mu.Lock()
	defer s.reg.mu.Unlock()
	c := s.reg.namespaces[sqltree.Fold(s.name)]
	if c == nil || c.name != s.name || (s.named && s.name == "") {
		return nil
	}
	out := make([]Model, 0, len(c.models))
	for _, key := range slices.Sorted(maps.Keys(c.models)) {
		out = append(out, c.models[key].Registered)
	}
	return out
}

// Model returns one of the scope's own models, as [Scope.Models] would.
func (s *Scope) Model(name string) (Model, bool) {
	s.reg.mu.Lock()
	defer s.reg.mu.Unlock()
	c := s.reg.namespaces[sqltree.Fold(s.name)]
	if c == nil || c.name != s.name || (s.named && s.name == "") {
		return Model{}, false
	}
	d, ok := c.models[model.Key(s.name, name)]
	if !ok {
		return Model{}, false
	}
	return d.Registered, true
}

// DefineMacros adds the scalar macros in sql, a series of CREATE MACRO
// statements, in place of any of the same names. Calls are expanded before a
// model is fingerprinted, so an edit rebuilds the callers. A namespace sees its
// own macros first, then the root's.
func (s *Scope) DefineMacros(sql string) error {
	macros, err := sqltree.ParseMacros(sql)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	added := make(map[string]sqltree.Macro, len(macros))
	for _, m := range macros {
		if _, twice := added[sqltree.Fold(m.Name)]; twice {
			return fmt.Errorf("%w: macro %q is defined twice", ErrDuplicate, m.Name)
		}
		added[sqltree.Fold(m.Name)] = m
	}
	return s.edit(func(c *contents) error {
		maps.Copy(c.macros, added)
		return nil
	})
}

// RemoveMacros takes macros out. It passes over a name that is not defined.
func (s *Scope) RemoveMacros(names ...string) error {
	return s.edit(func(c *contents) error {
		for _, name := range names {
			delete(c.macros, sqltree.Fold(name))
		}
		return nil
	})
}

// Spare tells plans that the scope does not hold all of the project's models in
// these schemas, so that those it lacks stay published. Each call replaces the last.
func (s *Scope) Spare(schemas ...string) error {
	partial := make([]string, len(schemas))
	for i, schema := range schemas {
		partial[i] = sqltree.Fold(schema)
	}
	return s.edit(func(c *contents) error {
		c.partial = partial
		return nil
	})
}

// Confine makes the scope that of a target other than production. In prod it
// then changes only the models of one schema, or with "" none. It reads the
// others as they are, and a plan that would change one fails. Its hooks run as
// in a sandbox of the target's name. An empty target ends the confinement.
func (s *Scope) Confine(target, schema string) error {
	return s.edit(func(c *contents) error {
		c.confinement = model.Confinement{Target: sqltree.Fold(target), Schema: sqltree.Fold(schema)}
		return nil
	})
}

type putMode int

const (
	refuseDuplicates putMode = iota
	replaceDuplicates
	replaceAll
)

func (s *Scope) put(models []Model, mode putMode) error {
	var errs []error
	added := make(map[string]*model.Def, len(models))
	for _, m := range models {
		d, err := model.New(s.name, m)
		if err != nil {
			errs = append(errs, d.Fail(err))
		} else if _, twice := added[d.Key]; twice {
			errs = append(errs, d.Fail(fmt.Errorf("%w: two models publish as %s", ErrDuplicate, d.View)))
		}
		added[d.Key] = d
	}
	return s.edit(func(c *contents) error {
		if len(errs) > 0 {
			return errors.Join(errs...)
		}
		if err := s.conflicts(c, added, mode); err != nil {
			return err
		}
		if mode == replaceAll {
			clear(c.models)
		}
		maps.Copy(c.models, added)
		c.whole = c.whole || len(added) > 0
		return nil
	})
}

func (s *Scope) conflicts(c *contents, added map[string]*model.Def, mode putMode) error {
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(added)) {
		d := added[key]
		if _, taken := c.models[key]; taken && mode == refuseDuplicates {
			errs = append(errs, d.Fail(fmt.Errorf("%w: use Replace to change a model", ErrDuplicate)))
		}
		if !s.named && s.reg.namespaces[sqltree.Fold(d.View.Schema)] != nil {
			errs = append(errs, d.Fail(model.Invalid("its schema %q is a namespace: rename one of them", d.View.Schema)))
		}
	}
	return errors.Join(errs...)
}

func (s *Scope) edit(change func(*contents) error) error {
	s.reg.mu.Lock()
	defer s.reg.mu.Unlock()
	s.reg.edits().Add(1)
	c, err := s.reg.open(s)
	if err == nil {
		err = change(c)
	}
	if err == nil {
		c.frozen = nil
		s.reg.namespaces[sqltree.Fold(s.name)] = c
	} else if c != nil && s.replaced != nil && c.paramsFrom == s {
		c.params, c.frozen = *s.replaced, nil
	}
	if err == nil && c.paramsFrom == s {
		c.params, s.replaced = s.params, nil
	}
	return err
}

// contents is what a scope holds. Registry.mu guards it.
type contents struct {
	name   string
	params Params
	// paramsFrom is the Scope that gave them last.
	paramsFrom  *Scope
	models      map[string]*model.Def
	macros      map[string]sqltree.Macro
	partial     []string
	confinement model.Confinement
	// whole is false until the scope has had a model: it may still be loading,
	// so the models that it lacks stay published.
	whole  bool
	frozen *model.Scope
}

func newContents(name string) *contents {
	return &contents{name: name, models: map[string]*model.Def{}, macros: map[string]sqltree.Macro{}}
}

func (c *contents) freeze() *model.Scope {
	if c.frozen == nil {
		c.frozen = model.NewScope(c.name, c.params, slices.Collect(maps.Values(c.models)), maps.Clone(c.macros))
		c.frozen.Whole, c.frozen.Partial = c.whole, c.partial
		c.frozen.Confinement = c.confinement
	}
	return c.frozen
}
