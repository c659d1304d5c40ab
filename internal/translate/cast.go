package translate

import (
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// plainCast is the target's own CAST, whatever it does.
func (p *printer) plainCast(v value, t typ) value {
	name := p.spell(t)
	if name == "" {
		return p.refuse("the type " + t.kind.String())
	}
	if v.kind == instantKind && t.kind != instantKind {
		v = p.adjust("timestamptz to timestamp", v)
	}
	out := p.fill("CAST({0} AS {1})", t, v, raw(name))
	switch {
	case t.kind == floatKind:
		out.nonzero = v.nonzero
	case t.kind == instantKind && (v.kind == dateKind || v.kind == timestampKind):
		return p.adjust("after cast to timestamptz", out, p.plainCast(v, timestampType))
	}
	return out
}

// cast converts as DuckDB does.
func (p *printer) cast(v value, t typ) value {
	defer p.naming(fmt.Sprintf("a cast from %s to %s", v.kind, t.kind))()
	switch {
	case v.kind == nullKind && t.kind == intervalKind:
		return p.interval(step{p.plainCast(v, intType), "day"})
	case v.kind == nullKind:
		return p.plainCast(v, t)
	case v.isString():
		return p.castString(v, t)
	case v.kind == t.kind && !t.kind.numeric() && t.kind != otherKind:
		return v
	}
	switch t.kind {
	case textKind:
		return p.toText(v)
	case boolKind:
		return p.toBool(v)
	case intKind, decimalKind, floatKind:
		return p.toNumber(v, t)
	}
	p.hint(v)
	switch {
	case v.kind == textKind && (t.kind.temporal() || t.kind == timeKind):
		return p.readTime(v, t)
	case !v.kind.known(), v.kind == textKind && t.kind == uuidKind,
		v.kind.temporal() && t.kind.temporal(), v.kind == timestampKind && t.kind == timeKind:
		return p.plainCast(v, t)
	}
	return p.refuse(p.construct)
}

// readTime casts text to a date or a time. DuckDB drops the digits beyond
// microseconds, where rounding could reach the next day.
func (p *printer) readTime(v value, t typ) value {
	v = p.form("cut to microseconds", textType, v)
	return p.plainCast(p.adjust("text to "+strings.ToLower(t.kind.String()), v), t)
}

func (p *printer) toNumber(v value, t typ) value {
	switch {
	case v.kind == boolKind:
		v = p.form("boolean to integer", intType, v)
	case v.kind.known() && !v.kind.numeric() && v.kind != textKind:
		return p.refuse(p.construct)
	}
	switch {
	case t.kind == floatKind && v.typ == t:
		return v
	case t.kind == floatKind:
		return p.plainCast(v, t)
	case t.kind == intKind && v.kind == intKind && v.literal:
		out := p.plainCast(v, t)
		out.literal, out.text, out.nonzero = true, v.text, v.nonzero
		return out
	case t.kind == intKind:
		return p.plainCast(p.beforeInteger(v), t)
	}
	p.hint(v)
	if v.kind == floatKind {
		v = p.adjust("float to decimal", p.roundFloat(v, t.scale))
	}
	return p.adjust("after cast to decimal", p.plainCast(v, t), integer(t.scale))
}

// beforeInteger prepares a value for a cast to an integer, which in DuckDB
// takes a float's half to the even neighbour and any other half away from zero.
func (p *printer) beforeInteger(v value) value {
	switch v.kind {
	case floatKind:
		return p.adjust("float to integer", v)
	case textKind:
		return p.form("text to integer", v.typ, v)
	}
	if p.differs("float to integer") {
		p.require(v)
	}
	p.hint(v)
	return v
}

// roundFloat rounds as DuckDB does: it scales in floating point, and takes
// halves away from zero.
func (p *printer) roundFloat(v value, places int) value {
	v = p.toNumber(v, doubleType)
	factor := p.double(math.Pow10(max(places, -places)))
	scale, unscale := "({0} * {1})", "({0} / {1})"
	switch {
	case places == 0:
		scale, unscale = "{0}", "{0}"
	case places < 0:
		scale, unscale = unscale, scale
	}
	// The greatest double below a half, so that the sum itself never rounds up.
	half := p.double(math.Nextafter(0.5, 0))
	rounded := p.form("round float", doubleType, p.fill(scale, doubleType, v, factor), half)
	return p.fill(unscale, doubleType, p.rescaled(rounded), factor)
}

// double returns a floating-point literal.
func (p *printer) double(f float64) value {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		defer p.naming("NaN or infinity")()
		name := strings.Replace(strings.TrimPrefix(fmt.Sprint(f), "+"), "Inf", "Infinity", 1)
		return p.form("nonfinite literal", doubleType, p.str(name), raw(p.spell(doubleType)))
	}
	text := strconv.FormatFloat(f, 'g', -1, 64)
	if !strings.Contains(text, "e") {
		text += "e0"
	}
	return p.adjust("double literal", number(text, doubleType))
}

