// Package cli is the interlace command, for a host to put in its own binary. Its
// verbs then see the host's Go models, hooks and tenants:
//
//	func main() {
//		cli.Main(cli.Options{Name: "shop", Register: registerModels})
//	}
//
// The exit code is 0 on success, 1 on a failure or refusal, and 2 on wrong usage.
// Results go to standard output; progress, warnings and errors to standard error.
package cli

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

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/connector"
	"github.com/interlace-go/interlace/project"
)

const (
	exitOK = iota
	exitFailure
	exitUsage
)

// Options is what a host adds to the command. With the zero value it is interlace itself.
type Options struct {
	// Name is what a user types before a verb, such as "shop data". It is for help and errors.
	Name string
	// Register adds the host's models, functions and namespaces, after those of
	// the project's files. Verbs that need no models, such as query, do not call it.
	Register func(ctx context.Context, reg *interlace.Registry) error
	// Config, if set, says where the warehouse is, and no project is read from a
	// folder. Each verb sets ReadOnly for itself. The host closes the engines.
	Config func(ctx context.Context) (interlace.Config, error)
	// Project gives a project's files the host's hooks, macros and
	// materializations. Flags override its Target and Vars.
	Project project.Options
	// Providers are for [interlace.ExecutorOptions].
	Providers map[string]interlace.Provider

	// Stdin, Stdout and Stderr default to the process's.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Main runs the process's arguments, and exits. Ctrl-C cancels the verb.
func Main(opts Options) {
	if os.Getenv("GOGC") == "" { // Go's heap is small beside DuckDB's, and collecting it took a tenth of a short run's CPU
		debug.SetGCPercent(400)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the process at once
	os.Exit(Run(ctx, os.Args[1:], opts))
}

// Run runs one verb with its arguments, prints any error, and returns the exit
// code. It is for a host that has subcommands of its own.
func Run(ctx context.Context, args []string, opts Options) int {
	a := &app{
		opts:   opts,
		stdin:  cmp.Or[io.Reader](opts.Stdin, os.Stdin),
		stdout: bufio.NewWriter(cmp.Or[io.Writer](opts.Stdout, os.Stdout)),
		stderr: cmp.Or[io.Writer](opts.Stderr, os.Stderr),
	}
	a.interactive = isTerminal(a.stdin) && isTerminal(a.stderr)
	a.animated = isTerminal(a.stderr) && os.Getenv("TERM") != "dumb"
	return a.execute(ctx, append([]string{}, args...)) // cobra takes nil for the process's arguments
}

// app is one invocation: its streams, and the flags that verbs share.
type app struct {
	opts  Options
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

	// args are the command line. remote is set if serve is running it for another process.
	args   []string
	remote *remoteCall

	// started is true once the arguments have been accepted.
	started bool
}

// verbs lists every top-level command.
func (a *app) verbs() []*cobra.Command {
	verbs := []*cobra.Command{
		a.planCommand(), a.applyCommand(), a.runCommand(), a.restateCommand(),
		a.queryCommand(), a.modelsCommand(), a.lineageCommand(), a.impactCommand(), a.checksCommand(),
		a.diffCommand(), a.verifyCommand(), a.envCommand(), a.gcCommand(), a.serveCommand(), a.deadLettersCommand(),
	}
	if a.readsFolder() {
		verbs = append(verbs, a.initCommand(), a.testCommand(), a.enginesCommand(), a.sourcesCommand())
	}
	return verbs
}

// readsFolder is false if the host supplies everything.
func (a *app) readsFolder() bool { return a.opts.Config == nil }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "interlace",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: cmp.Or(a.opts.Name, "interlace")},
		Short:         "Build and keep up tables from models",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	env, _ := a.lookupEnv("INTERLACE_ENV")
	flags.StringVarP(&a.env, "env", "e", cmp.Or(env, production), "the `environment`; INTERLACE_ENV sets the default")
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	if a.dir = "."; a.readsFolder() {
		flags.StringVarP(&a.dir, "path", "p", ".", "the project's `folder`; without it, the working folder or the project above it")
		flags.StringVar(&a.target, "target", "", "the `target` of sqlbuild_project.toml to use")
		flags.Var(&a.vars, "vars", "a JSON object of variables, which override the project's")
		flags.BoolVar(&a.noSQLValidation, "no-sql-validation", false, "do not try MODEL(...) files against the database while planning")
		flags.BoolVar(&a.noSQLValidation, "no-sql-analysis", false, "the same as --no-sql-validation")
	}
	root.AddCommand(a.verbs()...)
	return root
}

func (a *app) execute(ctx context.Context, args []string) int {
	a.args = args
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	err = errors.Join(err, a.stdout.Flush())
	switch code, served := errors.AsType[servedExit](err); {
	case served:
		return int(code)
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
		if a.remote != nil {
			a.dir = a.remote.workspace.dir
		} else if a.readsFolder() && cmd.Name() != "init" && !cmd.Flags().Changed("path") {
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
