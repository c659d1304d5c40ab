package translate

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/interlace-go/interlace/engine"
)

// DuckDB's regular expressions are RE2's, as Go's are. So a pattern is parsed
// here and printed with every class, anchor and flag spelled out, in the few
// forms that mean the same in each target's own library.

// pattern is a parsed regular expression.
type pattern struct {
	*syntax.Regexp
	global bool
}

// parsePattern reads a pattern and, if there are any, DuckDB's option letters.
func (p *printer) parsePattern(v value, options []value) pattern {
	flags, out := syntax.Perl, pattern{Regexp: &syntax.Regexp{Op: syntax.OpEmptyMatch}}
	for _, o := range options {
		for _, letter := range p.constant(o, "set of options") {
			switch letter {
			case 'c':
				flags &^= syntax.FoldCase
			case 'i':
				flags |= syntax.FoldCase
			case 's':
				flags |= syntax.DotNL
			case 'l':
				flags |= syntax.Literal
			case 'g':
				out.global = true
			default:
				p.refuse(fmt.Sprintf("the option %q of %s", letter, p.construct))
			}
		}
	}
	re, err := syntax.Parse(p.constant(v, "pattern"), flags)
	if err != nil {
		p.fail(err.Error())
		return out
	}
	out.Regexp = re
	return out
}

