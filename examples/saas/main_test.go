package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/source/postgres"
)

var kills = flag.Int("kills", 4, "how often the service is killed")

const childVariable = "SAAS_TEST_CHILD"

// TestMain lets the test's binary be the service.
func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freePort(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, l.Close())
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port)
}

func get(port, path string) (list []total, err error) {
	reply, err := http.Get("http://127.0.0.1:" + port + path)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return nil, errors.New(reply.Status)
	}
	err = json.NewDecoder(reply.Body).Decode(&list)
	slices.SortFunc(list, func(a, b total) int { return strings.Compare(a.Name, b.Name) })
	return list, err
}

// eventually waits until a path gives totals that pass the test.
func eventually(t *testing.T, port, path string, test func([]total) bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		got, err := get(port, path)
		if err == nil && test(got) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s still gives %v, %v", path, got, err)
		}
	}
}

func TestMadeUpChanges(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	port, ended := freePort(t), make(chan error)
	go func() { ended <- run(ctx, []string{"-port", port}) }()
	defer func() { stop(); must(t, <-ended) }()
	var first []total
	eventually(t, port, "/finance", func(got []total) bool { first = got; return len(got) == 3 })
	eventually(t, port, "/finance", func(got []total) bool { return !slices.Equal(got, first) })
	if _, err := get(port, "/tenants/nobody/revenue"); err == nil || !strings.Contains(err.Error(), "404") {
		t.Errorf("an unknown tenant: %v", err)
	}
}

var tenants = []string{"acme", "globex", "initech"}

// transaction changes both tables. Every order has a customer once it commits, so
// revenue under "?" would show half of a transaction.
func transaction(r *rand.Rand) string {
	customer, order, tenant := r.IntN(20), r.IntN(200), tenants[r.IntN(len(tenants))]
	moveCustomer := fmt.Sprintf(`INSERT INTO customers VALUES (%d, '%s', 'c%d') ON CONFLICT (id) DO UPDATE SET tenant = excluded.tenant, country = excluded.country;
		UPDATE orders SET tenant = '%[2]s' WHERE customer_id = %[1]d AND tenant <> '%[2]s';`, customer, tenant, r.IntN(3))
	switch n := r.IntN(100); {
	case n < 60:
		return fmt.Sprintf(`INSERT INTO orders VALUES (%d, '%s', %d, %d, true) ON CONFLICT (id) DO UPDATE SET cents = excluded.cents;`, order, tenant, customer, r.IntN(1000)) + moveCustomer
	case n < 75:
		return fmt.Sprintf(`UPDATE orders SET paid = NOT paid WHERE id %% 17 = %d`, r.IntN(17))
	case n < 85:
		return fmt.Sprintf(`UPDATE orders SET id = %d WHERE id = %d AND NOT EXISTS (SELECT FROM orders WHERE id = %[1]d)`, r.IntN(200), order)
	case n < 92:
		return fmt.Sprintf(`DELETE FROM customers WHERE id = %d; DELETE FROM orders WHERE customer_id = %[1]d`, customer)
	case n < 99:
		return `BEGIN; DELETE FROM orders; ROLLBACK`
	}
	return `SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = current_database()`
}

func TestSurvivesBeingKilled(t *testing.T) {
	dsn, port, slot := testserver.Postgres.DSN(t), freePort(t), fmt.Sprint("saas", os.Getpid())
	db, err := pgx.Connect(t.Context(), dsn)
	must(t, err)
	defer db.Close(t.Context())
	schema, err := os.ReadFile("schema.sql")
	must(t, err)
	_, err = db.Exec(t.Context(), string(schema))
	must(t, err)
	defer func() { must(t, postgres.Source{DSN: dsn, Slot: slot}.Drop(t.Context())) }()

	path := filepath.Join(t.TempDir(), "reports.duckdb")
	start := func() (kill func()) {
		service := exec.Command(os.Args[0], "-dsn", dsn, "-slot", slot, "-db", path, "-port", port)
		service.Env = append(os.Environ(), childVariable+"=1")
		service.Stderr = t.Output()
		must(t, service.Start())
		return sync.OnceFunc(func() {
			must(t, service.Process.Kill())
			if err := service.Wait(); service.ProcessState.Exited() {
				t.Errorf("the service ended by itself: %v", err)
			}
		})
	}
	r := rand.New(rand.NewPCG(17, 17))
	var kill func()
	for round := range *kills + 1 {
		kill = start()
		defer kill()
		// The first kill comes early, and the others once it has refreshed for a while.
		for left, first := 5+r.IntN(100), []total(nil); left > 0; time.Sleep(10 * time.Millisecond) {
			_, err := db.Exec(t.Context(), transaction(r))
			must(t, err)
			got, _ := get(port, "/tenants/acme/revenue") // it may not be up yet
			if slices.ContainsFunc(got, func(row total) bool { return row.Name == "?" }) {
				t.Fatalf("half of a transaction shows: %v", got)
			}
			if first == nil {
				first = got
			}
			if round == 0 || !slices.Equal(got, first) {
				left--
			}
		}
		if round < *kills {
			kill()
		}
	}

	// The totals can agree while a change of keys is still to come, but not once they have this order.
	_, err = db.Exec(t.Context(), `INSERT INTO customers VALUES (-1, 'acme', 'last'); INSERT INTO orders VALUES (-1, 'acme', -1, 1, true)`)
	must(t, err)
	agree := func(path, query string, args ...any) {
		rows, err := db.Query(t.Context(), query, args...)
		must(t, err)
		want, err := pgx.CollectRows(rows, pgx.RowToStructByPos[total])
		must(t, err)
		t.Logf("%s should give %v", path, want)
		eventually(t, port, path, func(got []total) bool { return slices.Equal(got, want) })
	}
	agree("/finance", `SELECT tenant, sum(cents)::bigint FROM orders WHERE paid GROUP BY 1 ORDER BY 1`)
	for _, tenant := range tenants {
		agree("/tenants/"+tenant+"/revenue", `SELECT country, sum(cents)::bigint FROM orders o JOIN customers c ON c.id = customer_id
			WHERE paid AND o.tenant = $1 GROUP BY 1 ORDER BY 1`, tenant)
	}

	kill()
	compareSales(t, path, db)
}

// compareSales covers the table that the service does not serve.
func compareSales(t *testing.T, path string, db *pgx.Conn) {
	wh, err := interlace.Open(t.Context(), interlace.Config{Path: path})
	must(t, err)
	defer func() { must(t, wh.Close()) }()
	const list = `SELECT coalesce(string_agg(concat_ws(' ', id, country, cents), ', ' ORDER BY id), '') FROM `
	for _, tenant := range tenants {
		var got, want string
		must(t, wh.DB().QueryRowContext(t.Context(), list+tenant+".sales").Scan(&got))
		must(t, db.QueryRow(t.Context(), list+`(SELECT o.id, country, cents FROM orders o JOIN customers c ON c.id = customer_id
			WHERE paid AND o.tenant = $1) AS sales`, tenant).Scan(&want))
		if got != want {
			t.Errorf("%s has the sales %s, want %s", tenant, got, want)
		}
	}
}
