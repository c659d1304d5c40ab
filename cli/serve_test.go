package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// served is a project under a running serve.
type served struct {
	*testing.T
	dir    string
	client *http.Client
	// link signs in. operator and sender are the tokens.
	base, link, operator, sender string
}

// startServe takes the names and texts of model files in turn.
func startServe(t *testing.T, flags []string, models ...string) *served {
	jar, err := cookiejar.New(nil)
	s := &served{T: t, dir: t.TempDir(), client: &http.Client{Jar: jar}}
	s.ok(err)
	for i := 0; i < len(models); i += 2 {
		s.write("models/"+models[i], models[i+1])
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	out, in := io.Pipe()
	exited := make(chan int, 1)
	go func() {
		defer in.Close()
		exited <- (&app{stdout: bufio.NewWriter(in), stderr: t.Output()}).execute(ctx, append([]string{"serve", "-p", s.dir, "--addr", "127.0.0.1:0"}, flags...))
	}()
	t.Cleanup(func() {
		if stop(); <-exited != exitOK {
			t.Error("serve did not end cleanly")
		}
	})
	printed := make([]byte, 4096)
	n, err := out.Read(printed)
	s.ok(err)
	words := strings.Fields(string(printed[:n]))
	s.link, s.sender = words[3], words[len(words)-1]
	s.base, s.operator, _ = strings.Cut(s.link, "?token=")
	return s
}

func (s *served) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *served) write(name, text string) {
	s.Helper()
	path := filepath.Join(s.dir, name)
	s.ok(os.MkdirAll(filepath.Dir(path), 0o755))
	s.ok(os.WriteFile(path, []byte(text), 0o644))
}

// call posts if there is a body.
func (s *served) call(path, bearer, body string, want int) string {
	s.Helper()
	req, err := http.NewRequestWithContext(s.Context(), http.MethodGet, s.base+path, strings.NewReader(body))
	if s.ok(err); body != "" {
		req.Method = http.MethodPost
		req.Header.Set("Content-Type", "application/json")
	}
	if bearer != "" {
		req.Header.Set("Authorization", "Bearer "+bearer)
	}
	res, err := s.client.Do(req)
	s.ok(err)
	defer res.Body.Close()
	answer, err := io.ReadAll(res.Body)
	if err != nil || res.StatusCode != want {
		s.Fatalf("%s: %s %s %v", path, res.Status, answer, err)
	}
	return string(answer)
}

// await asks the API until its answer has the text.
func (s *served) await(path, text string) {
	s.Helper()
	for limit := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		answer := s.call("api/"+path, s.operator, "", http.StatusOK)
		if strings.Contains(answer, text) {
			return
		}
		if time.Now().After(limit) {
			s.Fatalf("%s never had %s: %s", path, text, answer)
		}
	}
}

const clicks = "-- @kind: events\npage VARCHAR\n"

func TestASandboxCollectsNoEvents(t *testing.T) {
	s := startServe(t, []string{"-e", "dev"}, "clicks.sql", clicks)
	s.call("collect/main/clicks", s.sender, `{"page": "/"}`, http.StatusNotFound)
}

func TestServeRefusesUnsafeSettings(t *testing.T) {
	refused := func(addr string) {
		t.Helper()
		a := &app{stdout: bufio.NewWriter(io.Discard), stderr: io.Discard}
		if code := a.execute(t.Context(), []string{"serve", "-p", filepath.Join(t.TempDir(), "missing"), "--addr", addr}); code != exitUsage {
			t.Errorf("the exit code is %d", code)
		}
	}
	refused(":0")
	t.Setenv("INTERLACE_EVENTS_TOKEN", "short")
	refused("127.0.0.1:0")
	t.Setenv("INTERLACE_EVENTS_TOKEN", "one-token-for-both")
	t.Setenv("INTERLACE_TOKEN", "one-token-for-both")
	refused("127.0.0.1:0")
}

