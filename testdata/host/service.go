// Package host is a metering service, written as a user of Interlace would
// write it. It embeds the engine, gives each tenant its own models, prices
// usage in Go, and keeps statements with a materializer of its own.
package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
)

// Tenant is a customer, with its price list.
type Tenant struct {
	Name string
	// Free is the units a day that cost nothing, and Cents the price of each further one.
	Free, Cents int64
}

// Service meters the usage of its tenants.
type Service struct {
	wh   *interlace.Warehouse
	reg  *interlace.Registry
	exec *interlace.Executor
}

var shared = interlace.Model{
	Name:   "usage",
	SQL:    `SELECT tenant, strftime(used_at, '%Y-%m-%d') AS day, sum(units)::BIGINT AS units FROM meter GROUP BY ALL`,
	Checks: []check.Check{check.NotNull("tenant", "day")},
}

var perTenant = []interlace.Model{
	{
		Name:        "usage",
		SQL:         `SELECT day, units FROM usage WHERE tenant = $tenant`,
		Materialize: materialize.Merge{Key: []string{"day"}},
		Checks:      []check.Check{check.Range("units", 0, nil)},
	},
	{
		Name:        "billing.charges",
		DependsOn:   []string{"usage"},
		Func:        price,
		Version:     priceVersion,
		Pure:        true,
		Materialize: byDay{Column: "day"},
	},
}

// Open starts the service on a warehouse file.
func Open(ctx context.Context, path string, tenants ...Tenant) (*Service, error) {
	reg := interlace.NewRegistry()
	if err := reg.Register(shared); err != nil {
		return nil, err
	}
	for _, t := range tenants {
		if err := register(reg, t); err != nil {
			return nil, err
		}
	}
	wh, err := interlace.Open(ctx, interlace.Config{Path: path})
	if err != nil {
		return nil, err
	}
	const ddl = `CREATE TABLE IF NOT EXISTS meter (tenant TEXT, used_at TIMESTAMP, units BIGINT)`
	if _, err := wh.DB().ExecContext(ctx, ddl); err != nil {
		return nil, errors.Join(err, wh.Close())
	}
	return &Service{wh: wh, reg: reg, exec: interlace.NewExecutor(wh, interlace.ExecutorOptions{})}, nil
}

func register(reg *interlace.Registry, t Tenant) error {
	params := interlace.Params{"tenant": t.Name, "free": t.Free, "cents": t.Cents}
	return reg.Namespace(t.Name, params).Set(perTenant...)
}

// Close stops the service.
func (s *Service) Close() error { return s.wh.Close() }

// Record notes some usage.
func (s *Service) Record(ctx context.Context, tenant string, at time.Time, units int64) error {
	_, err := s.wh.DB().ExecContext(ctx, `INSERT INTO meter VALUES (?, ?, ?)`, tenant, at, units)
	return err
}

// Refresh brings every tenant up to date. One that fails holds back no other.
func (s *Service) Refresh(ctx context.Context) (*interlace.Result, error) {
	return s.exec.Build(ctx, s.reg, interlace.PlanOptions{Refresh: true, KeepGoing: true})
}

// Onboard adds a tenant while the service runs, and builds only its models.
func (s *Service) Onboard(ctx context.Context, t Tenant) error {
	if err := register(s.reg, t); err != nil {
		return err
	}
	_, err := s.exec.Build(ctx, s.reg, interlace.PlanOptions{Select: []string{interlace.SelectNamespace(t.Name)}})
	return err
}

// Owed returns the sum of a tenant's charges, in cents.
func (s *Service) Owed(ctx context.Context, tenant string) (cents int64, err error) {
	view, err := s.wh.Name(ctx, interlace.Prod, tenant+".billing.charges")
	if err != nil {
		return 0, fmt.Errorf("tenant %q: %w", tenant, err)
	}
	err = s.wh.DB().QueryRowContext(ctx, `SELECT coalesce(sum(cents), 0)::BIGINT FROM `+view).Scan(&cents)
	return cents, err
}
