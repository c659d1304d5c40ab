package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/mysql"
	"github.com/interlace-go/interlace/engine/postgres"
	"github.com/interlace-go/interlace/engine/trino"
	"github.com/interlace-go/interlace/materialize"
)

// pinnedServer is how a merge is written by hand on one server. In its SQL, ~ is a schema.
type pinnedServer struct {
	name, variable string
	open           func(ctx context.Context, dsn string) (engine.Engine, error)
	// key follows the type of the hand-written table's id. analyze, if set, comes before a table's name.
	key, analyze, merge string
}

const standardMerge = `MERGE INTO ~.by_hand AS t USING ~.batch AS b ON t.id = b.id
	WHEN MATCHED THEN UPDATE SET n = b.n, amount = b.amount, name = b.name
	WHEN NOT MATCHED THEN INSERT VALUES (b.id, b.n, b.amount, b.name)`

var pinnedServers = []pinnedServer{
	{"PostgreSQL", "INTERLACE_TEST_POSTGRES", func(ctx context.Context, dsn string) (engine.Engine, error) {
		return postgres.Open(ctx, postgres.Config{DSN: dsn})
	}, "PRIMARY KEY", "ANALYZE", standardMerge},
	{"MySQL or MariaDB", "INTERLACE_TEST_MYSQL", func(ctx context.Context, dsn string) (engine.Engine, error) {
		return mysql.Open(ctx, mysql.Config{DSN: dsn})
	}, "PRIMARY KEY", "ANALYZE TABLE", `INSERT INTO ~.by_hand SELECT * FROM ~.batch AS b ON DUPLICATE KEY UPDATE n = b.n, amount = b.amount, name = b.name`},
	{"Trino", "INTERLACE_TEST_TRINO", func(ctx context.Context, dsn string) (engine.Engine, error) {
		return trino.Open(ctx, trino.Config{DSN: dsn})
	}, "", "", standardMerge},
}

// pinned times, on each server that the environment names, a refresh that changes 1% of a table's rows, half of them new.
func pinned(ctx context.Context, _ string) error {
	for _, server := range pinnedServers {
		dsn := os.Getenv(server.variable)
		if dsn == "" {
			continue
		}
		db, err := server.open(ctx, dsn)
		if err == nil {
			err = errors.Join(server.measure(ctx, db), db.Close())
		}
		if err != nil {
			return fmt.Errorf("%s: %w", server.name, err)
		}
	}
	return nil
}

func (p pinnedServer) measure(ctx context.Context, db engine.Engine) (err error) {
	rows, schema := max(scaled(2_000_000), 1000), "bench_"+strings.ToLower(rand.Text()[:8])
	run := func(statements ...string) func() error {
		return func() error {
			for _, statement := range statements {
				if _, err := db.Exec(ctx, strings.ReplaceAll(statement, "~", schema)); err != nil {
					return err
				}
			}
			return nil
		}
	}
	analyze := func(table string) func() error {
		if p.analyze == "" {
			return run()
		}
		return run(p.analyze + " " + table)
	}
	defer func() {
		for _, name := range []string{"~", "interlace__~"} {
			if !db.Dialect().SchemasCascade {
				name += " CASCADE"
			}
			err = errors.Join(err, run("DROP SCHEMA IF EXISTS "+name)())
		}
	}()
	const columns = "n integer, amount decimal(12, 2), name varchar(20))"
	batch := func(queries ...string) func() error {
		return run("DROP TABLE IF EXISTS ~.batch", "CREATE TABLE ~.batch (id bigint, "+columns, "INSERT INTO ~.batch "+strings.Join(queries, " UNION ALL "))
	}
	return withWarehouse(ctx, interlace.Config{Engines: map[string]engine.Engine{"far": db}}, func(wh *interlace.Warehouse) error {
		reg, s := interlace.NewRegistry(), samples{}
		err := steps(
			run("CREATE SCHEMA ~", "CREATE TABLE ~.digits (d integer)", "INSERT INTO ~.digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)"),
			batch(portableRows(0, rows, 1, 0)),
			run("CREATE TABLE ~.by_hand (id bigint "+p.key+", "+columns, "INSERT INTO ~.by_hand SELECT * FROM ~.batch"),
			analyze("~.by_hand"),
			func() error {
				return reg.Register(interlace.Model{Name: schema + ".merged", Engine: "far", SQL: "SELECT * FROM " + schema + ".batch", Materialize: materialize.Merge{Key: []string{"id"}}})
			},
			func() error { return apply(ctx, wh, reg, interlace.PlanOptions{}, 1) })
		// The first round does not count: it may index the table.
		for round := 0; round <= *rounds && err == nil; round++ {
			if round == 1 {
				clear(s)
			}
			err = steps(
				batch(portableRows(round, rows/200, 200, round+1), portableRows(rows+round*rows/200, rows/200, 1, 0)),
				analyze("~.batch"),
				func() error { return s.time("hand", run(p.merge)) },
				func() error {
					return s.time("model", func() error { return apply(ctx, wh, reg, interlace.PlanOptions{Refresh: true}, 1) })
				})
		}
		if err == nil {
			reportTimes(fmt.Sprintf("Merge of 1%% into %d rows, pinned to %s; against a hand-written statement", rows, p.name), s.median("model"), s.median("hand"), 2)
		}
		return err
	})
}

// portableRows returns a query, for any of the servers, of count rows whose ids go up in steps.
func portableRows(first, count, step, salt int) string {
	number, from := "0", []string{}
	for place := 1; place < count; place *= 10 {
		alias := fmt.Sprint("d", place)
		number += fmt.Sprintf(" + %s.d * %d", alias, place)
		from = append(from, fmt.Sprintf("(SELECT d FROM ~.digits WHERE d * %d < %d) AS %s", place, count, alias))
	}
	return fmt.Sprintf("SELECT %d + i * %d, (i + %d) %% 1000, i * 0.25, 'some name' FROM (SELECT %s AS i FROM %s) AS numbers WHERE i < %d",
		first, step, salt, number, strings.Join(from, " CROSS JOIN "), count)
}
