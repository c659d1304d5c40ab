package sqltree

// Walk calls visit for n and then, unless visit returns false, for everything below it.
// It does not enter TableFunc.Query, whose spans belong to another text.
func Walk(n Node, visit func(Node) bool) {
	if q, ok := n.(*Query); n == nil || ok && q == nil || !visit(n) {
		return
	}
	for _, c := range children(n) {
		Walk(c, visit)
	}
}

type nodeList []Node

func (l *nodeList) add(nodes ...Node) {
	for _, n := range nodes {
		if n != nil {
			*l = append(*l, n)
		}
	}
}

func (l *nodeList) exprs(exprs []Expr) {
	for _, e := range exprs {
		l.add(e)
	}
}

func (l *nodeList) items(items []Item) {
	for _, it := range items {
		l.add(it.Expr)
	}
}

func (l *nodeList) orders(orders []Order) {
	for _, o := range orders {
		l.add(o.Expr)
	}
}

// children lists the nodes directly below n.
func children(n Node) []Node {
	var l nodeList
	switch n := n.(type) {
	case *Opaque:
		l.add(n.Children...)
	case Expr:
		l.belowExpr(n)
	case Source:
		l.belowSource(n)
	case *Query:
		for _, c := range n.With {
			l.add(c)
		}
		l.add(n.Body)
		l.orders(n.OrderBy)
		l.add(n.Limit, n.Offset)
	case *CTE:
		l.exprs(n.Key)
		l.add(n.Query)
	case *Select:
		l.exprs(n.DistinctOn)
		l.items(n.Items)
		l.add(n.From, n.Where)
		l.exprs(n.GroupBy)
		l.add(n.Having, n.Qualify)
	case *SetOp:
		for _, q := range n.Operands {
			l.add(q)
		}
	case *Write:
		if n.Target != nil {
			l.add(n.Target)
		}
		l.add(n.Reads...)
	}
	return l
}

func (l *nodeList) belowSource(s Source) {
	switch s := s.(type) {
	case *TableName:
		if s.At != nil {
			l.add(s.At.Expr)
		}
	case *Derived:
		l.add(s.Query)
	case *TableFunc:
		l.add(s.Call)
	case *Values:
		for _, row := range s.Rows {
			l.exprs(row)
		}
	case *Join:
		l.add(s.Left, s.Right, s.On)
	case *Pivot:
		l.add(s.Source)
		for _, on := range s.On {
			l.exprs(on.Exprs)
			l.items(on.In)
			if on.Query != nil {
				l.add(on.Query)
			}
		}
		l.items(s.Using)
	}
}

func (l *nodeList) belowExpr(e Expr) {
	switch e := e.(type) {
	case *Operation:
		l.exprs(e.Args)
	case *Call:
		l.items(e.Args)
		l.orders(e.OrderBy)
		l.add(e.Filter)
		if w := e.Over; w != nil {
			l.exprs(w.PartitionBy)
			l.orders(w.OrderBy)
			if w.Frame != nil {
				l.add(w.Frame.Start.Offset, w.Frame.End.Offset)
			}
		}
	case *Cast:
		l.add(e.Expr)
	case *Interval:
		l.add(e.Value)
	case *Case:
		for _, w := range e.Whens {
			l.add(w.If, w.Then)
		}
		l.add(e.Else)
	case *Subquery:
		l.add(e.Left, e.Query)
	case *Star:
		l.add(e.Pattern)
		l.items(e.Replace)
	case *Lambda:
		l.add(e.Body)
	}
}
