package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/interlace-go/interlace"
)

// models times the command line, as whole processes, on a project of 1,000 files.
func models(ctx context.Context, dir string) error {
	n := max(scaled(1000), 20)
	binary := filepath.Join(dir, "interlace")
	if _, err := command(ctx, "go", "build", "-o", binary, "github.com/interlace-go/interlace/cmd/interlace"); err != nil {
		return err
	}
	s := samples{}
	for round := range *rounds {
		project := filepath.Join(dir, fmt.Sprint("project", round))
		timeApply := func(name string, built int) func() error {
			return func() error {
				var out []byte
				var res interlace.Result
				return steps(
					func() error {
						return s.time(name, func() (err error) {
							out, err = command(ctx, binary, "apply", "-p", project, "--force", "--json")
							return err
						})
					},
					func() error { return json.Unmarshal(out, &res) },
					func() error { return expectBuilt(&res, built) })
			}
		}
		timeCommand := func(name string, args ...string) func() error {
			return func() error { return s.time(name, func() error { _, err := command(ctx, args...); return err }) }
		}
		err := steps(
			func() error { return writeProject(project, graph(n, 0)) },
			timeCommand("floor", os.Args[0], "floor", strconv.Itoa(n), project),
			timeCommand("plan", binary, "plan", "-p", project),
			timeApply("build", n),
			timeApply("nothing", 0),
			func() error { return writeProject(project, graph(n, 1)) },
			timeApply("edit", 1),
			func() error { return os.RemoveAll(project) })
		if err != nil {
			return err
		}
	}
	base := s.median("floor")
	reportTimes(fmt.Sprintf("%d models, first build; against the floor", n), s.median("build"), base, 1)
	reportTimes("First plan", s.median("plan"), base, 0.22)
	reportTimes("Apply with nothing to do", s.median("nothing"), base, 0.03)
	reportTimes("Edit of a column that nothing reads", s.median("edit"), base, 0.05)
	return nil
}

func command(ctx context.Context, args ...string) ([]byte, error) {
	out, err := exec.CommandContext(ctx, args[0], args[1:]...).Output()
	if exit, ok := err.(*exec.ExitError); ok { //nolint:errorlint // Output returns it bare
		return nil, fmt.Errorf("%s: %w\n%s", args[0], err, exit.Stderr)
	}
	return out, err
}

func writeProject(dir string, nodes []node) error {
	if err := os.MkdirAll(filepath.Join(dir, "models"), 0o755); err != nil {
		return err
	}
	for _, n := range nodes {
		text := n.sql
		if n.checked {
			text = "/* interlace: {checks: [{not_null: id}, {unique: id}]} */\n" + text
		}
		if err := os.WriteFile(filepath.Join(dir, "models", n.name+".sql"), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
