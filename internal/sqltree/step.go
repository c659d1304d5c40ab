package sqltree

import "slices"

// step is one stage in the making of a query's rows: a SELECT, a set operation, a join or a source.
// The binder records them as it goes. A CTE is one step, below each source that reads it.
type step struct {
	id int
	// below holds every step that this one reads, by any path.
	below []*step
	// barrier names a construct that makes each row of the result depend on rows of any kind.
	barrier string
	// groupings are those of a SELECT or a set operation.
	groupings []grouping
	// where is the WHERE of a SELECT, or the ON of a join.
	where *value
	// operands are those of a set operation or a join.
	operands []*step

	// For a SELECT.
	from     *step
	sampled  bool
	padsKeys bool // grouping sets put NULL in the place of some keys

	// For a join.
	join  *Join
	using []equality

	// For a source.
	table *TableName // if it reads an input
	inner *step      // if it reads a query

	mark int // where below starts in binder.steps
}

// grouping is a construct in which a row's result depends on the other rows with the same keys.
type grouping struct {
	what string
	keys []*value
}

type equality struct{ left, right *value }

// membership is left IN (query), where right is the query's column.
type membership struct {
	equality
	query *step
}

// begin starts a step. Those that end before it does are below it.
func (b *binder) begin() *step {
	b.nextID++
	return &step{id: b.nextID, mark: len(b.steps)}
}

func (b *binder) end(s *step) *step {
	s.below = slices.Clone(b.steps[s.mark:])
	b.steps = append(b.steps[:s.mark], s)
	return s
}

func sourceBarrier(s Source) string {
	switch s := s.(type) {
	case *TableName:
		if s.Sample != nil || s.At != nil {
			return "a sample or AT"
		}
		return ""
	case *Derived:
		if s.Sample != nil {
			return "a sample"
		}
		return ""
	case *TableFunc:
		return s.Call.Name + "()"
	case *Pivot:
		return "PIVOT or UNPIVOT"
	}
	return "VALUES"
}

// has reports whether a source is part of a FROM clause.
func (s *step) has(source *step) bool {
	return s == source || s.join != nil && (s.operands[0].has(source) || s.operands[1].has(source))
}

// conjuncts returns the parts of a condition that must all be true.
func conjuncts(condition *value) []*value {
	if condition == nil {
		return nil
	}
	if op, ok := condition.node.(*Operation); !ok || op.Op != OpAnd {
		return []*value{condition}
	}
	var all []*value
	for _, part := range condition.args {
		all = append(all, conjuncts(part)...)
	}
	return all
}

// equalities returns what the step's own condition says is equal.
func (s *step) equalities() []equality {
	all := slices.Clone(s.using)
	for _, c := range conjuncts(s.where) {
		if op, ok := c.node.(*Operation); ok && (op.Op == OpEq || op.Op == OpNotDistinct) {
			all = append(all, equality{c.args[0], c.args[1]})
		}
	}
	return all
}

// facts returns what is equal in every row of a FROM clause.
func (s *step) facts() []equality {
	if s == nil || s.join == nil {
		return nil
	}
	left, right := s.operands[0], s.operands[1]
	switch s.join.Kind {
	case InnerJoin, CrossJoin:
		return slices.Concat(s.equalities(), left.facts(), right.facts())
	case LeftJoin, SemiJoin, AntiJoin:
		return left.facts()
	case RightJoin:
		return right.facts()
	}
	return nil
}
