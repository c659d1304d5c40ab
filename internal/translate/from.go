package translate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// joined is a printed FROM clause, or a part of one.
type joined struct {
	sql     string
	columns []column
	// filters belong in WHERE. They stand for SEMI and ANTI joins.
	filters []value
	isJoin  bool
}

func (p *printer) source(s sqltree.Source) joined {
	defer p.at(s)()
	switch s := s.(type) {
	case *sqltree.TableName:
		return p.tableName(s)
	case *sqltree.Derived:
		return p.derived(s)
	case *sqltree.Values:
		return p.values(s)
	case *sqltree.TableFunc:
		return p.series(s)
	case *sqltree.Join:
		return p.join(s)
	}
	p.unknown(s)
	return p.add("", nil, sqltree.Alias{}, []column{{open: true}})
}

// add brings a source into scope. Column aliases change only what names resolve to.
func (p *printer) add(sql string, name []string, alias sqltree.Alias, columns []column) joined {
	switch {
	case alias.Name != "":
		name = []string{alias.Name}
	case name == nil:
		name = []string{"unnamed_subquery"}
	}
	src := &source{path: name, alias: p.freshAlias(name[len(name)-1])}
	src.columns = p.through(src.alias, columns)
	p.rename(src.columns, alias.Columns)
	for i := range src.columns {
		c := &src.columns[i]
		c.from, c.value = src, p.uncollated(c.value)
	}
	p.scope.sources = append(p.scope.sources, src)
	return joined{sql: sql + " AS " + p.to.Quote(src.alias), columns: slices.Clone(src.columns)}
}

var fileTypes = []string{".csv", ".tsv", ".parquet", ".json", ".jsonl", ".ndjson", ".gz", ".zst"}

func (p *printer) tableName(t *sqltree.TableName) joined {
	if t.Sample != nil || t.At != nil {
		p.refuse("TABLESAMPLE or AT")
	}
	name := sqltree.Fold(t.Name[0])
	for s := p.scope; s != nil && len(t.Name) == 1; s = s.parent {
		if columns, ok := s.ctes[name]; ok {
			return p.add(p.to.Quote(name), t.Name, t.Alias, columns)
		}
	}
	table := p.table(t.Name)
	if table.SQL == "" {
		if len(t.Name) == 1 && slices.Contains(fileTypes, path.Ext(name)) {
			p.refuse("reading the file "+t.Name[0], "read it in a model on DuckDB, and select from that")
		}
		table.SQL = p.to.Quote(t.Name...)
	}
	var columns []column
	original := map[string]string{}
	for _, c := range table.Original {
		original[sqltree.Fold(c.Name)] = c.Type
	}
	for _, c := range table.Columns {
		columns = append(columns, column{name: c.Name, value: value{typ: p.columnType(c.Type, original[sqltree.Fold(c.Name)])}})
	}
	if table.Columns == nil {
		columns = []column{{open: true}}
	}
	return p.add(table.SQL, t.Name, t.Alias, columns)
}

func (p *printer) derived(d *sqltree.Derived) joined {
	if d.Sample != nil {
		p.refuse("TABLESAMPLE")
	}
	before := p.scope.uses
	b := p.query(d.Query)
	sql := "(" + p.render(b) + ")"
	if p.scope.uses != before { // it reads a source to its left
		defer p.naming("a subquery in FROM that reads another source")()
		sql = p.form("lateral", typ{}, raw(sql)).sql
	}
	return p.add(sql, nil, d.Alias, p.outputs(b))
}

func (p *printer) values(v *sqltree.Values) joined {
	defer p.naming("VALUES")()
	rows := make([][]value, len(v.Rows))
	for i, row := range v.Rows {
		if rows[i] = p.exprs(row); len(row) != len(v.Rows[0]) {
			p.fail("the rows of VALUES have different lengths")
			return p.add("", nil, v.Alias, []column{{open: true}})
		}
	}
	var columns []column
	for c := range rows[0] {
		cells := make([]value, len(rows))
		for r := range rows {
			cells[r] = rows[r][c]
		}
		cells, t := p.unify(cells...)
		for r := range rows {
			rows[r][c] = cells[r]
		}
		columns = append(columns, column{name: fmt.Sprintf("col%d", c), value: value{typ: t}})
	}
	return p.add("("+p.rows(rows, columns)+")", nil, v.Alias, columns)
}

