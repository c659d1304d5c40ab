package translate

import (
	"strings"

	"github.com/interlace-go/interlace/engine"
)

func (p *printer) compare(op string, a, b value) value {
	if a.padded != b.padded { // two such columns compare rightly as they are
		a = p.unpadded(a)
		b = p.unpadded(b)
	}
	args, _ := p.unify(a, b)
	switch op {
	case "<", "<=", ">", ">=":
		args = each(args, p.ordered)
	case "IS DISTINCT FROM", "IS NOT DISTINCT FROM":
		return p.form(strings.ToLower(op), boolType, args...)
	}
	return p.fill("({0} "+op+" {1})", boolType, args...)
}

// numbers checks that the values are numbers, and returns the type of their sum.
func (p *printer) numbers(args ...value) ([]value, typ) {
	args, t := p.unify(args...)
	if t.kind > nullKind && !t.kind.numeric() {
		p.refuse(p.construct + " on " + t.kind.String())
	}
	if t.kind == nullKind {
		return each(args, func(v value) value { return p.plainCast(v, intType) }), intType
	}
	return args, t
}

func (p *printer) arithmetic(op string, args ...value) value {
	args, t := p.numbers(args...)
	if op == "*" && t.kind == decimalKind {
		t.scale = combineScales(args[0].scale, args[1].scale, args[0].scale+args[1].scale)
		args[0] = p.adjust("decimal factor", args[0], integer(args[0].scale))
	}
	if op == "*" && t.kind == decimalKind && t.scale > 9 {
		args[0] = p.adjust("fine factor", args[0], raw(p.spell(t)))
	}
	out := p.fill("({0} "+op+" {1})", t, args...)
	if t == realType {
		return p.adjust("after real arithmetic", out)
	}
	return out
}

func plus(p *printer, args []value) value {
	if len(args) == 1 {
		return args[0]
	}
	a, b := args[0], args[1]
	if b.kind.temporal() || a.kind == intervalKind {
		a, b = b, a
	}
	switch {
	case a.kind == intervalKind && a.steps != nil && b.steps != nil:
		return p.interval(append(a.steps[:len(a.steps):len(a.steps)], b.steps...)...)
	case b.kind == intervalKind:
		return p.shift(a, b, "+")
	case a.kind == dateKind:
		return p.shiftDays(a, b, "+")
	}
	p.maybeDate(a, b)
	p.maybeDate(b, a)
	return p.arithmetic("+", a, b)
}

// maybeDate requires v's type where it could be a date, which some targets would
// quietly take for a number.
func (p *printer) maybeDate(v, other value) {
	if other.kind == decimalKind || other.kind == floatKind {
		return
	}
	switch p.Dates {
	case engine.DatesBecomeNumbers:
		p.require(v)
	case engine.DatesRefuseNumbers:
		p.hint(v)
	}
}

func minus(p *printer, args []value) value {
	if len(args) == 1 {
		return p.negate(args[0])
	}
	a, b := args[0], args[1]
	switch {
	case b.kind == intervalKind:
		return p.shift(a, b, "-")
	case a.kind == dateKind && (b.kind == dateKind || b.isString()):
		return p.daysBetween(p.cast(b, dateType), a)
	case a.kind.temporal() && b.kind.temporal():
		if !p.hasIntervals() {
			return p.refuse("the difference of two timestamps", "use date_diff")
		}
		return p.fill("({0} - {1})", typ{kind: intervalKind}, a, b)
	case a.kind == dateKind:
		return p.shiftDays(a, b, "-")
	case b.kind.temporal():
		p.require(a)
	}
	p.maybeDate(a, b)
	return p.arithmetic("-", a, b)
}

func (p *printer) negate(v value) value {
	switch {
	case v.steps != nil:
		return p.scaleInterval(v, integer(-1))
	case v.literal && v.kind.numeric() && !strings.HasPrefix(v.text, "-"):
		return p.numeral("-" + v.text)
	}
	args, t := p.numbers(v)
	return p.fill("(-{0})", t, args...)
}

func times(p *printer, args []value) value {
	switch a, b := args[0], args[1]; {
	case a.steps != nil:
		return p.scaleInterval(a, b)
	case b.steps != nil:
		return p.scaleInterval(b, a)
	}
	return p.arithmetic("*", args...)
}

// divide is DuckDB's /, which works in floating point whatever it is given.
func divide(p *printer, args []value) value {
	args, t := p.numbers(args...)
	a, b := p.toNumber(args[0], doubleType), p.toNumber(args[1], doubleType)
	out := p.fill("({0} / {1})", doubleType, a, b)
	if !b.nonzero {
		out = p.form("/", doubleType, a, b)
	}
	if t == realType {
		return p.plainCast(out, t)
	}
	return out
}

// divideWhole is DuckDB's //, which truncates only when both sides are integers.
func divideWhole(p *printer, args []value) value {
	args, t := p.numbers(args...)
	p.require(args...)
	switch {
	case t.kind == decimalKind && t.scale <= 0:
		// This may have been a HUGEINT before it was copied to the target.
		return p.refuse("// on a DECIMAL with no fixed fraction", "cast to BIGINT, or use /")
	case t.kind != intKind:
		return divide(p, args)
	}
	return p.form("//", t, args...)
}

func modulo(p *printer, args []value) value {
	args, t := p.numbers(args...)
	if t.kind == floatKind {
		return p.form("float %", t, args...)
	}
	return p.fill("MOD({0}, {1})", t, args...)
}

// like prints LIKE, which in DuckDB has no escape character unless given one.
func like(ignoreCase bool) rule {
	return func(p *printer, args []value) value {
		args = each(args, p.text)
		text, pattern, escape := args[0], args[1], ""
		if len(args) == 3 {
			escape = p.constant(args[2], "escape character")
		}
		if ignoreCase {
			text = p.fill("LOWER({0})", textType, text)
		}
		template := p.Form("like")
		switch {
		case template == "":
			return p.refuse("LIKE", p.Lacks["like"])
		case pattern.isString():
			pattern = p.likePattern(pattern.text, escape)
			if strings.Contains(pattern.text, `\`) && !p.LikeEscapes {
				template += ` ESCAPE '\'`
			}
		case escape != "":
			return p.refuse("ESCAPE with a pattern that is not a literal")
		case p.LikeEscapes:
			pattern = p.fill("REPLACE({0}, {1}, {2})", textType, pattern, p.str(`\`), p.str(`\\`))
		}
		if ignoreCase {
			pattern = p.fill("LOWER({0})", textType, pattern)
		}
		return p.fill("("+template+")", boolType, text, pattern)
	}
}

// likePattern respells a pattern with a backslash as its escape character.
func (p *printer) likePattern(pattern, escape string) value {
	var b strings.Builder
	escaped := false
	for _, r := range pattern {
		if !escaped && string(r) == escape {
			escaped = true
			continue
		}
		if r == '\\' || escaped && (r == '%' || r == '_') {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		escaped = false
	}
	if escaped {
		return p.refuse("a pattern that ends with its escape character")
	}
	return p.str(b.String())
}
