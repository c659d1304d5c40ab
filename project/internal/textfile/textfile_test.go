package textfile

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func TestEveryWayOfSavingGivesTheSameText(t *testing.T) {
	const want = "SELECT 'café – 5 €'\nFROM t\n"
	encodings := []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, charmap.Windows1252, utf16LE, utf16BE,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	}
	for _, enc := range encodings {
		for _, end := range []string{"\n", "\r\n", "\r", "\r\r\n"} {
			data, err := enc.NewEncoder().Bytes([]byte(strings.ReplaceAll(want, "\n", end)))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := Decode(data); got != want || err != nil {
				t.Errorf("%v with %q: got %q, %v", enc, end, got, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for data, want := range map[string]error{
		"PK\x03\x04rest":                      ErrBinary,
		"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR": ErrBinary,
		"some text\x00 and more of it":        ErrBinary,
		"café\ncaf\xe9":                       ErrEncoding,
		"\xef\xbb\xbfcaf\xe9":                 ErrEncoding,
		"\xff\xfea\x00b":                      ErrEncoding,
	} {
		if _, err := Decode([]byte(data)); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", data, err, want)
		}
	}
	if _, err := Decode(make([]byte, MaxSize+1)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("large file: got %v", err)
	}
}

func TestNamedEncodings(t *testing.T) {
	for _, c := range []struct{ name, data, want string }{
		{"latin-1", "caf\xe9", "café"},
		{"cp1251", "\xe4\xe0", "да"},
		{"mac_roman", "caf\x8e", "café"},
		{"utf-16", "\x00a\x00b", "ab"},
		{"cp1252", "\ufeffcafé", "café"},
	} {
		if got, err := DecodeAs([]byte(c.data), c.name); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
	}
	for _, name := range []string{"klingon", "utf-8"} {
		if got, err := DecodeAs([]byte("caf\xe9"), name); err == nil {
			t.Errorf("%s: got %q, want an error", name, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, s := range []string{"", "a\r\nb", "\xff\xfea\x00", "\x00a\x00\r", "caf\xe9", "\xfe\xff\xd8\x00"} {
		f.Add([]byte(s))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Decode(data)
		if err == nil && (!utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00")) {
			t.Fatalf("got %q", text)
		}
	})
}
