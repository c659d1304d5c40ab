package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/compile"
	"github.com/interlace-go/interlace/internal/state"
)

var errNoVersion = errors.New("the path has no version")

const wildcards = "*?["

// fileVersion hashes the names, sizes, times and contents of the files that a path or
// pattern may match. Covering too many only costs a build. What Dir adds
// to a path is no pattern.
func fileVersion(c *compile.Compiler, written string) (string, error) {
	if compile.Remote(written) {
		return "", errNoVersion
	}
	whole, base := c.Path(written), ""
	if whole != written {
		written, base = filepath.Clean(written), c.Path(".") // cleaned, as it is when DuckDB gets it
	}
	var files listing
	var err error
	if first := strings.IndexAny(written, wildcards); first < 0 {
		err = files.tree(whole, 0)
	} else {
		// In a pattern, DuckDB takes a backslash for a slash on any system.
		pattern := strings.ReplaceAll(written, `\`, "/")
		fixed := strings.LastIndex(pattern[:first], "/") + 1
		dir := pattern[:fixed]
		if base != "" || dir == "" {
			dir = filepath.Join(cmp.Or(base, "."), dir)
		}
		err = files.match(dir, strings.FieldsFunc(pattern[fixed:], func(r rune) bool { return r == '/' }))
		// If nothing matches, it reads a file of that very name.
		if info, missing := os.Stat(whole); missing == nil && info.Mode().IsRegular() {
			files.add(whole, info)
		}
	}
	if err != nil {
		return "", err
	}
	var stamps, contents []string
	for _, f := range files {
		if f.info.IsDir() { // it may be listed, but is not read
			stamps = append(stamps, f.path)
			continue
		}
		sum, err := c.FileHash(f.path, f.info)
		if err != nil {
			return "", err
		}
		stamps = append(stamps, fmt.Sprint(f.path, f.info.Size(), " ", f.info.ModTime().UnixNano()))
		contents = append(contents, sum)
	}
	return state.FileVersion(fingerprint.Strings(stamps...), fingerprint.Strings(contents...)), nil
}

type listed struct {
	path string
	info fs.FileInfo
}

type listing []listed

func (l *listing) add(path string, info fs.FileInfo) { *l = append(*l, listed{path, info}) }

// match adds the files below dir that the parts of a pattern may match.
func (l *listing) match(dir string, parts []string) error {
	part, rest := parts[0], parts[1:]
	if !strings.ContainsAny(part, wildcards) {
		if len(rest) > 0 {
			return l.match(below(dir, part), rest)
		}
		return l.found(below(dir, part))
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return unlessAbsent(err)
	}
	if part == "**" && len(rest) > 0 {
		err = l.match(dir, rest)
	}
	glob := loosen(part)
	for _, e := range entries {
		if err != nil {
			break
		}
		name := below(dir, e.Name())
		switch matches, bad := path.Match(glob, e.Name()); {
		case part == "**" && e.IsDir(): // DuckDB follows no link here
			err = l.match(name, parts)
		case part == "**" && len(rest) > 0, !matches && bad == nil:
		case len(rest) > 0:
			err = l.match(name, rest)
		default:
			err = l.found(name)
		}
	}
	return err
}

// below does not clean the path, since ".." after a link is not the link's folder.
func below(dir, name string) string {
	const separator = string(filepath.Separator)
	return strings.TrimSuffix(dir, separator) + separator + name
}

// found adds what a whole pattern matches, if it exists.
func (l *listing) found(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return unlessAbsent(err)
	case info.IsDir(), info.Mode().IsRegular():
		l.add(path, info)
	default:
		return errNoVersion
	}
	return nil
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}

// wildcard finds a plain class, or else all that may belong to another kind, or a question mark.
var wildcard = regexp.MustCompile(`(\[(?:\w(?:-\w)?)+\])|\[.*\]|[[?]`)

// loosen returns a pattern for path.Match that takes every name that DuckDB's
// takes. The two differ on odd classes, and DuckDB counts bytes, not characters.
func loosen(part string) string {
	var out string
	done := 0
	for _, at := range wildcard.FindAllStringSubmatchIndex(part, -1) {
		if plain := at[2] >= 0; !plain {
			out, done = out+part[done:at[0]]+"*", at[1]
		}
	}
	return out + part[done:]
}

// maxDepth stops a loop of symbolic links.
const maxDepth = 40

// tree adds a file, or all those in a folder.
func (l *listing) tree(path string, depth int) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		l.add(path, info)
		return nil
	case !info.IsDir() || depth > maxDepth:
		return errNoVersion
	}
	entries, err := os.ReadDir(path)
	for _, e := range entries {
		if err == nil {
			err = l.tree(below(path, e.Name()), depth+1)
		}
	}
	return err
}
