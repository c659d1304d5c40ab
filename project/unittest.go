package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project/internal/kit"
	"github.com/interlace-go/interlace/project/internal/unittest"
)

// TestOptions configures [Project.Test]. The zero value runs every test.
type TestOptions struct {
	// Only limits the run to the tests with these names, or in these files or folders.
	Only []string
	// Registry, if set, holds the project with the host's own models and
	// functions. It is not changed.
	Registry *interlace.Registry
	// Dir is where relative paths in SQL start. Empty means the working directory.
	Dir string
}

// TestResult is the outcome of one unit test.
type TestResult struct {
	Name, File string
	// Err is nil if the test passed. Otherwise it shows the rows that differ,
	// or says why the test could not run.
	Err error
}

// Test runs the unit tests in tests/, each in a temporary warehouse of its own.
// A test that fails is a result, and not an error of the call.
func (p *Project) Test(ctx context.Context, opts TestOptions) ([]TestResult, error) {
	tests, err := p.pickTests(opts.Only)
	if err != nil {
		return nil, err
	}
	reg := opts.Registry
	if reg == nil {
		reg = interlace.NewRegistry()
		if err := p.Register(reg.Scope); err != nil {
			return nil, err
		}
	}
	if reg, err = unittest.Isolate(reg); err != nil {
		return nil, err
	}
	results := make([]TestResult, len(tests))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, t := range tests {
		group.Go(func() error {
			return p.withEmptyWarehouse(ctx, opts.Dir, func(wh *interlace.Warehouse) {
				results[i] = TestResult{Name: t.Name, File: t.File, Err: t.Run(ctx, wh, reg)}
			})
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	return results, nil
}

func (p *Project) pickTests(only []string) ([]unittest.Test, error) {
	picks := func(word string, t unittest.Test) bool {
		file := path.Clean(filepath.ToSlash(word))
		return word == t.Name || word == kit.Stem(t.File) || file == t.File || strings.HasPrefix(t.File, file+"/")
	}
	for _, word := range only {
		if !slices.ContainsFunc(p.tests, func(t unittest.Test) bool { return picks(word, t) }) {
			return nil, fmt.Errorf("test %s %w: give a test's name, or a file or folder below tests/", word, interlace.ErrNotFound)
		}
	}
	return slices.DeleteFunc(slices.Clone(p.tests), func(t unittest.Test) bool {
		return len(only) > 0 && !slices.ContainsFunc(only, func(word string) bool { return picks(word, t) })
	}), nil
}

// withEmptyWarehouse names the file as the project does, since SQL may name its catalog.
func (p *Project) withEmptyWarehouse(ctx context.Context, dir string, use func(*interlace.Warehouse)) (err error) {
	temp, err := os.MkdirTemp("", "interlace-test-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(temp)) }()
	name := cmp.Or(strings.Trim(kit.Stem(p.Config.Database), ":."), "warehouse")
	wh, err := interlace.Open(ctx, interlace.Config{
		Path: filepath.Join(temp, name+".duckdb"), Dir: dir, Settings: p.Config.Settings, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	use(wh)
	return wh.Close()
}
