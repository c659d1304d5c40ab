package proof

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/materialize"
)

// The pool of names is small, so that new names often capture old ones.
var pool = []string{"k", "a", "b", "c", "d", "e"}

// spec is a model as parts that can be edited one at a time. Every result is a
// function of its input's rows as a multiset, so two builds must agree.
type spec struct {
	parents []string
	from    string
	frame   string // holds {items} and {from}
	items   []string
	output  materialize.Materializer
}

func (s spec) sql() string {
	return strings.NewReplacer("{items}", strings.Join(s.items, ", "), "{from}", s.from).Replace(s.frame)
}

type grammar struct {
	*rand.Rand
	// columns holds each model's, as the database last described them.
	columns map[string][]string
}

func pick[T any](g grammar, from ...T) T { return from[g.IntN(len(from))] }

// fill replaces each %c with a column of the parents, %p with a name from the pool and %n with a number.
func (g grammar) fill(text string, parents []string) string {
	for {
		i := strings.IndexByte(text, '%')
		if i < 0 {
			return strings.ReplaceAll(text, "‰", "%")
		}
		with := fmt.Sprint(1 + g.IntN(4))
		switch text[i+1] {
		case 'c':
			with = `"` + pick(g, g.columns[pick(g, parents...)]...) + `"`
		case 'p':
			with = pick(g, pool...)
		}
		text = text[:i] + with + text[i+2:]
	}
}

func (g grammar) item(parents []string) string {
	if g.IntN(10) < 7 {
		return g.fill(pick(g, "%c", "%c", "%c + %n AS %p", "%c * %n AS %p", "(%c + %c) ‰ 5 AS %p", "%n AS %p", "-%c AS %p"), parents)
	}
	return g.fill(pick(g,
		"*", "t.*", "* EXCLUDE (%c)", "* REPLACE (%n AS %c)", "* RENAME (%c AS %p)", "COLUMNS('^[ab]$')", "max(COLUMNS('^[cd]$')) OVER ()",
		"%p + 1 AS %p", "twice(%c) AS %p", "%c::DOUBLE AS %p", "%c::SMALLINT AS %p", "#%n AS %p", "length(t::VARCHAR) AS %p",
		"unnest([%n, %n]) AS %p", "max(%c) AS %p", "count(*) AS %p", "min(%c) OVER (PARTITION BY %c) AS %p", "rank() OVER (ORDER BY %c) AS %p",
		"(SELECT max(z.k) FROM s0 z WHERE z.k < %c) AS %p", "(SELECT count(*) FROM s1 WHERE %p > 1) AS %p",
		"list_sum(list_transform([1, 2], lambda x: x + %c)) AS %p", "CASE WHEN %c > %n THEN %c END AS %p",
	), parents)
}

func (g grammar) frame(parents []string) string {
	if g.IntN(3) == 0 {
		return "SELECT {items} FROM {from}"
	}
	return g.fill(pick(g,
		"SELECT {items} FROM {from} WHERE %c > %n",
		"SELECT {items} FROM {from} WHERE %p <> %n",
		"SELECT DISTINCT {items} FROM {from}",
		"SELECT {items}, count(*) AS n FROM {from} GROUP BY ALL",
		"SELECT %c AS g, max(%c) AS h FROM (SELECT *, {items} FROM {from}) GROUP BY 1",
		"SELECT {items} FROM {from} ORDER BY ALL LIMIT 3",
		"SELECT {items} FROM {from} QUALIFY rank() OVER (ORDER BY %p) <= 2",
		"SELECT %p FROM (SELECT {items} FROM {from}) x",
		"WITH u AS (SELECT * FROM {from}) SELECT {items} FROM u t",
		"WITH u AS (SELECT {items} FROM {from}) SELECT * FROM u WHERE #1 > 0",
		"SELECT * FROM (SELECT {items} FROM {from}) x(p, q)",
		"SELECT {items} FROM {from} UNION ALL BY NAME SELECT %n AS %p",
		"SELECT {items} FROM {from} UNION SELECT {items} FROM {from}",
		"SELECT {items} FROM {from} EXCEPT ALL SELECT {items} FROM {from} WHERE %c > %n",
		"SELECT {items} FROM {from} WHERE EXISTS (SELECT 1 FROM s1 z WHERE z.k = %p)",
		"SELECT {items} FROM {from}, LATERAL (SELECT %c + 1 AS lat) l",
		"SELECT {items} FROM {from}, unnest([1, 2]) un(e)",
		"PIVOT (SELECT {items}, %c > 2 AS big FROM {from}) ON big IN (true AS yes, false AS no) USING count(*)",
		"UNPIVOT (SELECT {items} FROM {from}) ON COLUMNS(*) INTO NAME nm VALUE a",
	), parents)
}

func (g grammar) model(above []string) spec {
	s := spec{parents: []string{pick(g, above...)}, output: g.output()}
	s.from = s.parents[0] + " t"
	if g.IntN(3) == 0 {
		s.parents = append(s.parents, pick(g, above...))
		s.from += g.fill(pick(g, " JOIN ? u USING (%p)", " NATURAL JOIN ? u", " LEFT JOIN ? u ON t.%p = u.%p", " SEMI JOIN ? u ON t.%p = u.%p", " JOIN (SELECT max(%c) AS top FROM ?) u ON true"), s.parents[1:])
		s.from = strings.Replace(s.from, "?", s.parents[1], 1)
	}
	s.frame = g.frame(s.parents)
	for range 2 + g.IntN(3) {
		s.items = append(s.items, g.item(s.parents))
	}
	return s
}

func (g grammar) output() materialize.Materializer {
	return pick[materialize.Materializer](g, nil, nil, nil, nil, materialize.View{}, materialize.Ephemeral{})
}

func (g grammar) edit(s spec, above []string) spec {
	s.items = slices.Clone(s.items)
	i, j := g.IntN(len(s.items)), g.IntN(len(s.items))
	switch n := g.IntN(20); {
	case n < 7:
		s.items[i] = g.item(s.parents)
	case n < 13 && len(s.items) < 6:
		s.items = slices.Insert(s.items, i+g.IntN(2), g.item(s.parents))
	case n < 15 && len(s.items) > 1:
		s.items = slices.Delete(s.items, i, i+1)
	case n < 17:
		s.items[i], s.items[j] = s.items[j], s.items[i]
	case above == nil: // a source stays a table of its file
	case n == 17:
		s.frame = g.frame(s.parents)
	case n == 18:
		s.output = g.output()
	default:
		return g.model(above)
	}
	return s
}
