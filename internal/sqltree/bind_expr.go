package sqltree

import (
	"regexp"
	"slices"
	"strings"
)

// listMakers are known to return a list.
var listMakers = wordSet(`array_agg generate_series list list_filter list_sort list_transform list_value range
	regexp_extract_all regexp_split_to_array split str_split string_split string_split_regex string_to_array`)

// nameTakers copy the names of their arguments into the result.
var nameTakers = wordSet(`make_type row struct_insert struct_pack struct_update union_value unpivot_list`)

// expr binds an expression. A nil one has a nil value.
func (b *binder) expr(e Expr, k *block) *value {
	v := b.exprValue(e, k)
	switch e.(type) {
	case *Const, *Param, *Operation, *Cast, *Interval, *Case:
		v.origin = computed(b.format(e), e, v.parts...)
	}
	return v
}

func (b *binder) exprValue(e Expr, k *block) *value {
	switch e := e.(type) {
	case nil:
		return nil
	case *ColumnName:
		if v := b.lookup(e.Name, k); v != nil {
			return v
		}
		return b.fail("the unknown name %s", strings.Join(e.Name, "."))
	case *Const:
		return derive(tag(e.Kind, e.Value))
	case *Param:
		if literal, ok := b.params[Fold(e.Name)]; ok {
			return derive(tag("bound", literal))
		}
		return derive(tag("param", Fold(e.Name)))
	case *Positional:
		k.hits++
		b.whole = append(b.whole, k.from.wide...)
		if v := k.from.flat().nth(e.Index - 1); v != nil {
			return v
		}
		return b.fail("the position #%d", e.Index)
	case *Operation:
		return derive(tag("operator", e.Op), b.exprs(e.Args, k)...)
	case *Call:
		return b.call(e, k)
	case *Cast:
		v := derive(tag("cast", e.Type, e.Try), b.expr(e.Expr, k))
		v.list = isListType(e.Type)
		return v
	case *Interval:
		return derive(tag("interval", e.Unit), b.expr(e.Value, k))
	case *Case:
		var parts []*value
		for _, w := range e.Whens {
			parts = append(parts, b.expr(w.If, k), b.expr(w.Then, k))
		}
		return derive("case", append(parts, b.expr(e.Else, k))...)
	case *Subquery:
		rel := b.query(e.Query, k.inner())
		if e.Kind == ExistsSubquery {
			return derive("exists", settled(rel.rows))
		}
		b.whole = append(b.whole, rel.wide...)
		left := b.expr(e.Left, k)
		v := derive(tag(e.Kind, e.Op), append(rel.cols.values(), settled(rel.rows), left)...)
		if e.Kind == AnySubquery && e.Op == OpEq && len(rel.cols) == 1 && !rel.cols.open() {
			v.member = &membership{equality{left, rel.cols[0].val}, rel.step}
		}
		return v
	case *Star:
		k.hits++
		cols, wide := b.star(e, k)
		b.whole = append(b.whole, wide...)
		return derive(tag("star", e.Columns), cols.whole())
	case *Lambda:
		k.lambdas = append(k.lambdas, e)
		defer func() { k.lambdas = k.lambdas[:len(k.lambdas)-1] }()
		return derive(tag("lambda", len(e.Params)), b.expr(e.Body, k))
	case *Opaque:
		return b.fail("%s", e.What)
	}
	return b.fail("an unknown expression")
}

func (b *binder) exprs(list []Expr, k *block) []*value {
	out := make([]*value, len(list))
	for i, e := range list {
		out[i] = b.expr(e, k)
	}
	return out
}

func (b *binder) orders(list []Order, k *block) *value {
	var v *value
	for _, o := range list {
		v = derive(tag("order", o.Desc, o.Nulls), v, b.expr(o.Expr, k))
	}
	return v
}

