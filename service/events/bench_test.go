package events_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/events"
)

const (
	benchClients = 64
	benchEvent   = `{"id":12345,"name":"page_view","page":"https://example.com/pricing?plan=team","at":"2024-05-06T07:08:09Z"}`
)

func decodeOnly(w http.ResponseWriter, r *http.Request) {
	var v any
	if err := json.NewDecoder(r.Body).Decode(&v); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.WriteHeader(http.StatusAccepted)
}

func BenchmarkCollect(b *testing.B) {
	for _, size := range []int{1, 500} {
		route, body := "/collect/raw/hits", benchEvent
		if size > 1 {
			route, body = route+"/batch", "["+strings.Repeat(benchEvent+",", size-1)+benchEvent+"]"
		}
		b.Run(fmt.Sprintf("batch=%d/stored", size), func(b *testing.B) {
			load(b, newSite(b, interlace.Config{Path: filepath.Join(b.TempDir(), "w.duckdb")}, events.Options{}, hits(
				events.Field{Name: "name", Type: "VARCHAR"}, events.Field{Name: "page", Type: "VARCHAR"}, events.Field{Name: "at", Type: "TIMESTAMPTZ"},
			)), route, body, size)
		})
		b.Run(fmt.Sprintf("batch=%d/decoded", size), func(b *testing.B) { load(b, http.HandlerFunc(decodeOnly), route, body, size) })
	}
}

func load(b *testing.B, h http.Handler, route, body string, size int) {
	server := httptest.NewServer(h)
	defer server.Close()
	client := server.Client()
	client.Transport.(*http.Transport).MaxIdleConnsPerHost = benchClients
	var sent atomic.Int64
	var clients sync.WaitGroup
	b.ResetTimer()
	for range benchClients {
		clients.Go(func() {
			for sent.Add(1) <= int64(b.N) {
				if err := send(client, server.URL+route, body); err != nil {
					b.Error(err)
				}
			}
		})
	}
	clients.Wait()
	b.StopTimer()
	b.ReportMetric(float64(b.N*size)/b.Elapsed().Seconds(), "events/s")
}

// BenchmarkEmptyEvents posts the largest batch that is allowed, of the smallest events.
func BenchmarkEmptyEvents(b *testing.B) {
	body := "[" + strings.Repeat("{},", 10<<20/3-1) + "{}]"
	for _, field := range []string{"seen_at", "received_at"} {
		b.Run(field, func(b *testing.B) {
			s := newSite(b, interlace.Config{}, events.Options{}, events.Model("raw.hits", events.Field{Name: field, Type: "TIMESTAMP"}))
			b.ReportAllocs()
			for b.Loop() {
				s.post("raw/hits/batch", body, http.StatusAccepted)
			}
		})
	}
}
