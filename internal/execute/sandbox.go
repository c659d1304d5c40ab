package execute

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// confinedSession is what a sandbox's hook runs on. It lets a statement write only
// to the hook's target and to temporary tables. A view may lead to prod's table, so
// no rows are written through one.
type confinedSession struct {
	engine.Session
	env          string
	target       engine.Name
	targetIsView bool
	// temporary holds the folded names of the temporary objects that the model's
	// hooks have made, and whether each is a table.
	temporary map[string]bool
}

func (s confinedSession) Exec(ctx context.Context, sql string, args ...any) (int64, error) {
	if err := s.admit(sql); err != nil {
		return 0, err
	}
	return s.Session.Exec(ctx, sql, args...)
}

func (s confinedSession) Query(ctx context.Context, sql string, args ...any) (engine.Rows, error) {
	if err := s.admit(sql); err != nil {
		return nil, err
	}
	return s.Session.Query(ctx, sql, args...)
}

func (s confinedSession) Read(ctx context.Context, sql string) (array.RecordReader, error) {
	if err := s.admit(sql); err != nil {
		return nil, err
	}
	return s.Session.Read(ctx, sql)
}

func (s confinedSession) Load(ctx context.Context, table engine.Name, rows array.RecordReader) (int64, error) {
	if !s.inside([]string{table.Schema, table.Table}, true) {
		return 0, s.refuse("writes to " + table.String() + ", which is outside")
	}
	return s.Session.Load(ctx, table, rows)
}

func (s confinedSession) admit(sql string) error {
	stream, err := sqltree.NewStream(s.Dialect().SQL, sql)
	if err != nil {
		return model.Invalid("%w", err)
	}
	c := sqltree.Cursor{Stream: stream}
	targets, known := writeTargets(c)
	writesRows := !c.Is(0, "comment", "grant", "revoke", "alter", "drop")
	for _, name := range targets {
		if known = known && len(name) > 0; known && !s.inside(name, writesRows) {
			return s.refuse("writes to " + strings.Join(name, ".") + ", which is outside")
		}
	}
	if !known {
		return s.refuse("may write beyond")
	}
	if name := temporaryName(c); len(name) > 0 {
		s.temporary[sqltree.Fold(name[len(name)-1])] = c.Is(c.Find(c.All(), "temp", "temporary")+1, "table")
	}
	if c.Is(0, "drop") || c.Is(0, "alter") && c.Is(c.Find(c.All(), "rename")+1, "to") { // its name may now mean another's table
		delete(s.temporary, sqltree.Fold(targets[0][len(targets[0])-1]))
	}
	return nil
}

func (s confinedSession) inside(name []string, writesRows bool) bool {
	if first := sqltree.Fold(name[0]); len(name) == 1 || first == "temp" || first == "pg_temp" {
		isTable, known := s.temporary[sqltree.Fold(name[len(name)-1])]
		return isTable || known && !writesRows
	}
	isTarget := name[0] == s.target.Schema && name[1] == s.target.Table || len(name) > 2 && s.target == engine.Name{Catalog: name[0], Schema: name[1], Table: name[2]}
	return isTarget && (!writesRows || !s.targetIsView)
}

func (s confinedSession) refuse(what string) error {
	return model.Invalid("it %s the sandbox %s; give the hook its environments, the list of those in which it is to run", what, s.env)
}

// temporaryName returns what a CREATE TEMPORARY statement makes, or nil for any other.
func temporaryName(c sqltree.Cursor) []string {
	if !c.Accept("create") {
		return nil
	}
	if c.Accept("or", "replace"); !c.Accept("temp") && !c.Accept("temporary") {
		return nil
	}
	c.Pos++ // TABLE, VIEW, MACRO or the like
	c.Accept("if", "not", "exists")
	return c.Name()
}

// writeTargets returns the names that a statement changes. It returns false for
// a statement of a kind that it does not know.
func writeTargets(c sqltree.Cursor) (targets [][]string, known bool) {
	name := func(optional ...string) []string {
		for c.Is(c.Pos, optional...) {
			c.Pos++
		}
		return c.Name()
	}
	temporary := temporaryName(c) != nil
	switch {
	case c.Find(c.All(), ";") < len(c.Tokens):
		return nil, false
	case c.Is(0, "set", "reset"):
		return nil, !c.Is(1, "global", "persist", "password") && !c.Is(1, "@@")
	case c.Is(0, "analyze", "vacuum", "checkpoint", "load", "install", "lock"):
		return nil, true
	case c.Accept("comment", "on"):
		return [][]string{name("table", "view", "column")}, true
	case c.Accept("grant"), c.Accept("revoke"), c.Is(0, "create") && (c.Is(1, "index") || c.Is(2, "index")):
		c.Until("on")
		c.Accept("on")
		return [][]string{name("table", "only")}, !c.Is(c.Pos, ",")
	case c.Accept("alter"), c.Accept("drop"), c.Accept("truncate"):
		return [][]string{name("table", "view", "macro", "if", "exists", "only")}, !c.Is(c.Pos, ",")
	case !temporary && !c.Is(0, "describe", "show", "select", "from", "values", "with", "(", "insert", "update", "delete", "merge"):
		return nil, false
	}
	// A write may lie anywhere, such as in a CTE. Every kind but UPDATE and DELETE has an INTO.
	for i := range c.Tokens {
		c.Pos = i + 1
		switch {
		case c.Keyword(i, "into"):
			targets = append(targets, name("only"))
		case c.Keyword(i, "delete") && !c.Is(i-1, "then"):
			if !c.Accept("from") {
				return nil, false
			}
			targets = append(targets, name("only"))
		case c.Keyword(i, "update") && !c.Is(i-1, "then", "do", "key", "for"):
			if targets = append(targets, name("only")); c.Find(c.Until("set"), ",", "join") < c.Pos {
				return nil, false // MySQL updates several tables at once
			}
		case c.Keyword(i, "insert") && !c.Is(i-1, "then") && !c.Is(i+1, "into", "or", "ignore", "("):
			return nil, false // MySQL does without INTO
		}
	}
	return targets, true
}
