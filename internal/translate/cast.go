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
	name := t.spell(p.to)
	if name == "" {
		return p.refuse("the type " + t.kind.String())
	}
	if p.to == sqltree.Trino && v.kind == instantKind {
		v = p.fill("({0} AT TIME ZONE 'UTC')", v.typ, v) // each value has a zone of its own there
	}
	out := p.fill("CAST({0} AS "+name+")", t, v)
	if t.kind == floatKind {
		out.nonzero = v.nonzero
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
	if t.kind == instantKind && p.to == sqltree.MySQL {
		return p.refuse(p.construct, "MariaDB ignores an offset; if the text has none, cast it to TIMESTAMP first")
	}
	v = p.form(forms{
		std: "REGEXP_REPLACE({0}, '(?<=[.][0-9]{1})[0-9]+', '')", bq: "{0}", trino: "REGEXP_REPLACE({0}, '([.][0-9]{1})[0-9]+', '$1')",
	}, textType, v, raw("{6}"))
	if t.kind == dateKind && p.to == sqltree.Trino {
		v = p.plainCast(v, timestampType) // the text may hold a time too
	}
	return p.plainCast(v, t)
}

func (p *printer) toNumber(v value, t typ) value {
	switch {
	case v.kind == boolKind:
		v = p.fill("CASE {0} WHEN TRUE THEN 1 WHEN FALSE THEN 0 END", intType, v)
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
		v = p.roundFloat(v, t.scale)
		if p.to == sqltree.Postgres {
			v = p.plainCast(v, textType) // a direct cast keeps only 15 digits
		}
	}
	out := p.plainCast(v, t)
	if p.to == sqltree.BigQuery {
		return p.fill("ROUND({0}, {1})", t, out, integer(t.scale))
	}
	return out
}

// beforeInteger prepares a value for a cast to an integer, which in DuckDB
// takes a float's half to the even neighbour and any other half away from zero.
func (p *printer) beforeInteger(v value) value {
	switch v.kind {
	case floatKind:
		const even = "CASE WHEN ABS(MOD({0}, 1)) = 0.5 THEN 2 * ROUND({0} / 2) ELSE ROUND({0}) END"
		return p.form(forms{std: "{0}", trino: even, bq: strings.Replace(even, "MOD({0}, 1)", "{0} - TRUNC({0})", 1)}, v.typ, v)
	case textKind:
		return p.form(forms{std: "CAST(TRIM({0}) AS DECIMAL(38, 18))", bq: "CAST({0} AS BIGNUMERIC)"}, v.typ, v)
	}
	if p.to == sqltree.Trino || p.to == sqltree.BigQuery {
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
	rounded := p.form(forms{std: "ROUND({0})", pg: "TRUNC({0} + SIGN({0}) * {1})", my: "TRUNCATE({0} + SIGN({0}) * {1}, 0)"},
		doubleType, p.fill(scale, doubleType, v, factor), half)
	return p.fill(unscale, doubleType, p.rescaled(rounded), factor)
}

// double returns a floating-point literal.
func (p *printer) double(f float64) value {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		if p.to == sqltree.MySQL {
			return p.refuse("NaN or infinity")
		}
		return p.plainCast(p.str(strings.Replace(strings.TrimPrefix(fmt.Sprint(f), "+"), "Inf", "Infinity", 1)), doubleType)
	}
	text := strconv.FormatFloat(f, 'g', -1, 64)
	if !strings.Contains(text, "e") {
		text += "e0"
	}
	v := number(text, doubleType)
	if p.to == sqltree.Postgres {
		v.sql = "CAST(" + text + " AS DOUBLE PRECISION)"
	}
	return v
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
	case v.kind == textKind && p.to == sqltree.Postgres:
		return p.plainCast(v, boolType)
	}
	return p.refuse("a cast from " + v.kind.String() + " to BOOLEAN")
}

func (p *printer) toText(v value) value {
	defer p.naming("a cast from " + v.kind.String() + " to VARCHAR")()
	// In a MariaDB view, CAST AS CHAR falls back to a collation that ignores case.
	plain := forms{pg: "CAST({0} AS TEXT)", my: "CONCAT({0})", trino: "CAST({0} AS VARCHAR)", bq: "CAST({0} AS STRING)"}
	p.hint(v)
	switch v.kind {
	case textKind:
		return v
	case unknownKind, untypedKind, nullKind, intKind, dateKind, uuidKind:
		return p.form(plain, textType, v)
	case boolKind:
		return p.fill("CASE {0} WHEN TRUE THEN 'true' WHEN FALSE THEN 'false' END", textType, v)
	case decimalKind:
		if v.scale == anyScale {
			return p.form(plain, textType, v)
		}
		plain.pg, plain.bq = "CAST(ROUND({0}, {1}) AS TEXT)", "FORMAT('%.{1}f', {0})"
		return p.form(plain, textType, v, integer(v.scale))
	case timestampKind:
		return p.form(forms{
			pg:    "CAST({0} AS TEXT)",
			my:    "TRIM(TRAILING '.' FROM TRIM(TRAILING '0' FROM DATE_FORMAT({0}, '%Y-%m-%d %H:%i:%s.%f')))",
			trino: "RTRIM(RTRIM(CAST(CAST({0} AS TIMESTAMP(6)) AS VARCHAR), '0'), '.')",
			bq:    "FORMAT_DATETIME('%F %H:%M:%E*S', {0})",
		}, textType, v)
	case instantKind:
		return p.form(forms{std: "({0} || '+00')", my: "CONCAT({0}, '+00')"}, textType, p.toText(p.plainCast(v, timestampType)))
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
			return p.form(forms{std: "X'{0}'", pg: "DECODE('{0}', 'hex')", bq: "FROM_HEX('{0}')"}, t, raw(hex.EncodeToString(b)))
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
	if p.to == sqltree.BigQuery || p.to == sqltree.Trino && fraction == "" {
		name, _, _ := strings.Cut(v.spell(p.to), "(")
		v.sql = name + " '" + text + "'"
	}
	return v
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
		return p.fill("DATE '{0}'", t, raw(at.Format(time.DateOnly)))
	case timestampKind:
		return p.form(forms{std: "TIMESTAMP '{0}'", bq: "DATETIME '{0}'"}, t, raw(at.Format(layout)))
	}
	return p.form(forms{std: "TIMESTAMP '{0} UTC'", pg: "TIMESTAMPTZ '{0}+00'", my: "TIMESTAMP '{0}'"}, t, raw(at.UTC().Format(layout)))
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
		if p.to != sqltree.Postgres {
			p.hint(value{typ: t})
		}
		return v
	case v.kind == t.kind, v.kind <= nullKind, !t.kind.known(), t.kind == otherKind:
		return v
	case v.kind.numeric() && t == realType && p.to != sqltree.BigQuery:
		return p.plainCast(v, t) // the target would widen both sides to DOUBLE
	case v.kind.numeric() && t.kind.numeric():
		return v
	case v.kind.temporal() && t.kind.temporal() && p.to != sqltree.BigQuery:
		return v
	case t.kind == decimalKind && t.scale == anyScale:
		t.scale = 18
	}
	return p.cast(v, t)
}
