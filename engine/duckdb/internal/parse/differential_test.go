package parse_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/interlace-go/interlace/internal/sqltree"
)

var edits = flag.Int("edits", 400, "how many random edits TestCompareAgreesWithDuckDB tries")

// grammar makes queries whose few names collide often. {x} picks a line of x.
var grammar = map[string][]string{
	"query": {
		"{select}", "{select}", "{select}",
		"WITH c AS ({select}) SELECT {name} FROM c",
		"WITH up AS ({select}) {select}",
		"SELECT {item} FROM ({select}) t",
		"SELECT count(*) AS n FROM ({select})",
		"SELECT #1 AS p FROM ({select}) t(p)",
		"SELECT {name} FROM (({select}) UNION {all} BY NAME ({select}))",
		"SELECT a FROM (SELECT {value} AS a, {value} FROM {from} {setop} SELECT id, k FROM other)",
		"SELECT id, {item} FROM up t {extra}",
		"SELECT {name}, sum({value}) AS {alias}, {aggregate} AS s FROM {from} GROUP BY {group} {having}",
		"WITH RECURSIVE r(a, b) AS (SELECT {value}, {value} FROM up UNION SELECT a + 9, {name} FROM r WHERE a < 20) SELECT {name} FROM r",
	},
	"select": {"SELECT {distinct} {items} FROM {from} {extra}"},
	"items":  {"{item}, {item}", "{item}, {item}, {item}", "id, a, {item}", "{star}, {item}", "{item}, {star}", "{star}"},
	"item": {
		"{name}", "{name}", "{value} AS {alias}", "{value} AS {alias}", "{value} AS {alias}", "{value} AS {alias}",
		"{value}", "{odd} AS {alias}",
	},
	"odd": {
		"unnest([{value}, 1])", "unnest(struct_pack(k := {value}))", "{aggregate}", "{aggregate} OVER (PARTITION BY {name} % 2)",
		"to_json(t)", "struct_pack({name})", "#2", "(SELECT max({name}) FROM other)", "greatest(*COLUMNS(*))",
		"(SELECT count(*) FROM other o WHERE o.k < {name})", "list_transform([1], lambda a: a + {name})",
		"(SELECT min({name} + id) FROM up)", "generate_subscripts([1, 2], 1)",
	},
	"star": {
		"*", "*", "t.*", "* EXCLUDE ({name})", "* REPLACE ({value} AS a)", "* RENAME (b AS {alias})",
		"COLUMNS('a|k')", "COLUMNS(['b', 'a'])", "COLUMNS(lambda c: c < 'c')", "COLUMNS(*) + 1",
	},
	"value":     {"{name}", "{name} + 1", "-{name}", "{name} % 2", "t.{name}", "1", "2", "{name} * {name}", "{name}.abs()"},
	"aggregate": {"sum({name})", "max({name})", "count(*)"},
	"name":      {"id", "id", "a", "a", "a", "b", "b", "b", "k", "x"},
	"alias":     {"a", "b", "k", "x", "x", "y", "id", "a_1"},
	"from": {
		"up t", "up t", "up t", "up t", "({select}) t", "up t {join} other USING (id)", "up t NATURAL {join} other",
		"up t(b, id)", "up t, (SELECT {value} AS k)", "up t {join} other o(oid) ON {name} = o.k",
		"(PIVOT (FROM up) ON a % 2 USING {aggregate}) t", "(UNPIVOT up ON {name} INTO NAME n VALUE x) t",
	},
	"join":     {"JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "SEMI JOIN"},
	"distinct": {"", "", "", "", "", "DISTINCT"},
	"all":      {"", "ALL"},
	"setop":    {"UNION ALL", "UNION", "EXCEPT", "INTERSECT"},
	"group":    {"1", "ALL", "{name}", "ROLLUP ({name})"},
	"having":   {"", "HAVING {name} > 2", "HAVING {aggregate} > 2"},
	"extra": {
		"", "", "", "WHERE {name} > 2", "GROUP BY ALL", "ORDER BY {key} LIMIT 2", "ORDER BY {key} DESC LIMIT 2",
		"QUALIFY rank() OVER (ORDER BY {name}) < 3", "WHERE EXISTS (FROM other WHERE k = {name})",
	},
	"key": {"{name}", "{name}", "{name} + 0", "1", "2", "ALL"},
}

var slot = regexp.MustCompile(`\{\w+\}`)

// generate expands a text. Each choice follows from its place, so the choice numbered flip can differ alone.
func generate(text string, seed uint64, count *int, flip int) string {
	r := rand.New(rand.NewPCG(seed, 1))
	return slot.ReplaceAllStringFunc(text, func(s string) string {
		lines, pick, below := grammar[s[1:len(s)-1]], r.IntN(1<<20), r.Uint64()
		if *count++; *count == flip {
			pick += 1 + int(below%7)
		}
		return generate(lines[pick%len(lines)], below, count, flip)
	})
}

// upstreams are versions of the table up, with the columns in which each differs from the first.
var upstreams = []struct {
	columns string
	changed []string
}{
	{"id, a, b", nil},
	{"id, a, 9 - b AS b", []string{"b"}},
	{"id, 9 - a AS a, b", []string{"a"}},
	{"id, a, b, 7 - id AS k", []string{"k"}},
	{"-b AS x, id, a, b", []string{"x"}},
	{"id, b, a", nil},
	{"id, a", []string{"b"}},
}

// side is one version of a query, with its result.
type side struct {
	sqltree.Version
	rows [][]string
}

func (s side) project(names []string) []string {
	var lines []string
	for _, row := range s.rows {
		line := ""
		for _, name := range names {
			line += row[slices.IndexFunc(s.Output, func(c sqltree.Column) bool { return c.Name == name })] + "|"
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func TestCompareAgreesWithDuckDB(t *testing.T) {
	d := open(t, "CREATE TABLE other AS FROM (VALUES (1, 6), (2, 3), (3, 4), (8, 1)) t(id, k)")
	for i, up := range upstreams {
		d.exec(t, fmt.Sprintf("CREATE TABLE up%d AS SELECT %s FROM (VALUES (1, 4, 3), (2, 1, 6), (3, 5, 1), (4, 3, 8), (5, 2, 2)) t(id, a, b)", i, up.columns))
	}
	tables := d.catalog(t)
	run := func(text string, version int, known bool) (side, bool) {
		stmt, err := d.Parse(t.Context(), text)
		if err != nil {
			return side{}, false
		}
		s := side{Version: sqltree.Version{Statement: stmt, Inputs: func(name []string) sqltree.Input {
			in := sqltree.Input{ID: name[0], Columns: tables[name[0]]}
			if in.ID == "up" {
				in.Columns, in.Changed = tables[fmt.Sprint("up", version)], upstreams[version].changed
			}
			if !known {
				in.Columns, in.RowsChanged = nil, in.ID == "up" && version > 0 && in.Changed == nil
			}
			return in
		}}}
		s.Output, s.rows, err = d.result(fmt.Sprintf("WITH up AS (FROM up%d) FROM (%s)", version, text))
		return s, err == nil
	}
	tried, proved := 0, 0
	for seed := uint64(0); tried < *edits; seed++ {
		r := rand.New(rand.NewPCG(seed, 2))
		known, choices := r.IntN(4) > 0, 0
		text := generate("{query}", seed, &choices, 0)
		old, ok := run(text, 0, known)
		for n := 0; ok && n < 6; n++ {
			edited, version := text, 1+r.IntN(len(upstreams)-1)
			if n%2 == 0 {
				edited, version = generate("{query}", seed, new(int), 1+r.IntN(choices)), 0
			}
			now, ok := run(edited, version, known)
			if !ok || edited == text && version == 0 {
				continue
			}
			tried++
			diff := sqltree.Compare(old.Version, now.Version)
			var same []string
			for _, c := range now.Output {
				if !slices.Contains(diff.Changed, c.Name) && !slices.Contains(diff.Added, c.Name) {
					same = append(same, c.Name)
				}
			}
			if !diff.Rows {
				proved++
			}
			wrong := !diff.Rows && !slices.Equal(old.project(same), now.project(same))
			if version == 1 || version == 2 {
				needs := sqltree.Trace(old.Statement, old.Inputs).Needs(nil)
				read := slices.ContainsFunc(needs, func(c sqltree.ColumnRef) bool {
					return c.Input == "up" && (c.Column == "*" || c.Column == upstreams[version].changed[0])
				})
				wrong = wrong || !read && diff.Reason != ""
			}
			if wrong {
				t.Errorf("seed %d, up is %s, columns known %t: %+v\n%s\n%s", seed, upstreams[version].columns, known, diff, text, edited)
			}
		}
	}
	t.Logf("the rows were proved the same in %d of %d edits", proved, tried)
	if proved*5 < tried*2 {
		t.Error("that is less than two fifths")
	}
}
