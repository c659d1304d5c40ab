package translate

import (
	"slices"
	"strings"
)

// text checks that an argument is text, as DuckDB would.
func (p *printer) text(v value) value {
	switch {
	case v.kind == nullKind, v.padded, v.kind == otherKind && !v.nested:
		return p.toText(v)
	case v.kind.known() && v.kind != textKind:
		return p.refuse(p.construct + " on " + v.kind.String())
	}
	return v
}

// count checks that an argument is an integer, and gives it the size that
// the target's functions take.
func (p *printer) count(v value) value {
	switch {
	case v.kind > nullKind && v.kind != intKind:
		return p.refuse(p.construct + " with " + v.kind.String() + " for an integer")
	case v.kind == nullKind:
		return p.plainCast(v, intType)
	case !v.narrow && p.differs("bigint count"):
		return p.form("bigint count", intType, v)
	}
	return v
}

// concatenate is ||, which gives NULL for any NULL.
func concatenate(p *printer, args []value) value {
	return p.form("||", textType, each(args, p.toText)...)
}

// concat skips NULLs.
func concat(p *printer, args []value) value {
	return concatWith(p, append([]value{p.str("")}, args...))
}

func concatWith(p *printer, args []value) value {
	args = each(args, p.toText)
	return p.form("concat_ws", textType, args[0], list(args[1:], ", "))
}

func length(p *printer, v value) value {
	return p.form("length", bigintType, v)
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
	return p.form("at least", intType, v, integer(least))
}

// end is left or right, which leave out that many characters when given a negative count.
func end(name string) rule {
	return func(p *printer, args []value) value {
		s, n := p.text(args[0]), p.count(args[1])
		if p.has("signed " + name) {
			return p.form("signed "+name, textType, s, n)
		}
		if known, ok := n.integer(); !ok || known < 0 {
			n = p.fill("CASE WHEN {0} < 0 THEN GREATEST({0} + {1}, 0) ELSE {0} END", bigintType, n, length(p, s))
		}
		return p.form(name, textType, s, n)
	}
}

// spaces are what DuckDB trims by default: Unicode's space separators.
const spaces = " \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"

func trim(name string) rule {
	return func(p *printer, args []value) value {
		args = each(args, p.text)
		if len(args) == 1 {
			args = append(args, p.str(spaces))
		}
		if p.has(name) {
			return p.form(name, textType, args...)
		}
		var set strings.Builder
		for _, r := range p.constant(args[1], "set of characters") {
			set.WriteString(p.regexRune(r))
		}
		if set.Len() == 0 {
			return args[0]
		}
		var ends []string
		if name != "rtrim" {
			ends = append(ends, `\A[`+set.String()+`]+`)
		}
		if name != "ltrim" {
			ends = append(ends, `[`+set.String()+`]+`+p.Form("regex end"))
		}
		return p.form("regexp_replace all", textType, args[0], p.str(strings.Join(ends, "|")), p.str(""), p.str(""))
	}
}

func pad(name string) rule {
	return func(p *printer, args []value) value {
		return p.fill(name+"({0}, {1}, {2})", textType, p.text(args[0]), p.atLeast(p.count(args[1]), 0), p.text(args[2]))
	}
}

func repeat(p *printer, args []value) value {
	return p.form("repeat", textType, p.text(args[0]), p.atLeast(p.count(args[1]), 0))
}

// splitPart gives an empty string for a part that is not there.
func splitPart(p *printer, args []value) value {
	text, separator := p.text(args[0]), []rune(p.constant(args[1], "separator"))
	n, ok := args[2].integer()
	switch {
	case len(separator) == 0:
		return p.refuse("split_part with an empty separator")
	case !ok || n == 0:
		return p.refuse("split_part with a position that is zero, or not a literal,")
	case n > 0:
		return p.nthPart(text, separator, n)
	case overlapsItself(separator):
		return p.refuse("split_part from the end, with a separator that can overlap itself,")
	}
	slices.Reverse(separator)
	return p.form("reverse", textType, p.nthPart(p.form("reverse", textType, text), separator, -n))
}

func (p *printer) nthPart(text value, separator []rune, n int) value {
	return p.form("split_part", textType, text, p.str(string(separator)), integer(n), integer(n-1), integer(1+min(n-1, 1)*len(separator)))
}

// overlapsItself reports whether a text can be cut in other places when it is searched from the end.
func overlapsItself(separator []rune) bool {
	for n := 1; n < len(separator); n++ {
		if slices.Equal(separator[:n], separator[len(separator)-n:]) {
			return true
		}
	}
	return false
}
