package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
)

// findServer connects to a serve that holds the workspace's databases. It returns
// nil if there is none, as when one was killed and left its note behind.
func (w *workspace) findServer(ctx context.Context) *net.UnixConn {
	var note serverNote
	text, err := os.ReadFile(w.notePath())
	if err != nil || w.needs.serves || w.hostConfig != nil {
		return nil
	}
	if json.Unmarshal(text, &note) != nil || note.Storage != storageOf(w.project.Config) || note.Program != program() {
		return nil
	}
	conn, err := new(net.Dialer).DialUnix(ctx, "unix", nil, &net.UnixAddr{Name: note.Socket})
	if err != nil {
		return nil
	}
	return conn
}

// servedExit is the exit code of a command that serve ran. Its messages have been printed.
type servedExit int

func (e servedExit) Error() string { return "exit code " + strconv.Itoa(int(e)) }

// runThrough has serve run this command, with this process's streams and environment.
func (a *app) runThrough(ctx context.Context, server *net.UnixConn) error {
	defer server.Close()
	// The server takes the end of the connection for an interrupt, and still says how the command ended.
	defer context.AfterFunc(ctx, func() { _ = server.CloseWrite() })()
	requests, replies := json.NewEncoder(server), json.NewDecoder(server)
	if err := requests.Encode(commandRequest{Args: a.args, Environ: os.Environ(), Interactive: a.interactive}); err != nil {
		return fmt.Errorf("send the command to the running serve: %w", err)
	}
	for {
		var reply commandReply
		if err := replies.Decode(&reply); err != nil {
			return fmt.Errorf("the running serve stopped before the command had ended: %w", err)
		}
		if reply.Exit != nil {
			return servedExit(*reply.Exit)
		}
		if reply.WantsInput {
			go a.sendInput(requests) // a read cannot be interrupted
		}
		a.printf("%s", reply.Stdout)
		fmt.Fprintf(a.stderr, "%s", reply.Stderr)
		if err := a.stdout.Flush(); err != nil {
			return err
		}
	}
}

func (a *app) sendInput(requests *json.Encoder) {
	piece := make([]byte, 32<<10)
	n, err := io.ReadAtLeast(a.stdin, piece, 1)
	if err != nil && !errors.Is(err, io.EOF) {
		fmt.Fprintln(a.stderr, "warning: read standard input:", err)
	}
	_ = requests.Encode(piece[:n]) // if the server has gone, runThrough says so
}
