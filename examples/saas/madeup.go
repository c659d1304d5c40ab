package main

import (
	"context"
	"math/rand/v2"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/source"
)

// madeUp is a source that places, changes or cancels a few orders each time that it is asked.
func madeUp(tenants []string) source.Source {
	countries := []string{"BR", "JP", "NO"}
	id, tenant := interlace.Column{Name: "id", Type: "BIGINT"}, interlace.Column{Name: "tenant", Type: "VARCHAR"}
	customers := len(tenants) * len(countries)
	return source.Func(func(_ context.Context, position string, w *source.Writer) error {
		if position == "" {
			w.Reset("customers", []interlace.Column{id, tenant, {Name: "country", Type: "VARCHAR"}}, "id")
			w.Reset("orders", []interlace.Column{id, tenant,
				{Name: "customer_id", Type: "BIGINT"}, {Name: "cents", Type: "BIGINT"}, {Name: "paid", Type: "BOOLEAN"}}, "id")
			for c := range customers {
				w.Insert("customers", c, tenants[c%len(tenants)], countries[c/len(tenants)])
			}
		}
		for range 20 {
			c := rand.IntN(customers)
			w.Insert("orders", rand.IntN(1000), tenants[c%len(tenants)], c, rand.IntN(10_000), rand.IntN(5) > 0)
		}
		w.Delete("orders", rand.IntN(1000))
		return w.Commit("started")
	})
}
