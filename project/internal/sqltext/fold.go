package sqltext

import (
	"regexp"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// InlineQueries replaces each query(text) by that text, if it is put together
// from constants alone. A table macro has no other way to name a column that it
// is given, and the planner must see which tables are read.
func InlineQueries(text string) string {
	e, ts := editor{source: text}, lex(text)
	for i := 0; i < len(ts); i++ {
		if !ts[i].Is("query") || !ts.at(i+1).Is("(") {
			continue
		}
		end := ts.closing(i + 1)
		if sql, ok := ts[i+2 : end].constant(0); ok && end < len(ts) {
			e.replace(ts[i].Start, ts[end].End, "("+Trim(sql)+")")
		}
		i = end
	}
	return e.String()
}

var verbs = map[string]*regexp.Regexp{"printf": regexp.MustCompile(`%.?`), "format": regexp.MustCompile(`\{\{|\}\}|\{[^}]*\}`)}

// constant evaluates strings and numbers joined by ||, concat, printf and format.
func (ts tokens) constant(depth int) (string, bool) {
	last := len(ts) - 1
	switch {
	case depth > MaxNesting || last < 0:
		return "", false
	case last == 0:
		return ts[0].Value(), ts[0].Kind == sqltree.TokenNumber || ts[0].Kind == sqltree.TokenString && strings.ContainsAny(ts[0].Text[:1], "'$")
	case last == 1 && ts[0].Is("-") && ts[1].Kind == sqltree.TokenNumber:
		return "-" + ts[1].Text, true
	case ts.find("||") <= last:
		parts, ok := constants(ts.split("||"), depth)
		return strings.Join(parts, ""), ok
	case ts[0].Is("(") && ts.closing(0) == last:
		return ts[1:last].constant(depth + 1)
	case !ts[1].Is("(") || ts.closing(1) != last:
		return "", false
	}
	args, ok := constants(ts[2:last].split(","), depth)
	if verb := verbs[sqltree.Fold(ts[0].Text)]; verb != nil && ok && len(args) > 0 {
		return fill(verb, args[0], args[1:])
	}
	return strings.Join(args, ""), ok && ts[0].Is("concat")
}

func constants(list []tokens, depth int) ([]string, bool) {
	values := make([]string, len(list))
	for i, ts := range list {
		var ok bool
		if values[i], ok = ts.constant(depth + 1); !ok {
			return nil, false
		}
	}
	return values, true
}

// fill knows only the verbs that write an argument as it is.
func fill(verb *regexp.Regexp, format string, args []string) (text string, ok bool) {
	ok = true
	text = verb.ReplaceAllStringFunc(format, func(v string) string {
		switch {
		case v == "%%" || v == "{{" || v == "}}":
			return v[:1]
		case len(args) > 0 && (v == "%s" || v == "%d" || v == "{}"):
			v, args = args[0], args[1:]
		default:
			ok = false
		}
		return v
	})
	return text, ok
}
