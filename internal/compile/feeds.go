package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// Feed is an input of a query, and how it bears on one column of the output.
type Feed struct {
	// Input lacks Kind, Version and Definition, which only a run knows.
	materialize.Input
	// Model is nil for an external table, and for Files.
	Model *Node
	Files []string

	// from is its text in a FROM clause, and mentions are those of the query.
	from     string
	mentions []sqltree.TableRef
	columns  []engine.Column
}

// Feeds traces a column of a SQL model back to its inputs, and reports whether
// the query groups rows. It returns none if the SQL has no tree.
func (c *Compiler) Feeds(ctx context.Context, n *Node, column string, bind Binding) (feeds []*Feed, grouped bool, err error) {
	if n.Query == nil || n.Query.Summary == nil {
		return nil, false, nil
	}
	q, tree, files, err := c.withFilesNamed(ctx, n)
	if err != nil || tree == nil {
		return nil, false, err
	}
	byName := map[string]*Feed{}
	for i, ref := range q.Summary.Tables {
		f := files[ref.Name[0]]
		if f == nil {
			f = &Feed{Model: q.Refs[i], from: sqltree.DuckDB.Quote(ref.Name...)}
			if path := strings.Join(ref.Name, "."); f.Model == nil && sqltree.IsPath(path) { // as in FROM orders.csv
				f.Files = []string{path}
			}
		}
		if at := slices.IndexFunc(feeds, func(o *Feed) bool { return o.from == f.from || f.Model != nil && o.Model == f.Model }); at >= 0 {
			f = feeds[at]
		} else {
			feeds = append(feeds, f)
		}
		f.mentions = append(f.mentions, ref)
		byName[sqltree.DuckDB.Quote(ref.Name...)] = f
	}
	for _, f := range feeds {
		f.Name = f.from
		if f.Query, err = c.selectFrom(ctx, n, "*", f.from, bind); err == nil {
			f.columns, err = bind.Session.Describe(ctx, f.Query)
		}
		if err != nil {
			return nil, false, err
		}
	}
	resolve := func(name []string) sqltree.Input {
		if f := byName[sqltree.DuckDB.Quote(name...)]; f != nil {
			return sqltree.Input{ID: f.from, Columns: f.columns}
		}
		return sqltree.Input{ID: strings.Join(name, ".")}
	}
	lineage := sqltree.Trace(tree, resolve)
	cuts := sqltree.ProveCuts(sqltree.CutQuery{Statement: tree, Inputs: resolve, Params: q.Literals, Scalar: func(name string) bool { return n.Unit.macros.stable[name] }})
	for _, f := range feeds {
		f.follow(lineage, column, len(n.Traits.Inputs) > 0)
		if f.Cut, err = c.cutOf(ctx, n, f, cuts.CutAll(column, f.mentions...), bind); err != nil {
			return nil, false, err
		}
	}
	return feeds, sqltree.Groups(tree), nil
}

// withFilesNamed returns a model's query with a table's name in place of each
// file that it reads, so that proofs take files for inputs like any other.
func (c *Compiler) withFilesNamed(ctx context.Context, n *Node) (*Query, *sqltree.Statement, map[string]*Feed, error) {
	q, sql := n.Query, n.Query.Text.SQL
	tree, err := c.Tree(ctx, q.Dialect, sql)
	if err != nil || tree == nil || len(q.Summary.Files) == 0 {
		return q, tree, nil, err
	}
	files := map[string]*Feed{}
	for _, span := range slices.Backward(q.fileMentions(tree)) {
		name, text := "__il_file"+fmt.Sprint(len(files)), sql[span.Start:span.End]
		files[name] = &Feed{from: text, Files: q.filesIn(text)}
		sql = sql[:span.Start] + " " + name + " " + sql[span.End:]
	}
	if q, err = c.query(ctx, n, source{sql: sql, dialect: q.Dialect}); err != nil {
		return nil, nil, nil, err
	}
	tree, err = c.Tree(ctx, q.Dialect, q.Text.SQL)
	return q, tree, files, err
}

