package materialize_test

import (
	"fmt"
	"testing"
	"time"

	. "github.com/interlace-go/interlace/materialize"
)

// BenchmarkMerge reports the time to merge 1% into ten million rows, over that of a MERGE written by hand.
func BenchmarkMerge(b *testing.B) {
	const rows = "SELECT i AS id, i %% 1000 AS customer, (i + %[1]d) * 0.5::DOUBLE AS amount, 'status ' || (i + %[1]d) %% 7 AS status FROM %s t(i)"
	db, m := openDuckDB(b), Merge{Key: byID}
	ours, theirs := db.rig(b), db.rig(b)
	for _, r := range []*rig{ours, theirs} {
		r.write(Replace{}, fmt.Sprintf(rows, 0, "range(10000000)"))
	}
	var strategy, hand time.Duration
	for run := 1; b.Loop(); run++ {
		ours.exec("CREATE OR REPLACE TABLE delta AS " + fmt.Sprintf(rows, run, fmt.Sprintf("range(%d, 11000000, 110)", run)))
		ours.exec("CHECKPOINT")
		start := time.Now()
		ours.write(m, "SELECT * FROM delta")
		strategy += time.Since(start)
		ours.exec("CHECKPOINT")
		start = time.Now()
		theirs.exec("MERGE INTO " + theirs.table() + " t USING delta s ON t.id = s.id" +
			" WHEN MATCHED THEN UPDATE SET customer = s.customer, amount = s.amount, status = s.status WHEN NOT MATCHED THEN INSERT")
		hand += time.Since(start)
	}
	b.ReportMetric(strategy.Seconds()/hand.Seconds(), "x-hand")
	b.ReportMetric(hand.Seconds()/float64(b.N), "s-hand/op")
}
