package sqltree

import (
	"context"
	"errors"
	"strings"
)

// RewritePaths applies r.File to every path in DuckDB statements of any kind. A path that is
// written to or attached is no pattern, and goes through plain instead. What does not parse stays
// as it is, for the database to refuse.
func RewritePaths(ctx context.Context, p Parser, script string, r Rewrites, plain func(path string) string) (string, error) {
	s, err := NewStream(DuckDB, script)
	if err != nil {
		return "", err
	}
	e := &pathEditor{Stream: s, ctx: ctx, parser: p, rewrites: r, plain: plain}
	for _, statement := range s.Split(s.All(), ";") {
		if err := e.statement(statement); err != nil {
			return "", err
		}
	}
	return e.out.String() + script[e.done:], nil
}

// pathEditor makes its edits from left to right.
type pathEditor struct {
	*Stream
	ctx      context.Context
	parser   Parser
	rewrites Rewrites
	plain    func(string) string

	out  strings.Builder
	done int
}

func (e *pathEditor) replace(r Run, with string) {
	at := e.Span(r)
	e.out.WriteString(e.sql[e.done:at.Start] + with)
	e.done = at.End
}

// path edits token i if it is a path.
func (e *pathEditor) path(i int, file func(string) string) {
	if t := e.At(i); t.Kind == TokenString || t.Kind == TokenQuoted {
		if instead := file(t.Value()); instead != t.Value() {
			e.replace(Run{i, i + 1}, " "+quoteString(instead)+" ")
		}
	}
}

func (e *pathEditor) statement(r Run) error {
	c := Cursor{Stream: e.Stream, Pos: r.Lo}
	switch {
	case r.Lo == r.Hi:
		return nil
	case c.Accept("attach"):
		c.Accept("or", "replace")
		c.Accept("database")
		c.Accept("if", "not", "exists")
		// A colon starts :memory:, or ends the name of another system.
		if path := e.At(c.Pos).Value(); path != "" && !strings.Contains(path, ":") {
			e.path(c.Pos, e.plain)
		}
		return nil
	case c.Accept("export", "database"), c.Accept("import", "database"):
		e.path(r.Hi-1-e.optionsLength(r), e.plain)
		return nil
	case c.Accept("copy"):
		return e.copy(Run{c.Pos, r.Hi})
	case c.Accept("create"):
		as := r.Lo
		for as < r.Hi && (!e.Is(as, "as") || !e.Is(as+1, "select", "from", "with", "pivot", "unpivot")) {
			as = e.Next(as)
		}
		if as < r.Hi {
			r.Lo = as + 1
		}
	}
	if done, err := e.query(r); done || err != nil {
		return err
	}
	return e.subqueries(r)
}

// optionsLength counts the tokens of the parenthesis that ends a run, if one does.
func (e *pathEditor) optionsLength(r Run) int {
	if last := r.Hi - 1; e.Is(last, ")") {
		return r.Hi - e.partner[last]
	}
	return 0
}

func (e *pathEditor) copy(r Run) error {
	word := e.Find(r, "to", "from")
	if err := e.subqueries(Run{r.Lo, word}); err != nil || word == r.Hi {
		return err
	}
	file := e.plain
	if e.Is(word, "from") {
		file = e.rewrites.File
	}
	if e.Is(word+1, "(") { // a computed path
		e.computed(word + 1)
	} else if name, end := e.Dotted(word + 1); len(name) > 1 {
		e.replace(Run{word + 1, end}, quoteString(file(strings.Join(name, "."))))
	} else {
		e.path(word+1, file)
	}
	return nil
}

// computed puts the folder before the path in the parentheses at token i, if that is relative.
func (e *pathEditor) computed(i int) {
	if dir := e.plain("."); dir != "." {
		r := Run{i, e.Next(i)}
		path := e.Text(r)
		e.replace(r, "(CASE WHEN regexp_matches("+path+", "+absolutePath+") THEN '' ELSE "+quoteString(dir+"/")+" END || "+path+")")
	}
}

// subqueries edits the queries in parentheses, in a statement that has no tree.
func (e *pathEditor) subqueries(r Run) error {
	for i := r.Lo; i < r.Hi; i++ {
		if e.opensQuery(i) && e.Next(i) > i+1 {
			if _, err := e.query(e.Inside(i)); err != nil {
				return err
			}
			i = e.Next(i) - 1
		}
	}
	return nil
}

// query edits a run, and reports whether it has a tree.
func (e *pathEditor) query(r Run) (bool, error) {
	text := e.Text(r)
	tree, err := e.parser.Parse(e.ctx, text)
	if _, faulty := errors.AsType[*Error](err); faulty || err == nil && tree.Query == nil {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// A statement that hides a table still has its paths listed.
	summary, _ := summarize(tree)
	e.replace(r, summary.Rewrite(text, e.rewrites).SQL)
	return true, nil
}