func TestEachTokenOpensOnlyItsOwnRoutes(t *testing.T) {
	s := startServe(t, nil, "a.sql", "/* interlace: {schedule: {every: 1h}} */\nSELECT 1 AS n\n", "clicks.sql", clicks)
	s.call("health", "", "", http.StatusOK)
	for _, bearer := range []string{"", s.operator} {
		s.call("collect/main/clicks", bearer, `{"page": "/"}`, http.StatusUnauthorized)
	}
	s.call("collect/main/clicks", s.sender, `{"page": "/"}`, http.StatusAccepted)
	for _, bearer := range []string{"", s.sender} {
		s.call("?token="+bearer, bearer, "", http.StatusUnauthorized)
		s.call("api/models", bearer, "", http.StatusUnauthorized)
	}
	s.await("runs?model=a", `"succeeded"`)
	s.call("?token="+s.operator, "", "", http.StatusOK)
	s.call("api/models", "", "", http.StatusOK) // by the cookie
	s.call("collect/main/clicks", "", `{"page": "/"}`, http.StatusUnauthorized)
}

// command runs another verb in the project, and returns all that it printed.
func (s *served) command(want int, input string, args ...string) string {
	s.Helper()
	var stdout, stderr strings.Builder
	a := &app{stdin: strings.NewReader(input), stdout: bufio.NewWriter(&stdout), stderr: &stderr, interactive: input != ""}
	if code := a.execute(s.Context(), append(args, "-p", s.dir)); code != want {
		s.Fatalf("%v: exit code %d, want %d\n%s%s", args, code, want, &stdout, &stderr)
	}
	return stdout.String() + stderr.String()
}

func (s *served) has(text, part string) {
	s.Helper()
	if !strings.Contains(text, part) {
		s.Fatalf("%q is not in:\n%s", part, text)
	}
}

func TestServeReloadsAndKeepsTheLastGoodFiles(t *testing.T) {
	s := startServe(t, []string{"--force"}, "a.sql", "SELECT 1 AS n", "old.sql", "SELECT 1 AS n", "broken.sql", "SELECT nope")
	s.write("models/a.sql", "SELECT 22 AS n")
	s.write("models/deep/new.sql", "SELECT n + 1 AS n FROM a")
	s.ok(os.Remove(filepath.Join(s.dir, "models", "old.sql")))
	s.await("models", "new")
	s.await("model?model=a", "SELECT 22")
	s.call("api/model?model=old", s.operator, "", http.StatusNotFound)
	for file, broken := range map[string]string{
		"models/a.sql": "SELECT 333 AS renamed", "models/b.sql": "/* interlace: {strategy: nope} */ SELECT 1", "macros/m.sql": "CREATE MACRO (", "interlace.yaml": "database: other.duckdb",
	} {
		s.write(file, broken)
		s.write("models/c.sql", "SELECT 1 AS n")
		s.call("api/run", s.operator, `{"model": "a"}`, http.StatusOK) // which looks for edits first
		s.has(s.call("api/model?model=a", s.operator, "", http.StatusOK), "SELECT 22")
		s.call("api/model?model=c", s.operator, "", http.StatusNotFound)
		s.ok(os.Remove(filepath.Join(s.dir, "models", "c.sql")))
		s.ok(os.Remove(filepath.Join(s.dir, file)))
		s.write("models/a.sql", "SELECT 22 AS n")
	}
	s.write("models/a.sql", "SELECT 4444 AS n")
	s.await("model?model=a", "SELECT 4444")
}

func TestCommandsGoThroughServe(t *testing.T) {
	s := startServe(t, nil, "a.sql", "SELECT 1 AS n")
	s.has(s.command(exitOK, "", "plan"), "1 to build")
	s.has(s.command(exitOK, "", "run"), "1 built")
	s.has(s.command(exitOK, "SELECT n + 41 FROM a", "query", "-"), "42")
	s.has(s.command(exitFailure, "", "query", "DELETE FROM a"), "SELECT")
	s.command(exitUsage, "", "query", "FROM a", "-e", "no such")

	s.write("models/a.sql", "SELECT 7 AS n")
	s.has(s.command(exitFailure, "n\n", "run"), "[y/N]")
	s.command(exitOK, "y\n", "run")
	s.has(s.command(exitOK, "", "query", "--format", "csv", "FROM a"), "n\n7\n")
}
