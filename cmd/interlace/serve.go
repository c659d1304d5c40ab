package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/console"
	"github.com/interlace-go/interlace/service/events"
	"github.com/interlace-go/interlace/service/schedule"
)

type serveFlags struct {
	addr  string
	force bool
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the scheduler, the console and the events collector",
		Long: "Run the models on their schedules, and serve the console on loopback until interrupted.\n" +
			"It prints a link that holds the token. INTERLACE_TOKEN sets the token; otherwise each start makes a new one.",
		Args: cobra.NoArgs,
		RunE: a.action(func(ctx context.Context, _ []string) error {
			if host, _, err := net.SplitHostPort(f.addr); err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback() {
				return usagef("--addr must be on loopback, such as 127.0.0.1:8000; put a proxy with TLS in front to serve other machines")
			}
			token := os.Getenv("INTERLACE_TOKEN")
			if token == "" {
				token = rand.Text()
			}
			if len(token) < 16 || strings.Trim(token, tokenCharacters) != "" {
				return usagef("INTERLACE_TOKEN must be at least 16 letters, digits or characters of -_.~+/=")
			}
			return a.with(ctx, needs{models: true, write: true, create: true}, func(w *workspace) error { return a.serve(ctx, w, f, token) })
		}),
	}
	cmd.Flags().StringVar(&f.addr, "addr", "127.0.0.1:8000", "the loopback `address` to listen on; port 0 picks a free one")
	cmd.Flags().BoolVar(&f.force, "force", false, "let runs publish breaking changes")
	return cmd
}

func (a *app) serve(ctx context.Context, w *workspace, f serveFlags, token string) error {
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
		Executor: interlace.ExecutorOptions{Workers: w.project.Config.Parallelism},
	})
	if err != nil {
		return err
	}
	// Cookies do not tell ports apart, so their names must.
	gate := tokenGate{token: token, cookie: "interlace-" + strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	pages, err := console.New(w.Warehouse, w.registry, sched, console.Options{Authorize: gate.authorize, Title: w.project.Config.Name, Logger: log})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", gate.signIn(pages))
	// Senders of events must not need the operator's token.
	collector := events.NewCollector(w.Warehouse, w.registry, events.Options{Logger: log})
	defer collector.Close()
	if sched.Env() == interlace.Prod {
		mux.Handle("/collect/", http.NewCrossOriginProtection().Handler(collector)) // or any page that the operator opens could send them
	} else {
		mux.HandleFunc("/collect/", refuseEvents)
	}
	mux.Handle("GET /health", collector)

	a.printf("Serving %s at http://%s/?token=%s\n", sched.Env(), listener.Addr(), url.QueryEscape(token))
	if err := a.stdout.Flush(); err != nil {
		return err
	}
	return runServer(ctx, listener, mux, sched.Run)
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

// tokenCharacters are safe in both a header and a cookie.
const tokenCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.~+/="

// tokenGate admits whoever has the token, as a bearer token or in a cookie.
type tokenGate struct{ token, cookie string }

func (g tokenGate) matches(given string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(g.token)) == 1
}

func (g tokenGate) authorize(r *http.Request) (console.Access, error) {
	given, bearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if cookie, err := r.Cookie(g.cookie); err == nil && !bearer {
		given = cookie.Value
	}
	if !g.matches(given) {
		return console.Access{}, errors.New("the token is missing or wrong")
	}
	return console.Access{User: "operator", Operate: true}, nil
}

// signIn turns the token in the printed link into a cookie, and takes it out of the address.
func (g tokenGate) signIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.Path != "/" || !g.matches(r.URL.Query().Get("token")) {
			next.ServeHTTP(w, r)
			return
		}
		http.SetCookie(w, &http.Cookie{Name: g.cookie, Value: g.token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		w.Header().Set("Location", "./")
		w.WriteHeader(http.StatusSeeOther)
	})
}
