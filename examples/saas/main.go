// Saas keeps each tenant's dashboard fresh from the application's database.
//
//	go run ./examples/saas                            # on made-up changes
//	go run ./examples/saas -dsn postgres://… -db reports.duckdb
//
//	curl localhost:8080/tenants/acme/revenue
//	curl localhost:8080/finance
//
// With a DSN it follows the tables of schema.sql. It has no authentication, so
// it listens on loopback only.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/relation"
	"github.com/interlace-go/interlace/source"
	"github.com/interlace-go/interlace/source/postgres"
)

// perTenant is written as if each tenant were alone: it gets only its own orders and customers.
var perTenant = []interlace.Model{
	{Name: "sales", SQL: `SELECT o.id, c.country, o.cents FROM orders o LEFT JOIN customers c ON c.id = o.customer_id WHERE o.paid`},
	{Name: "revenue", SQL: `SELECT coalesce(country, '?') AS name, sum(cents)::BIGINT AS cents FROM sales GROUP BY ALL`},
}

func register(app source.Source, tenants []string) (*interlace.Registry, error) {
	feed := source.New("app", app)
	orders, customers := feed.Model("orders", "orders"), feed.Model("customers", "customers")
	orders.TenantKey = "tenant"
	customers.TenantKey = "tenant"
	reg := interlace.NewRegistry()
	err := reg.Register(orders, customers, interlace.Model{
		Name: "finance",
		SQL:  `SELECT namespace AS name, sum(cents)::BIGINT AS cents FROM each_namespace('revenue') GROUP BY ALL`,
	})
	for _, tenant := range tenants {
		err = errors.Join(err, reg.Namespace(tenant, nil).Set(perTenant...))
	}
	return reg, err
}

type total struct {
	Name  string `json:"name"`
	Cents int64  `json:"cents"`
}

func newHandler(wh *interlace.Warehouse) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /tenants/{name}/revenue", totals(func(r *http.Request) (*relation.Relation, error) {
		return wh.Namespace(r.PathValue("name")).QueryRelation(r.Context(), `FROM revenue ORDER BY name`)
	}))
	mux.HandleFunc("GET /finance", totals(func(r *http.Request) (*relation.Relation, error) {
		return wh.Read(r.Context(), interlace.Prod, "finance")
	}))
	return mux
}

func totals(query func(*http.Request) (*relation.Relation, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var list []total
		rows, err := query(r)
		if err == nil {
			defer rows.Close()
			list, err = relation.Collect[total](r.Context(), rows)
		}
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			err = json.NewEncoder(w).Encode(list)
		}
		if errors.Is(err, interlace.ErrNotFound) {
			http.NotFound(w, r)
		} else if err != nil {
			log.Print(err)
			http.Error(w, "the query failed", http.StatusInternalServerError)
		}
	}
}

func run(ctx context.Context, args []string) (err error) {
	flags := flag.NewFlagSet("saas", flag.ExitOnError)
	dsn := flags.String("dsn", "", "the application's PostgreSQL (default made-up changes)")
	slot := flags.String("slot", "saas", "the replication slot")
	path := flags.String("db", "", "the warehouse's file (default a temporary one)")
	port := flags.String("port", "8080", "the port to listen on")
	names := flags.String("tenants", "acme,globex,initech", "the tenants")
	if err := flags.Parse(args); err != nil {
		return err
	}
	tenants := strings.Split(*names, ",")
	app := madeUp(tenants)
	if *dsn != "" {
		pg := postgres.Source{DSN: *dsn, Slot: *slot, Tables: []string{"orders", "customers"}}
		if app = pg; *path == "" { // nobody will read the slot again, and the server would keep its log for ever
			defer func() { err = errors.Join(err, pg.Drop(context.WithoutCancel(ctx))) }()
		}
	}
	reg, err := register(app, tenants)
	if err != nil {
		return err
	}
	wh, err := interlace.Open(ctx, interlace.Config{Path: *path})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, wh.Close()) }()

	server := &http.Server{Addr: "127.0.0.1:" + *port, Handler: newHandler(wh), ReadHeaderTimeout: 10 * time.Second}
	group, running := errgroup.WithContext(ctx)
	group.Go(server.ListenAndServe)
	group.Go(func() error {
		defer server.Close()
		return wh.KeepFresh(running, reg, interlace.KeepFreshOptions{})
	})
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	if stop(); err != nil {
		log.Fatal(err)
	}
}
