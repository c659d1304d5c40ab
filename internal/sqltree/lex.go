package sqltree

import (
	"strings"
	"unicode/utf8"
)

// TokenKind is the lexical class of a Token.
type TokenKind int

// The kinds of token.
const (
	TokenWord    TokenKind = iota + 1 // a keyword or an unquoted name
	TokenQuoted                       // a quoted name
	TokenString                       // with its quotes and any prefix, such as E or X
	TokenNumber                       // without a sign
	TokenParam                        // $name or $1
	TokenSymbol                       // punctuation or an operator
	TokenComment                      // a line comment ends before its line break
)

// Token is one lexical unit. Text is the source from Start up to End.
type Token struct {
	Kind       TokenKind
	Text       string
	Start, End int
}

// Is reports whether the token is the given symbol or, ignoring case, the given unquoted word.
func (t Token) Is(text string) bool {
	return (t.Kind == TokenWord || t.Kind == TokenSymbol) && len(t.Text) == len(text) && Fold(t.Text) == Fold(text)
}

// Value returns a name, a parameter or a string without its marks, and any other token's Text.
// Doubled quotes are undone; backslash escapes are left as they are.
func (t Token) Value() string {
	switch t.Kind {
	case TokenParam:
		return t.Text[1:]
	case TokenQuoted, TokenString:
		if t.Text[0] == '$' {
			n := strings.IndexByte(t.Text[1:], '$') + 2
			return t.Text[n : len(t.Text)-n]
		}
		if t.Text[0] == '[' {
			return strings.ReplaceAll(t.Text[1:len(t.Text)-1], "]]", "]")
		}
		open := strings.IndexAny(t.Text, "'\"`")
		mark := t.Text[open : open+1]
		return strings.ReplaceAll(t.Text[open+1:len(t.Text)-1], mark+mark, mark)
	}
	return t.Text
}

// IsName reports whether the token is a word or a quoted name.
func (t Token) IsName() bool { return t.Kind == TokenWord || t.Kind == TokenQuoted }

// Lex splits a text into tokens, comments included. Any character that SQL has no use for is a
// TokenSymbol. The only faults are an unclosed quote or comment; the tokens before it are returned too.
func Lex(d Dialect, sql string) ([]Token, error) {
	l := lexer{dialect: d, src: sql, Syntax: d.Syntax()}
	tokens := make([]Token, 0, len(sql)/5+1)
	for i := 0; i < len(sql); {
		if n := l.space(i); n > 0 {
			i += n
			continue
		}
		kind, end := l.token(i)
		if end < 0 {
			what := map[TokenKind]string{TokenQuoted: "quoted name", TokenString: "string", TokenComment: "comment"}[kind]
			return tokens, errorAt(i, "unterminated %s", what)
		}
		tokens = append(tokens, Token{Kind: kind, Text: sql[i:end], Start: i, End: end})
		i = end
	}
	return tokens, nil
}

// code returns the tokens without comments or trailing semicolons.
func code(d Dialect, sql string) ([]Token, error) {
	all, err := Lex(d, sql)
	tokens := all[:0]
	executable := d.Syntax().ExecutableComments
	for _, t := range all {
		// MySQL runs what is inside /*! … */, and MariaDB /*M! … */ too.
		if t.Kind != TokenComment || executable && (strings.HasPrefix(t.Text, "/*!") || strings.HasPrefix(t.Text, "/*M!")) {
			tokens = append(tokens, t)
		}
	}
	for len(tokens) > 0 && tokens[len(tokens)-1].Is(";") {
		tokens = tokens[:len(tokens)-1]
	}
	return tokens, err
}

type lexer struct {
	dialect Dialect
	src     string
	*Syntax
}

func (l *lexer) at(i int) byte {
	if i < len(l.src) {
		return l.src[i]
	}
	return 0
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= utf8.RuneSelf }

// space returns the length of the white space character at i, if there is one.
func (l *lexer) space(i int) int {
	if c := l.src[i]; c < utf8.RuneSelf {
		if c == ' ' || '\t' <= c && c <= '\r' {
			return 1
		}
		return 0
	}
	r, n := utf8.DecodeRuneInString(l.src[i:])
	wide := r == 0xA0 || 0x2000 <= r && r <= 0x200F || r == 0x202F || r == 0x205F || r == 0x2060 || r == 0x3000
	if r == 0xFEFF || wide && l.dialect.isDuckDB() {
		return n
	}
	return 0
}

func (d Dialect) isDuckDB() bool { return d == DuckDB || d == "" }

