package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestASandboxCollectsNoEvents(t *testing.T) {
	dir := t.TempDir()
	if err := writeFile(filepath.Join(dir, "models", "clicks.sql"), "-- @kind: events\npage VARCHAR\n"); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	out, in := io.Pipe()
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serving.Go(func() {
		defer in.Close()
		(&app{stdout: bufio.NewWriter(in), stderr: t.Output()}).execute(ctx, []string{"serve", "-p", dir, "-e", "dev", "--addr", "127.0.0.1:0"})
	})
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	base, _, _ := strings.Cut(line[strings.Index(line, "http://"):], "?")
	sent, err := http.Post(base+"collect/main/clicks", "application/json", strings.NewReader(`{"page": "/"}`))
	if err != nil || sent.Body.Close() != nil || sent.StatusCode != http.StatusNotFound {
		t.Fatalf("an event got %v, %v", sent, err)
	}
}

func TestServe(t *testing.T) {
	dir := t.TempDir()
	if err := writeFile(filepath.Join(dir, "models", "a.sql"), "/* interlace: {schedule: {every: 1h}} */\nSELECT 1 AS n\n"); err != nil {
		t.Fatal(err)
	}
	if err := writeFile(filepath.Join(dir, "models", "clicks.sql"), "-- @kind: events\npage VARCHAR\n"); err != nil {
		t.Fatal(err)
	}
	refused := &app{stdout: bufio.NewWriter(io.Discard), stderr: io.Discard}
	if code := refused.execute(t.Context(), []string{"serve", "-p", filepath.Join(dir, "missing"), "--addr", ":0"}); code != exitUsage {
		t.Fatalf("an address beyond loopback gave the exit code %d", code)
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	out, in := io.Pipe()
	exited := make(chan int, 1)
	go func() {
		defer in.Close()
		exited <- (&app{stdout: bufio.NewWriter(in), stderr: t.Output()}).execute(ctx, []string{"serve", "-p", dir, "--addr", "127.0.0.1:0"})
	}()
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	link := strings.TrimSpace(line[strings.Index(line, "http://"):])
	base, token, _ := strings.Cut(link, "?token=")
	jar, err := cookiejar.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	get := func(url, bearer string, want int) string {
		t.Helper()
		req, err := http.NewRequest(http.MethodGet, url, nil)
		if err != nil {
			t.Fatal(err)
		}
		if bearer != "" {
			req.Header.Set("Authorization", "Bearer "+bearer)
		}
		res, err := (&http.Client{Jar: jar}).Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer res.Body.Close()
		body, err := io.ReadAll(res.Body)
		if err != nil || res.StatusCode != want {
			t.Fatalf("%s: %s %s %v", url, res.Status, body, err)
		}
		return string(body)
	}
	get(base+"health", "", http.StatusOK)
	sent, err := http.Post(base+"collect/main/clicks", "application/json", strings.NewReader(`{"page": "/"}`))
	if err != nil || sent.Body.Close() != nil || sent.StatusCode != http.StatusAccepted {
		t.Fatalf("an event got %v, %v", sent, err)
	}
	foreign, err := http.NewRequest(http.MethodPost, base+"collect/main/clicks", strings.NewReader(`{"page": "/"}`))
	if err != nil {
		t.Fatal(err)
	}
	foreign.Header.Set("Sec-Fetch-Site", "cross-site")
	if sent, err = http.DefaultClient.Do(foreign); err != nil || sent.Body.Close() != nil || sent.StatusCode != http.StatusForbidden {
		t.Fatalf("an event from another site's page got %v, %v", sent, err)
	}
	get(base, "", http.StatusUnauthorized)
	get(base+"?token=wrong", "wrong", http.StatusUnauthorized)
	get(base+"api/models", token, http.StatusOK)
	get(link, "", http.StatusOK)
	for runs := ""; !strings.Contains(runs, `"succeeded"`); time.Sleep(50 * time.Millisecond) {
		if runs = get(base+"api/runs", "", http.StatusOK); strings.Contains(runs, `"failed"`) {
			t.Fatal(runs)
		}
	}
	if stop(); <-exited != exitOK {
		t.Fatal("serve did not end cleanly")
	}
}
