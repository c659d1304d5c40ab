// Tenants is an HTTP service that gives a tenant its own tables on request,
// while it goes on serving the others.
//
//	curl -X PUT    localhost:8080/tenants/acme
//	curl           localhost:8080/tenants/acme/revenue
//	curl -X DELETE localhost:8080/tenants/acme
//
// It has no authentication, so it listens on loopback only.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/relation"
)

var shared = interlace.Model{
	Name:      "orders",
	SQL:       `FROM (VALUES ('acme', 'tea', 12), ('acme', 'tea', 8), ('acme', 'jam', 5), ('globex', 'jam', 30)) t(tenant, product, amount)`,
	TenantKey: "tenant",
}

var perTenant = interlace.Model{
	Name:   "revenue",
	SQL:    `SELECT product, sum(amount)::BIGINT AS total FROM orders GROUP BY product`,
	Checks: []check.Check{check.NotNull("total")},
}

type revenue struct {
	Product string `json:"product"`
	Total   int64  `json:"total"`
}

type service struct {
	wh  *interlace.Warehouse
	reg *interlace.Registry
}

func newHandler(wh *interlace.Warehouse) (http.Handler, error) {
	s := service{wh, interlace.NewRegistry()}
	mux := http.NewServeMux()
	mux.Handle("PUT /tenants/{name}", reply(s.onboard))
	mux.Handle("GET /tenants/{name}/revenue", reply(s.revenue))
	mux.Handle("DELETE /tenants/{name}", reply(s.remove))
	return mux, s.reg.Register(shared)
}

func (s service) onboard(ctx context.Context, name string) (*interlace.Result, error) {
	if err := s.reg.Namespace(name, nil).Set(perTenant); err != nil {
		return nil, err
	}
	only := interlace.PlanOptions{Select: []string{interlace.SelectNamespace(name)}}
	res, err := interlace.NewExecutor(s.wh, interlace.ExecutorOptions{}).Build(ctx, s.reg, only)
	if res == nil { // it could not be planned
		s.reg.RemoveNamespace(name)
	}
	return res, err
}

func (s service) revenue(ctx context.Context, name string) ([]revenue, error) {
	rows, err := s.wh.Namespace(name).QueryRelation(ctx, `FROM revenue ORDER BY product`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	return relation.Collect[revenue](ctx, rows)
}

func (s service) remove(ctx context.Context, name string) (*interlace.GCResult, error) {
	s.reg.RemoveNamespace(name)
	if err := s.wh.DropNamespace(ctx, name); err != nil {
		return nil, err
	}
	return s.wh.GC(ctx, interlace.GCOptions{})
}

func reply[T any](f func(ctx context.Context, tenant string) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := f(r.Context(), r.PathValue("name"))
		switch {
		case errors.Is(err, interlace.ErrNotFound):
			http.Error(w, err.Error(), http.StatusNotFound)
		case errors.Is(err, interlace.ErrInvalid), errors.Is(err, interlace.ErrDuplicate):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			if err := json.NewEncoder(w).Encode(body); err != nil {
				log.Print(err)
			}
		}
	}
}

func run(ctx context.Context) error {
	wh, err := interlace.Open(ctx, interlace.Config{Path: "tenants.duckdb"})
	if err != nil {
		return err
	}
	defer wh.Close()
	handler, err := newHandler(wh)
	if err != nil {
		return err
	}
	server := http.Server{Addr: "127.0.0.1:8080", Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	log.Print("listening on ", server.Addr)
	return server.ListenAndServe()
}

func main() { log.Fatal(run(context.Background())) }