func (p *printer) regexRune(r rune) string {
	switch {
	case r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)):
		return string(r)
	case r < unicode.MaxASCII && unicode.IsGraphic(r) && r != ' ':
		return `\` + string(r)
	}
	return p.form("regex rune", typ{}, raw(fmt.Sprintf("%X", r)), raw(fmt.Sprintf("%08X", r))).sql
}

// class prints pairs of first and last runes.
func (p *printer) class(ranges []rune) string {
	open := "["
	if len(ranges) > 0 && ranges[0] == 0 && ranges[len(ranges)-1] == unicode.MaxRune {
		open, ranges = "[^", slices.Clone(ranges[1:len(ranges)-1])
		for i := range ranges {
			ranges[i] += 1 - 2*rune(i%2)
		}
	}
	switch {
	case len(ranges) == 0 && open == "[":
		return `[^\s\S]`
	case len(ranges) == 0:
		return `[\s\S]`
	}
	for pair := range slices.Chunk(ranges, 2) {
		open += p.regexRune(pair[0])
		if pair[1] != pair[0] {
			open += "-" + p.regexRune(pair[1])
		}
	}
	return open + "]"
}

const wordChar = "[0-9A-Z_a-z]"

func (p *printer) regex(re *syntax.Regexp) string {
	if p.Regex == engine.RegexRE2 {
		return re.String()
	}
	subs := make([]string, len(re.Sub))
	for i, sub := range re.Sub {
		subs[i] = p.regex(sub)
	}
	switch re.Op {
	case syntax.OpEmptyMatch:
		return "(?:)"
	case syntax.OpLiteral:
		return p.regexLiteral(re)
	case syntax.OpCharClass:
		return p.class(re.Rune)
	case syntax.OpAnyCharNotNL:
		return `[^\n]`
	case syntax.OpAnyChar:
		return `[\s\S]`
	case syntax.OpBeginText:
		return `\A`
	case syntax.OpEndText:
		return p.Form("regex end")
	case syntax.OpBeginLine:
		return `(?<![^\n])`
	case syntax.OpEndLine:
		return `(?![^\n])`
	case syntax.OpWordBoundary:
		return strings.ReplaceAll(`(?:(?<=w)(?!w)|(?<!w)(?=w))`, "w", wordChar)
	case syntax.OpNoWordBoundary:
		return strings.ReplaceAll(`(?:(?<=w)(?=w)|(?<!w)(?!w))`, "w", wordChar)
	case syntax.OpCapture:
		return "(" + subs[0] + ")"
	case syntax.OpConcat:
		return strings.Join(subs, "")
	case syntax.OpAlternate:
		return "(?:" + strings.Join(subs, "|") + ")"
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		if !oneRune(re.Sub[0]) {
			subs[0] = "(?:" + subs[0] + ")"
		}
		return subs[0] + quantifier(re)
	}
	return p.refuse("a pattern that matches nothing").sql
}

func (p *printer) regexLiteral(re *syntax.Regexp) string {
	var b strings.Builder
	for _, r := range re.Rune {
		cases := []rune{r, r}
		for other := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
			cases = append(cases, other, other)
		}
		if len(cases) > 2 {
			b.WriteString(p.class(cases))
		} else {
			b.WriteString(p.regexRune(r))
		}
	}
	return b.String()
}

func quantifier(re *syntax.Regexp) string {
	q := map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[re.Op]
	if q == "" {
		q = strings.Replace(fmt.Sprintf("{%d,%d}", re.Min, re.Max), "-1", "", 1)
	}
	if re.Flags&syntax.NonGreedy != 0 {
		q += "?"
	}
	return q
}

func oneRune(re *syntax.Regexp) bool {
	return re.Op == syntax.OpLiteral && len(re.Rune) == 1 ||
		re.Op == syntax.OpCharClass || re.Op == syntax.OpAnyChar || re.Op == syntax.OpAnyCharNotNL
}

// takesLongest reports whether RE2's first match is sure to be the longest
// one, which is the one that POSIX takes.
func takesLongest(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpAlternate:
		return false
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		return re.Flags&syntax.NonGreedy == 0 && oneRune(re.Sub[0])
	}
	return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !takesLongest(sub) })
}

func matchesEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, matchesEmpty)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		return re.Op == syntax.OpRepeat && re.Min == 0 ||
			!slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !matchesEmpty(sub) })
	}
	return true
}

// matched prints a pattern for a function that uses the text of the match.
func (p *printer) matched(re *syntax.Regexp) string {
	if p.Regex == engine.RegexPOSIX && !takesLongest(re) {
		p.refuse(p.construct+" with alternatives, or with a lazy or repeated group,", "it may choose another match")
	}
	return p.regex(re)
}

func regexpMatches(whole bool) rule {
	return func(p *printer, args []value) value {
		re := p.parsePattern(args[1], args[2:]).Regexp
		if whole {
			re = &syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{{Op: syntax.OpBeginText}, re, {Op: syntax.OpEndText}}}
		}
		return p.form("regexp_matches", boolType, p.text(args[0]), p.str(p.regex(re)))
	}
}

// regexpExtract gives an empty string where nothing matches.
func regexpExtract(p *printer, args []value) value {
	re, group := p.parsePattern(args[1], args[min(3, len(args)):]).Regexp, 0
	if len(args) > 2 {
		group = p.whole(args[2], 0, "group")
	}
	if group > re.MaxCap() {
		return p.refuse(p.construct + " of a group that the pattern lacks")
	}
	re = keepGroup(re, group)
	if group == 0 {
		re = &syntax.Regexp{Op: syntax.OpCapture, Sub: []*syntax.Regexp{re}}
	}
	text := p.matched(re)
	return p.form("regexp_extract", textType, p.text(args[0]), p.str(text), p.str(`\A[\s\S]*?`+text+`[\s\S]*`))
}

// keepGroup returns re with every group but one made non-capturing.
func keepGroup(re *syntax.Regexp, group int) *syntax.Regexp {
	out := *re
	out.Sub = nil
	for _, sub := range re.Sub {
		out.Sub = append(out.Sub, keepGroup(sub, group))
	}
	if re.Op == syntax.OpCapture && re.Cap != group {
		return out.Sub[0]
	}
	return &out
}

// regexpReplace replaces the first match, or with the option g every match.
func regexpReplace(p *printer, args []value) value {
	re, with := p.parsePattern(args[1], args[3:]), p.constant(args[2], "replacement")
	if re.global && matchesEmpty(re.Regexp) {
		return p.refuse(p.construct + " of every match of a pattern that can match no text")
	}
	form, text, shift := "regexp_replace all", p.matched(re.Regexp), 0
	if !re.global && p.has("regexp_replace first") {
		form = "regexp_replace first"
	} else if !re.global {
		// Every match is replaced, so only the first is allowed to be one.
		text = `\A([\s\S]*?)(` + text + `)`
		shift = 2
	}
	return p.form(form, textType, p.text(args[0]), p.str(text), p.str(p.replacement(with, shift, '\\')), p.str(p.replacement(with, shift, '$')))
}

// replacement respells \1 and its like, with mark before a group's number.
// With a shift, the groups have moved
// along, and the first holds the text before the match.
func (p *printer) replacement(with string, shift int, mark byte) string {
	group := func(n int) string {
		if p.Regex == engine.RegexPOSIX && n == 0 {
			return `\&`
		}
		return fmt.Sprintf("%c%d", mark, n)
	}
	var b strings.Builder
	afterGroup := shift > 0
	if afterGroup {
		b.WriteString(group(1))
	}
	for i := 0; i < len(with); i++ {
		c := with[i]
		if c == '\\' {
			if i++; i < len(with) && isDigit(with[i]) && int(with[i]-'0')+shift <= 9 {
				b.WriteString(group(int(with[i]-'0') + shift))
				afterGroup = true
				continue
			}
			if i == len(with) || with[i] != '\\' {
				return p.refuse("the replacement " + with).sql
			}
		}
		if c == '\\' || mark == '$' && (c == '$' || afterGroup && isDigit(c)) {
			b.WriteByte('\\')
		}
		b.WriteByte(c)
		afterGroup = false
	}
	if strings.Contains(p.Form("regexp_replace all"), "/*") && strings.Contains(with, "*/") {
		return p.refuse("the replacement " + with).sql
	}
	return b.String()
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
