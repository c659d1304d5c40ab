package dag

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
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
	// ByPath matches a model's file, or a folder above it.
	ByPath Method = "path"
)

// Selector picks models: those that match, and perhaps their relatives.
type Selector struct {
	Method Method
	Value  string
	// Wildcard makes each * in a name stand for any text. A name in quotes has none.
	Wildcard bool
	// Ancestors and Descendants are set by a + before and after.
	Ancestors, Descendants bool
	// Up and Down limit those to so many steps, as in 1+m and m+2. Zero is no limit.
	Up, Down int
	// Exclude is set by a leading !.
	Exclude bool
}

// ParseSelectors reads selectors such as +m, 1+m, staging.*, tag:x+ and
// !path:models/old, separated by commas or spaces. Double quotes keep a value
// in one piece.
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

var relatives = regexp.MustCompile(`(?s)^(\d*\+)?(.*?)(\+\d*)?$`)

// depth reads the number beside a +.
func depth(text string) (int, error) {
	digits := strings.Trim(text, "+")
	if digits == "" {
		return 0, nil
	}
	n, err := strconv.Atoi(digits)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%s is not a depth of 1 or more", digits)
	}
	return n, nil
}

func parseSelector(word string) (s Selector, err error) {
	word, s.Exclude = strings.CutPrefix(word, "!")
	parts := relatives.FindStringSubmatch(word)
	word = parts[2]
	s.Ancestors = parts[1] != ""
	s.Descendants = parts[3] != ""
	if s.Up, err = depth(parts[1]); err != nil {
		return s, err
	}
	if s.Down, err = depth(parts[3]); err != nil {
		return s, err
	}
	if method, value, ok := strings.Cut(word, ":"); ok && !strings.HasPrefix(word, `"`) {
		s.Method = Method(method)
		word = value
	} else if !strings.HasPrefix(word, `"`) && looksLikePath(word) {
		s.Method = ByPath
	}
	if len(word) >= 2 && word[0] == '"' && word[len(word)-1] == '"' {
		word = strings.ReplaceAll(word[1:len(word)-1], `""`, `"`)
	} else {
		s.Wildcard = s.Method == ByName && word != "*" && strings.Contains(word, "*")
	}
	s.Value = word
	switch {
	case !slices.Contains([]Method{ByName, ByTag, ByState, ByNamespace, ByPath}, s.Method):
		return s, fmt.Errorf("unknown method %q: use tag, path, state or namespace", s.Method)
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
	literalStar := !s.Wildcard && text != "*" && strings.Contains(text, "*")
	if s.Method == ByName && (literalStar || looksLikePath(text)) || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,"+!:`, r) }) {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	if s.Method != ByName {
		text = string(s.Method) + ":" + text
	}
	if s.Ancestors {
		text = steps(s.Up) + "+" + text
	}
	if s.Descendants {
		text += "+" + steps(s.Down)
	}
	if s.Exclude {
		text = "!" + text
	}
	return text
}

func steps(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func looksLikePath(word string) bool {
	return strings.ContainsAny(word, `/\`) || slices.Contains([]string{".sql", ".csv", ".tsv"}, path.Ext(word))
}

// Matches reports whether a selector by name or by path picks the model with
// this name and file. Case is ignored, and in a path * stands for any text.
//
// A name such as staging.* also picks the files below a folder called staging,
// since not every spelling puts the folder in a model's name.
func (s Selector) Matches(name, file string) bool {
	switch s.Method {
	case ByName:
		if !s.Wildcard {
			return s.Value == "*" || strings.EqualFold(s.Value, name)
		}
		folder, ok := strings.CutSuffix(s.Value, ".*")
		_, below, _ := strings.Cut(file, "/")
		return wildcard(s.Value, name) || ok && wildcard(strings.ReplaceAll(folder, ".", "/")+"/*", below)
	case ByPath:
		want := path.Clean(strings.ReplaceAll(s.Value, `\`, "/"))
		_, below, _ := strings.Cut(file, "/") // models/ may be left out
		return slices.ContainsFunc([]string{file, below}, func(file string) bool {
			return file != "" && (want == "." || wildcard(want, file) || wildcard(want+"/*", file))
		})
	default:
		return false
	}
}

// wildcard is path.Match for a pattern whose only special character is *, which also matches a /.
func wildcard(pattern, text string) bool {
	matched, err := path.Match(literalPattern.Replace(strings.ToLower(pattern)), strings.ReplaceAll(strings.ToLower(text), "/", "\x00"))
	return matched && err == nil
}

var literalPattern = strings.NewReplacer("/", "\x00", `\`, `\\`, "[", `\[`, "?", `\?`)
