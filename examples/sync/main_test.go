package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/interlace-go/interlace"
)

func Example() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 200 edits in the shop: 48 changes pushed, and the CRM has 48 accounts
	// 3 edits in the shop: 2 changes pushed, and the CRM has 48 accounts
	// 0 edits in the shop: 0 changes pushed, and the CRM has 48 accounts
}

// The variables that make the test binary a process to be killed.
const (
	victimURL  = "SYNC_TEST_URL"
	victimPath = "SYNC_TEST_WAREHOUSE"
)

func syncOnce(t *testing.T, url, path string) *interlace.Warehouse {
	reg, err := load(url)
	if err != nil {
		t.Fatal(err)
	}
	wh, err := interlace.Open(t.Context(), interlace.Config{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := wh.Build(t.Context(), reg); err != nil {
		t.Fatal(err)
	}
	return wh
}

func TestKilledOnTheWay(t *testing.T) {
	if url := os.Getenv(victimURL); url != "" {
		syncOnce(t, url, os.Getenv(victimPath))
		return
	}
	api, path := newAPI(), filepath.Join(t.TempDir(), "w.duckdb")
	for _, at := range []struct {
		method string
		nth    int64
	}{{"GET", 3}, {"PUT", 1}, {"PUT", 25}, {"GET", 1}, {"DELETE", 8}, {"PUT", 20}} {
		api.trade(120)
		ctx, kill := context.WithCancel(t.Context())
		var seen atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == at.method && seen.Add(1) == at.nth {
				defer func() { kill(); <-r.Context().Done() }() // the work is done, and never acknowledged
			}
			api.ServeHTTP(w, r)
		}))
		victim := exec.CommandContext(ctx, os.Args[0], "-test.run=^TestKilledOnTheWay$")
		victim.Env = append(os.Environ(), victimURL+"="+server.URL, victimPath+"="+path)
		out, err := victim.CombinedOutput()
		killed := ctx.Err() != nil
		kill()
		server.CloseClientConnections()
		server.Close()
		if err == nil || !killed {
			t.Fatalf("the process ended before %v: %v\n%s", at, err, out)
		}
	}

	server := httptest.NewServer(api)
	defer server.Close()
	wh := syncOnce(t, server.URL, path)
	defer wh.Close()
	table, want := accountsIn(t, wh), totals(api)
	if !maps.Equal(table, want) {
		t.Errorf("the table has %v\nthe shop has %v", table, want)
	}
	if crm := api.accountsNow(); !maps.Equal(crm, table) {
		t.Errorf("the CRM has %v\nthe table has %v", crm, table)
	}
}

func accountsIn(t *testing.T, wh *interlace.Warehouse) map[string]string {
	rows, err := wh.Query(t.Context(), "SELECT customer, spent::TEXT FROM crm.accounts")
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	accounts := map[string]string{}
	for rows.Next() {
		var customer, spent string
		if err := rows.Scan(&customer, &spent); err != nil {
			t.Fatal(err)
		}
		accounts[customer] = spent
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return accounts
}

// totals works out the answer without the pipeline.
func totals(a *api) map[string]string {
	cents, spent := map[string]int{}, map[string]string{}
	for _, o := range a.orders {
		if !o.Cancelled {
			cents[o.Customer] += int(math.Round(o.Amount * 100))
			spent[o.Customer] = fmt.Sprintf("%d.%02d", cents[o.Customer]/100, cents[o.Customer]%100)
		}
	}
	return spent
}