// rows prints a query that gives the rows.
func (p *printer) rows(rows [][]value, columns []column) string {
	names, texts := make([]value, len(columns)), make([]string, len(rows))
	for i, c := range columns {
		names[i] = raw(p.to.Quote(c.name))
	}
	if p.has("values") {
		for i, row := range rows {
			texts[i] = "(" + list(row, ", ").sql + ")"
		}
		return p.form("values", typ{}, raw(strings.Join(texts, ", ")), list(names, ", ")).sql
	}
	for i := range names {
		rows[0][i].sql += " AS " + names[i].sql
	}
	for i, row := range rows {
		texts[i] = "SELECT " + list(row, ", ").sql
	}
	return strings.Join(texts, " UNION ALL ")
}

func (p *printer) join(j *sqltree.Join) joined {
	defer p.naming(string(j.Kind) + " JOIN")()
	switch {
	case j.AsOf:
		p.refuse("ASOF JOIN")
	case j.Kind == sqltree.PositionalJoin:
		p.refuse(p.construct)
	}
	outside := p.scope.columns
	defer func() { p.scope.columns = outside }()
	left := p.source(j.Left)
	visible := len(p.scope.sources)
	p.scope.columns = slices.Concat(outside, left.columns)
	right := p.source(j.Right)
	if right.isJoin {
		right.sql = "(" + right.sql + ")"
	}
	out := joined{columns: slices.Concat(left.columns, right.columns), filters: slices.Concat(left.filters, right.filters), isJoin: true}
	p.scope.columns = out.columns
	on := value{sql: "TRUE"}
	switch {
	case j.On != nil:
		on = p.condition(j.On)
	case j.Natural || len(j.Using) > 0:
		on, out.columns = p.using(j, left.columns, right.columns)
	}
	keepsLeft, keepsRight := j.Kind == sqltree.LeftJoin || j.Kind == sqltree.FullJoin, j.Kind == sqltree.RightJoin || j.Kind == sqltree.FullJoin
	if keepsRight && left.filters != nil || keepsLeft && right.filters != nil {
		p.refuse("a SEMI or ANTI JOIN on the optional side of an outer join")
	}
	switch j.Kind {
	case sqltree.SemiJoin, sqltree.AntiJoin:
		exists := "EXISTS (SELECT 1 FROM " + right.sql + " WHERE " + list(append(right.filters, on), " AND ").sql + ")"
		if j.Kind == sqltree.AntiJoin {
			exists = "NOT " + exists
		}
		left.filters = append(left.filters, raw(exists))
		p.scope.sources = p.scope.sources[:visible]
		return left
	case sqltree.CrossJoin:
		out.sql = left.sql + "\nCROSS JOIN " + right.sql
	case sqltree.FullJoin:
		out.sql = left.sql + "\n" + p.form("full join", typ{}).sql + " " + right.sql + " ON " + on.sql
	default:
		out.sql = left.sql + "\n" + p.construct + " " + right.sql + " ON " + on.sql
	}
	return out
}

// using returns the condition and the columns of a join by name. Each shared
// column appears once, where the left side has it.
func (p *printer) using(j *sqltree.Join, left, right []column) (value, []column) {
	if len(opened(left))+len(opened(right)) > 0 {
		p.need("a join by column names")
		return null, []column{{open: true, from: opened(slices.Concat(left, right))[0].from}}
	}
	names := j.Using
	for _, c := range left {
		if j.Natural && len(named(right, c.name)) > 0 {
			names = append(names, c.name)
		}
	}
	if len(names) == 0 {
		return p.fail("the sides of the NATURAL JOIN share no column"), left
	}
	var conditions []value
	for _, name := range names {
		l, r := named(left, name), named(right, name)
		if len(l) != 1 || len(r) != 1 {
			return p.fail(fmt.Sprintf("each side of the join needs exactly one column named %s", name)), left
		}
		conditions = append(conditions, p.compare("=", l[0].value, r[0].value))
		is := func(c column) bool { return same(c.name, name) }
		switch shared := &left[slices.IndexFunc(left, is)]; j.Kind {
		case sqltree.RightJoin:
			shared.value = r[0].value
		case sqltree.FullJoin:
			shared.value = coalesce(p, []value{l[0].value, r[0].value})
		}
		right = slices.DeleteFunc(slices.Clone(right), is)
	}
	return list(conditions, " AND "), slices.Concat(left, right)
}
