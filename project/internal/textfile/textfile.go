// Package textfile reads text however an editor or a spreadsheet saved it.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// MaxSize is the most bytes in a file.
const MaxSize = 256 << 20

// The reasons for which a file is refused.
var (
	ErrTooLarge = fmt.Errorf("the file is larger than the limit of %d MiB", MaxSize>>20)
	ErrBinary   = errors.New("not a text file")
	ErrEncoding = errors.New("the file's encoding is damaged or mixed")
)

const bom = "\ufeff"

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)

	newlines = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")
)

// marks are the byte order marks. UTF-32's starts with UTF-16's, so it is first.
var marks = []struct {
	prefix string
	enc    encoding.Encoding
}{
	{bom, unicode.UTF8},
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", utf16LE},
	{"\xfe\xff", utf16BE},
}

// formats are what people mistake for text files.
var formats = []struct{ prefix, name string }{
	{"PK\x03\x04", "an Excel workbook or a ZIP archive"},
	{"\xd0\xcf\x11\xe0", "an Excel or Word document"},
	{"\x1f\x8b", "a gzip archive"},
	{"PAR1\x15", "a Parquet file"},
	{"%PDF-", "a PDF document"},
}

// Decode returns a file's text as UTF-8, with \n for every line end and no
// byte order mark. It recognises UTF-8, UTF-16 and Windows-1252.
func Decode(data []byte) (string, error) { return DecodeAs(data, "") }

// DecodeAs is like [Decode] for a file in the named encoding. An empty name
// asks for detection, and a byte order mark overrules the name.
func DecodeAs(data []byte, name string) (string, error) {
	if len(data) > MaxSize {
		return "", ErrTooLarge
	}
	for _, f := range formats {
		if bytes.HasPrefix(data, []byte(f.prefix)) {
			return "", fmt.Errorf("%w: it looks like %s; save it as plain text", ErrBinary, f.name)
		}
	}
	enc, err := choose(data, name)
	if err != nil {
		return "", err
	}
	text, err := convert(data, enc)
	if err != nil {
		return "", err
	}
	// DOS programs end a file with Ctrl-Z.
	text = strings.TrimSuffix(strings.TrimLeft(text, bom), "\x1a")
	if strings.Contains(text, "\r") {
		text = newlines.Replace(text)
	}
	if at := strings.IndexByte(text, 0); at >= 0 {
		return "", fmt.Errorf("%w: line %d holds a zero byte; save it as UTF-8 text", ErrBinary, lineAt(text, at))
	}
	return text, nil
}

func choose(data []byte, name string) (encoding.Encoding, error) {
	named, err := lookup(name, data)
	if err != nil {
		return nil, err
	}
	for _, m := range marks {
		if bytes.HasPrefix(data, []byte(m.prefix)) {
			return m.enc, nil
		}
	}
	if named != nil {
		return named, nil
	}
	if enc := sniffUTF16(data); enc != nil {
		return enc, nil
	}
	if utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 || mostlyUTF8(data) {
		return unicode.UTF8, nil
	}
	return charmap.Windows1252, nil
}

// lookup knows the names of the web's encodings and Python's spellings of them.
func lookup(name string, data []byte) (encoding.Encoding, error) {
	key := strings.ToLower(strings.TrimSpace(name))
	bare := strings.NewReplacer("-", "", "_", "").Replace(key)
	switch bare {
	case "":
		return nil, nil
	case "utf8", "utf8sig":
		return unicode.UTF8, nil
	case "utf16":
		if enc := sniffUTF16(data); enc != nil {
			return enc, nil
		}
		return utf16LE, nil
	case "utf16le":
		return utf16LE, nil
	case "utf16be":
		return utf16BE, nil
	case "macroman":
		return charmap.Macintosh, nil
	case "cp437":
		return charmap.CodePage437, nil
	case "cp850":
		return charmap.CodePage850, nil
	}
	for _, spelling := range []string{key, strings.ReplaceAll(key, "_", "-"), bare} {
		if enc, err := htmlindex.Get(spelling); err == nil {
			return enc, nil
		}
	}
	return nil, fmt.Errorf("unknown encoding %q: use a name such as utf-8, utf-16, windows-1252 or shift_jis", name)
}

// sniffUTF16 looks for the zero bytes that punctuation, digits and line ends
// leave on one side of each pair.
func sniffUTF16(data []byte) encoding.Encoding {
	head := data[:min(len(data), 4096)]
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	enough := len(head) / 16
	switch {
	case len(data)%2 != 0:
		return nil
	case zeros[1] > enough && zeros[1] > 4*zeros[0]:
		return utf16LE
	case zeros[0] > enough && zeros[0] > 4*zeros[1]:
		return utf16BE
	}
	return nil
}

// mostlyUTF8 tells damaged UTF-8, which Windows-1252 would garble, from
// Windows-1252, in which a valid sequence of several bytes is a rare accident.
func mostlyUTF8(data []byte) bool {
	var good, bad int
	for len(data) > 0 {
		r, size := utf8.DecodeRune(data)
		if size > 1 {
			good++
		} else if r == utf8.RuneError {
			bad++
		}
		data = data[size:]
	}
	return good > 0 && good*10 >= bad
}

func convert(data []byte, enc encoding.Encoding) (string, error) {
	if enc == unicode.UTF8 && utf8.Valid(data) {
		return string(data), nil
	}
	out, err := enc.NewDecoder().Bytes(data)
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrEncoding, err)
	}
	text := string(out)
	at := strings.IndexRune(text, utf8.RuneError)
	switch {
	case at < 0:
		return text, nil
	case strings.IndexByte(text, 0) >= 0:
		return "", fmt.Errorf("%w: it holds zero bytes; save it as UTF-8 text", ErrBinary)
	}
	return "", fmt.Errorf("%w: line %d holds bytes that are not %v; save it as UTF-8", ErrEncoding, lineAt(text, at), enc)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
