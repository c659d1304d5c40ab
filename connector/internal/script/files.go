package script

import (
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

// Local returns a path as the project's file system knows it.
func Local(name string) (string, error) {
	if clean := path.Clean(name); fs.ValidPath(clean) {
		return clean, nil
	}
	return "", fmt.Errorf("%s is outside the project: give a path relative to it", name)
}

func (c call) path() (string, error) {
	var name string
	if err := c.unpack("path", &name); err != nil {
		return "", err
	}
	return Local(name)
}

func (c call) readFile(name string) ([]byte, error) {
	name, err := Local(name)
	if err != nil {
		return nil, err
	}
	return fs.ReadFile(c.Files, name)
}

func (c call) read() ([]byte, error) {
	name, err := c.path()
	if err != nil {
		return nil, err
	}
	return c.readFile(name)
}

func (c call) readText() (starlark.Value, error) {
	content, err := c.read()
	return starlark.String(content), err
}

func (c call) readBlob() (starlark.Value, error) {
	content, err := c.read()
	return starlark.Bytes(content), err
}

func (c call) glob() (starlark.Value, error) {
	var pattern string
	err := c.unpack("pattern", &pattern)
	if err == nil {
		pattern, err = Local(pattern)
	}
	if err != nil {
		return nil, err
	}
	names, err := fs.Glob(c.Files, pattern)
	return List(slices.DeleteFunc(names, func(name string) bool { return hidden(pattern, name) })), err
}

// hidden reports whether a wildcard has matched a leading dot, as a shell's would not.
// A lib that uploads every file must not come upon .env or the warehouse.
func hidden(pattern, name string) bool {
	asked := strings.Split(pattern, "/")
	for i, part := range strings.Split(name, "/") {
		if strings.HasPrefix(part, ".") && !strings.HasPrefix(asked[i], ".") {
			return true
		}
	}
	return false
}

func (c call) fileExists() (starlark.Value, error) {
	name, err := c.path()
	if err != nil {
		return nil, err
	}
	if _, err = fs.Stat(c.Files, name); errors.Is(err, fs.ErrNotExist) {
		return starlark.False, nil
	}
	return starlark.True, err
}

func (c call) md5File() (starlark.Value, error) {
	name, err := c.path()
	if err != nil {
		return nil, err
	}
	f, err := c.Files.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	h := md5.New()
	_, err = io.Copy(h, f)
	return sum(h, ""), err
}
