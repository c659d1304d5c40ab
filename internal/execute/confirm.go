package execute

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/contract"
	"github.com/interlace-go/interlace/internal/plan"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
)

// disprove tests a proof against the data, given the versions that the table read
// of the inputs that have moved. It returns why the model must be built after all, or "".
func (r *run) disprove(ctx context.Context, t *task, moved map[string]string) (string, error) {
	if up := r.surprise(t.n, map[*compile.Node]bool{}); up != nil {
		return "upstream " + up.Name + " came out with other columns than planned", nil
	}
	for _, key := range slices.Sorted(maps.Keys(moved)) {
		up := r.Graph.Node(key)
		same, err := r.sameFor(ctx, t.n, up, moved[key])
		if err != nil || !same {
			return "upstream " + up.Name + " has new data", err
		}
	}
	return "", nil
}

// surprise returns an upstream whose columns are not those that the proof assumed.
func (r *run) surprise(n *compile.Node, seen map[*compile.Node]bool) *compile.Node {
	for _, up := range n.Parents {
		parent := r.byNode[up]
		if parent == nil || seen[up] {
			continue
		}
		seen[up] = true
		assumed := parent.Shape.Columns
		if parent.Action == plan.Keep && parent.old != nil {
			assumed = parent.old.Columns
		}
		if parent.table != nil && parent.table != parent.old && !slices.Equal(assumed, parent.table.Columns) {
			return up
		}
		if up.Virtual() {
			if found := r.surprise(up, seen); found != nil {
				return found
			}
		}
	}
	return nil
}

// sameFor reports whether the columns that reader uses of up hold what they did at an earlier version.
func (r *run) sameFor(ctx context.Context, reader, up *compile.Node, version string) (bool, error) {
	now := r.tableOf(up)
	tables := r.st.Scope(up.Unit.Key).ByModel[up.Key]
	i := slices.IndexFunc(tables, func(t *state.Table) bool { return t.Kind == state.KindTable && t.Complete() && t.Version == version })
	if now == nil || i < 0 || tables[i].ID == now.ID || tables[i].Engine != now.Engine {
		return false, nil // the old rows are gone
	}
	if up.DB.Dialect().RebuildsOnly {
		return false, nil
	}
	then := tables[i]
	// A refresh may have changed the columns between the reader's build and the proof.
	if !r.Assumed(reader, up, then.Columns) {
		return false, nil
	}
	columns, err := r.needs(ctx, reader, up)
	if err != nil {
		return false, err
	}
	for _, c := range columns {
		if old, _ := contract.Find(then.Columns, c.Name); old.Type != c.Type {
			return false, nil
		}
	}
	sets, err := r.columnSets(ctx, up, then)
	if err != nil {
		return false, err
	}
	if !slices.ContainsFunc(sets, func(set []engine.Column) bool { return slices.Equal(set, columns) }) {
		sets = [][]engine.Column{columns}
	}
	same, err := do(r.comparisonsOf(up), [4]string{then.ID, now.ID, now.Version, fmt.Sprintf("%q", sets)}, func() ([]bool, error) {
		ordered, err := r.ordered(ctx, up)
		if err != nil {
			return nil, err
		}
		return compare(ctx, r.session(up), then, now, sets, ordered)
	})
	if err != nil {
		return false, fmt.Errorf("compare the old and new %s: %w", up.Name, err)
	}
	return same[slices.IndexFunc(sets, func(set []engine.Column) bool { return slices.Equal(set, columns) })], nil
}

// comparisonsOf returns where to keep answers about a model's tables. Those about
// a root model serve every namespace that reads it.
func (r *run) comparisonsOf(up *compile.Node) *once {
	if up.Unit.Key != r.unit.Scope {
		return &r.rootComparisons
	}
	return &r.comparisons
}

// needs returns the columns of up that reach reader, in the table's order.
func (r *run) needs(ctx context.Context, reader, up *compile.Node) ([]engine.Column, error) {
	all, err := do(&r.comparisons, reader, func() (map[string][]string, error) {
		return r.Needs(ctx, reader, func(n *compile.Node) []engine.Column { return r.Shape(ctx, n).Columns })
	})
	names := all[up.Key]
	columns := slices.Clone(r.tableOf(up).Columns)
	if slices.Contains(names, plan.AllColumns) {
		return columns, err
	}
	return slices.DeleteFunc(columns, func(c engine.Column) bool { return !slices.Contains(names, c.Name) }), err
}

// maxSets bounds the aggregates of one scan.
const maxSets = 100

// columnSets returns what each of up's proved readers needs of it, so that one
// scan of each table answers them all.
func (r *run) columnSets(ctx context.Context, up *compile.Node, then *state.Table) ([][]engine.Column, error) {
	type key struct{ now, then string }
	return do(r.comparisonsOf(up), key{r.tableOf(up).ID, then.ID}, func() (sets [][]engine.Column, err error) {
		for _, s := range r.Steps {
			if s.Action != plan.Reuse || s.Node.Virtual() || s.Table == nil || s.Table.Reads[state.ModelInput(up.Key)] == "" || len(sets) == maxSets {
				continue
			}
			columns, err := r.needs(ctx, s.Node, up)
			if err != nil {
				return nil, err
			}
			missing := slices.ContainsFunc(columns, func(c engine.Column) bool { return !slices.Contains(then.Columns, c) })
			if !missing && !slices.ContainsFunc(sets, func(set []engine.Column) bool { return slices.Equal(set, columns) }) {
				sets = append(sets, columns)
			}
		}
		return sets, nil
	})
}

// ordered reports whether a model sorts its rows, on an engine whose tables keep that order for readers.
func (r *run) ordered(ctx context.Context, n *compile.Node) (bool, error) {
	if n.Query == nil || n.DB.Dialect().SQL != sqltree.DuckDB {
		return false, nil
	}
	tree, err := r.Compiler.Tree(ctx, n.Dialect, n.Query.Text.SQL)
	return tree != nil && tree.Query != nil && len(tree.Query.OrderBy) > 0, err
}

var position = engine.Column{Name: "_interlace_position", Type: "BIGINT"}

// compare reports, for each set of columns, whether two tables hold the same rows in them.
func compare(ctx context.Context, db engine.Session, then, now *state.Table, sets [][]engine.Column, ordered bool) ([]bool, error) {
	d := db.Dialect()
	var sums [2][]sql.NullString
	for side, table := range []*state.Table{then, now} {
		sums[side] = make([]sql.NullString, len(sets)+1)
		items, dest := []string{"count(*)"}, []any{&sums[side][0]}
		for i, set := range sets {
			if len(set) == 0 {
				continue
			}
			columns := slices.Clone(set)
			for j, c := range set { // each table's own spelling
				columns[j], _ = contract.Find(table.Columns, c.Name)
			}
			if ordered {
				columns = append(columns, position)
			}
			items, dest = append(items, d.Checksum(columns)), append(dest, &sums[side][i+1])
		}
		from := d.Table(table.Name)
		if ordered {
			from = "(SELECT row_number() OVER () AS " + d.Quote(position.Name) + ", * FROM " + from + ")"
		}
		if err := store.QueryRow(ctx, db, "SELECT "+strings.Join(items, ", ")+" FROM "+from, nil, dest...); err != nil {
			return nil, err
		}
	}
	same := make([]bool, len(sets))
	for i := range sets {
		same[i] = sums[0][0] == sums[1][0] && sums[0][i+1] == sums[1][i+1]
	}
	return same, nil
}
