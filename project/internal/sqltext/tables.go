package sqltext

import (
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// Tables returns the dotted name after each FROM and JOIN.
func Tables(text string) (names []string) {
	ts := lex(text)
	for i, t := range ts {
		if !t.Is("from") && !t.Is("join") || !isName(ts.at(i+1)) {
			continue
		}
		parts := []string{ts[i+1].Value()}
		for j := i + 2; ts.at(j).Is(".") && isName(ts.at(j+1)); j += 2 {
			parts = append(parts, ts[j+1].Value())
		}
		names = append(names, strings.Join(parts, "."))
	}
	return names
}

// afterTable are the words that can follow a table and are not its alias.
var afterTable = slices.Concat(clauses, strings.Fields(
	"select limit offset fetch join inner left right full cross natural positional asof semi anti on using tablesample pivot unpivot"))

// Rename replaces a table's whole name. If columns are qualified by the old
// name, that stays as the alias.
func Rename(text, name, with string) string {
	e, ts, old := editor{source: text}, lex(text), lex(name)
	last := old[len(old)-1]
	qualifies := false
	for i, t := range ts {
		qualifies = qualifies || isName(t) && sqltree.Fold(t.Value()) == sqltree.Fold(last.Value()) && ts.at(i+1).Is(".") && !strings.HasPrefix(text[t.Start:], name)
	}
	for i := 0; i < len(ts); i++ {
		if !strings.HasPrefix(text[ts[i].Start:], name) || ts.at(i+len(old)-1).Text != last.Text {
			continue
		}
		replacement := with
		switch next := ts.at(i + len(old)); {
		case next.Is("."):
			replacement = last.Text
		case qualifies && (!isName(next) || slices.ContainsFunc(afterTable, next.Is)):
			replacement += " AS " + last.Text
		}
		e.replace(ts[i].Start, ts[i].Start+len(name), replacement)
		i += len(old) - 1
	}
	return e.String()
}

// OptionalVariables returns the folded names that SQL tests with IS NULL, or
// gives a default with coalesce or ifnull.
func OptionalVariables(sql string) map[string]bool {
	ts, _ := sqltree.Lex(sqltree.DuckDB, sql) // the planner reports an unclosed quote
	ts = slices.DeleteFunc(ts, func(t sqltree.Token) bool { return t.Kind == sqltree.TokenComment })
	is := func(i int, words ...string) bool {
		return i >= 0 && i < len(ts) && slices.ContainsFunc(words, ts[i].Is)
	}
	type group struct {
		opener int
		names  []string // of the variables that are its present argument, but for casts
	}
	optional, open := map[string]bool{}, []group{{}}
	for i := range ts {
		switch top := &open[len(open)-1]; {
		case is(i, "getvariable") && is(i+1, "(") && is(i+3, ")"):
			if name := sqltree.Fold(ts[i+2].Value()); is(i+4, "is") && is(i+5, "null", "not") {
				optional[name] = true
			} else if is(i-1, "(", ",") && is(i+4, ",", "::", "as") {
				top.names = append(top.names, name)
			}
		case is(i, "(", "["):
			open = append(open, group{opener: i})
		case is(i, ",") && is(top.opener-1, "coalesce", "ifnull"):
			for _, name := range top.names {
				optional[name] = true
			}
		case is(i, ")", "]") && len(open) > 1:
			if open = open[:len(open)-1]; is(top.opener-1, "cast", "try_cast", "nullif") {
				open[len(open)-1].names = append(open[len(open)-1].names, top.names...)
			}
		}
	}
	return optional
}
