//go:build unix

package duckdb_test

import (
	"context"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/relation"
)

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	noError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkPassThrough also reports CPU time, as a multiple of the SQL copy's.
func BenchmarkPassThrough(b *testing.B) {
	e := openEngine(b, duckdb.Config{})
	execAll(b, e, `CREATE TABLE source AS SELECT i AS id, i * 0.25::DOUBLE AS amount, 'name ' || i % 5000 AS note,
		TIMESTAMPTZ '2024-01-01' + to_seconds(i) AS placed FROM range(5000000) t(i)`)
	type order struct {
		ID     int64
		Amount float64
		Note   string
		Placed time.Time
	}
	read := func(ctx context.Context) (array.RecordReader, error) { return e.Read(ctx, `FROM source`) }
	load := func(rows array.RecordReader, err error) {
		noError(b, err)
		defer rows.Release()
		_, err = e.Load(b.Context(), engine.Name{Table: "copy"}, rows)
		noError(b, err)
	}
	var sql time.Duration
	for _, path := range []struct {
		name string
		copy func()
	}{
		{"sql", func() { execAll(b, e, `CREATE TABLE copy AS FROM source`) }},
		{"arrow", func() { load(read(b.Context())) }},
		{"structs", func() { load(relation.FromSeq(relation.Rows[order](b.Context(), relation.New("source", read)))) }},
	} {
		b.Run(path.name, func(b *testing.B) {
			start := cpuTime(b)
			for b.Loop() {
				path.copy()
				execAll(b, e, `DROP TABLE copy`)
			}
			used := (cpuTime(b) - start) / time.Duration(b.N)
			b.ReportMetric(float64(used.Milliseconds()), "cpu-ms/op")
			if path.name == "sql" {
				sql = used
			} else if sql > 0 {
				b.ReportMetric(float64(used)/float64(sql), "cpu/sql")
			}
		})
	}
}
