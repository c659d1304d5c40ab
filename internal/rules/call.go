package rules

import (
	"errors"
	"fmt"
	"strings"
)

// word is an argument that was written without quotes. Its parameter decides
// whether 007 or 12h is text, a number or a duration.
type word string

// ParseCall reads a rule written as a call, such as compare(total, >=, 0).
// Arguments are split at commas outside quotes and brackets, and text
// may be put in single quotes.
func ParseCall(text string) (rule string, args map[string]any, err error) {
	name, rest, called := strings.Cut(strings.TrimSpace(text), "(")
	if rule, _, err = find(strings.TrimSpace(name)); err != nil {
		return rule, nil, err
	}
	inner, closed := strings.CutSuffix(rest, ")")
	if called && !closed {
		return rule, nil, fmt.Errorf("check %s: the call must end with )", rule)
	}
	values, err := splitCall(inner)
	if err == nil {
		args, err = Positional(rule, values...)
	}
	if err != nil {
		return rule, nil, fmt.Errorf("check %s: %w", rule, err)
	}
	return rule, args, nil
}

func splitCall(text string) ([]any, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	parts, ok := splitOutside(text, ',')
	if !ok {
		return nil, errors.New("a quote or bracket is unmatched: put text that holds one in single quotes, and double any ' in it")
	}
	values := make([]any, len(parts))
	for i, part := range parts {
		part = strings.TrimSpace(part)
		if part == "" {
			return nil, fmt.Errorf("argument %d is empty", i+1)
		}
		if inner, ok := unquote(part, "'"); ok {
			values[i] = inner
		} else {
			values[i] = word(part)
		}
	}
	return values, nil
}

// splitOutside splits at each sep outside quotes and brackets, and reports
// whether those all match.
func splitOutside(text string, sep byte) (parts []string, ok bool) {
	var quote byte
	depth, start := 0, 0
	for i := 0; i < len(text) && depth >= 0; i++ {
		switch c := text[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\\':
			i++
		case c == '\'' || c == '"':
			quote = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		case c == sep && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:]), quote == 0 && depth == 0
}

// unquote returns the content of text that is exactly one quoted string.
func unquote(text, mark string) (string, bool) {
	inner, opened := strings.CutPrefix(text, mark)
	inner, closed := strings.CutSuffix(inner, mark)
	if !opened || !closed || strings.Contains(strings.ReplaceAll(inner, mark+mark, ""), mark) {
		return text, false
	}
	return strings.ReplaceAll(inner, mark+mark, mark), true
}
