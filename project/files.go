package project

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/textfile"
)

const (
	// maxFileSize limits every file but a seed.
	maxFileSize = 8 << 20
	// maxFolderDepth also stops a loop of symbolic links.
	maxFolderDepth = 32
)

// find lists the files below dir that have one of the extensions, in any case.
// A missing dir has none.
func (l *loader) find(dir string, extensions ...string) []string {
	var found []string
	l.OK(node.Pos{File: dir}, l.walk(dir, 0, func(file string) {
		if slices.Contains(extensions, extension(file)) {
			found = append(found, file)
		}
	}))
	return found
}

func (l *loader) walk(dir string, depth int, visit func(file string)) error {
	if depth > maxFolderDepth {
		return fmt.Errorf("folders nest deeper than %d levels: look for a link that points at its own parent", maxFolderDepth)
	}
	entries, err := fs.ReadDir(l.fsys, dir)
	if err != nil && (depth > 0 || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	for _, entry := range entries {
		file := path.Join(dir, entry.Name())
		switch {
		case isLitter(entry.Name()):
		case entry.IsDir(), entry.Type()&fs.ModeSymlink != 0 && l.isDir(file):
			if err := l.walk(file, depth+1, visit); err != nil {
				return err
			}
		case entry.Type()&^fs.ModeSymlink == 0:
			visit(file)
		}
	}
	return nil
}

// isLitter recognises what editors, archivers and operating systems leave behind.
func isLitter(name string) bool {
	return strings.ContainsAny(name[:1], ".#~") || strings.HasSuffix(name, "~") || name == "__MACOSX"
}

func (l *loader) isDir(name string) bool {
	info, err := fs.Stat(l.fsys, name)
	return err == nil && info.IsDir()
}

func extension(file string) string { return strings.ToLower(path.Ext(file)) }

// stem returns a file's name without folder or extension. macOS may store an
// accent as a separate character, which nobody types.
func stem(file string) string {
	return norm.NFC.String(strings.TrimSuffix(path.Base(file), path.Ext(file)))
}

// dottedName returns the name of the model in a file below root.
func dottedName(root, file string) string {
	file = strings.TrimPrefix(strings.TrimSuffix(file, path.Ext(file)), root+"/")
	return norm.NFC.String(strings.ReplaceAll(file, "/", "."))
}

func (l *loader) readBytes(file string, limit int64) ([]byte, error) {
	f, err := l.fsys.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", limit>>20)
	}
	return data, err
}

func (l *loader) readText(file string) (string, error) {
	data, err := l.readBytes(file, maxFileSize)
	if err != nil {
		return "", err
	}
	return textfile.Decode(data)
}

var beforeValue = regexp.MustCompile(`(?m)^[ \x{a0}-]*([\w.-]+[ \x{a0}]*[:=][ \x{a0}]*)?`)

// readTree reads a YAML or TOML file. A missing, empty or faulty one is nil.
func (l *loader) readTree(file string) *node.Node {
	at := node.Pos{File: file}
	text, err := l.readText(file)
	if errors.Is(err, fs.ErrNotExist) || !l.OK(at, err) {
		return nil
	}
	if strings.HasPrefix(text, "```") {
		l.Fail(node.Pos{File: file, Line: 1}, "the file starts with a Markdown fence: remove the ``` lines")
		return nil
	}
	// Text copied from a web page has no-break spaces where it seems to have spaces.
	text = beforeValue.ReplaceAllStringFunc(text, func(s string) string { return strings.ReplaceAll(s, "\u00a0", " ") })
	var tree *node.Node
	if extension(file) == ".toml" {
		tree, err = node.ParseTOML(text, file)
	} else {
		tree, err = node.ParseYAML(text, node.Pos{File: file, Line: 1})
	}
	if !l.OK(at, err) {
		return nil
	}
	return tree
}
