package sqltext

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// MaxNesting limits the nesting of a macro call's arguments.
const MaxNesting = 64

// Macros finds the text macros for ExpandMacros.
type Macros interface {
	// IsSQL reports whether name is a SQL macro, whose call needs no @.
	IsSQL(name string) bool
	// Call returns a text macro's SQL.
	Call(name string, args []any, named map[string]any) (string, error)
}

// macroCall allows the py. or sql. by which SQLBuild tells its two kinds apart.
var macroCall = regexp.MustCompile(`^@(?:py\.|sql\.)?([A-Za-z_]\w*)\(`)

// ExpandMacros replaces each @name(arguments) outside quotes and comments.
func ExpandMacros(s Source, macros Macros) (string, error) {
	return Interpolate(s, func(m Mark) (int, string, error) {
		call := macroCall.FindStringSubmatch(m.Rest)
		switch {
		case call == nil || m.Quoted:
			return 0, "", nil
		case macros.IsSQL(call[1]):
			return len(call[0]) - len(call[1]+"("), "", nil
		}
		p := argParser{rest: m.Rest, macros: macros}
		sql, err := p.call(0)
		return len(m.Rest) - len(p.rest), oneLine(sql), err
	})
}

// argParser reads arguments that are written as Python's literals are.
type argParser struct {
	rest   string
	macros Macros
}

func (p *argParser) match(pattern *regexp.Regexp) []string {
	p.rest = strings.TrimLeft(p.rest, " \t\n")
	found := pattern.FindStringSubmatch(p.rest)
	if found != nil {
		p.rest = p.rest[len(found[0]):]
	}
	return found
}

func (p *argParser) accept(symbol string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimLeft(p.rest, " \t\n"), symbol)
	return ok
}

// items calls item for each of a comma-separated list that ends with closer.
func (p *argParser) items(closer string, item func() error) error {
	for !p.accept(closer) {
		if err := item(); err != nil {
			return err
		}
		if p.accept(closer) {
			break
		}
		if !p.accept(",") {
			return fmt.Errorf("expected , or %s in the macro's arguments", closer)
		}
	}
	return nil
}

var (
	argName   = regexp.MustCompile(`^([A-Za-z_]\w*)\s*=`)
	argString = regexp.MustCompile(`(?s)^(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')`)
	argWord   = regexp.MustCompile(`^[\w.+-]+`)
	unescape  = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, `\n`, "\n", `\t`, "\t")
	keywords  = map[string]any{"True": true, "False": false, "None": nil, "true": true, "false": false, "null": nil}
)

func (p *argParser) call(depth int) (string, error) {
	found := p.match(macroCall)
	if found == nil {
		return "", errors.New("expected @name(...) in the macro's arguments")
	}
	var args []any
	named := map[string]any{}
	err := p.items(")", func() error {
		name := p.match(argName)
		value, err := p.value(depth + 1)
		if name != nil {
			named[name[1]] = value
		} else {
			args = append(args, value)
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("@%s: %w", found[1], err)
	}
	sql, err := p.macros.Call(found[1], args, named)
	if err == nil && hasMacroCall(sql) {
		err = fmt.Errorf("@%s returns SQL that calls a macro: it must make that call itself", found[1])
	}
	return sql, err
}

func hasMacroCall(sql string) bool {
	found := false
	_, err := Interpolate(Source{Text: sql}, func(m Mark) (int, string, error) {
		found = found || !m.Quoted && macroCall.MatchString(m.Rest)
		return 0, "", nil
	})
	return found && err == nil
}

func (p *argParser) value(depth int) (any, error) {
	if depth > MaxNesting {
		return nil, fmt.Errorf("the arguments nest deeper than %d levels", MaxNesting)
	}
	if s := p.match(argString); s != nil {
		return unescape.Replace(s[1] + s[2]), nil
	}
	switch {
	case strings.HasPrefix(p.rest, "@"):
		return p.call(depth)
	case p.accept("["):
		return p.list("]", depth)
	case p.accept("("):
		return p.list(")", depth)
	case p.accept("{"):
		return p.dict(depth)
	}
	word := strings.Join(p.match(argWord), "")
	if v, ok := keywords[word]; ok {
		return v, nil
	}
	if i, err := strconv.ParseInt(word, 10, 64); err == nil {
		return i, nil
	}
	if f, err := strconv.ParseFloat(word, 64); err == nil && strings.ContainsAny(word, "0123456789") {
		return f, nil
	}
	return nil, fmt.Errorf("an argument must be quoted text, a number, True, False, None, a list or a dict, not %q", word)
}

func (p *argParser) list(closer string, depth int) (any, error) {
	items := []any{}
	err := p.items(closer, func() error {
		item, err := p.value(depth + 1)
		items = append(items, item)
		return err
	})
	return items, err
}

func (p *argParser) dict(depth int) (any, error) {
	fields := map[string]any{}
	err := p.items("}", func() error {
		key, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		if !p.accept(":") {
			return errors.New("expected : after a dict's key")
		}
		fields[fmt.Sprint(key)], err = p.value(depth + 1)
		return err
	})
	return fields, err
}
