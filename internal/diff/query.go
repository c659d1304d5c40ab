package diff

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// query writes and runs the SQL of a Comparison. Within it, column i is vi, and
// a pair has li, ri and di: its two values, and 1 if they differ.
type query struct {
	Comparison
	d       *engine.Dialect
	columns []column
	// where is the bound's clause, if there is one.
	where string
}

// The kinds of pair. Each row adds its side to its pair's kind.
const (
	leftOnly  = 1
	rightOnly = 2
	paired    = leftOnly + rightOnly
)

// each returns ", " and an expression for each column.
func (q *query) each(expr func(i int, c column) string) string {
	var b strings.Builder
	for i, c := range q.columns {
		b.WriteString(", " + expr(i, c))
	}
	return b.String()
}

func (q *query) side(side int, table Table) string {
	values := q.each(func(i int, c column) string {
		own := c.left
		if side == rightOnly {
			own = c.right
		}
		value := q.d.Quote(own.Name)
		if c.number == "" {
			value = q.d.Text(value, own.Type)
		}
		return fmt.Sprintf("%s AS v%d", value, i)
	})
	return fmt.Sprintf("SELECT %d AS side%s FROM %s%s", side, values, q.d.Table(table.Name), q.where)
}

// identity returns expressions that are equal for rows that agree in the chosen
// columns. Text is hashed, since engines group it by collation or by a prefix.
func (q *query) identity(chosen func(column) bool) string {
	var numbers []string
	var texts []engine.Column
	for i, c := range q.columns {
		switch name := fmt.Sprint("v", i); {
		case !chosen(c):
		case c.number != "":
			numbers = append(numbers, name)
		default:
			texts = append(texts, engine.Column{Name: name, Type: q.d.Types.OrStandard().Text})
		}
	}
	return strings.Join(append(numbers, q.d.RowHash(texts)), ", ")
}

// differences returns a WITH clause that ends in the pairs that differ. Rows
// that have a twin cancel first; the rest pair by key, in the order of their
// values. So repeated rows and keys are counted right, and with no full join,
// which MySQL lacks.
func (q *query) differences() (string, error) {
	all, key := q.identity(func(column) bool { return true }), q.identity(func(c column) bool { return c.pairs })
	values := q.each(func(i int, _ column) string { return fmt.Sprint("v", i) })
	both := q.each(func(i int, _ column) string {
		return fmt.Sprintf("max(CASE WHEN side = %d THEN v%d END) AS l%[2]d, max(CASE WHEN side = %d THEN v%[2]d END) AS r%[2]d", leftOnly, i, rightOnly)
	})
	var errs []error
	differs := fmt.Sprintf("kind <> %d", paired)
	flags := q.each(func(i int, c column) string {
		match, err := q.match(fmt.Sprint("l", i), fmt.Sprint("r", i), c)
		errs, differs = append(errs, err), differs+fmt.Sprintf(" OR d%d = 1", i)
		return fmt.Sprintf("CASE WHEN kind <> %d OR %s THEN 0 ELSE 1 END AS d%d", paired, match, i)
	})
	return fmt.Sprintf(`WITH sides AS (%[1]s UNION ALL %[2]s),
copies AS (SELECT sides.*, row_number() OVER (PARTITION BY %[3]s, side) AS nth,
	count(*) OVER (PARTITION BY %[3]s) - count(*) OVER (PARTITION BY %[3]s, side) AS twins FROM sides),
rest AS (SELECT side%[5]s, row_number() OVER (PARTITION BY %[4]s, side ORDER BY side%[5]s) AS place FROM copies WHERE nth > twins),
pairs AS (SELECT sum(side) AS kind%[6]s FROM rest GROUP BY %[4]s, place),
judged AS (SELECT pairs.*%[7]s FROM pairs),
differences AS (SELECT * FROM judged WHERE %[8]s)
`, q.side(leftOnly, q.Left), q.side(rightOnly, q.Right), all, key, values, both, flags, differs), errors.Join(errs...)
}

