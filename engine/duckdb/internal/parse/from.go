package parse

import (
	"fmt"
	"strconv"

	"github.com/interlace-go/interlace/internal/sqltree"
)

func (c *converter) from(o object) sqltree.Source {
	kind := o.str("type")
	if o == nil || kind == "EMPTY" && !o.unread() {
		return nil
	}
	var s sqltree.Source
	span := c.span(o)
	alias := sqltree.Alias{Name: o.str("alias"), Columns: o.strings("column_name_alias")}
	switch kind {
	case "BASE_TABLE":
		s = c.tableName(o, alias)
	case "SUBQUERY":
		s = &sqltree.Derived{Span: span, Query: c.subquery(o, "subquery"), Alias: alias, Sample: sample(o.child("sample"))}
	case "TABLE_FUNCTION":
		s = c.tableFunc(o, alias)
	case "EXPRESSION_LIST":
		v := &sqltree.Values{Span: span, Alias: alias}
		for _, row := range take[[]any](o, "values") {
			v.Rows = append(v.Rows, c.exprs(object{"row": row}, "row"))
		}
		s = v
	case "JOIN":
		s = c.join(o)
	case "PIVOT":
		s = c.pivot(o, alias)
	case "SHOW_REF":
		return c.opaque("DESCRIBE, SHOW or SUMMARIZE", o)
	default:
		return c.opaque(kind, o)
	}
	if o.unread() {
		return c.opaque("an option of this source", o, s)
	}
	return s
}

func sample(o object) *sqltree.Sample {
	if o == nil {
		return nil
	}
	number := func(v any) string {
		if f, ok := v.(float64); ok {
			return strconv.FormatFloat(f, 'f', -1, 64)
		}
		return fmt.Sprint(v)
	}
	s := &sqltree.Sample{Size: number(o.child("sample_size")["value"]), Percent: o.flag("is_percentage"), Method: o.str("method")}
	if seed, ok := o["seed"].(float64); ok && seed >= 0 {
		s.Seed = number(seed)
	}
	return s
}

func (c *converter) tableName(o object, alias sqltree.Alias) *sqltree.TableName {
	t := &sqltree.TableName{
		Span:   c.span(o),
		Name:   o.name("catalog_name", "schema_name", "table_name"),
		Alias:  alias,
		Sample: sample(o.child("sample")),
	}
	if at := o.child("at_clause"); at != nil {
		t.At = &sqltree.Item{Name: at.str("unit"), Expr: c.field(at, "expr")}
	}
	c.place(t)
	return t
}

// place narrows a table's span to its name. DuckDB's takes in the alias, or is missing.
func (c *converter) place(t *sqltree.TableName) {
	located := t.Span != sqltree.Span{}
	for i := c.indexAt(t.Start); i < len(c.tokens); i++ {
		end := c.spells(i, t.Name)
		introduced := c.is(i-1, "describe", "desc", "summarize", "show", "into", "truncate", "table", "update") || c.is(i-2, "delete")
		if end < 0 || c.is(end, ":") || !located && (!introduced || c.claimed[i]) {
			continue
		}
		c.claimed[i] = true
		t.Span = sqltree.Span{Start: c.tokens[i].Start, End: c.tokens[end-1].End}
		t.Bare = c.is(i-1, "describe", "desc", "summarize", "show", "table")
		return
	}
	t.Span = sqltree.Span{}
}

// spells returns the token after a dotted name that starts at token i, or -1.
func (c *converter) spells(i int, name []string) int {
	for n, part := range name {
		if n > 0 {
			if !c.is(i, ".") {
				return -1
			}
			i++
		}
		if i >= len(c.tokens) {
			return -1
		}
		// A path in E'…' has escapes, which Value does not undo.
		t := c.tokens[i]
		if escaped := t.Kind == sqltree.TokenString && t.Text[0]|0x20 == 'e'; !escaped && sqltree.Fold(t.Value()) != sqltree.Fold(part) {
			return -1
		}
		i++
	}
	return i
}

