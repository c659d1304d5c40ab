package server

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	osexec "os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine/postgres"
	internal "github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
)

// racerVariable makes the test binary one of the processes that race.
const racerVariable = "SERVERTEST_RACER_DSN"

func TestMain(m *testing.M) {
	if dsn := os.Getenv(racerVariable); dsn == "" {
		m.Run()
	} else if err := race(context.Background(), dsn); err != nil {
		fmt.Println(strings.ReplaceAll(err.Error(), "\n", " "))
		os.Exit(1)
	}
}

// race makes a plan for one line of input and applies it for the next, so that
// every process has planned the same write before any makes it.
func race(ctx context.Context, dsn string) error {
	home, err := postgres.Open(ctx, postgres.Config{DSN: dsn})
	if err != nil {
		return err
	}
	defer home.Close()
	wh, err := interlace.Open(ctx, interlace.Config{Home: home})
	if err != nil {
		return err
	}
	defer wh.Close()
	reg := interlace.NewRegistry()
	err = reg.Register(
		interlace.Model{Name: "shop.raw", SQL: "SELECT n FROM batch", Probe: "SELECT max(n) FROM batch"},
		interlace.Model{Name: "shop.log", SQL: "SELECT n FROM shop.raw", Materialize: materialize.Append{}})
	if err != nil {
		return err
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); fmt.Println("ok") {
		plan, err := interlace.NewPlanner(wh, reg).Plan(ctx, interlace.PlanOptions{Refresh: true})
		if err != nil {
			return err
		}
		fmt.Println("ok")
		lines.Scan()
		if _, err = interlace.NewExecutor(wh, interlace.ExecutorOptions{}).Apply(ctx, plan); errors.Is(err, interlace.ErrStalePlan) {
			_, err = wh.Build(ctx, reg)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func TestRacingProcessesDoubleNoRows(t *testing.T) {
	t.Parallel()
	dsn := testserver.Postgres.DSN(t)
	server := testserver.Postgres.OpenDSN(t, dsn)
	exec(t, server, "CREATE TABLE batch AS SELECT generate_series(1, 1000) AS n")
	var (
		inputs  []io.Writer
		outputs []*bufio.Scanner
	)
	for range 3 {
		cmd := osexec.Command(os.Args[0])
		cmd.Env, cmd.Stderr = append(os.Environ(), racerVariable+"="+dsn), os.Stderr
		in, err := cmd.StdinPipe()
		must(t, err)
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		defer func() {
			if err := errors.Join(in.Close(), cmd.Wait()); err != nil {
				t.Error(err)
			}
		}()
		inputs, outputs = append(inputs, in), append(outputs, bufio.NewScanner(out))
	}
	for round := 1; round <= 8; round++ {
		for _, step := range []string{"plan", "apply"} {
			for _, in := range inputs {
				fmt.Fprintln(in, step)
			}
			for _, out := range outputs {
				if out.Scan(); out.Text() != "ok" {
					t.Fatalf("round %d, %s: %s", round, step, out.Text())
				}
			}
		}
		want(t, server, "SELECT count(*), count(DISTINCT n) FROM shop.log", fmt.Sprint(round*1000, round*1000))
		exec(t, server, "UPDATE batch SET n = n + 1000")
	}
}

// proxy passes connections on to a server, and can cut them all.
type proxy struct {
	mu    sync.Mutex
	conns []net.Conn
	left  int // messages until the cut; zero means never
	down  bool
}

var serverAddress = regexp.MustCompile(`@(?:tcp\()?([^@/()]+:\d+)`)

// route starts the proxy, and returns the DSN that leads through it.
func (p *proxy) route(t *testing.T, dsn string) string {
	address := serverAddress.FindStringSubmatch(dsn)[1]
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			go p.serve(client, address)
		}
	}()
	return strings.Replace(dsn, address, l.Addr().String(), 1)
}

func (p *proxy) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	p.mu.Lock()
	p.conns = append(p.conns, client)
	down := p.down
	p.mu.Unlock()
	if down {
		return
	}
	go func() {
		_, _ = io.Copy(client, server)
		client.Close()
	}()
	buf := make([]byte, 1<<16)
	for {
		n, err := client.Read(buf)
		if err != nil {
			return
		}
		// The last message still reaches the server, but its answer is lost: the harder case for a COMMIT.
		p.count()
		if _, err := server.Write(buf[:n]); err != nil {
			return
		}
	}
}

func (p *proxy) count() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.left--; p.left == 0 {
		for _, conn := range p.conns {
			conn.Close()
		}
		p.conns, p.down = nil, true
	}
}

// cutAfter brings the proxy back up until the nth message, and reports whether it was down.
func (p *proxy) cutAfter(n int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	was := p.down
	p.left, p.down = n, false
	return was
}

// Each round adds a row and changes two definitions, and is cut one message later than the last.
func TestCutConnectionLosesNothing(t *testing.T) {
	t.Parallel()
	for name, place := range map[string]struct {
		server *testserver.Server
		home   bool
	}{"home": {testserver.Postgres, true}, "postgres": {testserver.Postgres, false}, "mysql": {testserver.MySQL, false}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var p proxy
			var password string
			w := newWorld(t, place.server, place.home, func(dsn string) string {
				if m := regexp.MustCompile(`:([^:@/]+)@`).FindStringSubmatch(dsn); m != nil {
					password = m[1]
				}
				return p.route(t, dsn)
			})
			var seen strings.Builder
			for round, cut := 0, true; cut || round == 1; round++ {
				w.exec("DELETE FROM ~_src.orders", fmt.Sprintf("INSERT INTO ~_src.orders VALUES (%d, 1)", round))
				w.define(raw,
					interlace.Model{Name: "~.log", SQL: "SELECT id FROM ~.raw", Materialize: materialize.Append{}},
					interlace.Model{Name: "~.a", SQL: fmt.Sprint("SELECT ", round, " AS a")},
					interlace.Model{Name: "~.b", SQL: fmt.Sprint("SELECT ", round, " AS b")})
				plan := w.plan(interlace.PlanOptions{Refresh: true})
				p.cutAfter(round)
				res, err := w.apply(plan)
				if cut = p.cutAfter(0); !cut {
					must(t, err)
				}
				encoded, _ := json.Marshal([]any{plan, res})
				fmt.Fprintln(&seen, plan, string(encoded), dumpError(err))

				w.want(fmt.Sprintf("SELECT a - b, count(*) FROM ~.a, ~.b, ~.log WHERE id < %d GROUP BY a, b", max(round, 1)), fmt.Sprint(0, max(round, 1)))
				w.build()
				w.want("SELECT a, b, count(*), count(DISTINCT id) FROM ~.a, ~.b, ~.log GROUP BY a, b", fmt.Sprint(round, round, round+1, round+1))
				if t.Failed() {
					t.Fatalf("cut at message %d: %v", round, err)
				}
			}
			w.gc(4)
			for _, table := range []string{"records", "generations", "cache"} {
				seen.WriteString(text(t, internal.EnginesOf(w.wh).Home, "SELECT * FROM _interlace."+table))
			}
			if password != "" && strings.Contains(seen.String()+w.log.String(), password) {
				t.Error("the password is in a plan, a result, an error, the log or the state")
			}
		})
	}
}