// token returns the kind and end of the token at i. The end is -1 if it is never closed.
func (l *lexer) token(i int) (TokenKind, int) {
	c, next := l.src[i], l.at(i+1)
	switch {
	case l.lineComment(i):
		breaks := "\r\n"
		if l.SpacedComments {
			breaks = "\n"
		}
		if n := strings.IndexAny(l.src[i:], breaks); n >= 0 {
			return TokenComment, i + n
		}
		return TokenComment, len(l.src)
	case c == '/' && next == '*':
		return TokenComment, l.blockComment(i)
	case c == '\'', c == '"' && l.Backticks:
		return TokenString, l.quoted(i, l.Backticks || l.EscapedStrings)
	case c == '"', c == '`' && l.Backticks, c == '[' && l.Brackets:
		return TokenQuoted, l.quoted(i, l.EscapedNames)
	case next == '\'' && strings.IndexByte("eEbBxXnN", c) >= 0:
		return TokenString, l.quoted(i+1, l.Backticks || c|0x20 == 'e')
	case isDigit(c), c == '.' && isDigit(next):
		return l.number(i)
	case isLetter(c):
		return TokenWord, l.word(i, true)
	case c == '$':
		return l.dollar(i)
	}
	return TokenSymbol, l.symbol(i)
}

func (l *lexer) lineComment(i int) bool {
	if l.src[i] == '#' {
		return l.Backticks
	}
	return l.src[i] == '-' && l.at(i+1) == '-' && (!l.SpacedComments || l.at(i+2) <= ' ')
}

func (l *lexer) blockComment(i int) int {
	depth := 1
	for i += 2; i+1 < len(l.src); i++ {
		switch pair := l.src[i : i+2]; {
		case pair == "*/":
			if depth--; depth == 0 {
				return i + 2
			}
			i++
		case pair == "/*" && l.NestedComments:
			depth++
			i++
		}
	}
	return -1
}

func (l *lexer) quoted(i int, backslashes bool) int {
	mark := l.src[i]
	if mark == '[' {
		mark = ']'
	}
	for i++; i < len(l.src); i++ {
		switch c := l.src[i]; {
		case c == '\\' && backslashes, c == mark && l.at(i+1) == mark:
			i++
		case c == mark:
			return i + 1
		}
	}
	return -1
}

func (l *lexer) word(i int, dollars bool) int {
	for i < len(l.src) {
		c := l.src[i]
		if inside := isLetter(c) || isDigit(c) || c == '$' && dollars; !inside || l.space(i) > 0 {
			break
		}
		i++
	}
	return i
}

func (l *lexer) digits(i int) int {
	for isDigit(l.at(i)) || l.at(i) == '_' && isDigit(l.at(i+1)) && isDigit(l.at(i-1)) {
		i++
	}
	return i
}

func (l *lexer) number(start int) (TokenKind, int) {
	i := l.digits(start)
	if l.at(i) == '.' {
		i = l.digits(i + 1)
	}
	if l.at(i)|0x20 == 'e' {
		j := i + 1
		if l.at(j) == '+' || l.at(j) == '-' {
			j++
		}
		if isDigit(l.at(j)) {
			i = l.digits(j)
		}
	}
	// Outside DuckDB, letters may go on: 0x1F, or a MySQL name such as 2nd.
	if end := l.word(i, false); end > i && !l.dialect.isDuckDB() {
		if l.src[start] == '0' && i == start+1 {
			return TokenNumber, end
		}
		return TokenWord, end
	}
	return TokenNumber, i
}

func (l *lexer) dollar(i int) (TokenKind, int) {
	end := l.word(i+1, false)
	if l.at(end) == '$' && !l.Backticks && !isDigit(l.at(i+1)) {
		tag := l.src[i : end+1]
		n := strings.Index(l.src[end+1:], tag)
		if n < 0 {
			return TokenString, -1
		}
		return TokenString, end + 1 + n + len(tag)
	}
	if end > i+1 {
		return TokenParam, end
	}
	return TokenSymbol, end
}

// symbol follows Postgres: operator characters run together, but a run of the standard ones
// does not end in a sign, so that 2*-1 is a product.
func (l *lexer) symbol(i int) int {
	const standard, other = "+-*/<>=", "~!@%^&|"
	if l.src[i] == ':' && (l.at(i+1) == ':' || l.at(i+1) == '=') {
		return i + 2
	}
	end := i
	for end < len(l.src) && strings.IndexByte(standard+other, l.src[end]) >= 0 {
		if end > i && (l.lineComment(end) || strings.HasPrefix(l.src[end:], "/*")) {
			break
		}
		// The bound keeps a long run of signs from being scanned again for each one.
		if end++; end-i == 64 {
			break
		}
	}
	if !strings.ContainsAny(l.src[i:end], other) {
		for end > i+1 && (l.src[end-1] == '+' || l.src[end-1] == '-') {
			end--
		}
	}
	return max(end, i+1)
}