func (c *converter) tableFunc(o object, alias sqltree.Alias) sqltree.Source {
	e := c.field(o, "function")
	call, ok := e.(*sqltree.Call)
	if !ok {
		return &sqltree.Opaque{Span: c.span(o), What: "a table function", Children: []sqltree.Node{e}}
	}
	f := &sqltree.TableFunc{Span: c.span(o), Call: call, Alias: alias, Sample: sample(o.child("sample"))}
	f.Ordinality = o.str("with_ordinality") == "WITH_ORDINALITY"
	for i := c.indexAt(f.Start); i < len(c.tokens); i++ {
		if end := c.spells(i, append(call.Qualifier[:len(call.Qualifier):len(call.Qualifier)], call.Name)); c.is(end, "(") {
			call.Span = sqltree.Span{Start: c.tokens[i].Start, End: c.tokens[c.next(end)-1].End}
			break
		}
	}
	for i, arg := range call.Args {
		// Here name = value is a named argument.
		if eq, ok := arg.Expr.(*sqltree.Operation); ok && eq.Op == sqltree.OpEq && arg.Name == "" {
			if left, ok := eq.Args[0].(*sqltree.ColumnName); ok && len(left.Name) == 1 {
				call.Args[i] = sqltree.Item{Name: left.Name[0], Expr: eq.Args[1]}
			}
		}
	}
	if call.Name == "query" && len(call.Args) == 1 {
		if text, ok := call.Args[0].Expr.(*sqltree.Const); ok && text.Kind == sqltree.StringConst {
			c.nested = append(c.nested, f)
		}
	}
	return f
}

func (c *converter) join(o object) sqltree.Source {
	j := &sqltree.Join{
		Span: c.span(o), Kind: sqltree.JoinKind(o.str("join_type")),
		Left: c.from(o.child("left")), Right: c.from(o.child("right")),
		On: c.field(o, "condition"), Using: o.strings("using_columns"), Comma: o.flag("is_implicit"),
	}
	what := string(j.Kind)
	switch j.Kind {
	case sqltree.InnerJoin, sqltree.LeftJoin, sqltree.RightJoin, sqltree.FullJoin, sqltree.SemiJoin, sqltree.AntiJoin:
		switch what = o.str("ref_type"); what {
		case "CROSS", "POSITIONAL":
			j.Kind = sqltree.JoinKind(what)
			return j
		case "REGULAR", "NATURAL", "ASOF":
			j.Natural, j.AsOf = what == "NATURAL", what == "ASOF"
			return j
		}
	}
	return c.opaque(what+" JOIN", o, j)
}

func (c *converter) pivot(o object, alias sqltree.Alias) *sqltree.Pivot {
	p := &sqltree.Pivot{
		Span: c.span(o), Source: c.from(o.child("source")), Alias: alias,
		Using: c.items(o, "aggregates"), GroupBy: o.strings("groups"),
		ValueNames: o.strings("unpivot_names"), IncludeNulls: o.flag("include_nulls"),
	}
	p.Unpivot = len(p.ValueNames) > 0
	for _, col := range o.list("pivots") {
		p.On = append(p.On, c.pivotColumn(col))
	}
	return p
}

func (c *converter) pivotColumn(o object) sqltree.PivotColumn {
	col := sqltree.PivotColumn{Exprs: c.exprs(o, "pivot_expressions"), Names: o.strings("unpivot_names"), Enum: o.str("pivot_enum")}
	if col.Enum == anyValue {
		col.Enum = ""
	}
	for _, entry := range o.list("entries") {
		e := object(entry)
		item := sqltree.Item{Name: e.str("alias"), Expr: c.field(e, "star_expr")}
		if item.Expr == nil {
			item.Expr = pivotValues(e.list("values"))
		}
		col.In = append(col.In, item)
	}
	if len(col.In) == 1 {
		if call, ok := col.In[0].Expr.(*sqltree.Call); ok && call.Name == anyValue && len(call.Args) == 1 {
			if list, ok := call.Args[0].Expr.(*sqltree.Subquery); ok {
				col.In, col.Query = nil, list.Query
			}
		}
	}
	return col
}

// pivotValues converts the bare words of an IN list, which DuckDB has already made strings.
func pivotValues(values []map[string]any) sqltree.Expr {
	row := &sqltree.Call{Name: "row"}
	for _, v := range values {
		text, ok := v["value"].(string)
		if !ok {
			return &sqltree.Opaque{What: "a PIVOT value"}
		}
		row.Args = append(row.Args, sqltree.Item{Expr: &sqltree.Const{Kind: sqltree.StringConst, Value: text}})
	}
	if len(row.Args) == 1 {
		return row.Args[0].Expr
	}
	return row
}
