package sqltree

// Filter says that only the rows of an input in which a column equals a literal have any bearing on a query.
type Filter struct {
	Column string
	// Literal is a string or an integer.
	Literal Const
}

// SQL returns the condition in DuckDB's dialect.
func (f Filter) SQL() string {
	if f.Literal.Kind == StringConst {
		return DuckDB.Quote(f.Column) + " = " + quoteString(f.Literal.Value)
	}
	return DuckDB.Quote(f.Column) + " = " + f.Literal.Value
}

// Filter finds one that holds for all of some mentions of a table.
func (c *Cuts) Filter(tables ...TableRef) (Filter, bool) {
	if c.failure != "" {
		return Filter{}, false
	}
	cut := c.withoutNulls.filters(c.output.step).all(tables)
	return Filter{Column: cut.Column, Literal: cut.equals}, cut.Obstacle == ""
}

// filters finds the tables below a step that some WHERE, on every path to them, compares with a literal.
func (p *prover) filters(s *step) findings {
	const unfiltered = "no filter"
	return p.remembered(s, "filters", func() findings {
		if s.table != nil {
			return p.blocked(s, unfiltered)
		}
		proved := map[*step]findings{}
		for _, below := range s.below {
			proved[below] = p.filters(below)
		}
		found := p.descend(s, unfiltered, proved)
		if s.from == nil {
			return found
		}
		for _, eq := range s.equalities() {
			column, other := p.terms.of(eq.left), p.terms.of(eq.right)
			if other.literalFor(column) == nil {
				column, other = other, column
			}
			literal := other.literalFor(column)
			if literal == nil || !column.over(s.from) {
				continue
			}
			own := findings{}
			for offset, cut := range p.descend(s, unfiltered, map[*step]findings{s.from: p.from(s.from, p.within(s, []*term{column}))}) {
				own[offset] = Cut{Obstacle: unfiltered}
				if cut.Obstacle == "" && cut.sql == DuckDB.Quote(cut.Column) {
					own[offset] = Cut{Column: cut.Column, equals: Const{Kind: literal.Kind, Value: literal.Value}}
				}
			}
			found = either(found, own)
		}
		return found
	})
}

// literalFor returns the string or integer that a term is when it is compared with a column, or nil.
func (t *term) literalFor(column *term) *Const {
	if t == nil || column == nil {
		return nil
	}
	// TRY_CAST may give NULL. A cast to another type converts the column too: many texts equal one UUID.
	if cast, isCast := t.node.(*Cast); isCast && !cast.Try && t.typ.comparesLike(column.typ) {
		c := t.args[0].literalFor(column)
		if c != nil && (c.Kind == IntegerConst && t.typ.family == integerFamily || c.Kind == StringConst && t.typ.name == "UUID") {
			return c
		}
	}
	if c, ok := t.node.(*Const); ok && (c.Kind == StringConst || c.Kind == IntegerConst) {
		return c
	}
	return nil
}
