package kit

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

	"github.com/interlace-go/interlace/internal/charset"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/project/internal/sqltext"
)

const (
	// maxFileSize limits every file but a seed.
	maxFileSize = 8 << 20
	// maxFolderDepth also stops a loop of symbolic links.
	maxFolderDepth = 32
)

// Files reads a project's files. What cannot be read is a fault of the project.
type Files struct {
	FS fs.FS
	// Encoding is that of the files, or empty for UTF-8.
	Encoding string
	faults   *node.Reader
}

// Exists reports whether there is such a file or folder.
func (f *Files) Exists(name string) bool {
	_, err := fs.Stat(f.FS, name)
	return err == nil
}

// Find lists the files below dir that have one of the extensions, in any case, or
// all if none is given. A missing dir has no files.
func (f *Files) Find(dir string, extensions ...string) []string {
	var found []string
	f.faults.OK(node.Pos{File: dir}, f.walk(dir, 0, func(file string) {
		if len(extensions) == 0 || slices.Contains(extensions, Extension(file)) {
			found = append(found, file)
		}
	}))
	return found
}

func (f *Files) walk(dir string, depth int, visit func(file string)) error {
	if depth > maxFolderDepth {
		return fmt.Errorf("folders nest deeper than %d levels: look for a link that points at its own parent", maxFolderDepth)
	}
	entries, err := fs.ReadDir(f.FS, dir)
	if err != nil && (depth > 0 || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	for _, entry := range entries {
		file := path.Join(dir, entry.Name())
		switch {
		case isLitter(entry.Name()):
		case entry.IsDir(), entry.Type()&fs.ModeSymlink != 0 && f.IsDir(file):
			if err := f.walk(file, depth+1, visit); err != nil {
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

// IsDir reports whether there is such a folder.
func (f *Files) IsDir(name string) bool {
	info, err := fs.Stat(f.FS, name)
	return err == nil && info.IsDir()
}

// Extension returns the end of a file's name, such as .sql, in lower case.
func Extension(file string) string { return strings.ToLower(path.Ext(file)) }

// Stem returns a file's name without folder or extension. macOS may store an
// accent as a separate character, which nobody types.
func Stem(file string) string {
	return norm.NFC.String(strings.TrimSuffix(path.Base(file), path.Ext(file)))
}

// DottedName returns the name of the model in a file below root.
func DottedName(root, file string) string {
	file = strings.TrimPrefix(strings.TrimSuffix(file, path.Ext(file)), root+"/")
	return norm.NFC.String(strings.ReplaceAll(file, "/", "."))
}

// Text reads a file and decodes it.
func (f *Files) Text(file string) (string, error) {
	opened, err := f.FS.Open(file)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, maxFileSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileSize {
		return "", fmt.Errorf("the file is larger than the limit of %d MiB", maxFileSize>>20)
	}
	return charset.Decode(data, f.Encoding)
}

var beforeValue = regexp.MustCompile(`(?m)^[ \x{a0}-]*([\w.-]+[ \x{a0}]*[:=][ \x{a0}]*)?`)

// Tree reads a YAML or TOML file. A missing, empty or faulty one is nil.
func (f *Files) Tree(file string) *node.Node {
	at := node.Pos{File: file}
	text, err := f.Text(file)
	if errors.Is(err, fs.ErrNotExist) || !f.faults.OK(at, err) {
		return nil
	}
	if strings.HasPrefix(text, "```") {
		f.faults.Fail(node.Pos{File: file, Line: 1}, "the file starts with a Markdown fence: remove the ``` lines")
		return nil
	}
	// Text copied from a web page has no-break spaces where it seems to have spaces.
	text = beforeValue.ReplaceAllStringFunc(text, func(s string) string { return strings.ReplaceAll(s, "\u00a0", " ") })
	var tree *node.Node
	if Extension(file) == ".toml" {
		tree, err = node.ParseTOML(text, file)
	} else {
		tree, err = node.ParseYAML(text, node.Pos{File: file, Line: 1})
	}
	if !f.faults.OK(at, err) {
		return nil
	}
	return tree
}

// Source reads a file of SQL.
func (f *Files) Source(file string) (sqltext.Source, bool) {
	text, err := f.Text(file)
	return sqltext.Source{Text: text, At: node.Pos{File: file, Line: 1}}, f.faults.OK(node.Pos{File: file}, err)
}
