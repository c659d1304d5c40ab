package cli

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

//go:embed all:starter
var starter embed.FS

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write a small project that builds as it is",
		Args:  cobra.MaximumNArgs(1),
		RunE: a.action(func(_ context.Context, args []string) error {
			dir := cmp.Or(append(args, a.dir)...)
			written, err := scaffold(dir)
			if err != nil {
				return err
			}
			return a.print(map[string]any{"files": written}, func() {
				for _, file := range written {
					a.printf("Wrote %s\n", file)
				}
				a.printf("Next, in that folder: interlace plan, then interlace apply\n")
			})
		}),
	}
}

// scaffold copies the starter project into dir, and overwrites nothing.
func scaffold(dir string) (written []string, err error) {
	for _, name := range append([]string{"models"}, configFiles...) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return nil, fmt.Errorf("%s exists already: choose a folder that holds no project", filepath.Join(dir, name))
		}
	}
	files, err := fs.Sub(starter, "starter")
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		target := filepath.Join(dir, name)
		if err != nil || entry.IsDir() {
			return cmp.Or(err, os.MkdirAll(target, 0o755))
		}
		if _, err := os.Lstat(target); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		written = append(written, target)
		return os.WriteFile(target, text, 0o644)
	})
	return written, err
}
