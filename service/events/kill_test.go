package events_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/events"
)

const victimPath = "EVENTS_TEST_WAREHOUSE"

// serveAndRun collects and refreshes until it is killed, or its parent goes away.
func serveAndRun(t *testing.T, path string) {
	s := newSite(t, interlace.Config{Path: path}, events.Options{}, hits())
	fmt.Println(httptest.NewServer(s).URL)
	go func() {
		_, err := io.Copy(io.Discard, os.Stdin)
		panic(fmt.Sprint("the parent has gone: ", err))
	}()
	for {
		s.run()
	}
}

func TestKilledUnderLoad(t *testing.T) {
	if path := os.Getenv(victimPath); path != "" {
		serveAndRun(t, path)
	}
	path := filepath.Join(t.TempDir(), "w.duckdb")
	var next atomic.Int64
	var accepted sync.Map
	for _, after := range []int64{30, 150, 400} {
		victim, url := startVictim(t, path)
		var count atomic.Int64
		var senders sync.WaitGroup
		for sender := range 8 {
			senders.Go(func() {
				for {
					id := next.Add(2)
					ids, route, body := []int64{id}, "", fmt.Sprintf(`{"id":%d}`, id)
					if sender%2 == 0 {
						ids, route, body = append(ids, id+1), "/batch", fmt.Sprintf(`[%s,{"id":%d}]`, body, id+1)
					}
					if send(http.DefaultClient, url+"/collect/raw/hits"+route, body) != nil {
						return
					}
					for _, id := range ids {
						accepted.Store(id, true)
					}
					if count.Add(1) == after {
						if err := victim.Process.Kill(); err != nil {
							t.Error(err)
						}
					}
				}
			})
		}
		senders.Wait()
		if count.Load() < after {
			t.Fatalf("only %d requests were accepted", count.Load())
		}
		if victim.Wait() == nil {
			t.Fatal("the process was not killed")
		}
	}
	s := newSite(t, interlace.Config{Path: path}, events.Options{}, hits())
	s.run()
	var ids []string
	for id := range accepted.Range {
		ids = append(ids, fmt.Sprint(id))
	}
	s.want("SELECT count(*) - count(DISTINCT id) FROM raw.hits", "0")
	s.want("SELECT count(*) FROM raw.hits WHERE id IN ("+strings.Join(ids, ",")+")", fmt.Sprint(len(ids)))
}

func startVictim(t *testing.T, path string) (*exec.Cmd, string) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledUnderLoad$")
	cmd.Env, cmd.Stderr = append(os.Environ(), victimPath+"="+path), os.Stderr
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil || !strings.HasPrefix(line, "http://") {
		t.Fatalf("the process said %q: %v", line, err)
	}
	return cmd, strings.TrimSpace(line)
}

func send(client *http.Client, url, body string) error {
	resp, err := client.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusAccepted {
		return fmt.Errorf("%s: %s", resp.Status, text)
	}
	return err
}
