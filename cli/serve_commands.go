package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/project"
)

// One process at a time can open a DuckDB file, so serve runs the project's other
// commands for them. They reach it by a socket in a folder that only its user can enter.

// serverNote is the file by which they find it.
type serverNote struct {
	Socket string `json:"socket"`
	// Storage and Program tell a command whether serve has its databases, and its Go code.
	Storage string `json:"storage"`
	Program string `json:"program"`
}

// program stands for the running binary. It is empty if that cannot be found.
func program() string {
	path, err := os.Executable()
	if err != nil {
		return ""
	}
	return fingerprint.Strings(path, stamp(os.DirFS(filepath.Dir(path)), filepath.Base(path)))
}

func (w *workspace) notePath() string { return filepath.Join(w.dir, ".interlace", "serve.json") }

// storageOf stands for all of a configuration that an open warehouse depends on.
func storageOf(c project.Config) string {
	return fingerprint.Strings(c.Name, c.Database, c.Home, fmt.Sprintf("%q %q %q", c.Attach, c.Settings, c.Engines))
}

func (w *workspace) holdsFiles() bool {
	for _, e := range w.project.Config.Engines {
		if e.Type == "duckdb" {
			return true
		}
	}
	return w.project.Config.Home == ""
}

// commandRequest opens a connection. After it the client sends only standard
// input, a piece each time that it is asked, and an empty one at the end.
type commandRequest struct {
	Args, Environ []string
	Interactive   bool
}

// commandReply is one of the server's messages. The last has Exit.
type commandReply struct {
	Stdout, Stderr []byte
	WantsInput     bool
	Exit           *int
}

// commandServer runs commands on serve's warehouse.
type commandServer struct {
	opts      Options
	workspace *workspace
	listener  net.Listener
	log       *slog.Logger
}

// listenForCommands leaves the socket and its note for the workspace to remove.
func (a *app) listenForCommands(ctx context.Context, w *workspace, log *slog.Logger) (*commandServer, error) {
	private, err := os.MkdirTemp("", "interlace-") // a path in the project may be too long for a socket
	if err != nil {
		return nil, err
	}
	w.closers = append(w.closers, func() error { return os.RemoveAll(private) })
	note := serverNote{Socket: filepath.Join(private, "serve"), Storage: storageOf(w.project.Config), Program: program()}
	text, err := json.Marshal(note)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", note.Socket)
	if err != nil {
		return nil, err
	}
	if err = os.MkdirAll(filepath.Dir(w.notePath()), 0o755); err == nil {
		err = os.WriteFile(w.notePath(), text, 0o600)
	}
	if err != nil { // the project's folder may be read-only
		log.WarnContext(ctx, "other commands will not find this server", "error", err)
	} else {
		w.closers = append(w.closers, func() error { return os.RemoveAll(w.notePath()) })
	}
	return &commandServer{opts: a.opts, workspace: w, listener: listener, log: log}, nil
}

// serve takes commands until ctx ends, and then interrupts them and waits.
func (s *commandServer) serve(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	defer context.AfterFunc(ctx, func() { _ = s.listener.Close() })() // which only ends Accept
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			if ctx.Err() == nil {
				s.log.ErrorContext(ctx, "no longer taking commands", "error", errors.Join(err, s.listener.Close()))
			}
			return
		}
		running.Go(func() {
			if err := errors.Join(s.run(ctx, conn), conn.Close()); err != nil {
				s.log.DebugContext(ctx, "a command's client has gone", "error", err)
			}
		})
	}
}

func (s *commandServer) run(ctx context.Context, conn net.Conn) error {
	// A client that has stopped reading must not keep serve from ending.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(5*time.Second, func() { _ = conn.Close() }) })()
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	call := &remoteCall{workspace: s.workspace, replies: json.NewEncoder(conn), input: make(chan []byte, 1)}
	decoder := json.NewDecoder(conn)
	if err := decoder.Decode(&call.commandRequest); err != nil {
		return err
	}
	go func() {
		defer close(call.input)
		defer interrupt()
		for piece := []byte(nil); decoder.Decode(&piece) == nil; piece = nil {
			call.input <- piece
		}
	}()
	stdout := writerFunc(func(p []byte) error { return call.send(commandReply{Stdout: p}) })
	stderr := writerFunc(func(p []byte) error { return call.send(commandReply{Stderr: p}) })
	a := &app{opts: s.opts, stdin: call, stdout: bufio.NewWriter(stdout), stderr: stderr, interactive: call.Interactive, remote: call}
	code := a.execute(context.WithValue(ctx, clientLogKey{}, io.Writer(stderr)), call.Args)
	return call.send(commandReply{Exit: &code})
}

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

// clientLogKey marks the context of a client's command with its standard error,
// since the warehouse has only one logger.
type clientLogKey struct{}

// clientLog gives a client the warehouse's messages about its own command.
type clientLog struct{ logHandler }

func (h clientLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

func (h clientLog) Handle(ctx context.Context, r slog.Record) error {
	if client, ok := ctx.Value(clientLogKey{}).(io.Writer); ok {
		h.out = client
	}
	return h.logHandler.Handle(ctx, r)
}

// remoteCall is a command that serve runs for a client. It reads as the client's standard input.
type remoteCall struct {
	commandRequest
	workspace *workspace

	mu      sync.Mutex
	replies *json.Encoder
	input   chan []byte
	unread  []byte
}

func (c *remoteCall) send(reply commandReply) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.replies.Encode(reply)
}

func (c *remoteCall) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		if err := c.send(commandReply{WantsInput: true}); err != nil {
			return 0, err
		}
		if c.unread = <-c.input; len(c.unread) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// lookupEnv reads the environment of the process that the user started.
func (a *app) lookupEnv(name string) (string, bool) {
	if a.remote == nil {
		return os.LookupEnv(name)
	}
	for _, variable := range a.remote.Environ {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value, true
		}
	}
	return "", false
}
