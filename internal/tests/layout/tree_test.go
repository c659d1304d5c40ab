package layout

import (
	"errors"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/interlace-go/interlace"
	root   = "../../.."
)

// walk visits the module's files and folders by their paths from its root.
func walk(t *testing.T, visit func(path string, isDir bool) error) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if d.IsDir() && path != "." && (d.Name() == "testdata" || strings.HasPrefix(d.Name(), ".")) {
			return fs.SkipDir
		}
		return visit(path, d.IsDir())
	})
	if err != nil {
		t.Fatal(err)
	}
}

// packages returns the module's packages by folder.
func packages(t *testing.T) map[string]*build.Package {
	t.Helper()
	found := map[string]*build.Package{}
	walk(t, func(path string, isDir bool) error {
		if !isDir {
			return nil
		}
		p, err := build.ImportDir(filepath.Join(root, path), 0)
		if _, empty := errors.AsType[*build.NoGoError](err); empty {
			return nil
		}
		found[path] = p
		return err
	})
	if found["."] == nil {
		t.Fatal("the root package was not found")
	}
	return found
}

// imports returns the folders of the module that a package imports, leaving out its tests.
func imports(p *build.Package) (folders []string) {
	for _, path := range p.Imports {
		if path == module {
			folders = append(folders, ".")
		} else if folder, ok := strings.CutPrefix(path, module+"/"); ok {
			folders = append(folders, folder)
		}
	}
	return folders
}

// under reports whether path is one of the trees, or inside one.
func under(path string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") })
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