func (b *binder) call(c *Call, k *block) *value {
	if c.Name == "alias" {
		return b.fail("alias()")
	}
	if b.stmt.Dialect.IsAggregate(c.Name) && c.Over == nil {
		return b.aggregate(c, k)
	}
	v, known := b.apply(c, k)
	switch {
	case unnesting[c.Name]:
		k.unnestedList = len(c.Args) == 1 && v.parts[0].list
		k.multipliers = append(k.multipliers, v)
	case volatiles[c.Name]:
		// Two draws are not one draw used twice.
		b.draws++
		return derive(tag("draw", b.draws), v)
	case !known && c.Over == nil:
		// It may be a macro around an aggregate or an unnest, here or in an outer SELECT.
		for outer := k; outer != nil; outer = outer.outer {
			outer.multipliers = append(outer.multipliers, v)
			if b.scalar == nil || !b.scalar(c.Name) {
				outer.barrier = c.Name + "(), which may be an aggregate"
			}
		}
	}
	return v
}

// apply binds the parts of a call, and reports whether the function is a built-in one.
func (b *binder) apply(c *Call, k *block) (v *value, known bool) {
	known = b.stmt.Dialect.IsBuiltin(c.Name) && (b.stmt.Dialect != MySQL || len(c.Qualifier) == 0)
	var parts []*value
	var names []string
	for _, arg := range c.Args {
		part := b.expr(arg.Expr, k)
		parts, names = append(parts, part), append(names, arg.Name)
		if arg.Name == "" && (nameTakers[c.Name] || !known) {
			names = append(names, b.fieldName(c, arg.Expr, part)...)
		}
	}
	var receiver *value
	if len(c.Qualifier) > 0 {
		receiver = b.lookup(c.Qualifier, k)
		if receiver == nil || nameTakers[c.Name] {
			names = append(names, c.Qualifier...)
		}
		if receiver != nil && (nameTakers[c.Name] || !known) {
			names = append(names, b.fieldName(c, nil, receiver)...)
		}
		known = known && (receiver != nil || sameName(c.Qualifier[len(c.Qualifier)-1], "main"))
	}
	parts = append(parts, receiver, b.orders(c.OrderBy, k), b.expr(c.Filter, k), b.window(c.Over, k))
	v = derive(tag("call", c.Name, names, c.Distinct, c.IgnoreNulls), parts...)
	v.list = listMakers[c.Name]
	if known {
		v.origin = b.called(c, receiver, parts[:len(c.Args)])
	}
	return v, known
}

// fieldName returns what decides the name that a call takes from an argument, whose value is v.
func (b *binder) fieldName(c *Call, arg Expr, v *value) []string {
	if op, ok := arg.(*Operation); ok && op.Op == OpUnpack {
		arg = op.Args[0]
	}
	// A star's value holds its names. DuckDB names other expressions by their text, or by a column in them.
	if _, star := arg.(*Star); !star && v.name == "" && c.Name == "struct_pack" {
		b.fail("a field of struct_pack() that is given no name")
	}
	if column, ok := arg.(*ColumnName); ok {
		return []string{v.name, column.Name[len(column.Name)-1]}
	}
	return []string{v.name}
}

// aggregate binds an aggregate. One that names only columns of an outer SELECT belongs to that SELECT.
func (b *binder) aggregate(c *Call, k *block) *value {
	var before []int
	for outer := k.outer; outer != nil; outer = outer.outer {
		before = append(before, outer.hits+outer.guesses)
	}
	hits, either := k.hits, k.eitherAlias
	k.eitherAlias = either && !b.stmt.Dialect.isDuckDB()
	v, known := b.apply(c, k)
	k.eitherAlias = either
	v.aggregated = true
	own := known
	for i, outer := 0, k.outer; outer != nil; i, outer = i+1, outer.outer {
		if k.hits == hits && outer.hits+outer.guesses > before[i] {
			outer.multipliers, own = append(outer.multipliers, v), false
			outer.barrier = "an aggregate inside a subquery"
		}
	}
	if own {
		k.aggregates = true
	} else {
		k.multipliers = append(k.multipliers, v)
		k.barrier = "the aggregate " + c.Name + "()"
	}
	return v
}

func (b *binder) window(w *Window, k *block) *value {
	if w == nil {
		return nil
	}
	keys := b.exprs(w.PartitionBy, k)
	k.groupings = append(k.groupings, grouping{"a window function that is not partitioned by a key", keys})
	v := derive("window", setOf("partition", keys), b.orders(w.OrderBy, k))
	if f := w.Frame; f != nil {
		v = derive(tag("frame", f.Unit, f.Start.Kind, f.End.Kind, f.Exclude), v, b.expr(f.Start.Offset, k), b.expr(f.End.Offset, k))
	}
	return v
}

