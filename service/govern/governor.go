package govern

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/store"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/sample"
	"github.com/interlace-go/interlace/service/schedule"
)

// format is the version of the stored records.
const format = 1

// Tag is on each model that a Governor registers. They are OnDemand, so a plan
// has them only if it selects this tag, or their names.
const Tag = "governed"

// The conditions that errors of this package wrap, beside the root package's.
var (
	// ErrForbidden means that the user's role is too low, or that the SQL is not allowed.
	ErrForbidden = errors.New("forbidden")
	// ErrOutOfDate means that the definition has changed since the user read it, or since a proposal was made.
	ErrOutOfDate = errors.New("out of date")
)

func forbidden(format string, args ...any) error { return fault.New(ErrForbidden, format, args...) }

func invalid(format string, args ...any) error {
	return fault.New(interlace.ErrInvalid, format, args...)
}

// Role is what a user may do in a workspace. Each includes those before it.
type Role int

// The roles. The zero Role is someone outside the workspace.
const (
	Member Role = iota + 1
	Admin
	Owner
)

// String returns "member", "admin", "owner" or "none".
func (r Role) String() string {
	if r < Member || r > Owner {
		return "none"
	}
	return [...]string{"member", "admin", "owner"}[r-Member]
}

// Options configures a [Governor].
type Options struct {
	// Role looks a user up, and is required. It is asked on every call and in
	// every run, from several goroutines at once.
	Role func(ctx context.Context, user string) (Role, error)
	// Namespace is where the workspace's models are registered. Empty means the
	// root. Its users may read every model there.
	Namespace string
	// Read grants further tables and root models, as "schema.table", "schema.*" or,
	// in an attached database, "catalog.schema.table". A name without a dot is in main.
	Read []string
	// Write grants the tables that statements may change, and read, in the same form.
	Write []string
	// Functions grants the host's macros and scalar functions. What they read is
	// not examined.
	Functions []string
	// Engine is the key of Config.Engines on which the workspace's SQL runs, and
	// whose tables Read and Write name. Empty means the home engine.
	Engine string
	// RunTimeout limits each attempt to run a model. Zero means 15 minutes.
	RunTimeout time.Duration
	// QueryTimeout limits a preview, and trying a definition before it is saved. Zero means 30 seconds.
	QueryTimeout time.Duration
}

// Governor keeps one workspace. Its methods act for the user that they are
// given, whom the host has authenticated. It is safe for concurrent use.
type Governor struct {
	wh   *interlace.Warehouse
	home engine.Home
	// db runs the workspace's SQL.
	db     engine.Engine
	reg    *interlace.Registry
	scope  *interlace.Scope
	sched  *schedule.Scheduler
	opts   Options
	grants grants

	store    *store.Store
	saved    *store.Table[Saved]
	pending  *store.Table[Proposal]
	settings *store.Table[settings]
	versions *store.Log[Version]
	decided  *store.Log[Proposal]
	audit    *store.Log[AuditEntry]

	mu sync.Mutex
	// registered holds, by Table, what the registry was last given.
	registered map[string]*Saved
}

// New opens a workspace's records, and registers its models in reg, which must
// be the scheduler's. From then on, leave those models to the Governor.
func New(ctx context.Context, wh *interlace.Warehouse, reg *interlace.Registry, sched *schedule.Scheduler, opts Options) (*Governor, error) {
	if opts.Role == nil || sched == nil {
		return nil, invalid("a governor needs a scheduler, and Options.Role to look its users up")
	}
	g := &Governor{wh: wh, home: model.EnginesOf(wh).Home, reg: reg, scope: reg.Scope, sched: sched, opts: opts, registered: map[string]*Saved{}}
	if opts.RunTimeout < 0 || opts.QueryTimeout < 0 {
		return nil, invalid("a governor's time limits cannot be negative")
	}
	g.opts.RunTimeout = cmp.Or(opts.RunTimeout, 15*time.Minute)
	g.opts.QueryTimeout = cmp.Or(opts.QueryTimeout, sample.DefaultTimeout)
	var err error
	if g.db, err = model.EnginesOf(wh).Get(opts.Engine); err != nil {
		return nil, err
	}
	if g.grants, err = newGrants(opts); err != nil {
		return nil, err
	}
	if opts.Namespace != "" {
		// Registering nothing tests the name, and marks the schema as this tenant's.
		g.scope = reg.Namespace(opts.Namespace, nil)
		if err := g.scope.Register(); err != nil {
			return nil, err
		}
	}
	scope := sched.Env() + " " + opts.Namespace
	if g.store, err = store.Open(ctx, g.home, store.Config{Name: "govern", Format: format, Scope: scope, Space: store.GovernSpace}); err != nil {
		return nil, err
	}
	g.saved, g.pending, g.settings = store.NewTable[Saved](g.store, "saved"), store.NewTable[Proposal](g.store, "proposal"), store.NewTable[settings](g.store, "settings")
	g.versions, g.decided, g.audit = store.NewLog[Version](g.store, "version"), store.NewLog[Proposal](g.store, "proposal"), store.NewLog[AuditEntry](g.store, "audit")
	if err := g.load(ctx); err != nil {
		return nil, err
	}
	hidden.In[store.Followers](sched).Add(g.store, g.load)
	return g, nil
}

