package main

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/interlace-go/interlace"
)

// query is one of the benchmark's, with the rows that it must give.
type query struct {
	name, sql string
	answer    [][]string
}

// generate fills a schema with the base tables, and returns the queries.
func generate(ctx context.Context, db *sql.DB, scale float64) ([]query, error) {
	rows, err := db.QueryContext(ctx, `
		SELECT printf('q%02d', query_nr), query, answer
		FROM tpch_queries() JOIN tpch_answers() USING (query_nr)
		WHERE scale_factor = ? ORDER BY query_nr`, scale)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var queries []query
	for rows.Next() {
		var q query
		var answer string
		if err := rows.Scan(&q.name, &q.sql, &answer); err != nil {
			return nil, err
		}
		_, body, _ := strings.Cut(answer, "\n") // the first line names the columns
		for line := range strings.Lines(body) {
			q.answer = append(q.answer, strings.Split(strings.TrimSuffix(line, "\n"), "|"))
		}
		queries = append(queries, q)
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	if len(queries) == 0 {
		return nil, fmt.Errorf("no answers are published for scale %g: use 0.01, 0.1 or 1", scale)
	}
	_, err = db.ExecContext(ctx, fmt.Sprintf("CREATE SCHEMA generated; CALL dbgen(sf = %g, schema = 'generated')", scale))
	return queries, err
}

// keys lists each base table with the columns that the queries look rows up by.
var keys = map[string][]string{
	"region":   {"r_regionkey"},
	"nation":   {"n_nationkey"},
	"supplier": {"s_suppkey", "s_nationkey"},
	"customer": {"c_custkey", "c_nationkey"},
	"part":     {"p_partkey"},
	"partsupp": {"ps_partkey, ps_suppkey", "ps_suppkey"},
	"orders":   {"o_orderkey", "o_custkey"},
	"lineitem": {"l_orderkey", "l_partkey, l_suppkey"},
}

// models returns the base tables and the queries, all pinned to the engine.
func models(queries []query, engine string) []interlace.Model {
	var all []interlace.Model
	for table, indexes := range keys {
		base := interlace.Model{Name: table, SQL: "SELECT * FROM generated." + table}
		if engine != "" {
			// Reading a model on another engine makes Interlace copy it over.
			local := base
			local.Name = "local_" + table
			base.SQL, base.Engine, base.Hooks = "SELECT * FROM "+local.Name, engine, indexing(engine, indexes)
			all = append(all, local)
		}
		all = append(all, base)
	}
	for _, q := range queries {
		all = append(all, interlace.Model{Name: q.name, SQL: q.sql, Engine: engine})
	}
	return all
}

// indexing returns the hook that spares a row store a full scan for each row
// of a correlated subquery.
func indexing(engine string, indexes []string) []interlace.Hook {
	create, analyse := "CREATE INDEX ON %s (%s)", "ANALYZE "
	switch engine {
	case "trino":
		return nil
	case "mysql":
		create, analyse = "ALTER TABLE %s ADD INDEX (%s)", "ANALYZE TABLE "
	}
	return []interlace.Hook{{Name: "index", Version: "1", Func: func(ctx context.Context, hc *interlace.HookContext) error {
		table := hc.Tx.Dialect().Table(hc.Target)
		for _, columns := range indexes {
			if _, err := hc.Tx.Exec(ctx, fmt.Sprintf(create, table, columns)); err != nil {
				return err
			}
		}
		_, err := hc.Tx.Exec(ctx, analyse+table)
		return err
	}}}
}
