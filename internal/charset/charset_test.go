package charset

import (
	"strings"
	"testing"
)

func TestDecode(t *testing.T) {
	for _, c := range []struct{ data, encoding, want string }{
		{"né\r\nb\rc\x1a", "", "né\nb\nc"},
		{"\xef\xbb\xbfné", "windows-1251", "né"},
		{"\xff\xfen\x00\xe9\x00", "", "né"},
		{"\xfe\xff\x00n\x00\xe9", "", "né"},
		{"n\x00\xe9\x00", "utf_16_le", "né"},
		{"\xca\xe8\xe5\xe2", "cp1251", "Киев"},
		{"n\xe9", "latin-1", "né"},
		{"n\x82", "cp437", "né"},
		{"né", "utf-8-sig", "né"},
		{"\ufffd", "", "\ufffd"},
	} {
		if got, err := Decode([]byte(c.data), c.encoding); got != c.want || err != nil {
			t.Errorf("%q as %q: got %q, %v", c.data, c.encoding, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ data, encoding, want string }{
		{"town\n\xca\xe8\xe5\xe2", "", "line 2 is not text in the encoding UTF-8"},
		{"\xef\xbb\xbfn\xe9", "", "set encoding"},
		{"a\x00b\x00", "", "set encoding"},
		{"\xff\xfe\x00\x00a\x00\x00\x00", "", "set encoding"},
		{"\xff\xfea\x00\x00\xd8", "", "set encoding"},
		{"né", "windows-1252", "would garble"},
		{"a", "klingon", "unknown encoding"},
	} {
		if got, err := Decode([]byte(c.data), c.encoding); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q as %q: got %q, %v", c.data, c.encoding, got, err)
		}
	}
}
