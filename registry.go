package interlace

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/interlace-go/interlace/dag"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// Registry holds models. They can be registered, replaced and removed at any
// time: a plan works on the registry as it was when planned.
//
// The methods of the embedded Scope act on the root, whose models every
// namespace can read.
type Registry struct {
	*Scope
	// editCount rises with each change, so that whoever runs the models can tell cheaply that there is none.
	editCount

	mu         sync.Mutex
	namespaces map[string]*contents // by folded name; the root is ""
	functions  map[string]model.Function
}

type editCount = hidden.Box[atomic.Uint64]

func (r *Registry) edits() *atomic.Uint64 { return hidden.In[atomic.Uint64](r) }

// NewRegistry returns an empty registry.
func NewRegistry() *Registry {
	r := &Registry{namespaces: map[string]*contents{"": newContents("")}}
	r.Scope = &Scope{reg: r}
	return r
}

// Clone returns a registry with the same contents, on which a change can be
// planned without affecting r.
func (r *Registry) Clone() *Registry {
	r.mu.Lock()
	defer r.mu.Unlock()
	clone := NewRegistry()
	clone.functions = r.functions
	for key, c := range r.namespaces {
		c.freeze() // the two then share what has been compiled of it
		own := *c
		own.models = maps.Clone(c.models)
		own.macros = maps.Clone(c.macros)
		clone.namespaces[key] = &own
	}
	return clone
}

// Namespace returns the scope for one tenant. Its models publish in the schema
// of that name, and read the namespace's models first, then the root's.
//
// The registry holds a namespace from its first successful Register or Set, and
// a plan leaves alone those that it does not hold. That call also refuses a name
// that cannot work. Params, unless nil, replace the namespace's earlier ones;
// those come back if the first change through the Scope fails.
func (r *Registry) Namespace(name string, params Params) *Scope {
	s := &Scope{reg: r, name: name, named: true, params: model.CloneParams(params)}
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.namespaces[sqltree.Fold(name)]; c != nil && name != "" && c.name == name && params != nil {
		r.edits().Add(1)
		s.replaced = new(c.params)
		c.params, c.paramsFrom, c.frozen = s.params, s, nil
	}
	return s
}

// SelectNamespace returns the selector of a namespace's models, for
// [PlanOptions.Select]. It is safe whatever the name holds.
func SelectNamespace(name string) string {
	return dag.Selector{Method: dag.ByNamespace, Value: name}.String()
}

// Namespaces returns the names of the namespaces that the registry holds, sorted.
func (r *Registry) Namespaces() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var names []string
	for key, c := range r.namespaces {
		if key != "" {
			names = append(names, c.name)
		}
	}
	slices.Sort(names)
	return names
}

// RemoveNamespace forgets a namespace. What it published stays until
// [Warehouse.DropNamespace].
func (r *Registry) RemoveNamespace(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c := r.namespaces[sqltree.Fold(name)]; c != nil && name != "" && c.name == name {
		r.edits().Add(1)
		delete(r.namespaces, sqltree.Fold(name))
	}
}

// DefineFunction makes a Go function callable from SQL models, in place of any
// of the same name.
func (r *Registry) DefineFunction(f Function) error {
	fn, err := model.NewFunction(engine.Function{Name: f.Name, Func: f.Func, Volatile: f.Volatile}, f.Version)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	functions := map[string]model.Function{} // snapshots share the old map
	maps.Copy(functions, r.functions)
	functions[sqltree.Fold(f.Name)] = fn
	r.edits().Add(1)
	r.functions, r.namespaces[""].frozen = functions, nil
	return nil
}

// snapshot returns the registry's contents, sharing every scope that has not
// changed with the previous snapshot, so that it need not be compiled again.
func (r *Registry) snapshot() model.Snapshot {
	r.mu.Lock()
	defer r.mu.Unlock()
	snap := model.Snapshot{Namespaces: make([]*model.Scope, 0, len(r.namespaces)), Functions: r.functions}
	for key, c := range r.namespaces {
		if key == "" {
			snap.Root = c.freeze()
		} else {
			snap.Namespaces = append(snap.Namespaces, c.freeze())
		}
	}
	slices.SortFunc(snap.Namespaces, func(a, b *model.Scope) int { return strings.Compare(a.Key, b.Key) })
	return snap
}

// open returns the contents of s, which are new if the registry does not hold
// it yet. The caller holds r.mu.
func (r *Registry) open(s *Scope) (*contents, error) {
	if !s.named {
		return r.namespaces[""], nil
	}
	if err := model.CheckNamespace(s.name); err != nil {
		return nil, err
	}
	key := sqltree.Fold(s.name)
	if c := r.namespaces[key]; c != nil {
		if c.name != s.name {
			return nil, fmt.Errorf("%w: namespace %q differs from %q only in case", ErrDuplicate, s.name, c.name)
		}
		return c, nil
	}
	if r.namespaces[""].freeze().Schemas[key] {
		return nil, model.Invalid("namespace %q is also the schema of root models: rename one of them", s.name)
	}
	c := newContents(s.name)
	c.params = s.params
	return c, nil
}