// match returns a condition that holds if two values count as the same.
func (q *query) match(l, r string, c column) (string, error) {
	if c.number == "" {
		return q.d.Same(q.d.Bytewise(l), q.d.Bytewise(r)), nil
	}
	same := q.d.Same(l, r)
	if c.tolerance == (Tolerance{}) {
		return same, nil
	}
	if c.number == integer { // so that subtraction does not overflow
		l, r = "CAST("+l+" AS DECIMAL(38, 0))", "CAST("+r+" AS DECIMAL(38, 0))"
	}
	absolute, err1 := q.d.SQL.Literal(c.tolerance.Absolute)
	relative, err2 := q.d.SQL.Literal(c.tolerance.Relative)
	finite, err3 := q.d.SQL.Literal(math.MaxFloat64) // any share of infinity would cover any gap
	gap := "abs(" + l + " - " + r + ")"
	return fmt.Sprintf("%[1]s OR %[2]s <= %[3]s AND %[2]s <= greatest(%[4]s, %[5]s * greatest(abs(%[6]s), abs(%[7]s)))",
		same, gap, finite, absolute, relative, l, r), errors.Join(err1, err2, err3)
}

func (q *query) count(ctx context.Context, res *Result) error {
	if err := q.scan(ctx, "SELECT count(*) FROM "+q.d.Table(q.Left.Name)+q.where, []any{&res.Equal}, nil); err != nil || q.Shared {
		return err
	}
	with, err := q.differences()
	if err != nil {
		return err
	}
	var kind, n int64
	differing := make([]int64, len(q.columns))
	sums := q.each(func(i int, _ column) string { return fmt.Sprintf("count(nullif(d%d, 0))", i) })
	counts := map[int64]*int64{leftOnly: &res.LeftOnly, rightOnly: &res.RightOnly, paired: &res.Unequal}
	err = q.scan(ctx, with+"SELECT count(*), "+kindNumber+sums+" FROM differences GROUP BY kind", append([]any{&n, &kind}, pointers(differing)...), func() {
		*counts[kind] = n
		for i, c := range q.columns {
			if differing[i] > 0 {
				res.ByColumn[c.right.Name] = differing[i]
			}
		}
	})
	res.Equal -= res.LeftOnly + res.Unequal
	return err
}

// kindNumber is kind as a plain integer: a sum's type is wider than drivers scan.
const kindNumber = "CASE kind WHEN 1 THEN 1 WHEN 2 THEN 2 ELSE 3 END"

func (q *query) sample(ctx context.Context, res *Result) error {
	with, err := q.differences()
	if err != nil {
		return err
	}
	order := "kind" + q.each(func(i int, _ column) string { return fmt.Sprintf("l%d, r%[1]d", i) })
	texts := func(side string) string {
		return q.each(func(i int, c column) string {
			if c.number == "" {
				return fmt.Sprint(side, i)
			}
			return q.d.Text(fmt.Sprint(side, i), c.right.Type)
		})
	}
	flags := q.each(func(i int, _ column) string { return fmt.Sprint("d", i) })
	text := fmt.Sprintf("%sSELECT %s%s%s%s FROM (SELECT differences.*, row_number() OVER (PARTITION BY kind ORDER BY %s) AS nth FROM differences) numbered WHERE nth <= %d ORDER BY kind, nth",
		with, kindNumber, texts("l"), texts("r"), flags, order, q.Samples)

	for _, c := range q.columns {
		res.Columns = append(res.Columns, c.right.Name)
	}
	var kind int64
	left, right, differs := make([]*string, len(q.columns)), make([]*string, len(q.columns)), make([]int64, len(q.columns))
	return q.scan(ctx, text, slices.Concat([]any{&kind}, pointers(left), pointers(right), pointers(differs)), func() {
		var s Sample
		if kind != rightOnly {
			s.Left = slices.Clone(left)
		}
		if kind != leftOnly {
			s.Right = slices.Clone(right)
		}
		for i, name := range res.Columns {
			if differs[i] == 1 {
				s.Differs = append(s.Differs, name)
			}
		}
		res.Samples = append(res.Samples, s)
	})
}

// scan reads each row into the targets, and then calls row if there is one.
func (q *query) scan(ctx context.Context, text string, targets []any, row func()) (err error) {
	rows, err := q.DB.Query(ctx, text)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if row != nil {
			row()
		}
	}
	return rows.Err()
}

func pointers[T any](values []T) []any {
	out := make([]any, len(values))
	for i := range values {
		out[i] = &values[i]
	}
	return out
}
