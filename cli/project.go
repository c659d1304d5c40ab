package cli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/interlace-go/interlace/internal/suggest"
	"github.com/interlace-go/interlace/project"
)

// findProject moves a.dir up from the working folder to the project that holds it, if there is one.
func (a *app) findProject() error {
	start, err := filepath.Abs(a.dir)
	if err != nil {
		return err
	}
	for dir, below := start, ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if isProject(dir, filepath.Base(below), dir == start) {
			if dir != start {
				a.dir = dir
				fmt.Fprintln(a.stderr, "Using the project in", dir)
			}
			break
		}
	}
	return nil
}

// isProject reports whether dir is a project's root, given the child of it that
// the search came from. A folder named models, further up, may be anything: it
// counts only if the search came through one of a project's own folders.
func isProject(dir, child string, isStart bool) bool {
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	inside := isStart || slices.Contains([]string{"models", "macros", "seeds", "sources", "tests", "audits", "functions", "config", "lib"}, child)
	return slices.ContainsFunc(configFiles, has) || has("models") && (inside || has(".interlace"))
}

var configFiles = []string{"interlace.yaml", "interlace.yml", "sqlbuild_project.toml"}

// unknownVars refuses a name in --vars that would change nothing.
func (a *app) unknownVars(p *project.Project) error {
	host := a.opts.Project
	unknown := slices.DeleteFunc(slices.Clone(p.UnknownVars), func(name string) bool {
		_, flagged := a.vars[name]
		_, hosts := host.Vars[name]
		return !flagged || hosts
	})
	if len(unknown) == 0 {
		return nil
	}
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(p.Config.Vars)), func(name string) bool { return slices.Contains(unknown, name) })
	hint := ""
	if near := suggest.Nearest(unknown[0], known); near != "" {
		hint = " (did you mean " + near + "?)"
	}
	return fmt.Errorf("--vars sets %s, which no file of the project defines or reads%s", some(unknown), hint)
}
