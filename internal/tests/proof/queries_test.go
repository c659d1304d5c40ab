package proof

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// queries draws nested queries over the tables a, b, c and e. Every one of them, and every part
// of one, has the columns k (an integer), d (a time), s (text) and v (an integer). Results do not
// depend on the order of rows, but for the letter case of s, which one table compares without.
type queries struct {
	*rand.Rand
	names int
	ctes  []string
	// models are more tables to read.
	models []string
}

var queryTables = map[string][4]string{
	"a": {"INTEGER", "TIMESTAMP", "VARCHAR", "INTEGER"},
	"b": {"BIGINT", "TIMESTAMP", "VARCHAR", "INTEGER"},
	"c": {"INTEGER", "DATE", "VARCHAR COLLATE NOCASE", "INTEGER"},
	"e": {"INTEGER", "TIMESTAMPTZ", "VARCHAR", "BIGINT"},
}

var queryColumns = []string{"k", "d", "s", "v"}

func (g *queries) one(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *queries) name() string {
	g.names++
	return fmt.Sprint("t", g.names)
}

// row is the text of a random row, in which each value may be NULL.
func (g *queries) row() string {
	return fmt.Sprintf("(%s, %s, %s, %s)",
		g.one("0", "1", "1", "2", "3", "NULL"),
		g.one("'2024-02-29'", "'2024-02-29 23:30:00'", "'2024-03-01'", "'2024-03-01'", "'2024-03-10 08:00:00'", "'2024-03-31 23:00:00'", "NULL"),
		g.one("'ash'", "'Ash'", "'elm'", "'oak'", "NULL"),
		g.one("0", "1", "2", "5", "NULL"))
}

func (g *queries) statement(depth int) string {
	g.ctes = nil
	var with []string
	for range g.IntN(3) * g.IntN(2) {
		name := g.name()
		with = append(with, name+" AS ("+g.query(depth-1)+")")
		g.ctes = append(g.ctes, name)
	}
	if with == nil {
		return g.query(depth)
	}
	return "WITH " + strings.Join(with, ", ") + " " + g.query(depth)
}

func (g *queries) source(depth int) string {
	switch {
	case len(g.ctes) > 0 && g.IntN(2) == 0:
		return g.one(g.ctes...)
	case len(g.models) > 0 && g.IntN(3) == 0:
		return g.one(g.models...)
	case depth > 0 && g.IntN(2) == 0:
		return "(" + g.query(depth-1) + ")"
	}
	return g.one("a", "a", "a", "b", "b", "b", "c", "c", "e")
}

// key is an expression that can stand for a column of a source.
func (g *queries) key(column, of string) string {
	ref := of + "." + column
	if g.IntN(3) > 0 {
		return ref
	}
	switch column {
	case "k":
		return strings.ReplaceAll(g.one("? % 2", "coalesce(?, 0)", "? + 1", "CASE WHEN ? > 1 THEN 1 END", of+".v", "? + "+of+".v", "1"), "?", ref)
	case "d":
		return strings.ReplaceAll(g.one("?::DATE", "date_trunc('month', ?)", "date_trunc('day', ?)", "date_trunc('week', ?)::DATE",
			"time_bucket(INTERVAL 2 DAY, ?)", "? + INTERVAL '1 hour'", "? - INTERVAL 1 MONTH", "timezone('Asia/Tokyo', ?::TIMESTAMPTZ)", "coalesce(?, DATE '2024-03-01')"), "?", ref)
	}
	return ref
}

func (g *queries) tie(x, y string) string {
	column := g.one("k", "k", "d", "d", "s")
	return g.key(column, x) + g.one(" = ", " = ", " = ", " = ", " = ", " IS NOT DISTINCT FROM ", " < ") + g.key(column, y)
}

func (g *queries) condition(x, y string) string {
	switch g.IntN(6) {
	case 0:
		return g.tie(x, y) + " AND " + g.tie(x, y)
	case 1:
		return g.tie(x, y) + g.one(" OR "+g.tie(x, y), " AND "+x+".v > 0", " AND "+y+".v > 0")
	}
	return g.tie(x, y)
}

func (g *queries) items(sources ...string) string {
	items := make([]string, len(queryColumns))
	for i, c := range queryColumns {
		items[i] = g.key(c, g.one(sources...)) + " AS " + c
		if len(sources) > 1 && c != "s" && g.IntN(5) == 0 {
			items[i] = fmt.Sprintf("coalesce(%s.%s, %s.%[2]s) AS %[2]s", sources[0], c, sources[1])
		}
	}
	return strings.Join(items, ", ")
}

func (g *queries) query(depth int) string {
	x := g.name()
	from := g.source(depth) + " " + x
	switch g.IntN(14) {
	case 0:
		return "SELECT " + g.one("", "DISTINCT ") + g.items(x) + " FROM " + from + g.one("", " WHERE "+x+".v > 0", " WHERE "+x+".k = "+x+".v")
	case 1, 2, 3, 4:
		return g.join(from, x, depth)
	case 5, 6, 7:
		return g.group(from, x)
	case 8, 9:
		return g.window(from, x)
	case 10:
		op := g.one("UNION ALL", "UNION ALL", "UNION ALL BY NAME", "UNION", "EXCEPT", "INTERSECT", "EXCEPT ALL")
		y := g.name()
		return fmt.Sprintf("SELECT %s FROM %s %s SELECT %s FROM %s %s", g.items(x), from, op, g.items(y), g.source(depth), y)
	case 11, 12:
		return g.subquery(from, x, depth)
	}
	return g.one(
		"SELECT * FROM "+from+" ORDER BY k, d, v, lower(s) LIMIT 4",
		"SELECT DISTINCT ON ("+g.one("k", "d", "k, d")+") * FROM "+from+" ORDER BY k, d, v, lower(s)",
		"SELECT unnest([k, v]) AS k, d, s, v FROM "+from,
		"SELECT k, d, s, u AS v FROM "+from+", unnest([v, 1]) n(u)",
		"SELECT * REPLACE (v AS k, k AS v) FROM "+from)
}

