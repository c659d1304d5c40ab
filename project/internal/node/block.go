package node

import (
	"regexp"
	"strings"
)

// ParseBlock reads "( key value, ... );" from the start of text, as it follows
// MODEL, AUDIT or FUNCTION. It returns a map, the comments within it, and the
// length that it took.
func ParseBlock(text string, at Pos) (n *Node, comments []*Node, length int, err error) {
	p := &blockParser{text: text, at: at}
	if p.peek() != '(' {
		return nil, nil, 0, p.at.Errorf("expected ( to open the header")
	}
	n = &Node{Pos: at, Kind: Map}
	if err := p.pairs(n, 0); err != nil {
		return nil, nil, 0, err
	}
	if end := p.at; p.peek() != ';' {
		return nil, nil, 0, end.Errorf("expected ; after the ) that closes the header")
	}
	return n, p.comments, p.i + 1, nil
}

// ParseValue reads text as one value of a block, such as sql("...").
func ParseValue(text string, at Pos) (*Node, error) {
	p := &blockParser{text: text, at: at}
	n, err := p.value(0)
	if err == nil && p.peek() != eof {
		return nil, p.unexpected("the end of the value")
	}
	return n, err
}

const eof = -1

type blockParser struct {
	text     string
	i        int
	at       Pos
	count    int
	comments []*Node
}

// peek returns the next byte that is not space or a comment.
func (p *blockParser) peek() int {
	for p.i < len(p.text) {
		switch rest := p.text[p.i:]; {
		case strings.IndexByte(" \t\r\n\f", rest[0]) >= 0:
			p.take(1)
		case strings.HasPrefix(rest, "\u00a0"):
			p.take(len("\u00a0"))
		case strings.HasPrefix(rest, "--"):
			line, _, _ := strings.Cut(rest, "\n")
			p.comments = append(p.comments, &Node{Pos: p.at, Kind: String, Text: line})
			p.take(len(line))
		default:
			return int(rest[0])
		}
	}
	return eof
}

func (p *blockParser) take(n int) string {
	text := p.text[p.i : p.i+n]
	p.i, p.at = p.i+n, p.at.After(text)
	return text
}

func (p *blockParser) accept(c int) bool {
	if p.peek() != c {
		return false
	}
	p.take(1)
	return true
}

func (p *blockParser) unexpected(want string) error {
	switch c := p.peek(); c {
	case eof:
		return p.at.Errorf("expected %s, but the file ends: a bracket or quote is not closed", want)
	case ':':
		return p.at.Errorf("unexpected colon: write `key value`, and quote a value that holds a colon")
	default:
		return p.at.Errorf("expected %s, found %q", want, []rune(p.text[p.i:min(p.i+4, len(p.text))])[0])
	}
}

// pairs reads "( key value, ... )" into n. A repeated key's last value wins.
func (p *blockParser) pairs(n *Node, depth int) error {
	p.take(1)
	index := map[string]int{}
	for !p.accept(')') {
		key, err := p.scalar("a key or )")
		if err != nil {
			return err
		}
		if c := p.peek(); c == ',' || c == ')' {
			return key.Errorf(`%q has no value: write "key value", and quote a type such as "DECIMAL(9,2)"`, key.Text)
		}
		value, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		value.Key, value.Pos = key.Text, key.Pos
		if i, repeated := index[key.Text]; repeated {
			n.Fields[i] = value
		} else {
			index[key.Text] = len(n.Fields)
			n.Fields = append(n.Fields, value)
		}
		p.accept(',')
	}
	return nil
}

func (p *blockParser) value(depth int) (*Node, error) {
	c := p.peek()
	if p.count++; depth > MaxDepth || p.count > MaxNodes {
		return nil, p.at.Errorf("the header nests deeper than %d levels or holds more than %d values", MaxDepth, MaxNodes)
	}
	switch c {
	case '(':
		n := &Node{Pos: p.at, Kind: Map}
		return n, p.pairs(n, depth)
	case '[':
		return p.list(depth)
	}
	n, err := p.scalar("a value")
	if err != nil || c == '"' || c == '\'' || p.peek() != '(' {
		return n, err
	}
	n.Kind = Call
	switch n.Text {
	case "sql", "inline_sql", "python", "go", "__ref", "__seed", "__source":
		return n, p.arguments(n, depth)
	}
	return n, p.pairs(n, depth)
}

func (p *blockParser) list(depth int) (*Node, error) {
	n := &Node{Pos: p.at, Kind: List}
	for p.take(1); !p.accept(']'); p.accept(',') {
		item, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		n.Items = append(n.Items, item)
	}
	return n, nil
}

// arguments reads `("text", name: value, ...)`.
func (p *blockParser) arguments(call *Node, depth int) error {
	p.take(1)
	if c := p.peek(); c != '"' && c != '\'' {
		return p.unexpected("quoted text after " + call.Text + "(")
	}
	first, err := p.quoted()
	if err != nil {
		return err
	}
	call.Items = []*Node{first}
	for p.accept(','); !p.accept(')'); p.accept(',') {
		name, err := p.scalar("an argument's name or )")
		if err != nil {
			return err
		}
		if !p.accept(':') {
			return name.Errorf("expected `%s: value` or ) in %s(...)", name.Text, call.Text)
		}
		value, err := p.value(depth + 1)
		if err != nil {
			return err
		}
		value.Key = name.Text
		call.Fields = append(call.Fields, value)
	}
	return nil
}

var (
	wordPattern   = regexp.MustCompile(`^(?:\$\{[^}\s]*\}|[^\s\x{a0}()\[\],:;])+`)
	numberPattern = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$`)
)

func (p *blockParser) scalar(want string) (*Node, error) {
	if c := p.peek(); c == '"' || c == '\'' {
		return p.quoted()
	}
	word := wordPattern.FindString(p.text[p.i:])
	if word == "" {
		return nil, p.unexpected(want)
	}
	if strings.ContainsAny(word, "“”‘") {
		return nil, p.at.Errorf("%s has a typographic quote: use \" or '", word)
	}
	n := &Node{Pos: p.at, Kind: ScalarKind(word)}
	n.Text = p.take(len(word))
	return n, nil
}

// ScalarKind returns the kind of an unquoted word.
func ScalarKind(word string) Kind {
	switch {
	case word == "true" || word == "false":
		return Bool
	case word == "null":
		return Null
	case numberPattern.MatchString(word):
		return Number
	}
	return String
}

func (p *blockParser) quoted() (*Node, error) {
	n, rest := &Node{Pos: p.at, Kind: String}, p.text[p.i:]
	var b strings.Builder
	for i := 1; i < len(rest); i++ {
		if rest[i] == rest[0] {
			n.Text = b.String()
			p.take(i + 1)
			return n, nil
		}
		if rest[i] == '\\' && i+1 < len(rest) {
			i++
		}
		b.WriteByte(rest[i])
	}
	return nil, n.Errorf("the quote that opens here is not closed")
}
