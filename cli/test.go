package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace/project"
)

func (a *app) testCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "test [NAME | FILE | FOLDER]...",
		Short: "Run the unit tests in tests/, with no warehouse",
		RunE:  a.action(a.runTests),
	}
}

type shownTest struct {
	Name   string `json:"name"`
	File   string `json:"file"`
	Passed bool   `json:"passed"`
	Error  string `json:"error,omitempty"`
}

func (a *app) runTests(ctx context.Context, only []string) error {
	p, err := a.load(true)
	if err != nil {
		return err
	}
	results, err := p.Test(ctx, project.TestOptions{Only: only, Dir: a.dir})
	if err != nil {
		return err
	}
	shown := []shownTest{}
	var failed []string
	for _, r := range results {
		t := shownTest{Name: r.Name, File: r.File, Passed: r.Err == nil}
		if r.Err != nil {
			t.Error = r.Err.Error()
			failed = append(failed, r.Name)
		}
		shown = append(shown, t)
	}
	if failed != nil {
		err = fmt.Errorf("tests failed: %s", strings.Join(failed, ", "))
	}
	return errors.Join(err, a.print(map[string]any{"tests": shown}, func() { a.printTests(shown, len(failed)) }))
}

func (a *app) printTests(tests []shownTest, failed int) {
	if len(tests) == 0 {
		a.printf("There are no tests: they are .sql files below tests/.\n")
		return
	}
	for _, t := range tests {
		if t.Passed {
			a.printf("ok    %s\n", t.Name)
		} else {
			a.printf("FAIL  %s (%s)\n      %s\n", t.Name, t.File, strings.ReplaceAll(t.Error, "\n", "\n      "))
		}
	}
	a.printf("%d of %d passed\n", len(tests)-failed, len(tests))
}
