// Package charset turns a file's bytes into text. It never guesses an encoding.
package charset

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Decode returns a file's text, with \n for every line end. The file is in the
// encoding that its byte order mark shows, or else the named one, or else UTF-8.
func Decode(data []byte, name string) (string, error) {
	enc, err := lookup(name)
	if err != nil {
		return "", err
	}
	raw := string(data)
	text, _, err := transform.String(unicode.BOMOverride(enc.NewDecoder()), raw)
	if err != nil {
		return "", err
	}
	// A decoder marks what it cannot read, and text never holds a zero byte.
	bad := strings.IndexByte(text, 0)
	switch isUTF8 := utf8.ValidString(raw); {
	case bad >= 0:
	case !isUTF8:
		bad = strings.IndexRune(text, utf8.RuneError)
	case enc != unicode.UTF8 && !strings.HasSuffix(raw, text) && utf8.RuneCountInString(raw) < len(raw):
		return "", fmt.Errorf("the file is UTF-8, which the encoding %s would garble: remove that setting, or save the file with a byte order mark", name)
	}
	if bad >= 0 {
		return "", fmt.Errorf("line %d is not text in the encoding %v: save the file as plain UTF-8 text, or set encoding to the one that it has, such as windows-1252",
			1+strings.Count(text[:bad], "\n"), enc)
	}
	if strings.Contains(text, "\r") {
		text = lineEnds.Replace(text)
	}
	return strings.TrimSuffix(strings.TrimLeft(text, "\ufeff"), "\x1a"), nil // DOS ends a file with Ctrl-Z
}

// Check reports whether [Decode] knows an encoding's name.
func Check(name string) error {
	_, err := lookup(name)
	return err
}

// lookup takes the web's names and IANA's, also as Python spells them: latin_1, utf-8-sig.
func lookup(name string) (encoding.Encoding, error) {
	if name == "" {
		return unicode.UTF8, nil
	}
	dashed := strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(name), "_", "-"), "-sig")
	for _, spelling := range []string{name, dashed, strings.ReplaceAll(dashed, "-", ""), strings.Replace(dashed, "16-", "16", 1)} {
		if enc, err := htmlindex.Get(spelling); err == nil {
			return enc, nil
		}
		if enc, err := ianaindex.IANA.Encoding(spelling); err == nil && enc != nil {
			return enc, nil
		}
	}
	return nil, fmt.Errorf("unknown encoding %q: use a name such as utf-8, utf-16le, windows-1252 or shift_jis", name)
}