func (g *queries) join(from, x string, depth int) string {
	y := g.name()
	other := g.source(depth) + " " + y
	kind := g.one("", "", "LEFT ", "LEFT ", "RIGHT ", "FULL ")
	switch g.IntN(9) {
	case 0:
		return fmt.Sprintf("SELECT %s FROM %s, %s WHERE %s", g.items(x, y), from, other, g.condition(x, y))
	case 1:
		return fmt.Sprintf("SELECT %s FROM %s %s JOIN %s ON %s", g.items(x), from, g.one("SEMI", "ANTI"), other, g.condition(x, y))
	case 2:
		return fmt.Sprintf("SELECT k, d, %s.s, %s.v FROM %s %sJOIN %s USING (k, d)", x, y, from, kind, other)
	case 3:
		return fmt.Sprintf("SELECT %s.k, %s.d, %[1]s.s, %[1]s.v FROM %[3]s ASOF %sJOIN %s %s", x, g.one(x, y), from, g.one("", "LEFT "), other,
			g.one("USING (k, d)", fmt.Sprintf("ON %s.k = %s.k AND %[1]s.d >= %[2]s.d", x, y)))
	case 4, 5:
		z := g.name()
		return fmt.Sprintf("SELECT %s FROM %s %sJOIN %s ON %s %sJOIN %s %s ON %s%s", g.items(x, y, z), from, kind, other, g.condition(x, y),
			g.one("", "LEFT ", "RIGHT ", "FULL "), g.source(0), z, g.condition(g.one(x, y), z), g.one("", "", " WHERE "+g.tie(x, z)))
	}
	return fmt.Sprintf("SELECT %s FROM %s %sJOIN %s ON %s%s", g.items(x, y), from, kind, other, g.condition(x, y), g.one("", "", " WHERE "+y+".v IS NULL"))
}

func (g *queries) group(from, x string) string {
	k, d := x+".k", g.key("d", x)
	total := g.one("sum(v)::BIGINT", "count(*)", "count(DISTINCT k)", "max(v)")
	having := g.one("", "", " HAVING count(*) > 1")
	switch g.IntN(7) {
	case 0:
		return fmt.Sprintf("SELECT %s AS k, max(d) AS d, min(lower(s)) AS s, %s AS v FROM %s GROUP BY 1%s", g.key("k", x), total, from, having)
	case 1:
		return fmt.Sprintf("SELECT min(k) AS k, %s AS d, s, %s AS v FROM %s GROUP BY ALL%s", d, total, from, having)
	case 2:
		sets := g.one("ROLLUP (?k, ?d)", "?k, ROLLUP (?d)", "GROUPING SETS ((?k, ?d), (?d))")
		return fmt.Sprintf("SELECT %s AS k, %s AS d, 'all' AS s, %s AS v FROM %s GROUP BY %s", k, d, total, from, strings.NewReplacer("?k", k, "?d", d).Replace(sets))
	case 3:
		return fmt.Sprintf("SELECT 1 AS k, min(d) AS d, 'all' AS s, %s AS v FROM %s", total, from)
	case 4:
		return fmt.Sprintf("SELECT %s %% 2 AS k, date_trunc('month', %s) AS d, 'all' AS s, %s AS v FROM %s GROUP BY %[1]s, %[2]s", k, d, total, from)
	}
	return fmt.Sprintf("SELECT %s AS k, %s AS d, 'all' AS s, %s AS v FROM %s GROUP BY 1, 2%s", k, d, total, from, having)
}

func (g *queries) window(from, x string) string {
	over := func() string {
		return g.one("", "PARTITION BY "+x+".k", "PARTITION BY "+g.key("d", x), "PARTITION BY "+x+".k, "+x+".d", "PARTITION BY "+x+".s, "+x+".k")
	}
	v := g.one(x+".v", "count(*) OVER ("+over()+")", "max("+x+".v) OVER ("+over()+" ORDER BY "+x+".d)")
	qualify := g.one("", " QUALIFY rank() OVER ("+over()+" ORDER BY "+x+".v) = 1")
	return fmt.Sprintf("SELECT %s AS k, %s AS d, s, %s AS v FROM %s%s", g.key("k", x), g.key("d", x), v, from, qualify)
}

func (g *queries) subquery(from, x string, depth int) string {
	y := g.name()
	other := g.source(depth) + " " + y
	inner := " FROM " + other + " WHERE " + g.condition(x, y)
	column := g.one("k", "d", "s")
	switch g.IntN(5) {
	case 0:
		return fmt.Sprintf("SELECT %s FROM %s WHERE %sEXISTS (SELECT 1%s)", g.items(x), from, g.one("", "NOT "), inner)
	case 1:
		return fmt.Sprintf("SELECT %s.k, %[1]s.d, %[1]s.s, (SELECT count(*)%s) AS v FROM %s", x, inner, from)
	case 2:
		return fmt.Sprintf("SELECT %s.k, %s.d, %[1]s.s, l.v FROM %[3]s, LATERAL (SELECT %s%s) l", x, g.one(x, "l"), from,
			g.one("max("+y+".d) AS d, count(*) AS v", y+".d, "+y+".v"), inner)
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s %sIN (SELECT %s FROM %s)%s", g.items(x), from, g.key(column, x), g.one("", "", "NOT "),
		g.key(column, y), other, g.one("", "", " OR "+x+".v = 1"))
}
