package connector

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.starlark.net/syntax"

	"github.com/interlace-go/interlace/internal/duration"
	"github.com/interlace-go/interlace/internal/suggest"
)

// A reader stores one literal of the API dict, straight from the syntax tree.
type reader func(syntax.Expr) error

// placed is an error that already says where it is.
type placed struct{ error }

func at(n syntax.Node, err error) error {
	if _, ok := errors.AsType[placed](err); ok || err == nil {
		return err
	}
	start, _ := n.Span()
	return placed{fmt.Errorf("%s:%d: %w", start.Filename(), start.Line, err)}
}

func hint(word string, known []string) string {
	if nearest := suggest.Nearest(word, known); nearest != "" {
		return "did you mean " + nearest + "?"
	}
	return "the choices are " + strings.Join(known, ", ")
}

func literal(e syntax.Expr) any {
	switch e := e.(type) {
	case *syntax.Literal:
		return e.Value
	case *syntax.ParenExpr:
		return literal(e.X)
	}
	return nil
}

func entries(read func(key string, value syntax.Expr) error) reader {
	return func(e syntax.Expr) error {
		dict, ok := e.(*syntax.DictExpr)
		if !ok {
			return errors.New("must be a literal dict")
		}
		for _, item := range dict.List {
			entry := item.(*syntax.DictEntry)
			key, ok := literal(entry.Key).(string)
			if !ok {
				return at(entry, errors.New("the keys of API must be literal strings"))
			}
			err := read(key, entry.Value)
			if _, inner := errors.AsType[placed](err); inner {
				return err
			} else if err != nil {
				return at(entry, fmt.Errorf("%q in API %w", key, err))
			}
		}
		return nil
	}
}

type keys map[string]reader

func (k keys) read(e syntax.Expr) error {
	return entries(func(key string, value syntax.Expr) error {
		if read, ok := k[key]; ok {
			return read(value)
		}
		return fmt.Errorf("is unknown: %s", hint(key, slices.Sorted(maps.Keys(k))))
	})(e)
}

func text(to *string, choices ...string) reader {
	return func(e syntax.Expr) error {
		s, ok := literal(e).(string)
		switch *to = s; {
		case !ok:
			return errors.New("must be a literal string")
		case len(choices) > 0 && !slices.Contains(choices, s):
			return fmt.Errorf("cannot be %q: %s", s, hint(s, choices))
		}
		return nil
	}
}

func texts(to *[]string, choices ...string) reader {
	return func(e syntax.Expr) error {
		list, ok := e.(*syntax.ListExpr)
		if !ok {
			return errors.New("must be a literal list of strings")
		}
		*to = make([]string, len(list.List))
		for i, item := range list.List {
			if err := text(&(*to)[i], choices...)(item); err != nil {
				return fmt.Errorf("has an item that %w", err)
			}
		}
		return nil
	}
}

func flag(to *bool) reader {
	return func(e syntax.Expr) error {
		id, ok := e.(*syntax.Ident)
		if !ok || id.Name != "True" && id.Name != "False" {
			return errors.New("must be True or False")
		}
		*to = id.Name == "True"
		return nil
	}
}

func number[T int | float64](to *T, least T) reader {
	return func(e syntax.Expr) error {
		f, ok := literal(e).(float64)
		if n, whole := literal(e).(int64); whole {
			f, ok = float64(n), true
		}
		if *to = T(f); !ok || f > 1e9 || float64(*to) != f || *to < least {
			return fmt.Errorf("must be a literal %T of at least %v", least, least)
		}
		return nil
	}
}

func span(to *time.Duration, least time.Duration) reader {
	return func(e syntax.Expr) (err error) {
		if s, ok := literal(e).(string); ok {
			*to, err = duration.Parse(s)
		} else {
			var seconds float64
			err = number(&seconds, 0)(e)
			*to = time.Duration(seconds * float64(time.Second))
		}
		if err != nil || *to < least {
			return fmt.Errorf(`must be a number of seconds or a duration such as "5s", of at least %s`, least)
		}
		return nil
	}
}
