// Package maintain writes the queries that keep a table equal to its SELECT at the cost of what
// has changed in its inputs.
//
// It finds the keys that the changed rows touch, and runs the model's own query on inputs that are
// cut to those keys. The result takes the place of the table's rows with those keys. That is exact
// for every aggregate, and needs neither running sums nor the inputs' old versions.
//
// All of its SQL is in DuckDB's dialect. It runs none itself.
package maintain

import (
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// DefaultFrom is how many rows a query must read to be worth maintaining. Below that the full query is as quick.
const DefaultFrom = 100_000

// Query is a model's SELECT over stored tables, with no view, macro or parameter left in it.
type Query struct {
	Tree *sqltree.Statement
	// Tables has the columns of the inputs, by their quoted names. A type names its collation, if it has one.
	Tables map[string][]engine.Column
	// Small holds the inputs that have too few rows for a scan to skip any.
	Small map[string]bool
	// Output has the columns that may serve as keys. Those of Identity are preferred, since they tell rows apart.
	Output   []engine.Column
	Identity []string
	// KeepsOrder is true if a full run would leave the table in the order of the query's rows.
	KeepsOrder bool
	// Scalar reports whether a function that is not built in gives one value a row.
	Scalar func(function string) bool
	// Translated says that the SQL is for another engine, which has no try().
	Translated bool
}

// For returns the Query of a model, but for its tree and columns.
func For(n *compile.Node) Query {
	return Query{
		Tables: map[string][]engine.Column{}, Small: map[string]bool{}, Identity: n.Traits.Key, KeepsOrder: n.Traits.Overwrites,
		Scalar: n.IsScalar, Translated: n.DB.Dialect().SQL != sqltree.DuckDB,
	}
}

// Plan is how a query's result follows the changes of each input.
type Plan struct {
	query   Query
	summary *sqltree.Summary
	cuts    *sqltree.Cuts
	// obstacle rules out every input.
	obstacle string
	// keys holds those of each mention of a table, once they are known.
	keys map[int]keyChoice
}

// key is an output column, and how the changes of one mention reach it.
type key struct {
	column string
	route  sqltree.Route
}

func (k key) hops() (n int) {
	for _, path := range k.route.Paths {
		n += len(path.Hops)
	}
	return n
}

type keyChoice struct {
	keys     []key
	obstacle string
}

// maxKeys bounds the statements of one swap. Fewer keys only mean that more rows are computed again.
const maxKeys = 3

// Analyse proves what it can of a query.
func Analyse(q Query) (*Plan, error) {
	summary, err := sqltree.Summarize(q.Tree)
	if err != nil {
		return nil, err
	}
	obstacle := sqltree.ReadsOrder(q.Tree)
	if q.KeepsOrder {
		obstacle = sqltree.OrderShows(q.Tree)
	}
	return &Plan{
		query: q, summary: summary, obstacle: obstacle, keys: map[int]keyChoice{},
		cuts: sqltree.ProveCuts(sqltree.CutQuery{Statement: q.Tree, Scalar: q.Scalar, Inputs: func(name []string) sqltree.Input {
			return sqltree.Input{Columns: q.Tables[sqltree.DuckDB.Quote(name...)]}
		}}),
	}, nil
}

func (p *Plan) mentions(table string) []sqltree.TableRef {
	return slices.DeleteFunc(slices.Clone(p.summary.Tables), func(ref sqltree.TableRef) bool {
		return sqltree.DuckDB.Quote(ref.Name...) != table
	})
}

// Obstacle names the construct that makes the query run in full when a table changes, or returns "".
func (p *Plan) Obstacle(table string) string {
	if p.obstacle != "" {
		return p.obstacle
	}
	mentions := p.mentions(table)
	if len(mentions) == 0 {
		return "a dependency that its SQL does not name"
	}
	for _, ref := range mentions {
		if obstacle := p.keysOf(ref).obstacle; obstacle != "" {
			return obstacle
		}
	}
	return ""
}

// keysOf chooses the key that is nearest to a mention, and then the first columns that will do,
// since those are the likeliest to tell rows apart.
func (p *Plan) keysOf(ref sqltree.TableRef) keyChoice {
	choice, known := p.keys[ref.Offset]
	if known {
		return choice
	}
	var keys []key
	choice.obstacle = "expressions that give no key"
	for _, c := range slices.Backward(p.query.Output) {
		if !isKeyType(c.Type) {
			continue
		}
		switch route := p.cuts.Route(c.Name, ref); {
		case route.Obstacle != "":
			choice.obstacle = keyObstacle(choice.obstacle, route.Obstacle)
		case !slices.ContainsFunc(route.Paths, p.cannotFollow):
			keys = slices.Insert(keys, 0, key{c.Name, route})
		}
	}
	if slices.ContainsFunc(keys, p.identifies) {
		keys = slices.DeleteFunc(keys, func(k key) bool { return !p.identifies(k) })
	}
	if len(keys) > maxKeys {
		nearest := slices.MinFunc(keys, func(a, b key) int { return a.hops() - b.hops() })
		if keys = keys[:maxKeys]; !slices.ContainsFunc(keys, func(k key) bool { return k.column == nearest.column }) {
			keys[maxKeys-1] = nearest
		}
	}
	if len(keys) > 0 {
		choice = keyChoice{keys: keys}
	}
	p.keys[ref.Offset] = choice
	return choice
}

func (p *Plan) identifies(k key) bool {
	return slices.ContainsFunc(p.query.Identity, func(name string) bool { return sqltree.Fold(name) == sqltree.Fold(k.column) })
}

// keyObstacle prefers the obstacle that names a construct to the one that only says that a column is no key.
func keyObstacle(known, found string) string {
	if found == sqltree.NotRowWise {
		return known
	}
	return found
}

// isKeyType leaves out the types whose equal values may differ, and those that are slow to compare.
func isKeyType(name string) bool {
	switch engine.ParseType(name).Kind {
	case engine.KindBoolean, engine.KindInteger, engine.KindDecimal, engine.KindText, engine.KindUUID, engine.KindDate, engine.KindTimestamp:
		return true
	}
	return false
}

func (p *Plan) cannotFollow(path sqltree.Path) bool {
	return !p.evaluates(path.First) || slices.ContainsFunc(path.Hops, func(h sqltree.Hop) bool { return !p.evaluates(h.From) || !p.evaluates(h.To) })
}

func (p *Plan) evaluates(expr string) bool {
	return !p.query.Translated || !strings.HasPrefix(expr, "try(")
}

// Filter returns a column of a table, and the text of the one value that it has in all the rows that
// bear on the query. Casting the column to text gives exactly that in those rows.
func (p *Plan) Filter(table string) (column, value string, ok bool) {
	f, ok := p.cuts.Filter(p.mentions(table)...)
	columns := p.query.Tables[table]
	i := slices.IndexFunc(columns, func(c engine.Column) bool { return c.Name == f.Column })
	if !ok || i < 0 || strings.Contains(columns[i].Type, "COLLATE") {
		return "", "", false
	}
	t := engine.ParseType(columns[i].Type)
	value, ok = TextOf(f.Literal.Value, t)
	return f.Column, value, ok && (t.Kind != engine.KindText || f.Literal.Kind == sqltree.StringConst)
}

// TextOf returns what a column gives when it is cast to text, in the rows where it is exactly a value.
// It reports false if that is not known.
func TextOf(value string, column engine.Type) (string, bool) {
	switch column.Kind {
	case engine.KindText:
		return value, !column.Padded
	case engine.KindInteger:
		n, err := strconv.ParseInt(value, 10, 64)
		return strconv.FormatInt(n, 10), err == nil
	case engine.KindUUID:
		id, err := uuid.Parse(value)
		return id.String(), err == nil
	}
	return "", false
}
