// Command interlace builds a folder of SQL models. It is a thin host of the
// library: whatever it does, a Go program can do through the same public API.
//
// It exits with 0 on success, 1 on a failure or refusal, and 2 on wrong usage.
// Results go to standard output; progress, warnings and errors to standard error.
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace/connector"
)

const (
	exitOK = iota
	exitFailure
	exitUsage
)

func main() {
	if os.Getenv("GOGC") == "" { // Go's heap is small beside DuckDB's, and collecting it took a tenth of a short run's CPU
		debug.SetGCPercent(400)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	a := &app{stdin: os.Stdin, stdout: bufio.NewWriter(os.Stdout), stderr: os.Stderr}
	a.interactive, a.animated = isTerminal(os.Stdin) && isTerminal(os.Stderr), isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb"
	os.Exit(a.execute(ctx, os.Args[1:]))
}

// app is one invocation: its streams, and the flags that verbs share.
type app struct {
	stdin io.Reader
	// stdout keeps its first error for the final Flush, so writes need no checks.
	stdout *bufio.Writer
	stderr io.Writer
	// interactive is true if a person can answer questions, and animated if
	// stderr can show progress bars.
	interactive, animated bool

	dir, env, target string
	vars             varsFlag
	json             bool
	noSQLValidation  bool

	connector *connector.Connector

	// started is true once the arguments have been accepted.
	started bool
}

// verbs lists every top-level command.
func (a *app) verbs() []*cobra.Command {
	return []*cobra.Command{
		a.initCommand(), a.planCommand(), a.applyCommand(), a.runCommand(), a.restateCommand(),
		a.queryCommand(), a.modelsCommand(), a.lineageCommand(), a.impactCommand(), a.checksCommand(), a.testCommand(),
		a.diffCommand(), a.envCommand(), a.gcCommand(), a.enginesCommand(), a.serveCommand(), a.deadLettersCommand(),
	}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "interlace",
		Short:         "Build and keep up tables from a folder of SQL models",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&a.dir, "path", "p", ".", "the project's `folder`; without it, the working folder or the project above it")
	flags.StringVarP(&a.env, "env", "e", cmp.Or(os.Getenv("INTERLACE_ENV"), production), "the `environment`; INTERLACE_ENV sets the default")
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.StringVar(&a.target, "target", "", "the `target` of sqlbuild_project.toml to use")
	flags.Var(&a.vars, "vars", "a JSON object of variables, which override the project's")
	flags.BoolVar(&a.noSQLValidation, "no-sql-validation", false, "do not try MODEL(...) files against the database while planning")
	flags.BoolVar(&a.noSQLValidation, "no-sql-analysis", false, "the same as --no-sql-validation")
	root.AddCommand(a.verbs()...)
	return root
}

func (a *app) execute(ctx context.Context, args []string) int {
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	err = errors.Join(err, a.stdout.Flush())
	switch {
	case err == nil:
		return exitOK
	case !a.started || errors.As(err, new(usageError)):
		fmt.Fprintf(a.stderr, "error: %v\nSee '%s --help'.\n", err, cmd.CommandPath())
		return exitUsage
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(a.stderr, "error: interrupted")
	default:
		fmt.Fprintln(a.stderr, "error:", err)
	}
	return exitFailure
}

// action makes a verb's body. Any error from before it runs is one of usage.
func (a *app) action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a.started = true
		if cmd.Name() != "init" && !cmd.Flags().Changed("path") {
			if err := a.findProject(); err != nil {
				return err
			}
		}
		return run(cmd.Context(), args)
	}
}

// usageError is a fault in the arguments that only the verb can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