// star returns the columns that a star stands for, and the inputs whose new columns it would take.
func (b *binder) star(s *Star, k *block) (columns, []string) {
	if s.Pattern != nil {
		return b.matching(s.Pattern, k), k.from.wide
	}
	cols, wide := slices.Clone(k.from.cols), k.from.wide
	if s.Table != "" {
		cols, wide = b.starOf(s.Table, k)
	}
	for _, name := range s.Exclude {
		cols = b.edit(cols, name, k, nil)
	}
	for _, r := range s.Replace {
		v := b.expr(r.Expr, k)
		if _, sure := cols.find(r.Name); sure > 1 || spreads(r.Expr) {
			b.fail("REPLACE of a repeated name or with a star")
		}
		cols = b.edit(cols, []string{r.Name}, k, func(column) column { return column{name: r.Name, val: v, aliased: true} })
	}
	return b.rename(cols, s.Rename, k), wide
}

func (b *binder) starOf(name string, k *block) (cols columns, wide []string) {
	for _, t := range k.from.tables {
		if sameName(t.alias, name) {
			cols, wide = append(cols, t.cols...), append(wide, t.wide...)
		}
	}
	if cols == nil {
		return columns{unknownRun(derive("fields", b.expr(&ColumnName{Name: []string{name}}, k)))}, nil
	}
	return cols, wide
}

// isNamed reports whether a name in EXCLUDE, REPLACE or RENAME may mean the column.
func (b *binder) isNamed(c column, name []string, k *block) bool {
	last := len(name) - 1
	if last > 1 || last == 1 && k.from.merges || c.unnamed && !plainName.MatchString(name[last]) {
		b.fail("the name %s after a star", strings.Join(name, "."))
	}
	return (last == 0 || sameName(c.table, name[0])) && (c.get != nil || sameName(c.name, name[last]))
}

// edit replaces the columns of a name, or drops them if with is nil.
func (b *binder) edit(cols columns, name []string, k *block, with func(column) column) columns {
	var out columns
	found := false
	for _, c := range cols {
		named := b.isNamed(c, name, k)
		switch found = found || named; {
		case !named:
			out = append(out, c)
		case c.get != nil && with != nil:
			out = append(out, c.overridden(name[len(name)-1], with(c).val))
		case c.get != nil:
			out = append(out, c.overridden(name[len(name)-1], nil))
		case with != nil:
			out = append(out, with(c))
		}
	}
	if !found {
		b.fail("the unknown name %s", strings.Join(name, "."))
	}
	return out
}

// rename applies all the renames at once, so that two columns can swap names.
func (b *binder) rename(cols columns, renames []Rename, k *block) columns {
	for i, c := range cols {
		cols[i].aliased = c.aliased && c.table == ""
		for _, r := range renames {
			switch {
			case !b.isNamed(c, r.From, k):
			case c.get != nil:
				// The new name may collide with an unknown one.
				cols[i] = unknownRun(derive(tag("rename", r.From, r.To), cols[i].val))
				cols[i].aliased = true
			default:
				cols[i].name, cols[i].aliased = r.To, true
			}
		}
	}
	return cols
}

// matching returns the columns that the argument of COLUMNS picks.
func (b *binder) matching(pattern Expr, k *block) columns {
	all := k.from.cols
	texts, literal := stringList(pattern)
	if literal && !slices.ContainsFunc(all, func(c column) bool { return c.get != nil || c.unnamed }) && !k.from.merges {
		var picks func(name string) bool
		if _, isRegexp := pattern.(*Const); !isRegexp {
			picks = func(name string) bool {
				return slices.ContainsFunc(texts, func(t *Const) bool { return sameName(t.Value, name) })
			}
		} else if re, err := regexp.Compile(texts[0].Value); err == nil {
			picks = re.MatchString
		}
		if picks != nil {
			cols := slices.DeleteFunc(slices.Clone(all), func(c column) bool { return !picks(c.name) })
			if len(texts) == 1 && len(cols) > 0 {
				return cols
			}
			// A list decides the order too.
			b.vague++
			return columns{unknownRun(derive("listed", b.expr(pattern, k), cols.whole()))}
		}
	}
	b.vague++
	return columns{unknownRun(derive("matching", b.expr(pattern, k), all.whole()))}
}
