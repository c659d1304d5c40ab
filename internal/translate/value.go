package translate

import (
	"fmt"
	"strconv"
	"strings"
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

// has reports whether the target has the form.
func (p *printer) has(name string) bool { return p.Form(name) != "" }

// differs reports whether the target's form is not the standard one.
func (p *printer) differs(name string) bool { return p.Form(name) != standardForms[name] }

// form fills in the target's template of that name.
func (p *printer) form(name string, t typ, args ...value) value {
	template := p.Form(name)
	if template == "" {
		return p.refuse(p.construct, p.Lacks[name])
	}
	return p.fill(template, t, args...)
}

// adjust passes a value through a form that most targets do not need, and keeps what is known of it.
func (p *printer) adjust(name string, v value, more ...value) value {
	v.sql = p.form(name, v.typ, append([]value{v}, more...)...).sql
	return v
}

// fill fills in a template, in which {0} stands for the first argument and {{ for a brace.
func (p *printer) fill(template string, t typ, args ...value) value {
	out := value{typ: t}
	var b strings.Builder
	var used [10]bool
	for rest := template; ; {
		before, after, found := strings.Cut(rest, "{")
		b.WriteString(before)
		if !found {
			out.sql = b.String()
			return out
		}
		if rest, found = strings.CutPrefix(after, "{"); found {
			b.WriteByte('{')
			continue
		}
		if len(after) < 2 || after[1] != '}' || int(after[0]-'0') >= min(len(args), len(used)) {
			return p.fail(fmt.Sprintf("the Translation of %s has the form %q, which is given only %d arguments", p.to, template, len(args)))
		}
		i := after[0] - '0'
		if args[i].volatile && used[i] {
			return p.refuse(p.construct+" of a random value", "compute the value in a model of its own")
		}
		if used[i] && b.Len()+len(args[i].sql) > maxExpression {
			return p.refuse("an expression nested this deeply", "compute its inner parts in a CTE")
		}
		used[i] = true
		out.volatile = out.volatile || args[i].volatile
		b.WriteString(args[i].sql)
		rest = after[2:]
	}
}

// maxExpression stops templates that repeat an argument from growing without
// bound when they are nested.
const maxExpression = 4 << 20

// str returns a string literal.
func (p *printer) str(s string) value {
	v := value{sql: "'" + strings.ReplaceAll(s, `'`, `''`) + "'", typ: textType, literal: true, text: s}
	if p.String != nil {
		v.sql = p.String(s)
	}
	if v.sql == "" {
		return p.refuse("the string " + strconv.Quote(s))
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
	if !p.differs("bytewise order") {
		return v
	}
	if p.hint(v); v.kind != textKind {
		return v
	}
	return p.form("bytewise order", v.typ, v)
}

// unordered keeps the collation that ordered gave out of a result.
func (p *printer) unordered(v value) value {
	if v.kind != textKind {
		return v
	}
	return p.adjust("default order", v)
}

// uncollated makes a column compare byte by byte.
func (p *printer) uncollated(v value) value {
	if !v.collated {
		return v
	}
	return p.form("bytewise column", textType, v)
}

// unpadded drops the spaces that fill a CHAR(n), as copying it to DuckDB does.
func (p *printer) unpadded(v value) value {
	if !v.padded {
		return v
	}
	return p.form("unpadded", textType, v)
}

func each(values []value, f func(value) value) []value {
	out := make([]value, len(values))
	for i, v := range values {
		out[i] = f(v)
	}
	return out
}
