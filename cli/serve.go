package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"
	_ "time/tzdata"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/console"
	"github.com/interlace-go/interlace/service/events"
	"github.com/interlace-go/interlace/service/schedule"
)

type serveFlags struct {
	addr  string
	force bool
	// operator opens the console, and sender can only add events.
	operator, sender token
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the scheduler, the console and the events collector",
		Long: "Run the models on their schedules, and serve the console on loopback until interrupted.\n" +
			"It takes up edited files, and runs the project's other commands while it holds the warehouse.\n" +
			"It prints a link that holds the console's token, and another token that can only send events.\n" +
			"INTERLACE_TOKEN and INTERLACE_EVENTS_TOKEN set them; otherwise each start makes new ones.",
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if host, _, err := net.SplitHostPort(f.addr); err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback() {
				return usagef("--addr must be on loopback, such as 127.0.0.1:8000; put a proxy with TLS in front to serve other machines")
			}
			if err := f.readTokens(); err != nil {
				return err
			}
			return a.with(ctx, needs{models: true, write: true, create: true, serves: true}, func(w *workspace) error { return a.serve(ctx, w, f) })
		}),
	}
	cmd.Flags().StringVar(&f.addr, "addr", "127.0.0.1:8000", "the loopback `address` to listen on; port 0 picks a free one")
	cmd.Flags().BoolVar(&f.force, "force", false, "let runs publish breaking changes")
	return cmd
}

func (a *app) serve(ctx context.Context, w *workspace, f serveFlags) error {
	listener, err := net.Listen("tcp", f.addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	log := slog.New(logHandler{out: w.log})
	if err := w.project.Err(); err != nil {
		log.WarnContext(ctx, "some models are broken, and will not run", "error", err)
	}
	sched, err := schedule.New(ctx, w.Warehouse, w.registry, schedule.Options{
		Env: a.env, Workers: w.project.Config.Parallelism, HoldBreaking: !f.force, Logger: log,
		Executor: interlace.ExecutorOptions{Workers: w.project.Config.Parallelism, Providers: a.opts.Providers},
	})
	if err != nil {
		return err
	}
	if a.readsFolder() {
		sched.AddLoader((&reloader{app: a, workspace: w, project: w.project, log: log}).load)
	}
	loops := []func(context.Context){sched.Run}
	if a.readsFolder() && w.holdsFiles() {
		commands, err := a.listenForCommands(ctx, w, log)
		if err != nil {
			return err
		}
		loops = append(loops, commands.serve)
	}
	// Cookies do not tell ports apart, so their names must.
	gate := tokenGate{token: f.operator, cookie: "interlace-" + strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	pages, err := console.New(w.Warehouse, w.registry, sched, console.Options{Authorize: gate.authorize, Title: w.project.Config.Name, Logger: log})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", gate.signIn(pages))
	collector := events.NewCollector(w.Warehouse, w.registry, events.Options{
		Authorize: func(r *http.Request, _ string) error { return f.sender.admit(r) }, Logger: log,
	})
	defer collector.Close()
	if sched.Env() == interlace.Prod {
		mux.Handle("/collect/", collector)
	} else {
		mux.HandleFunc("/collect/", refuseEvents)
	}
	mux.Handle("GET /health", collector)

	a.printf("Serving %s at http://%s/?token=%s\n", sched.Env(), listener.Addr(), url.QueryEscape(f.operator.text))
	if f.sender.made && sched.Env() == interlace.Prod {
		a.printf("Send events to /collect/ with the header Authorization: Bearer %s\n", f.sender.text)
	}
	if err := a.stdout.Flush(); err != nil {
		return err
	}
	return runServer(ctx, listener, mux, loops...)
}

func (f *serveFlags) readTokens() (err error) {
	if f.operator, err = tokenFrom("INTERLACE_TOKEN"); err != nil {
		return err
	}
	if f.sender, err = tokenFrom("INTERLACE_EVENTS_TOKEN"); err == nil && f.sender == f.operator {
		return usagef("INTERLACE_EVENTS_TOKEN must differ from INTERLACE_TOKEN, or every sender of events could open the console")
	}
	return err
}

// refuseEvents answers in a sandbox, whose trial events would otherwise land in prod.
func refuseEvents(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusNotFound)
	fmt.Fprintln(w, `{"error":"a sandbox takes no events: send them to the server of prod"}`)
}

// runServer serves, and runs the loops, until ctx ends or the listener fails.
func runServer(ctx context.Context, listener net.Listener, handler http.Handler, loops ...func(context.Context)) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(fmt.Errorf("serve: %w", err), server.Close())
	case <-ctx.Done():
	}
	grace, done := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer done()
	if server.Shutdown(grace) != nil { // some request would not finish
		return server.Close()
	}
	return nil
}
