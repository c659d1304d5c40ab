package main

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/materialize"
)

func rowsSQL(from, to, step, salt int) string {
	return fmt.Sprintf(`SELECT i AS id, CAST(hash(i + %d) %% 100000 AS INT) AS n, i * 0.25::DOUBLE AS amount, 'name ' || (i %% 5000) AS name,
  TIMESTAMP '2024-01-01' + to_seconds(i) AS ts FROM range(%d, %d, %d) t(i)`, salt, from, to, step)
}

func execute(ctx context.Context, db *sql.DB, statement string) func() error {
	return func() error { _, err := db.ExecContext(ctx, statement); return err }
}

// merge times a refresh that changes 1% of a table's rows, half of them new. The
// hand-written form runs the same two checks.
func merge(ctx context.Context, _ string) error {
	rows := max(scaled(10_000_000), 1000)
	return withWarehouse(ctx, interlace.Config{}, func(wh *interlace.Warehouse) error {
		reg, s, db := interlace.NewRegistry(), samples{}, wh.DB()
		err := steps(
			execute(ctx, db, "CREATE TABLE batch AS "+rowsSQL(0, rows, 1, 0)),
			execute(ctx, db, "CREATE TABLE by_hand AS FROM batch"),
			func() error {
				return reg.Register(interlace.Model{Name: "merged", SQL: "FROM batch", Materialize: materialize.Merge{Key: []string{"id"}},
					Checks: []check.Check{check.NotNull("id"), check.Range("n", 0, nil)}})
			},
			func() error { return apply(ctx, wh, reg, interlace.PlanOptions{}, 1) })
		for round := 1; round <= 2**rounds && err == nil; round++ {
			added := rows + round*rows/200
			err = steps(
				execute(ctx, db, "CREATE OR REPLACE TABLE batch AS "+rowsSQL(round, rows, 200, round)+" UNION ALL "+rowsSQL(added, added+rows/200, 1, 0)),
				execute(ctx, db, "CHECKPOINT"),
				func() error {
					return s.time("hand", execute(ctx, db, `BEGIN;
						MERGE INTO by_hand USING batch USING (id) WHEN MATCHED THEN UPDATE SET n = batch.n, amount = batch.amount, name = batch.name, ts = batch.ts WHEN NOT MATCHED THEN INSERT;
						SELECT count(*) FROM by_hand WHERE id IS NULL; SELECT count(*) FROM by_hand WHERE n < 0; COMMIT`))
				},
				execute(ctx, db, "CHECKPOINT"),
				func() error {
					return s.time("model", func() error { return apply(ctx, wh, reg, interlace.PlanOptions{Refresh: true}, 1) })
				})
		}
		if err == nil {
			reportTimes(fmt.Sprintf("Merge of 1%% into %d rows, with two checks; against a hand-written MERGE", rows), s.median("model"), s.median("hand"), 1.3)
		}
		return err
	})
}
