package dotenv

import (
	"strings"
	"testing"
	"testing/fstest"
)

func lookup(content string) (string, error) {
	file, err := Read(fstest.MapFS{Name: {Data: []byte(content)}})
	if err != nil {
		return "", err
	}
	value, _, err := file.Lookup("K")
	return value, err
}

func TestValues(t *testing.T) {
	for content, want := range map[string]string{
		"\ufeffK=é\r\n":                "é",
		"\xff\xfeK\x00=\x00\xe9\x00":   "é",
		"A=1\rK=2\r":                   "2",
		"K='pa$WORD'":                  "pa$WORD",
		"A=x\nexport K=${A}y # a note": "xy",
		"K=pa$word":                    "pa$word",
	} {
		if got, err := lookup(content); got != want || err != nil {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
	if _, err := Read(fstest.MapFS{}); err != nil {
		t.Errorf("with no file: %v", err)
	}
}

func TestRefusalsShowNoValue(t *testing.T) {
	for content, want := range map[string]string{
		"K=hunter$TWO":  "single quotes",
		"K=hunter$2":    "single quotes",
		"K=\"hunter":    "malformed",
		"K=hunter\xe9x": "UTF-8",
	} {
		if _, err := lookup(content); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