func (p *printer) toBool(v value) value {
	p.hint(v)
	switch {
	case v.kind == boolKind || v.kind == nullKind || !v.kind.known():
		return p.fill("{0}", boolType, v)
	case v.kind.numeric():
		return p.fill("({0} <> 0)", boolType, v)
	case v.isString():
		return p.castString(v, boolType)
	case v.kind == textKind && p.has("text to boolean"):
		return p.plainCast(p.adjust("text to boolean", v), boolType)
	}
	return p.refuse("a cast from " + v.kind.String() + " to BOOLEAN")
}

func (p *printer) toText(v value) value {
	defer p.naming("a cast from " + v.kind.String() + " to VARCHAR")()
	p.hint(v)
	switch v.kind {
	case textKind:
		return p.unpadded(v)
	case unknownKind, untypedKind, nullKind, intKind, uuidKind:
		return p.form("as text", textType, v)
	case boolKind:
		return p.fill("CASE {0} WHEN TRUE THEN 'true' WHEN FALSE THEN 'false' END", textType, p.adjust("strict boolean", v))
	case decimalKind:
		if v.scale == anyScale {
			return p.form("as text", textType, v)
		}
		return p.form("decimal as text", textType, v, integer(v.scale))
	case dateKind:
		return p.form("date as text", textType, v)
	case timestampKind:
		return p.form("timestamp as text", textType, v)
	case instantKind:
		return p.form("||", textType, p.toText(p.plainCast(v, timestampType)), p.str("+00"))
	case otherKind:
		if v.json {
			return p.form("json source", textType, v)
		}
		if !v.nested {
			return p.form("other as text", textType, v)
		}
	case floatKind:
		return p.refuse(p.construct, "engines print floats differently; cast to DECIMAL first")
	}
	return p.refuse(p.construct)
}

