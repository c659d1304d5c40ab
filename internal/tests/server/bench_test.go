package server

import (
	"fmt"
	"testing"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
)

// BenchmarkCopy copies rows of four columns from DuckDB to each server and back.
func BenchmarkCopy(b *testing.B) {
	const rows = 200_000
	query := fmt.Sprintf(`SELECT range AS id, 'name ' || range AS name, (range / 100)::DECIMAL(12,2) AS amount,
		TIMESTAMP '2024-01-01' + to_seconds(range) AS seen FROM range(%d)`, rows)
	for _, s := range testserver.All {
		b.Run(s.Name, func(b *testing.B) {
			duck, server, schema := openDuckDB(b), s.Open(b), s.Schema(b)
			exec(b, duck, "CREATE SCHEMA "+schema)
			exec(b, server, "CREATE SCHEMA "+schema)
			tables := 0
			run := func(from engine.Engine, query string, to engine.Engine) func(*testing.B) {
				return func(b *testing.B) {
					for b.Loop() {
						tables++
						must(b, copyRows(b, from, query, to, engine.Name{Schema: schema, Table: fmt.Sprint("t", tables)}))
					}
					b.ReportMetric(rows*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
				}
			}
			b.Run("in", run(duck, query, server))
			b.Run("out", run(server, "SELECT * FROM "+schema+".t1", duck))
		})
	}
}
