package translate

import (
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// value is a printed expression. Its SQL needs no parentheses around it.
type value struct {
	sql string
	typ
	// literal values keep their text: a string's content, or a number's digits.
	literal bool
	text    string
	// volatile values must not be printed twice.
	volatile bool
	// nonzero values are safe to divide by.
	nonzero bool
	// steps are what an interval adds to a point in time.
	steps []step
}

var null = value{sql: "NULL", typ: typ{kind: nullKind}}

func (v value) isString() bool { return v.literal && v.kind == textKind }

// integer returns the value of an integer literal.
func (v value) integer() (int, bool) {
	n, err := strconv.Atoi(v.text)
	return n, err == nil && v.literal && v.kind == intKind
}

func integer(n int) value { return number(strconv.Itoa(n), intType) }

func number(text string, t typ) value {
	v := value{sql: text, typ: t, literal: true, text: text}
	if strings.HasPrefix(text, "-") {
		v.sql = "(" + text + ")"
	}
	f, err := strconv.ParseFloat(text, 64)
	v.nonzero = err == nil && f != 0
	return v
}

// raw passes SQL that is not an expression to a template.
func raw(sql string) value { return value{sql: sql} }

// list joins values into one argument of a template.
func list(values []value, separator string) value {
	var out value
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = v.sql
		out.volatile = out.volatile || v.volatile
	}
	out.sql = strings.Join(parts, separator)
	return out
}

// forms holds a template for each target, in which {0} stands for the first
// argument. A target with no template of its own uses std.
type forms struct{ std, pg, my, trino, bq string }

// none marks a target that has no faithful form.
const none = "-"

func (f forms) pick(d sqltree.Dialect) string {
	var own string
	switch d {
	case sqltree.Postgres:
		own = f.pg
	case sqltree.MySQL:
		own = f.my
	case sqltree.Trino:
		own = f.trino
	case sqltree.BigQuery:
		own = f.bq
	}
	switch own {
	case none:
		return ""
	case "":
		return f.std
	}
	return own
}

// form fills in the target's template.
func (p *printer) form(f forms, t typ, args ...value) value {
	template := f.pick(p.to)
	if template == "" {
		return p.refuse(p.construct)
	}
	return p.fill(template, t, args...)
}

// fill fills in a template that suits every target.
func (p *printer) fill(template string, t typ, args ...value) value {
	out := value{typ: t}
	var b strings.Builder
	var used [10]bool
	for {
		before, after, found := strings.Cut(template, "{")
		b.WriteString(before)
		if !found {
			out.sql = b.String()
			return out
		}
		i := after[0] - '0'
		if args[i].volatile && used[i] {
			return p.refuse(p.construct+" of a random value", "compute the value in a model of its own")
		}
		if b.Len()+len(args[i].sql) > maxExpression {
			return p.refuse("an expression nested this deeply", "compute its inner parts in a CTE")
		}
		used[i], out.volatile = true, out.volatile || args[i].volatile
		b.WriteString(args[i].sql)
		template = after[2:]
	}
}

// maxExpression stops templates that repeat an argument from growing without
// bound when they are nested.
const maxExpression = 4 << 20

// str returns a string literal.
func (p *printer) str(s string) value {
	v := value{typ: textType, literal: true, text: s}
	switch {
	case p.to == sqltree.BigQuery:
		v.sql = "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "\x00", `\x00`).Replace(s) + "'"
	case p.to == sqltree.MySQL:
		v.sql = "'" + strings.NewReplacer(`\`, `\\`, `'`, `''`, "\x00", `\0`).Replace(s) + "'"
	case p.to == sqltree.Postgres && strings.Contains(s, "\x00"):
		return p.refuse("a string that holds a zero byte")
	case p.to == sqltree.Postgres && strings.Contains(s, `\`):
		v.sql = "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(s) + "'"
	default:
		v.sql = "'" + strings.ReplaceAll(s, `'`, `''`) + "'"
	}
	return v
}

// constant returns the text of an argument that must be a string literal.
func (p *printer) constant(v value, role string) string {
	if !v.isString() {
		p.refuse(p.construct + " with a " + role + " that is not a literal")
	}
	return v.text
}

// whole returns an argument that must be an integer literal of at least least.
func (p *printer) whole(v value, least int, role string) int {
	n, ok := v.integer()
	if !ok || n < least {
		p.refuse(p.construct + " with a " + role + " that is not a literal of at least " + strconv.Itoa(least))
		return max(least, 0)
	}
	return n
}

// ordered makes text sort byte by byte, whatever the database's locale.
func (p *printer) ordered(v value) value {
	if p.to != sqltree.Postgres {
		return v
	}
	p.hint(v)
	if v.kind != textKind {
		return v
	}
	return p.fill(`({0} COLLATE "C")`, v.typ, v)
}

// unordered keeps the collation that ordered gave out of a result.
func (p *printer) unordered(v value) value {
	if p.to != sqltree.Postgres || v.kind != textKind {
		return v
	}
	return p.fill(`({0} COLLATE "default")`, v.typ, v)
}

// binaryCollation is one clause for both servers: each skips the other's comment.
const binaryCollation = "COLLATE /*M! utf8mb4_nopad_bin */ /*!80017 utf8mb4_0900_bin */"

// uncollated makes a MySQL column compare byte by byte.
func (p *printer) uncollated(v value) value {
	if !v.collated {
		return v
	}
	return p.fill("(CONVERT({0} USING utf8mb4) "+binaryCollation+")", textType, v)
}

func each(values []value, f func(value) value) []value {
	out := make([]value, len(values))
	for i, v := range values {
		out[i] = f(v)
	}
	return out
}
