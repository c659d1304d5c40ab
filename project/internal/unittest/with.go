package unittest

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
)

// with is a test's query: CTEs, and at most a SELECT 1 after them.
type with struct {
	*sqltree.Stream
	sql       string
	recursive bool
	ctes      []cte
}

type cte struct {
	// name is folded.
	name string
	at   node.Pos
	run  sqltree.Run
}

func parseWith(sql string, top node.Pos) (with, error) {
	s, err := sqltree.NewStream(sqltree.DuckDB, sql)
	if err != nil {
		return with{}, err
	}
	w, c := with{Stream: s, sql: sql}, sqltree.Cursor{Stream: s}
	at := func(token int) node.Pos {
		return node.Pos{File: top.File, Line: top.Line + strings.Count(sql[:s.At(token).Start], "\n")}
	}
	if !c.Accept("with") {
		return w, at(0).Errorf("a test is a WITH clause, whose CTEs give the inputs and the expected rows")
	}
	w.recursive = c.Accept("recursive")
	for more := true; more; more = c.Accept(",") && !s.Is(c.Pos, "select") {
		start := c.Pos
		name := sqltree.Fold(s.At(start).Value())
		c.Until("as")
		c.Accept("as")
		c.Accept("not")
		c.Accept("materialized")
		if !s.At(start).IsName() || !s.Is(c.Pos, "(") || s.Next(c.Pos) == c.Pos+1 {
			return w, at(start).Errorf("%q does not start a CTE: write NAME AS (query)", s.At(start).Text)
		}
		if w.find(name) >= 0 {
			return w, at(start).Errorf("two CTEs are named %s", name)
		}
		c.Pos = s.Next(c.Pos)
		w.ctes = append(w.ctes, cte{name: name, at: at(start), run: sqltree.Run{Lo: start, Hi: c.Pos}})
	}
	// Any other query might look like an assertion, and would not be one.
	if s.Is(c.Pos, "select") && s.At(c.Pos+1).Text == "1" {
		c.Pos += 2
	}
	if !c.Done() {
		return w, at(c.Pos).Errorf("%q follows the CTEs: put a comma between them, and end with SELECT 1", s.At(c.Pos).Text)
	}
	return w, nil
}

func (w with) find(name string) int {
	return slices.IndexFunc(w.ctes, func(c cte) bool { return c.name == name })
}

// isUsed reports whether a later CTE names this one.
func (w with) isUsed(i int) bool {
	return slices.ContainsFunc(w.Tokens[w.ctes[i].run.Hi:], func(t sqltree.Token) bool { return sqltree.Fold(t.Value()) == w.ctes[i].name })
}

// partner finds the other of a pair such as __udf_actual__ and __udf_expected__, or returns -1.
func (w with) partner(role, suffix, other string) int {
	mode, ok := strings.CutSuffix(role, suffix)
	if !ok {
		return -1
	}
	return w.find("__" + mode + other + "__")
}

// query selects from one CTE. It has only those that this one names, however
// indirectly, each on the line where the file has it.
func (w with) query(i int) string {
	needed := map[string]bool{w.ctes[i].name: true}
	var kept []cte
	for _, c := range slices.Backward(w.ctes[:i+1]) {
		if !needed[c.name] {
			continue
		}
		kept = append(kept, c)
		for _, t := range w.Tokens[c.run.Lo:c.run.Hi] {
			needed[sqltree.Fold(t.Value())] = true
		}
	}
	var parts []string
	done := 0
	for _, c := range slices.Backward(kept) {
		span := w.Span(c.run)
		parts = append(parts, lineBreaks(w.sql[done:span.Start])+w.Text(c.run))
		done = span.End
	}
	start := "WITH "
	if w.recursive {
		start += "RECURSIVE "
	}
	return start + strings.Join(parts, ", ") + " SELECT * FROM " + sqltree.DuckDB.Quote(w.ctes[i].name)
}
