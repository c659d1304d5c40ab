package cli

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

// applyAtTerminal applies a project of one model, with a person typing the answer.
func applyAtTerminal(ctx context.Context, t *testing.T, dir, sql, answer string, stderr io.Writer) int {
	t.Helper()
	if err := writeFile(filepath.Join(dir, "models", "m.sql"), sql); err != nil {
		t.Fatal(err)
	}
	a := &app{stdin: strings.NewReader(answer), stdout: bufio.NewWriter(io.Discard), stderr: stderr, interactive: true, animated: true}
	return a.execute(ctx, []string{"apply", "-p", dir, "-e", production})
}

func TestBreakingChangeAsksAtATerminal(t *testing.T) {
	dir := t.TempDir()
	for _, step := range []struct {
		sql, answer string
		asks        bool
		code        int
	}{
		{"SELECT 1 AS n", "", false, exitOK},
		{"SELECT 2 AS n", "\n", true, exitFailure},
		{"SELECT 2 AS n", "no\n", true, exitFailure},
		{"SELECT 2 AS n", "Y\n", true, exitOK},
		{"SELECT 2 AS n", "", false, exitOK},
	} {
		var stderr bytes.Buffer
		code := applyAtTerminal(t.Context(), t, dir, step.sql, step.answer, &stderr)
		if code != step.code || strings.Contains(stderr.String(), "[y/N]") != step.asks {
			t.Fatalf("%+v: exit code %d after %s", step, code, &stderr)
		}
	}
}

// interrupter presses Ctrl-C as soon as anything is written.
type interrupter struct {
	bytes.Buffer
	cancel context.CancelFunc
}

func (w *interrupter) Write(p []byte) (int, error) {
	w.cancel()
	return w.Buffer.Write(p)
}

func TestInterruptEndsAnApply(t *testing.T) {
	dir := t.TempDir()
	for name, sql := range map[string]string{"quick": "SELECT 1 AS n", "endless": "SELECT sum(hash(i + n)) AS n FROM quick, range(1000000000000) t(i)"} {
		if err := writeFile(filepath.Join(dir, "models", name+".sql"), sql); err != nil {
			t.Fatal(err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stdout bytes.Buffer
	stderr := &interrupter{cancel: cancel}
	a := &app{stdout: bufio.NewWriter(&stdout), stderr: stderr}
	if code := a.execute(ctx, []string{"apply", "-p", dir}); code != exitFailure || !strings.Contains(stderr.String(), "interrupted") {
		t.Fatalf("exit code %d after %s", code, stderr)
	}
	stdout.Reset()
	if code := a.execute(t.Context(), []string{"env", "list", "--json", "-p", dir}); code != exitOK || !strings.Contains(stdout.String(), "[]") {
		t.Fatalf("exit code %d; want nothing published, got %s", code, &stdout)
	}
}
