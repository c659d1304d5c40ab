package govern

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/rules"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/service/internal/names"
)

// grants holds the host's allow-lists, folded.
type grants struct {
	read, write []engine.Name
	functions   []string
}

func newGrants(opts Options) (grants, error) {
	g := grants{functions: folded(opts.Functions)}
	for i, pattern := range slices.Concat(opts.Write, opts.Read) {
		parts := strings.Split(sqltree.Fold(pattern), ".")
		name, ok := qualify(parts)
		if !ok || strings.Contains(name.Catalog+name.Schema, "*") || name.Table != "*" && strings.Contains(name.Table, "*") || slices.Contains(parts, "") {
			return g, invalid("the grant %q must be like schema.table, schema.* or catalog.schema.table", pattern)
		}
		if g.read = append(g.read, name); i < len(opts.Write) {
			g.write = append(g.write, name)
		}
	}
	return g, nil
}

func qualify(parts []string) (engine.Name, bool) {
	switch len(parts) {
	case 1:
		return engine.Name{Schema: "main", Table: parts[0]}, true
	case 2:
		return engine.Name{Schema: parts[0], Table: parts[1]}, true
	case 3:
		return engine.Name{Catalog: parts[0], Schema: parts[1], Table: parts[2]}, true
	}
	return engine.Name{}, false
}

func granted(list []engine.Name, n engine.Name) bool {
	return slices.Contains(list, n) || slices.Contains(list, engine.Name{Catalog: n.Catalog, Schema: n.Schema, Table: "*"})
}

// access decides what the names in one piece of SQL mean, and whether it may use them.
type access struct {
	*Governor
	// self is the Table of the model whose SQL it is, and viewers must all be able to see what it reads.
	self    string
	viewers []actor
	// own and root map the keys of registered models to their full names.
	own, root map[string]string
	governed  map[string]*Saved
	tenants   []string
	// catalogs are those of the home engine and the workspace's, and defaults the first of each.
	catalogs, defaults []string
}