// Namespace returns the one that holds the workspace's models. It is empty for the root.
func (g *Governor) Namespace() string { return g.opts.Namespace }

// dialect is that of the engine on which the workspace's SQL runs.
func (g *Governor) dialect() sqltree.Dialect { return g.db.Dialect().SQL }

// Role returns a user's role, as the host gives it now.
func (g *Governor) Role(ctx context.Context, user string) (Role, error) {
	if user == "" {
		return 0, nil
	}
	role, err := g.opts.Role(ctx, user)
	if err != nil {
		return 0, fmt.Errorf("look up the role of %s: %w", user, err)
	}
	if role < Member || role > Owner {
		return 0, nil
	}
	return role, nil
}

// actor is a user whose role has just been looked up.
type actor struct {
	user string
	role Role
}

func (g *Governor) actor(ctx context.Context, user string, least Role) (actor, error) {
	role, err := g.Role(ctx, user)
	if err != nil {
		return actor{}, err
	}
	a := actor{user, role}
	return a, a.need(least, "this")
}

func (a actor) need(least Role, what string) error {
	switch {
	case a.role == 0:
		return forbidden("%q is not a member of this workspace", a.user)
	case a.role < least:
		return forbidden("%s needs the role %s, and %s has the role %s", what, least, a.user, a.role)
	}
	return nil
}

// sees lets admins see private models, since they answer for what runs.
func (a actor) sees(s *Saved) bool {
	return s != nil && (s.Shared || s.Author == a.user || a.role >= Admin && s.Mode != ModeNone)
}

func (a actor) find(s *Saved, id int64) (*Saved, error) {
	if !a.sees(s) {
		return nil, fmt.Errorf("saved query %d: %w", id, interlace.ErrNotFound)
	}
	return s, nil
}

func key(id int64) string { return strconv.FormatInt(id, 10) }

// change is one transaction on the records.
type change struct {
	*Governor
	actor
	tx        *store.Tx
	now       time.Time
	items     *store.Draft[Saved]
	proposals *store.Draft[Proposal]
	workspace *store.Draft[settings]
	err       error
}

// update makes a change for a user, and brings the registry up to date with it.
func (g *Governor) update(ctx context.Context, user string, least Role, f func(*change) error) error {
	a, err := g.actor(ctx, user, least)
	if err != nil {
		return err
	}
	if err := g.transact(ctx, a, f); err != nil {
		return err
	}
	return g.load(ctx)
}

func (g *Governor) transact(ctx context.Context, a actor, f func(*change) error) error {
	return g.store.Update(ctx, func(tx *store.Tx) error {
		c := &change{Governor: g, actor: a, tx: tx, now: g.wh.Now()}
		var errs [4]error
		c.items, errs[0] = g.saved.Open(ctx, tx)
		c.proposals, errs[1] = g.pending.Open(ctx, tx)
		c.workspace, errs[2] = g.settings.Open(ctx, tx)
		errs[3] = g.load(ctx) // SQL is examined against the registry
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
		if err := f(c); err != nil {
			return err
		}
		return c.err
	})
}

// edit returns a saved query for changing, if the user can see it.
func (c *change) edit(id int64) (*Saved, error) {
	if _, err := c.find(c.items.Get(key(id)), id); err != nil {
		return nil, err
	}
	return c.items.Edit(key(id)), nil
}

// load makes the registry match the records, which another replica may have changed.
func (g *Governor) load(ctx context.Context) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	all, err := g.saved.Read(ctx)
	if err != nil {
		return err
	}
	kept := map[string]bool{}
	var added, changed []*Saved
	for _, s := range all {
		switch old := g.registered[s.Table]; {
		case s.Mode == ModeNone:
			continue
		case old == nil:
			added = append(added, s)
		case old != s:
			changed = append(changed, s)
		}
		kept[s.Table] = true
	}
	for table := range g.registered {
		if !kept[table] {
			if err := g.scope.Remove(table); err != nil && !errors.Is(err, interlace.ErrNotFound) {
				return err
			}
			delete(g.registered, table)
		}
	}
	return errors.Join(g.register(added, g.scope.Register), g.register(changed, g.scope.Replace))
}

func (g *Governor) register(list []*Saved, put func(...interlace.Model) error) error {
	if len(list) == 0 {
		return nil
	}
	models := make([]interlace.Model, len(list))
	for i, s := range list {
		models[i] = g.model(s)
	}
	if err := put(models...); err != nil {
		return err
	}
	for _, s := range list {
		g.registered[s.Table] = s
	}
	return nil
}

func folded(names []string) []string {
	names = slices.Clone(names)
	for i, name := range names {
		names[i] = sqltree.Fold(name)
	}
	return names
}
