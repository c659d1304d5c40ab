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
