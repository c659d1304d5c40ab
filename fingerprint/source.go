package fingerprint

import (
	"go/scanner"
	"go/token"
)

// Source makes a model's Version from the Go source of its function, usually
// embedded with //go:embed. Comments and layout do not count. Text that is not
// Go counts byte for byte.
func Source[T ~string | ~[]byte](files ...T) string {
	sums := make([]string, len(files))
	for i, src := range files {
		sums[i] = Strings(goTokens([]byte(src))...)
	}
	return Strings(sums...)
}

func goTokens(src []byte) []string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(src)), src, nil, 0)
	var out []string
	for first := true; ; first = false {
		_, tok, text := s.Scan()
		if s.ErrorCount > 0 || (first && tok != token.PACKAGE) {
			return []string{string(src)}
		}
		// Line breaks decide whether a closing bracket has a separator before it.
		closes := tok == token.RBRACE || tok == token.RPAREN || tok == token.RBRACK
		if closes && (out[len(out)-1] == ";" || out[len(out)-1] == ",") {
			out = out[:len(out)-1]
		}
		switch {
		case tok == token.EOF:
			return out
		case tok.IsLiteral():
			out = append(out, text)
		default:
			out = append(out, tok.String())
		}
	}
}
