package translate

import (
	"math"
	"math/big"
	"strings"

	"github.com/interlace-go/interlace/engine"
)

// Engines disagree on which values convert, so TRY_CAST tests a value as DuckDB
// would, and then casts it. A few rare spellings that DuckDB reads, such as
// 0x1F, raise an error: NULL would be a wrong answer.
const (
	digitRun    = `[0-9](?:_?[0-9]){0,60}`
	plainNumber = `\s*[+-]?(?:` + digitRun + `(?:\.(?:` + digitRun + `)?)?|\.` + digitRun + `)(?:[eE][+-]?[0-9]{1,2})?\s*`
	longNumber  = `\s*[+-]?(?:[0-9_.]{60,}|[0-9_.]*[0-9]\.?[eE][+-]?[0-9][0-9_]{2,})\s*`
	rareInteger = longNumber + `|\s*(?:0[xX][0-9a-fA-F_]+|0[bB][01_]+)\s*`
	rareFloat   = longNumber + `|\s*[+-]?(?i:inf|infinity|nan)\s*|\s*\+-[0-9.].*`

	leapYear  = `(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)`
	monthDay  = `(?:(?:0?[1-9]|1[0-2])-(?:0?[1-9]|1[0-9]|2[0-8])|(?:0?[13-9]|1[0-2])-(?:29|30)|(?:0?[13578]|1[02])-31)`
	timeOfDay = `[ T](?:[01]?[0-9]|2[0-3]):[0-5]?[0-9](?::[0-5]?[0-9](?:\.[0-9]+)?(?:Z|[+-][0-9]{2}(?::?[0-9]{2})?)?)?`
	plainTime = `\s*(?:[0-9]{4}-` + monthDay + `|` + leapYear + `-0?2-29)(?:` + timeOfDay + `)?\s*`
	// badTime has the shape of plainTime, with a day or a time that does not exist.
	badTime  = `\s*[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:` + timeOfDay + `|[ T](?:2[5-9]|[3-9][0-9]|[0-9]+:[6-9][0-9]).*|[ T]?[^0-9\s(].*)?\s*`
	rareTime = `\s*-?(?i:inf|infinity|epoch)\s*|\s*-?[0-9]{2,}[-/\\ ][0-9]{1,2}[-/\\ ][0-9]{1,2}(?:[^0-9].*)?`
)

// tryCast converts to t, which is what translation keeps of the written type.
func (p *printer) tryCast(v value, t typ, written engine.Type) value {
	defer p.naming("TRY_CAST from " + v.kind.String() + " to " + t.kind.String())()
	p.require(v)
	exact := t.kind == intKind || t.kind == decimalKind
	switch {
	case v.kind <= nullKind, t.kind == textKind, v.kind.temporal() && t.kind.temporal(), v.kind.numeric() && t == doubleType, v.typ == t && !exact:
		return p.cast(v, t)
	case v.kind.numeric() && exact:
		return p.castInRange(v, t, written)
	case v.kind != textKind:
	case exact || t == doubleType:
		return p.tryNumber(p.unpadded(v), t, written)
	case t.kind == dateKind || t.kind == timestampKind:
		return p.tryTime(p.unpadded(v), t)
	case t.kind == boolKind:
		return p.fill("CASE WHEN {0} IN ('true', 't', '1', 'yes', 'y') THEN TRUE WHEN {0} IN ('false', 'f', '0', 'no', 'n') THEN FALSE END",
			t, p.form("lower", textType, v))
	}
	return p.refuse(p.construct, "test the value with regexp_matches in a CASE, and use CAST")
}

func (p *printer) matches(text value, pattern string) value {
	return regexpMatches(true)(p, []value{text, p.str(pattern)})
}

// castInRange gives NULL for a number that the type cannot hold once it is rounded.
func (p *printer) castInRange(v value, t typ, written engine.Type) value {
	least, most := limits(t, written)
	tested, low, high := v, p.numeral(least), p.numeral(most)
	switch v.kind {
	case floatKind:
		tested = p.roundFloat(v, t.scale)
	case decimalKind:
		tested = round(p, []value{v, integer(t.scale)})
	}
	return p.fill("CASE WHEN {0} BETWEEN {1} AND {2} THEN {3} END", t, tested, low, high, p.cast(v, t))
}

// limits returns the least and the greatest value of an integer or a decimal type.
func limits(t typ, written engine.Type) (least, most string) {
	if written.Kind != engine.KindInteger || written.Bits > 64 {
		most = strings.TrimSuffix(strings.Repeat("9", t.precision-t.scale)+"."+strings.Repeat("9", t.scale), ".")
		return "-" + most, most
	}
	one := big.NewInt(1)
	count := new(big.Int).Lsh(one, uint(written.Bits))
	if written.Unsigned {
		return "0", count.Sub(count, one).String()
	}
	count.Rsh(count, 1)
	return "-" + count.String(), new(big.Int).Sub(count, one).String()
}

func (p *printer) tryNumber(text value, t typ, written engine.Type) value {
	digits := regexpReplace(p, []value{text, p.str(`[\s_]`), p.str(""), p.str("g")})
	number, rare := p.plainCast(digits, doubleType), rareFloat
	if t != doubleType {
		// The float says whether the widest decimal can hold it.
		wide := typ{kind: decimalKind, precision: 38, scale: t.scale}
		number = p.fill("CASE WHEN ABS({0}) < {1} THEN {2} END", t,
			number, p.double(math.Pow10(wide.precision-wide.scale)), p.castInRange(p.plainCast(digits, wide), t, written))
		rare = longNumber
	}
	if written.Kind == engine.KindInteger {
		rare = rareInteger
	}
	return p.fill("CASE WHEN {0} THEN {1} WHEN {2} IS NULL THEN NULL END", t, p.matches(text, plainNumber), number, p.failOn(text, rare))
}

func (p *printer) tryTime(text value, t typ) value {
	text = p.fill(standardForms["replace"], textType, text, p.str("/"), p.str("-"))
	local := regexpExtract(p, []value{text, p.str(`[0-9]+-[0-9]+-[0-9]+[ T]?[0-9:.]*`)})
	local = p.fill("TRIM(REPLACE({0}, 'T', ' '))", textType, local)
	return p.fill("CASE WHEN {0} THEN {1} WHEN {2} THEN NULL WHEN {3} IS NULL THEN NULL END", t,
		p.matches(text, plainTime), p.cast(local, t), p.matches(text, badTime), p.failOn(text, rareTime))
}

// failOn raises an error for a text that matches, and is otherwise NULL.
func (p *printer) failOn(text value, pattern string) value {
	return p.fill("CASE WHEN {0} THEN {1} END", intType, p.matches(text, pattern), p.form("fail", intType, text))
}
