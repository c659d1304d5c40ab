package translate

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

var jsonType = typ{kind: otherKind, json: true}

func (p *printer) toJSON(v value) value {
	if v.kind > nullKind && v.kind != textKind && !v.json {
		return p.refuse(v.kind.String() + " as JSON")
	}
	return p.form("json", jsonType, v)
}

// arrows prints j -> a ->> b, which is parsed as j -> (a ->> b) but applied from the left.
func (p *printer) arrows(e *sqltree.Operation) value {
	if len(e.Args) != 2 {
		return p.refuse(p.construct)
	}
	return p.follow(p.expr(e.Args[0]), e.Op, e.Args[1])
}

func (p *printer) follow(from value, op sqltree.Operator, path sqltree.Expr) value {
	if next, ok := path.(*sqltree.Operation); ok && (next.Op == "->" || next.Op == "->>") && len(next.Args) == 2 {
		return p.follow(p.follow(from, op, next.Args[0]), next.Op, next.Args[1])
	}
	out := p.extract(from, p.expr(path))
	if op == "->>" {
		return p.jsonText(out)
	}
	return out
}

// pathStep is the first member or index of a path, after its $.
var pathStep = regexp.MustCompile(`^(?:\.([^."\[*]+)|\."([^"]+)"|\[(\d+)\])`)

// extract follows a key, an index, or a path of those.
func (p *printer) extract(from, path value) value {
	v := p.toJSON(from)
	if n, ok := path.integer(); ok && n >= 0 {
		return p.form("json element", jsonType, v, path)
	}
	text := p.constant(path, "path")
	rest, isPath := strings.CutPrefix(text, "$")
	if !isPath && !strings.HasPrefix(text, "/") {
		return p.jsonMember(v, text)
	}
	for rest != "" {
		m := pathStep.FindStringSubmatch(rest)
		if m == nil {
			return p.refuse("the JSON path "+text, "use keys and indexes from the start, as in $.a[0].b")
		}
		if n, err := strconv.Atoi(m[3]); err == nil {
			v = p.form("json element", jsonType, v, integer(n))
		} else {
			v = p.jsonMember(v, m[1]+m[2])
		}
		rest = rest[len(m[0]):]
	}
	return v
}

func (p *printer) jsonMember(v value, key string) value {
	if key == "" || strings.ContainsAny(key, `"\`) {
		return p.refuse("the JSON key " + strconv.Quote(key))
	}
	return p.form("json member", jsonType, v, p.str(key), p.str(`$."`+key+`"`))
}

// These keep their first group. They step over each string, and drop white space and a fraction's last zeros.
const (
	jsonString = `"(?:[^"\\]|\\.)*"`
	jsonSpace  = `(` + jsonString + `|[^"\s]|^(?=\s))\s*`
	jsonZeros  = `(` + jsonString + `|[.][0-9]*[1-9]|[.]0)0*`
)

// jsonText is ->>, which prints anything but a string afresh: with no white space, and 1.50 as 1.5.
func (p *printer) jsonText(v value) value {
	compact := p.form("json source", textType, v)
	for _, pattern := range []string{jsonSpace, jsonZeros} {
		compact = p.form("regexp_replace all", textType, compact, p.str(pattern), p.str(`\1`), p.str("$1"))
	}
	return p.fill(`CASE WHEN {0} THEN {1} ELSE NULLIF({2}, 'null') END`,
		textType, regexpMatches(false)(p, []value{p.form("json source", textType, v), p.str(`^\s*"`)}), p.form("json string", textType, v), compact)
}
