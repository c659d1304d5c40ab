package dag

import (
	"fmt"
	"strings"
	"unicode"
)

// Method is what a selector matches on.
type Method string

// The methods. A selector with no prefix matches by name.
const (
	ByName      Method = ""
	ByTag       Method = "tag"
	ByState     Method = "state"
	ByNamespace Method = "namespace"
)

// Selector picks models: those that match, and perhaps their relatives.
type Selector struct {
	Method Method
	Value  string
	// Ancestors and Descendants are set by a + before and after.
	Ancestors, Descendants bool
	// Exclude is set by a leading !.
	Exclude bool
}

// ParseSelectors reads selectors such as +m, tag:x+ and !namespace:acme,
// separated by commas or spaces. Double quotes keep a value in one piece.
func ParseSelectors(text string) ([]Selector, error) {
	quoted := false
	words := strings.FieldsFunc(text, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && (r == ',' || unicode.IsSpace(r))
	})
	if len(words) == 0 {
		return nil, fmt.Errorf("selector %q is empty", text)
	}
	out := make([]Selector, len(words))
	for i, word := range words {
		var err error
		if out[i], err = parseSelector(word); err != nil {
			return nil, fmt.Errorf("selector %q: %w", word, err)
		}
	}
	return out, nil
}

func parseSelector(word string) (s Selector, err error) {
	word, s.Exclude = strings.CutPrefix(word, "!")
	word, s.Ancestors = strings.CutPrefix(word, "+")
	word, s.Descendants = strings.CutSuffix(word, "+")
	if method, value, ok := strings.Cut(word, ":"); ok && !strings.HasPrefix(word, `"`) {
		s.Method, word = Method(method), value
	}
	if len(word) >= 2 && word[0] == '"' && word[len(word)-1] == '"' {
		word = strings.ReplaceAll(word[1:len(word)-1], `""`, `"`)
	}
	s.Value = word
	switch {
	case s.Method != ByName && s.Method != ByTag && s.Method != ByState && s.Method != ByNamespace:
		return s, fmt.Errorf("unknown method %q: use tag, state or namespace", s.Method)
	case s.Method == ByState && s.Value != "modified":
		return s, fmt.Errorf("unknown state %q: use state:modified", s.Value)
	case s.Value == "":
		return s, fmt.Errorf("it names nothing")
	}
	return s, nil
}

// String returns the selector as ParseSelectors reads it, whatever its value holds.
func (s Selector) String() string {
	text := s.Value
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,"+!:`, r) }) {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	if s.Method != ByName {
		text = string(s.Method) + ":" + text
	}
	if s.Ancestors {
		text = "+" + text
	}
	if s.Descendants {
		text += "+"
	}
	if s.Exclude {
		text = "!" + text
	}
	return text
}
