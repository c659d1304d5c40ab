package translate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// column is a value with the name that DuckDB knows it by.
type column struct {
	name string
	value
	// from is the source that it belongs to, if any.
	from *source
	// open marks a * over columns that are not known.
	open bool
	// uses is what computing it takes.
	uses usage
}

// usage counts what a block's expressions have used so far.
type usage struct{ columns, aggregates, windows int }

func (u usage) plus(v usage, sign int) usage {
	return usage{u.columns + sign*v.columns, u.aggregates + sign*v.aggregates, u.windows + sign*v.windows}
}

// source is an item of a FROM clause.
type source struct {
	// path is the name that qualifies its columns, as written.
	path []string
	// alias is its name in the output, which no enclosing block uses.
	alias   string
	columns []column
}

// scope is what names mean in one block, or in one WITH clause.
type scope struct {
	parent  *scope
	ctes    map[string][]column
	sources []*source
	// columns are those of FROM, as * lists them.
	columns []column
	// items are the entries of the select list so far that have an alias.
	items []column
	// groups is set while an alias outranks a column that is not grouped by.
	groups []value
	uses   usage
	// sorts are the different orders that the block's windows need.
	sorts []string
}

// enter opens a scope, until the returned function is called.
func (p *printer) enter() (leave func()) {
	p.scope = &scope{parent: p.scope}
	return func() { p.scope = p.scope.parent }
}

func same(a, b string) bool { return sqltree.Fold(a) == sqltree.Fold(b) }

func named(columns []column, name string) []column {
	var found []column
	for _, c := range columns {
		if !c.open && same(c.name, name) {
			found = append(found, c)
		}
	}
	return found
}

func opened(columns []column) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return !c.open })
}

// answersTo reports whether a qualifier is the end of the source's name.
func (s *source) answersTo(qualifier []string) bool {
	if len(qualifier) > len(s.path) {
		return len(qualifier) == 2 && same(qualifier[0], "main") && s.answersTo(qualifier[1:])
	}
	return slices.EqualFunc(qualifier, s.path[len(s.path)-len(qualifier):], same)
}

func (s *scope) source(qualifier []string) *source {
	for _, src := range s.sources {
		if src.answersTo(qualifier) {
			return src
		}
	}
	return nil
}

// freshAlias returns a name that hides none in scope, so that a qualified
// column means the same wherever it is printed.
func (p *printer) freshAlias(name string) string {
	if len(name) > maxName-4 || strings.HasSuffix(name, " ") {
		name = "_t"
	}
	taken := map[string]bool{}
	for s := p.scope; s != nil; s = s.parent {
		for _, src := range s.sources {
			taken[sqltree.Fold(src.alias)] = true
		}
	}
	return unique(name, taken)
}

// maxName is the longest identifier that every target keeps whole.
const maxName = 63

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// unique numbers a repeated name as DuckDB does, and records it.
func unique(name string, taken map[string]bool) string {
	out := name
	for i := 1; taken[sqltree.Fold(out)]; i++ {
		out = fmt.Sprintf("%s_%d", name, i)
	}
	taken[sqltree.Fold(out)] = true
	return out
}

// resolve finds a name as DuckDB does: ignoring case, and from the inside out,
// with each block's columns before the aliases of its select list.
func (p *printer) resolve(path []string) column {
	qualifier, name := path[:len(path)-1], path[len(path)-1]
	if v, ok := p.params[sqltree.Fold(name)]; ok && len(qualifier) == 0 {
		return column{name: name, value: v}
	}
	for s := p.scope; s != nil; s = s.parent {
		columns, aliases := s.columns, named(s.items, name)
		if len(qualifier) > 0 {
			src := s.source(qualifier)
			if src == nil {
				continue
			}
			columns, aliases = src.columns, nil
		}
		found, open := named(columns, name), opened(columns)
		if len(aliases) > 0 && (len(found) == 0 || s.prefersAlias(found[0])) {
			if len(open) > 0 {
				p.need(name + ", which may be a column or an alias,")
			}
			return p.reuse(s, aliases[len(aliases)-1])
		}
		switch {
		case len(found) > 1:
			return column{value: p.fail(fmt.Sprintf("the column %s is ambiguous: qualify it with its table", name))}
		case len(found) == 1:
			s.uses.columns++
			return found[0]
		case len(open) > 0 && (len(qualifier) > 0 || clock[sqltree.Fold(name)] == nil):
			s.uses.columns++
			if len(qualifier) > 0 {
				return column{name: name, value: raw(p.to.Quote(open[0].from.alias, name))}
			}
			return column{name: name, value: raw(p.to.Quote(name))}
		}
	}
	return column{name: name, value: p.unresolved(path)}
}

func (s *scope) prefersAlias(c column) bool {
	return s.groups != nil && !slices.ContainsFunc(s.groups, func(v value) bool { return v.sql == c.sql })
}

// reuse stands an aliased expression in for its alias.
func (p *printer) reuse(s *scope, item column) column {
	if item.volatile {
		p.refuse("the alias "+item.name+" of a random value", "compute the value in a model of its own")
	}
	s.uses = s.uses.plus(item.uses, 1)
	return item
}

func (p *printer) unresolved(path []string) value {
	if read := clock[sqltree.Fold(path[0])]; read != nil && len(path) == 1 {
		return read(p, nil)
	}
	for s := p.scope; s != nil; s = s.parent {
		if len(path) > 1 && len(named(s.columns, path[0])) > 0 {
			return p.refuse("the field " + strings.Join(path, "."))
		}
		if s.source(path) != nil {
			return p.refuse("the whole row " + strings.Join(path, "."))
		}
	}
	if p.params != nil { // a macro may name a column of its caller's
		return value{sql: p.to.Quote(path...), typ: typ{kind: untypedKind}}
	}
	return p.fail(fmt.Sprintf("the column %s is not found in FROM", strings.Join(path, ".")))
}

// star lists the columns that a * stands for.
func (p *printer) star(e *sqltree.Star) []column {
	defer p.at(e)()
	if e.Columns || e.Pattern != nil {
		p.refuse("COLUMNS(…)", "list the columns")
	}
	columns := slices.Clone(p.scope.columns)
	if e.Table != "" {
		src := p.scope.source([]string{e.Table})
		if src == nil {
			p.fail(fmt.Sprintf("the table %s is not found in FROM", e.Table))
			return nil
		}
		columns = slices.Clone(src.columns)
	}
	for i := range columns {
		columns[i].uses = usage{columns: 1}
	}
	is := func(clause string, path []string) func(column) bool {
		match := func(c column) bool {
			last := len(path) - 1
			return !c.open && same(c.name, path[last]) && (last == 0 || c.from != nil && c.from.answersTo(path[:last]))
		}
		if len(opened(columns)) > 0 {
			p.need("* " + clause)
		} else if !slices.ContainsFunc(columns, match) {
			p.fail(fmt.Sprintf("the column %s in * %s is not found in FROM", strings.Join(path, "."), clause))
		}
		return match
	}
	for _, path := range e.Exclude {
		columns = slices.DeleteFunc(columns, is("EXCLUDE", path))
	}
	for _, r := range e.Replace {
		if i := slices.IndexFunc(columns, is("REPLACE", []string{r.Name})); i >= 0 {
			columns[i] = p.item(r)
		}
	}
	for _, r := range e.Rename {
		if i := slices.IndexFunc(columns, is("RENAME", r.From)); i >= 0 {
			columns[i].name = r.To
		}
	}
	return columns
}