// fileMentions returns, in order, the items of FROM clauses that read files and nothing else.
func (q *Query) fileMentions(tree *sqltree.Statement) (spans []sqltree.Span) {
	sqltree.Walk(tree.Query, func(node sqltree.Node) bool {
		switch node := node.(type) {
		case *sqltree.TableName:
			i := slices.IndexFunc(q.Summary.Tables, func(ref sqltree.TableRef) bool { return ref.Offset == node.Offset() })
			if (i < 0 || q.Refs[i] == nil) && slices.Contains(q.Summary.Files, strings.Join(node.Name, ".")) {
				spans = append(spans, node.Span)
			}
		case *sqltree.TableFunc:
			if span := node.Call.Span; node.Query == nil && !node.Ordinality && len(q.filesIn(tree.SQL[span.Start:span.End])) > 0 && !hasSubquery(node.Call) {
				spans = append(spans, span)
				return false
			}
		}
		return true
	})
	slices.SortFunc(spans, func(a, b sqltree.Span) int { return cmp.Compare(a.Start, b.Start) })
	return slices.Compact(spans)
}

func (q *Query) filesIn(text string) []string {
	return slices.DeleteFunc(slices.Clone(q.Summary.Files), func(path string) bool {
		return !strings.Contains(text, strings.ReplaceAll(path, "'", "''"))
	})
}

func hasSubquery(n sqltree.Node) (found bool) {
	sqltree.Walk(n, func(n sqltree.Node) bool {
		_, is := n.(*sqltree.Subquery)
		found = found || is
		return !found
	})
	return found
}

func (c *Compiler) selectFrom(ctx context.Context, n *Node, list, from string, bind Binding) (string, error) {
	q, err := c.query(ctx, n, source{sql: "SELECT " + list + " FROM " + from, dialect: sqltree.DuckDB})
	if err != nil {
		return "", err
	}
	rendered, err := c.Render(ctx, q, bind)
	return rendered.SQL, err
}

// follow notes what the query uses of the input. If the column comes from no
// input that can be told, it may come from any, unless the strategy has named them.
func (f *Feed) follow(lineage *sqltree.Lineage, column string, declared bool) {
	own := func(refs []sqltree.ColumnRef) []string {
		names := []string{}
		for _, ref := range refs {
			if ref.Input == f.from {
				names = append(names, ref.Column)
			}
		}
		return names
	}
	if !slices.Contains(lineage.Whole, f.from) {
		f.Uses = own(lineage.Needs(nil))
	}
	i := slices.IndexFunc(lineage.Columns, func(c sqltree.OutputColumn) bool { return sqltree.Fold(c.Name) == sqltree.Fold(column) })
	if i < 0 || len(lineage.Columns[i].Sources) == 0 {
		f.Feeds = !declared
		return
	}
	sources := own(lineage.Columns[i].Sources)
	if f.Feeds = len(sources) > 0; len(sources) == 1 {
		f.Column = sources[0]
	}
}

// cutOf returns a proof in the form that strategies take, or nil if there is none that the engine can run.
func (c *Compiler) cutOf(ctx context.Context, n *Node, f *Feed, cut sqltree.Cut, bind Binding) (*materialize.Cut, error) {
	if cut.Obstacle != "" {
		return nil, nil
	}
	out := &materialize.Cut{Query: f.Query, Value: cut.Column, Column: cut.Column, Before: cut.Before, After: cut.After}
	out.Renders = f.Model != nil && cut.Nulls && cut.Column != ""
	if cut.Column != "" && sqltree.Fold(cut.SQL()) == sqltree.Fold(sqltree.DuckDB.Quote(cut.Column)) {
		return out, nil
	}
	out.Value = "__il_" + fingerprint.Strings(cut.SQL())[:8]
	var err error
	out.Query, err = c.selectFrom(ctx, n, "*, "+cut.SQL()+" AS "+out.Value, f.from, bind)
	if errors.Is(err, model.ErrInvalid) && n.DB.Dialect().SQL != sqltree.DuckDB { // it has no translation
		return nil, nil
	}
	return out, err
}

// RowWiseOverTables reports whether a view or an ephemeral gives a row for as
// long as the tables beneath it have the rows that it comes from, and returns those tables.
func (n *Node) RowWiseOverTables() (tables []*Node, ok bool) {
	for _, view := range append(n.seenThrough(), n) {
		q := view.Query
		if q.Untracked() != "" || !q.RowWise || len(q.Summary.Files) > 0 {
			return nil, false
		}
		tables = append(tables, slices.DeleteFunc(slices.Clone(view.Parents), (*Node).Virtual)...)
	}
	return tables, true
}