func (g *Governor) access(ctx context.Context, self string, viewers ...actor) (*access, error) {
	a := &access{Governor: g, self: self, viewers: viewers, own: map[string]string{}, root: map[string]string{}, governed: map[string]*Saved{}}
	all, err := g.saved.Read(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range all {
		if s.Mode != ModeNone {
			a.governed[names.Key(s.Model)] = s
		}
	}
	for _, m := range g.scope.Models() {
		a.own[names.Key(g.fullName(m.Name))] = g.fullName(m.Name)
	}
	if g.opts.Namespace != "" {
		for _, m := range g.reg.Models() {
			a.root[names.Key(m.Name)] = m.Name
		}
	}
	a.tenants = folded(g.reg.Namespaces())
	for _, db := range slices.Compact([]engine.Engine{g.home, g.db}) {
		if err := a.addCatalogs(ctx, db); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (a *access) addCatalogs(ctx context.Context, db engine.Engine) error {
	c, ok := db.(engine.Cataloger)
	if !ok {
		return nil
	}
	catalogs, err := c.Catalogs(ctx)
	if len(catalogs) > 0 {
		a.catalogs = append(a.catalogs, folded(catalogs)...)
		a.defaults = append(a.defaults, sqltree.Fold(catalogs[0]))
	}
	return err
}

// fullName is that of one of the workspace's own models.
func (g *Governor) fullName(local string) string {
	if g.opts.Namespace != "" && strings.HasPrefix(sqltree.Fold(local), "main.") {
		local = local[len("main."):]
	}
	return names.Full(g.opts.Namespace, local)
}

// local folds a reference, and drops the warehouse's own catalog from it. On another
// engine the planner and the database would disagree on that name, so it stays, and is reserved.
func (a *access) local(ref []string) []string {
	parts := folded(ref)
	if len(parts) > 1 && a.opts.Engine == "" && slices.Contains(a.defaults, parts[0]) {
		return parts[1:]
	}
	return parts
}

// lookup returns the full name of the model that a reference means, as the planner finds it, or "".
func (a *access) lookup(parts []string) string {
	name := strings.Join(parts, ".")
	for _, key := range []string{names.Key(a.fullName(name)), names.Key(name)} {
		if found := cmp.Or(a.own[key], a.root[key]); found != "" && (a.self == "" || key != names.Key(a.fullName(a.self))) {
			return found
		}
	}
	return ""
}

// read returns the model that a reference means, or "" for a table.
func (a *access) read(ctx context.Context, ref []string) (string, error) {
	parts := a.local(ref)
	if err := plainName(parts); err != nil {
		return "", err
	}
	if model := a.lookup(parts); model != "" {
		return model, a.readModel(ctx, model, strings.Join(ref, "."))
	}
	return "", a.table(ctx, parts, false, true)
}

// plainName refuses names that the database, or the planner, could take for something else.
func plainName(parts []string) error {
	if slices.ContainsFunc(parts, func(p string) bool { return p == "" || strings.ContainsAny(p, `./\:*?[`) }) {
		return forbidden("%s looks like a path, and files cannot be used", sqltree.DuckDB.Quote(parts...))
	}
	return nil
}

func (a *access) readModel(ctx context.Context, model, as string) error {
	key := names.Key(model)
	schema, table, _ := strings.Cut(key, ".")
	allowed := a.own[key] != "" && names.Visible(ctx, model) || a.root[key] != "" && (granted(a.grants.read, engine.Name{Schema: schema, Table: table}) ||
		slices.ContainsFunc(a.grants.read, func(n engine.Name) bool { return n.Catalog != "" && names.Key(n.String()) == key }))
	if s := a.governed[key]; !allowed || s != nil && slices.ContainsFunc(a.viewers, func(v actor) bool { return !v.sees(s) }) {
		return unreadable(as)
	}
	return nil
}

// unreadable does not tell what is missing from what is hidden.
func unreadable(name string) error {
	return forbidden("%s does not exist, or this workspace may not read it", name)
}

// table decides about a name that is no model.
func (a *access) table(ctx context.Context, parts []string, write, mustExist bool) error {
	list, refusal := a.grants.read, unreadable(strings.Join(parts, "."))
	if write {
		list, refusal = a.grants.write, forbidden("%s does not exist, or this workspace may not write to it", strings.Join(parts, "."))
	}
	n, ok := qualify(parts)
	// Elsewhere than on DuckDB, a bare name's schema depends on the session.
	ok = ok && (len(parts) > 1 || a.dialect() == sqltree.DuckDB)
	if !ok || !granted(list, n) || a.reserved(n) || a.owned(n) {
		return refusal
	}
	// The database would take a name that it lacks for a file's.
	found, err := a.db.Relations(ctx, n.Catalog, n.Schema, n.Table)
	if err != nil {
		return err
	}
	if len(found) == 0 && mustExist || len(found) > 0 && found[0].IsView && write {
		return refusal
	}
	return nil
}

// owned reports whether a name is a model's view, which only the model may be used for.
func (a *access) owned(n engine.Name) bool {
	key := n.Schema + "." + n.Table
	return n.Catalog == "" && (a.own[key] != "" || a.root[key] != "")
}

// reserved reports whether a table is beyond any grant: the state, snapshots,
// other environments, other tenants, and the database's own catalog.
func (a *access) reserved(n engine.Name) bool {
	starts := func(name string, prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
	}
	return strings.Contains(n.Schema, "__") || starts(n.Schema, "_", "pg_") || n.Schema == "information_schema" ||
		n.Catalog == "system" || n.Catalog == "temp" || slices.Contains(a.defaults, n.Catalog) || slices.Contains(a.catalogs, n.Schema) ||
		a.dialect() == sqltree.MySQL && slices.Contains([]string{"mysql", "performance_schema", "sys"}, n.Schema) ||
		starts(n.Table, "duckdb_", "pg_", "pragma_", "sqlite_") ||
		n.Catalog == "" && slices.Contains(a.tenants, n.Schema) && n.Schema != sqltree.Fold(a.opts.Namespace)
}

// permit refuses a statement that names anything that it may not. In a check, this is allowed.
func (a *access) permit(ctx context.Context, u usage, inCheck bool) error {
	for _, ref := range u.reads {
		if inCheck && slices.Equal(ref.Name, []string{rules.This}) {
			continue
		}
		if _, err := a.read(ctx, ref.Name); err != nil {
			return err
		}
	}
	for _, ref := range u.writes {
		parts := a.local(ref.Name)
		if err := plainName(parts); err != nil {
			return err
		}
		if u.ddl != nil && len(parts) > 2 {
			return forbidden("CREATE, ALTER, DROP and TRUNCATE work only in the warehouse's own database")
		}
		if err := a.table(ctx, parts, true, u.ddl == nil); err != nil {
			return err
		}
	}
	return nil
}

// examine returns the role that it takes to run a definition, or why nobody may.
func (g *Governor) examine(ctx context.Context, d Definition, viewers ...actor) (Role, error) {
	a, err := g.access(ctx, d.Table, viewers...)
	if err != nil {
		return 0, err
	}
	u, err := g.classify(ctx, d.SQL)
	switch {
	case err != nil:
		return 0, err
	case d.Mode == ModeTable && len(u.writes) > 0:
		return 0, forbidden("a table model's SQL must be a SELECT: use a statement model to write")
	case d.Mode == ModeStatement && len(u.writes) == 0:
		return 0, invalid("a statement model's SQL must write: use a table model for a SELECT")
	case len(u.writes) > 0 && g.dialect() != sqltree.DuckDB && g.dialect() != sqltree.Postgres:
		// A write is not translated, and this engine may read its text differently than the parser has.
		return 0, forbidden("a statement that writes cannot be classified on %s, so only a SELECT is allowed", g.dialect())
	}
	if err := a.permit(ctx, u, false); err != nil {
		return 0, err
	}
	for _, c := range d.Checks {
		built, err := c.build()
		if err != nil {
			return 0, err
		}
		if err := a.permitCheck(ctx, built); err != nil {
			return 0, fmt.Errorf("check %s: %w", built.Label(), err)
		}
	}
	return u.role, nil
}

func (a *access) permitCheck(ctx context.Context, c check.Check) error {
	query := rules.Of(c).Query()
	if query == "" {
		return nil
	}
	u, err := a.classifySelect(ctx, query)
	if err != nil {
		return err
	}
	return a.permit(ctx, u, true)
}
