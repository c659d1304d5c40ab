package sqltext

import (
	"regexp"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

// MaxExpansion limits the text that interpolation makes.
const MaxExpansion = 16 << 20

// Mark is an @ outside comments.
type Mark struct {
	// Rest is the text from the first of a run of @ signs.
	Rest string
	// Quote is the mark around it: ' in a string, " in a quoted name, else "".
	Quote string
	// Quoted is also true in a dollar-quoted string, which has no escapes.
	Quoted bool
	// Joined is true if it follows a letter or digit, as in an e-mail address.
	Joined bool

	backslashes bool
}

// Escape makes text stand for itself within the mark's quotes, if it has any.
func (m Mark) Escape(text string) string {
	if m.backslashes {
		text = strings.ReplaceAll(text, `\`, `\\`)
	}
	if m.Quote == "" {
		return text
	}
	return strings.ReplaceAll(text, m.Quote, m.Quote+m.Quote)
}

// Interpolate offers each mark to replace, which returns how many bytes to
// replace (0 for none) and with what. What it returns is not scanned again.
func Interpolate(s Source, replace func(Mark) (length int, with string, err error)) (string, error) {
	if !strings.Contains(s.Text, "@") {
		return s.Text, nil
	}
	e := editor{source: s.Text}
	ts, base := lexAll(s.Text), 0
	for i := 0; i < len(s.Text); i++ {
		if s.Text[i] != '@' || i > e.done && s.Text[i-1] == '@' {
			continue
		}
		for len(ts) > 0 && base+ts[0].End <= i {
			ts = ts[1:]
		}
		var in sqltree.Token
		if len(ts) > 0 {
			in = ts[0]
		}
		if in.Kind == sqltree.TokenComment {
			continue
		}
		mark := newMark(s.Text, i, in)
		length, with, err := replace(mark)
		if err != nil {
			return "", s.Errorf(i, "%w", err)
		}
		if length == 0 {
			continue
		}
		if e.replace(i, i+length, separated(s.Text[:i], with, mark)); e.out.Len() > MaxExpansion {
			return "", s.Errorf(i, "the expanded SQL is larger than %d MiB", MaxExpansion>>20)
		}
		// A macro's arguments may escape a quote in a way that SQL does not.
		if call := s.Text[i : i+length]; strings.Contains(call, `\'`) || strings.Contains(call, `\"`) {
			ts, base = lexAll(s.Text[i+length:]), i+length
		}
		i += length - 1
	}
	return e.String(), nil
}

// separated keeps a negative value after a minus sign from opening a comment.
func separated(before, with string, m Mark) string {
	if !m.Quoted && strings.HasSuffix(before, "-") && strings.HasPrefix(with, "-") {
		return " " + with
	}
	return with
}

func lexAll(text string) []sqltree.Token {
	all, _ := sqltree.Lex(sqltree.DuckDB, text) // the planner reports an unclosed quote
	return all
}

func newMark(text string, i int, in sqltree.Token) Mark {
	m := Mark{Rest: text[i:], Joined: i > 0 && isAlnum(text[i-1])}
	switch in.Kind {
	case sqltree.TokenQuoted:
		m.Quote, m.Quoted = `"`, true
	case sqltree.TokenString:
		m.Quoted, m.backslashes = true, in.Text[0]|0x20 == 'e'
		if in.Text[0] != '$' {
			m.Quote = "'"
		}
	}
	return m
}

func isAlnum(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' }

var placeholder = regexp.MustCompile(`^@@@(\w+)`)

// Placeholders returns the names of the @@@name tokens outside comments and quotes.
func Placeholders(s Source) ([]string, error) {
	var names []string
	_, err := Interpolate(s, func(m Mark) (int, string, error) {
		if found := placeholder.FindStringSubmatch(m.Rest); found != nil && !m.Quoted {
			names = append(names, found[1])
		}
		return 0, "", nil
	})
	slices.Sort(names)
	return slices.Compact(names), err
}

var jinja = regexp.MustCompile(`\{(\{-?\s*[A-Za-z_][\w.]*\s*[(}|\[]|%-?\s*[a-z]+|#)`)

// Template returns the offset of the first Jinja tag outside comments, or -1.
// One within quotes is only text, unless inQuotes says otherwise.
func Template(text string, inQuotes func() bool) int {
	tags := jinja.FindAllStringIndex(text, -1)
	if len(tags) == 0 {
		return -1
	}
	s := lex(text)
	for _, tag := range tags {
		t := s.At(s.Index(tag[0]+1) - 1)
		if tag[0] < t.End && (t.Kind == sqltree.TokenSymbol || inQuotes()) {
			return tag[0]
		}
	}
	return -1
}
