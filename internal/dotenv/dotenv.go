// Package dotenv reads a .env file. Its errors never show a value.
package dotenv

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/joho/godotenv"

	"github.com/interlace-go/interlace/internal/charset"
)

// unset marks where a value names a variable that the file has not set. The
// parser would put nothing there, and so read pa$WORD as pa.
const unset = "\x00"

var variable = regexp.MustCompile(`\$\(?\{?([A-Z0-9_]+)`)

// File is a parsed file. The zero value is an empty one.
type File struct{ values map[string]string }

// Name is the file's name.
const Name = ".env"

// Read reads the file at the root of fsys. A missing one is empty.
func Read(fsys fs.FS) (File, error) {
	data, err := fs.ReadFile(fsys, Name)
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, nil
	} else if err != nil {
		return File{}, err
	}
	text, err := charset.Decode(data, "")
	if err != nil { // its advice names a setting that this file lacks
		return File{}, errors.New("the file is not UTF-8 text: save it as UTF-8")
	}
	return parse(text)
}

// parse reads lines of NAME=value.
func parse(text string) (File, error) {
	var marks strings.Builder
	for _, found := range variable.FindAllStringSubmatch(text, -1) {
		fmt.Fprintf(&marks, "%s='%s%[1]s'\n", found[1], unset)
	}
	values, err := godotenv.Unmarshal(marks.String() + text)
	if err != nil { // its text quotes the file
		return File{}, errors.New("the file is malformed: each line must be NAME=value, with any quote closed")
	}
	return File{values}, nil
}

// Lookup returns a variable's value, and an error if a $ has cut it short.
func (f File) Lookup(name string) (string, bool, error) {
	value, ok := f.values[name]
	switch {
	case value == unset+name:
		return "", false, nil
	case strings.Contains(value, unset):
		return "", true, fmt.Errorf("in the value of %s, a $ names a variable that no line above sets: to keep the $, put the value in single quotes", name)
	}
	return value, ok, nil
}
