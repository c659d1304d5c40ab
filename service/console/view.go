package console

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/names"
)

// look works out which models the user can see.
func (r *request) look() (err error) {
	if r.Visible == nil && slices.ContainsFunc(r.reg.Namespaces(), r.foreign) {
		r.opts.Logger.ErrorContext(r.ctx, "console: the registry has namespaces, so Authorize must set Access.Visible; console.Everything shows them all")
		return fault.New(govern.ErrForbidden, "this console has not been told whose models %s may see; the server's log says more", r.User)
	}
	r.saved, r.layers = map[string]*govern.Saved{}, r.opts.Layers
	if g := r.opts.Governor; g != nil {
		list, err := g.List(r.ctx, r.User)
		if err != nil && !errors.Is(err, govern.ErrForbidden) {
			return err
		}
		for i, s := range list {
			if s.Model != "" {
				r.saved[names.Key(s.Model)] = &list[i]
			}
		}
		if r.layers, err = g.Layers(r.ctx); err != nil {
			return err
		}
	}
	r.models = names.Models(r.reg)
	r.hidden = map[string]*interlace.Model{}
	for key, m := range r.models {
		if !r.visible(m.Name) || r.saved[key] == nil && slices.Contains(m.Tags, govern.Tag) {
			r.hide(key, m)
		}
	}
	return nil
}

// foreign reports whether a namespace may be another tenant's.
func (c *console) foreign(namespace string) bool {
	return c.opts.Governor == nil || c.opts.Governor.Namespace() != namespace
}

func (r *request) visible(model string) bool { return r.Visible == nil || r.Visible(model) }

func (r *request) sees(model string) bool { return r.models[names.Key(model)] != nil }

// seen returns those of the models that the user can see.
func (r *request) seen(models []string) []string {
	return slices.DeleteFunc(append([]string{}, models...), func(name string) bool { return !r.sees(name) })
}

func (r *request) find(model string) (*interlace.Model, error) {
	if m := r.models[names.Key(model)]; m != nil {
		return m, nil
	}
	return nil, notFound("there is no model %q", model)
}

// subject returns the model that the request names.
func (r *request) subject() (*interlace.Model, error) { return r.find(r.query.Get("model")) }

// scope returns the models that a list of runs is to cover: nil for all, and empty for none.
func (r *request) scope() ([]string, error) {
	if r.query.Get("model") != "" {
		m, err := r.subject()
		if err != nil {
			return nil, err
		}
		return []string{m.Name}, nil
	}
	if len(r.hidden) == 0 && r.Visible == nil {
		return nil, nil
	}
	list := []string{}
	for _, m := range r.models {
		list = append(list, m.Name)
	}
	return list, nil
}

func (r *request) layerOf(m *interlace.Model) string {
	schema, _, _ := strings.Cut(names.Key(m.Name), ".")
	for _, name := range slices.Concat([]string{m.Meta["layer"]}, m.Tags, []string{schema}) {
		if i := slices.IndexFunc(r.layers, func(layer string) bool { return strings.EqualFold(layer, name) }); i >= 0 {
			return r.layers[i]
		}
	}
	return ""
}

// shape is what it takes a compilation of the registry to know.
type shape struct {
	// order has parents first.
	order             []string
	info              map[string]interlace.ModelInfo
	children, lagging map[string][]string
	faults            map[string]string
}

// graphCache shares one compilation among the requests that a page makes.
type graphCache struct {
	mu    sync.Mutex
	shape *shape
	until time.Time
}

func (g *graphCache) forget() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shape = nil
}

func (c *console) shape(ctx context.Context) (*shape, error) {
	g := &c.graphs
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.shape != nil && time.Now().Before(g.until) {
		return g.shape, nil
	}
	began := time.Now()
	infos, err := interlace.NewPlanner(c.wh, c.reg).Models(ctx)
	faults := interlace.ModelErrors(err)
	if err != nil && len(faults) == 0 {
		return nil, err
	}
	s := &shape{info: make(map[string]interlace.ModelInfo, len(infos)), children: map[string][]string{}, faults: map[string]string{}}
	for _, fault := range faults {
		s.faults[fault.Model] = fault.Error()
	}
	for _, info := range infos {
		s.order, s.info[info.Name] = append(s.order, info.Name), info
		for _, parent := range info.DependsOn {
			s.children[parent] = append(s.children[parent], info.Name)
		}
	}
	if s.lagging, err = c.sched.LeftBehind(ctx); err != nil {
		return nil, err
	}
	// An open page then costs a large project a twentieth of a core at most.
	g.shape, g.until = s, time.Now().Add(min(20*time.Since(began), 30*time.Second))
	return s, nil
}
