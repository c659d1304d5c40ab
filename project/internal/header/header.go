// Package header finds which spelling a model file has, and splits it into
// its settings and its SQL.
package header

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
)

// Spelling is a style of header.
type Spelling int

// The spellings. A file with no header is YAML with no options.
const (
	YAML Spelling = iota
	Block
	Directives
)

// File is a file taken apart.
type File struct {
	Spelling Spelling
	// Options is a map. Each directive is one field of it, so keys may repeat.
	Options *node.Node
	// Body is the text from the first token after the header, and At its place.
	Body string
	At   node.Pos
}

// Split reads a model file. On a fault, Spelling is still set if it is known.
func Split(text, path string) (File, error) { return split(text, path, "MODEL") }

// SplitBlock reads a file that must start with keyword(...);.
func SplitBlock(text, path, keyword string) (File, error) {
	f, err := split(text, path, keyword)
	if err == nil && f.Spelling != Block {
		err = f.At.Errorf("the file must start with %s (...);", keyword)
	}
	return f, err
}

func split(text, path, keyword string) (File, error) {
	s := splitter{rest: text, at: node.Pos{File: path, Line: 1}}
	err := s.comments()
	if err == nil {
		err = s.block(keyword)
	}
	if err == nil {
		err = s.directives()
	}
	if err == nil {
		err = s.strays()
	}
	if err == nil && keyword != "SCHEMA" && strings.Trim(s.rest, "; \t\n") == "" {
		err = s.at.Errorf("the file holds no SQL: write a query, or delete the file")
	}
	if s.Options == nil {
		s.Options = &node.Node{Pos: s.at, Kind: node.Map}
	}
	s.Body, s.At = s.rest, s.at
	return s.File, err
}

type splitter struct {
	File
	rest string
	at   node.Pos
	// tagged are the leading line comments that start with @.
	tagged []*node.Node
	// above is the text of the last line comment.
	above string
}

func (s *splitter) take(n int) string {
	text := s.rest[:n]
	s.rest, s.at = s.rest[n:], s.at.After(text)
	return text
}

func (s *splitter) set(spelling Spelling, options *node.Node) error {
	if s.Options != nil {
		return options.Errorf("the file has a header on line %d already: keep one", s.Options.Line)
	}
	s.Spelling, s.Options = spelling, options
	return nil
}

// comments reads up to the first token.
func (s *splitter) comments() error {
	for {
		s.take(len(s.rest) - len(strings.TrimLeftFunc(s.rest, isSpace)))
		at := s.at
		switch {
		case strings.HasPrefix(s.rest, "--"), strings.HasPrefix(s.rest, "//"), strings.HasPrefix(s.rest, "#"):
			line, _, _ := strings.Cut(s.rest, "\n")
			if err := cmp.Or(s.lineHeader(line, at), unmarkedMask(line, at)); err != nil {
				return err
			}
			if tag := parseTag(s.take(len(line)), at); tag != nil {
				s.tagged = append(s.tagged, tag)
			}
		case strings.HasPrefix(s.rest, "/*"):
			end := commentEnd(s.rest)
			if end < 0 {
				return at.Errorf("the comment that opens here is not closed with */")
			}
			if err := s.yaml(s.take(end), at); err != nil {
				return err
			}
		default:
			return nil
		}
	}
}

func isSpace(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// Plain returns text as a reader sees it: any kind of space is an ordinary one,
// and characters of no width are gone. Both come with text that is pasted.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r <= unicode.MaxASCII:
			return r
		case unicode.IsSpace(r):
			return ' '
		case isSpace(r):
			return -1
		}
		return r
	}, text)
}

// commentEnd returns the length of the block comment that starts text, or -1.
// Ordinary comments nest. A header does not, since it may hold a path such as
// data/*.csv, and it runs past the */5 of a cron expression.
func commentEnd(text string) int {
	first := strings.Index(text[2:], "*/")
	if first < 0 {
		return -1
	}
	isHeader := headerStart(Plain(text[2:2+first])) >= 0
	for i, depth := 2, 1; i+1 < len(text); i++ {
		switch pair := text[i : i+2]; {
		case pair == "/*" && !isHeader:
			depth, i = depth+1, i+1
		case pair == "*/" && (!isHeader || i+2 == len(text) || text[i+2] < '0' || text[i+2] > '9'):
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return -1
}

// block reads keyword(...); if that is the first token.
func (s *splitter) block(keyword string) error {
	word := s.rest[:len(s.rest)-len(strings.TrimLeftFunc(s.rest, unicode.IsLetter))]
	if !strings.EqualFold(word, keyword) {
		return nil
	}
	if s.Options == nil {
		s.Spelling = Block
	}
	if word != keyword {
		return s.at.Errorf("write %s in upper case", keyword)
	}
	s.take(len(word))
	options, comments, length, err := node.ParseBlock(s.rest, s.at)
	if err != nil {
		return err
	}
	for _, c := range comments {
		if err := s.stray(c.Text, c.Pos); err != nil {
			return err
		}
	}
	s.take(length)
	return cmp.Or(s.set(Block, options), s.comments())
}

// strays finds headers below the first token, which would otherwise be taken
// for comments, and the model built without its settings.
func (s *splitter) strays() error {
	if !strings.Contains(s.rest, "@") && !mentionsUs(s.rest) {
		return nil
	}
	tokens, _ := sqltree.Lex(sqltree.DuckDB, s.rest) // the planner reports an unclosed quote
	at, offset := s.at, 0
	for _, t := range tokens {
		if t.Kind != sqltree.TokenComment {
			continue
		}
		at, offset = at.After(s.rest[offset:t.Start]), t.Start
		if err := s.stray(t.Text, at); err != nil {
			return err
		}
	}
	return nil
}

func (s *splitter) stray(comment string, at node.Pos) error {
	if strings.HasPrefix(comment, "/*") {
		return s.yaml(comment, at)
	}
	switch tag := parseTag(comment, at); {
	case tag == nil || !isDirective(tag):
		return s.lineHeader(comment, at)
	case s.Spelling == Directives || s.Spelling == YAML && s.Options == nil:
		return at.Errorf("the directive @%s comes after the SQL has begun: move it to the top of the file", tag.Key)
	case !mayBeProse(tag):
		return at.Errorf("the directive @%s has no effect in a file with another header: say it in that header", tag.Key)
	}
	return nil
}
