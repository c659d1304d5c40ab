package translate

import (
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// text checks that an argument is text, as DuckDB would.
func (p *printer) text(v value) value {
	switch {
	case v.kind == nullKind:
		return p.toText(v)
	case v.kind.known() && v.kind != textKind:
		return p.refuse(p.construct + " on " + v.kind.String())
	}
	return v
}

// count checks that an argument is an integer, and gives it the size that
// PostgreSQL's functions take.
func (p *printer) count(v value) value {
	switch {
	case v.kind > nullKind && v.kind != intKind:
		return p.refuse(p.construct + " with " + v.kind.String() + " for an integer")
	case v.kind == nullKind, p.to == sqltree.Postgres && !v.narrow:
		return p.plainCast(v, intType)
	}
	return v
}

// concatenate is ||, which gives NULL for any NULL.
func concatenate(p *printer, args []value) value {
	return p.form(forms{std: "({0} || {1})", my: "CONCAT({0}, {1})"}, textType, each(args, p.toText)...)
}

// concat skips NULLs.
func concat(p *printer, args []value) value {
	return concatWith(p, append([]value{p.str("")}, args...))
}

func concatWith(p *printer, args []value) value {
	args = each(args, p.toText)
	return p.form(forms{std: "CONCAT_WS({0}, {1})", bq: "ARRAY_TO_STRING([{1}], {0})"}, textType, args[0], list(args[1:], ", "))
}

func length(p *printer, v value) value {
	return p.form(forms{std: "LENGTH({0})", my: "CHAR_LENGTH({0})"}, bigintType, v)
}

// substring counts a negative start from the end, and a negative length backwards.
func substring(p *printer, args []value) value {
	s, start := p.text(args[0]), p.count(args[1])
	if n, ok := start.integer(); ok && n > 0 {
		if len(args) == 2 {
			return p.fill("SUBSTR({0}, {1})", textType, s, start)
		}
		if n, ok := args[2].integer(); ok && n >= 0 {
			return p.fill("SUBSTR({0}, {1}, {2})", textType, s, start, args[2])
		}
	}
	from := p.fill("CASE WHEN {0} < 0 THEN {0} + {1} + 1 ELSE {0} END", bigintType, start, length(p, s))
	if len(args) == 2 {
		return p.fill("SUBSTR({0}, {1})", textType, s, p.atLeast(from, 1))
	}
	n := p.count(args[2])
	to := p.atLeast(p.fill("({0} + CASE WHEN {1} < 0 THEN 0 ELSE {1} END)", bigintType, from, n), 1)
	from = p.atLeast(p.fill("({0} + CASE WHEN {1} > 0 THEN 0 ELSE {1} END)", bigintType, from, n), 1)
	return p.fill("SUBSTR({0}, {1}, {2} - {1})", textType, s, from, to)
}

// atLeast is GREATEST, but NULL for NULL on every target.
func (p *printer) atLeast(v value, least int) value {
	if n, ok := v.integer(); ok {
		return integer(max(n, least))
	}
	return p.form(forms{std: "GREATEST({0}, {1})", pg: "CAST(CASE WHEN {0} < {1} THEN {1} ELSE {0} END AS INTEGER)"}, intType, v, integer(least))
}

// end is left or right, which leave out that many characters when given a negative count.
func end(name string) rule {
	return func(p *printer, args []value) value {
		s, n := p.text(args[0]), p.count(args[1])
		if known, ok := n.integer(); p.to != sqltree.Postgres && (!ok || known < 0) {
			n = p.fill("CASE WHEN {0} < 0 THEN GREATEST({0} + {1}, 0) ELSE {0} END", bigintType, n, length(p, s))
		}
		trino := "SUBSTR({0}, 1, {1})"
		if name == "RIGHT" {
			trino = "SUBSTR({0}, GREATEST(LENGTH({0}) - {1}, 0) + 1)"
		}
		return p.form(forms{std: name + "({0}, {1})", trino: trino}, textType, s, n)
	}
}

// spaces are what DuckDB trims by default: Unicode's space separators.
const spaces = " \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"

func trim(left, right bool) rule {
	return func(p *printer, args []value) value {
		args = each(args, p.text)
		if len(args) == 1 {
			args = append(args, p.str(spaces))
		}
		if p.to != sqltree.MySQL {
			name := map[[2]bool]string{{true, true}: "TRIM", {true, false}: "LTRIM", {false, true}: "RTRIM"}[[2]bool{left, right}]
			return p.fill(name+"({0}, {1})", textType, args...)
		}
		// MySQL's TRIM removes a string, not a set of characters.
		var set strings.Builder
		for _, r := range p.constant(args[1], "set of characters") {
			set.WriteString(p.regexRune(r))
		}
		if set.Len() == 0 {
			return args[0]
		}
		var ends []string
		if left {
			ends = append(ends, `\A[`+set.String()+`]+`)
		}
		if right {
			ends = append(ends, `[`+set.String()+`]+\z`)
		}
		return p.fill("REGEXP_REPLACE({0}, {1}, '')", textType, args[0], p.str(strings.Join(ends, "|")))
	}
}

func pad(name string) rule {
	return func(p *printer, args []value) value {
		return p.fill(name+"({0}, {1}, {2})", textType, p.text(args[0]), p.atLeast(p.count(args[1]), 0), p.text(args[2]))
	}
}

func repeat(p *printer, args []value) value {
	return p.form(forms{std: "REPEAT({0}, {1})", trino: "(ARRAY_JOIN(REPEAT({0}, CAST({1} AS INTEGER)), '') || SUBSTR({0}, 1, 0))"},
		textType, p.text(args[0]), p.atLeast(p.count(args[1]), 0))
}

// splitPart gives an empty string for a part that is not there.
func splitPart(p *printer, args []value) value {
	if p.constant(args[1], "separator") == "" {
		return p.refuse("split_part with an empty separator")
	}
	n := p.whole(args[2], 1, "position")
	return p.form(forms{
		pg:    "SPLIT_PART({0}, {1}, {2})",
		my:    "SUBSTRING_INDEX(SUBSTR({0}, CHAR_LENGTH(SUBSTRING_INDEX({0}, {1}, {3})) + {4}), {1}, 1)",
		trino: "COALESCE(SPLIT_PART({0}, {1}, {2}), SUBSTR({0}, 1, 0))",
		bq:    "COALESCE(SPLIT({0}, {1})[SAFE_ORDINAL({2})], SUBSTR({0}, 1, 0))",
	}, textType, p.text(args[0]), args[1], args[2], integer(n-1), integer(1+min(n-1, 1)*len([]rune(args[1].text))))
}