var decimalText = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)$`)

// castString reads a literal here, because engines accept different spellings.
func (p *printer) castString(v value, t typ) value {
	text := strings.TrimSpace(v.text)
	switch t.kind {
	case textKind:
		return v
	case boolKind:
		switch sqltree.Fold(text) {
		case "true", "t", "1", "yes", "y":
			return value{sql: "TRUE", typ: t}
		case "false", "f", "0", "no", "n":
			return value{sql: "FALSE", typ: t}
		}
	case intKind, decimalKind:
		if decimalText.MatchString(text) {
			return p.toNumber(p.numeral(text), t)
		}
	case floatKind:
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return p.toNumber(p.double(f), t)
		}
	case dateKind, timestampKind, instantKind:
		if at, ok := parseTime(text); ok {
			out := p.moment(at, t)
			if t.kind == dateKind {
				text = at.Format(time.DateOnly)
			}
			out.literal, out.text = true, text
			return out
		}
	case intervalKind:
		if steps, ok := parseInterval(text); ok {
			return p.interval(steps...)
		}
	case blobKind:
		if b, ok := parseBlob(v.text); ok {
			return p.form("blob literal", t, raw(hex.EncodeToString(b)))
		}
	case timeKind, uuidKind:
		return p.plainCast(v, t)
	}
	return p.refuse(fmt.Sprintf("%q as %s", v.text, t.kind))
}

// numeral types a number as DuckDB does.
func (p *printer) numeral(text string) value {
	text = strings.ReplaceAll(text, "_", "")
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return number(strconv.FormatInt(n, 10), typ{kind: intKind, narrow: n == int64(int32(n))})
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	if !decimalText.MatchString(text) || len(whole)+len(fraction) > 38 {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return p.refuse("the number " + text)
		}
		return p.double(f)
	}
	v := number(text, typ{kind: decimalKind, precision: len(whole) + len(fraction), scale: len(fraction)})
	name, _, _ := strings.Cut(p.spell(v.typ), "(")
	if fraction == "" {
		return p.adjust("hugeint literal", v, raw(text), raw(name))
	}
	return p.adjust("decimal literal", v, raw(text), raw(name))
}

func parseTime(text string) (time.Time, bool) {
	text = strings.Replace(text, "T", " ", 1)
	for _, clock := range []string{"", " 15:04", " 15:04:05", " 15:04:05Z07", " 15:04:05Z07:00", " 15:04:05Z0700"} {
		if at, err := time.Parse("2006-1-2"+clock, text); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}

// moment returns a literal date or timestamp.
func (p *printer) moment(at time.Time, t typ) value {
	const layout = "2006-01-02 15:04:05.000000"
	if _, offset := at.Zone(); offset != 0 && t.kind != instantKind {
		return p.refuse("a time zone in a "+t.kind.String(), "use TIMESTAMPTZ")
	}
	switch t.kind {
	case dateKind:
		return p.form("date literal", t, raw(at.Format(time.DateOnly)))
	case timestampKind:
		return p.form("timestamp literal", t, raw(at.Format(layout)))
	}
	return p.form("timestamptz literal", t, raw(at.UTC().Format(layout)))
}

// parseBlob reads DuckDB's spelling of bytes, such as a\xFF.
func parseBlob(text string) ([]byte, bool) {
	var out []byte
	for {
		before, after, found := strings.Cut(text, `\x`)
		out = append(out, before...)
		if !found {
			return out, true
		}
		b, err := hex.DecodeString(after[:min(2, len(after))])
		if err != nil || len(b) != 1 {
			return nil, false
		}
		out, text = append(out, b[0]), after[2:]
	}
}

// common returns the type in which DuckDB compares or combines the values.
// A string literal adapts to the others.
func common(values []value) typ {
	t, sawString := typ{kind: nullKind}, false
	for _, v := range values {
		if v.isString() {
			sawString = true
		} else {
			t = wider(t, v.typ)
		}
	}
	if sawString && t.kind == nullKind {
		return textType
	}
	return t
}

// unify makes the implicit casts that DuckDB would make and the target might not.
func (p *printer) unify(values ...value) ([]value, typ) {
	t := common(values)
	return each(values, func(v value) value { return p.coerce(v, t) }), t
}

func (p *printer) coerce(v value, t typ) value {
	switch {
	case v.isString() && !t.kind.known():
		if !p.UntypedLiterals {
			p.hint(value{typ: t})
		}
		return v
	case v.kind == t.kind, v.kind <= nullKind, !t.kind.known(), t.kind == otherKind:
		return v
	case v.kind.numeric() && t == realType && p.spell(t) != "":
		return p.plainCast(v, t) // the target would widen both sides to DOUBLE
	case v.kind.numeric() && t.kind.numeric():
		return v
	case v.kind.temporal() && t.kind.temporal() && !p.StrictTimes:
		return v
	case t.kind == decimalKind && t.scale == anyScale:
		t.scale = 18
	}
	return p.cast(v, t)
}
