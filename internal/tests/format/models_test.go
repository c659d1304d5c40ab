package format

import (
	"context"
	"errors"
	"fmt"
	"testing/fstest"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	m "github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/push"
	"github.com/interlace-go/interlace/relation"
	"github.com/interlace-go/interlace/service/events"
)

// The stored warehouses were built from these definitions. An edit to one that
// makes the test pass again hides a rebuild that every user would get.

func models(sink push.Sink) []interlace.Model {
	const all = `SELECT id, ts, customer, amount FROM raw`
	id := []string{"id"}
	return []interlace.Model{
		{
			Name: "raw", SQL: `SELECT * FROM sales`, Probe: `SELECT sum(amount) FROM sales`, Description: "As sold", Tags: []string{"source"},
			Columns: []interlace.Column{{Name: "id", Type: "BIGINT", Description: "The day"}},
			Checks:  []check.Check{check.PrimaryKey("id"), check.Rule("row_count_change", 50)},
			Hooks:   []interlace.Hook{{Name: "log", SQL: `INSERT INTO loads SELECT count(*) FROM {{this}}`}},
		},
		{Name: "s.view", SQL: all, Materialize: m.View{}},
		{Name: "s.ephemeral", SQL: all, Materialize: m.Ephemeral{}},
		{Name: "s.replace", SQL: `SELECT id, twice(amount) AS a, shout(customer) AS c FROM s.ephemeral`, Schedule: interlace.Schedule{Cron: "0 3 * * *"}},
		{Name: "s.append", SQL: `SELECT count(*) AS id FROM raw`, Materialize: m.Append{}},
		{Name: "s.merge", SQL: all, Materialize: m.Merge{Key: id}},
		{Name: "s.delta", SQL: `SELECT id, amount FROM s.merge`, Materialize: m.Merge{Key: id}, Delta: true},
		{Name: "s.full_merge", SQL: all, Materialize: m.FullMerge{Key: id}},
		{Name: "s.hash_merge", SQL: all, Materialize: m.HashMerge{Key: id}},
		{Name: "s.delete_insert", SQL: all, Materialize: m.DeleteInsert{Key: id}},
		{Name: "s.tracked", SQL: all, Materialize: m.Tracked{Key: []string{"customer"}}},
		{Name: "s.scd", SQL: all, Materialize: m.SCD{Key: id}},
		{Name: "s.numbered", SQL: all, Materialize: m.SCD{Key: id, Numbered: true}},
		{Name: "s.windowed", SQL: all, Materialize: m.Windowed{Column: "ts"}},
		{Name: "s.cursor", SQL: all, Materialize: m.Cursor{Column: "ts", Grain: m.GrainDay, Inputs: map[string]string{"raw": "ts"}}},
		{Name: "s.watermark", SQL: all + ` WHERE id > CAST(@@@incr_last_value AS BIGINT)`, Materialize: m.Watermark{Column: "id", Initial: "0", Strategy: m.Append{}}},
		{Name: "s.custom", SQL: all, Materialize: counting{}},
		{Name: "s.go", Func: newer, Version: fingerprint.Source("package p // newer"), Pure: true, DependsOn: []string{"raw"}, Cursor: "id", Materialize: m.Append{}},
		{Name: "out.external", SQL: all, Materialize: m.External{Table: engine.Name{Table: "delivered"}, Strategy: m.Merge{Key: id}}},
		{Name: "out.pushed", SQL: `SELECT id, amount FROM raw`, Materialize: m.Merge{Key: id}, Push: &push.Config{Sink: sink}},
		events.Model("web.clicks", events.Field{Name: "page", Type: "VARCHAR", NotNull: true}, events.Field{Name: "received_at", Type: "TIMESTAMP"}),
	}
}

const statement = `INSERT INTO stated SELECT count(*) FROM raw`

func (duckDB) register(reg *interlace.Registry) error {
	return errors.Join(reg.DefineFunction(shout), reg.Register(
		interlace.Model{Name: "out.file", SQL: `SELECT id, ts, customer, amount FROM raw`, Materialize: m.File{Path: "sales.csv"}},
		interlace.Model{Name: "out.statement", SQL: statement, Materialize: m.Statement{}},
	))
}

func (postgreSQL) register(reg *interlace.Registry) error {
	return errors.Join(reg.DefineMacros(`CREATE MACRO shout(s) AS replace(s, 'bob', 'bob!');`), reg.Register(
		interlace.Model{Name: "out.statement", SQL: statement, Dialect: "postgres", Materialize: m.Statement{}},
	))
}

const macros = `CREATE MACRO twice(x) AS x * 2;`

var shout = interlace.Function{Name: "shout", Version: "1", Func: func(s string) string { return s + "!" }}

var (
	tenantParams = interlace.Params{"tenant": "ann", "since": day(1), "ids": []int64{1, 2, 3, 4}, "rate": 1.5}
	tenantModel  = interlace.Model{
		Name: "shop.sales", Materialize: m.Merge{Key: []string{"id"}},
		SQL: `SELECT id, amount * $rate AS amount FROM raw WHERE customer = $tenant AND ts >= $since AND list_contains($ids, id)`,
	}
)

// files has a model in each spelling, since how they are read decides their fingerprints.
var files = fstest.MapFS{
	"seeds/regions.csv":       {Data: []byte("customer,region\nann,north\nbob,south\n")},
	"models/f/from_yaml.sql":  {Data: []byte("/* interlace: {strategy: merge, key: id} */\nSELECT id, amount FROM raw")},
	"models/f/from_block.sql": {Data: []byte("MODEL (materialized incremental, incremental_strategy merge, unique_key [id]);\nSELECT id, amount FROM raw")},
	"models/f/from_lines.sql": {Data: []byte("-- @kind: merge\n-- @unique_key: id\nSELECT id, region FROM raw JOIN regions USING (customer)")},
	"models/f/fetched.sql":    {Data: []byte("-- @kind: append\n-- @fetch\n-- @incremental: n\n-- @incremental_initial: 0\nSELECT n::BIGINT AS n FROM counter()")},
	"lib/counter.star":        {Data: []byte("def fetch(last_value):\n    return {'rows': [{'n': int(last_value) + 1}]}\n")},
}

// label is the model that is edited, for generations and a sandbox.
func label(text string) interlace.Model {
	return interlace.Model{Name: "label", SQL: `SELECT $text AS text`, Params: interlace.Params{"text": text}}
}

// newer gives the sales beyond its cursor.
func newer(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
	type sale struct{ ID int64 }
	last, _, err := interlace.Cursor[int64](in)
	if err != nil {
		return nil, err
	}
	var rows []sale
	for s, err := range relation.Rows[sale](ctx, in.Relation("raw")) {
		if err != nil {
			return nil, err
		}
		if s.ID > last {
			rows = append(rows, s)
		}
	}
	return relation.FromSlice(rows)
}

// counting counts its writes twice over: in its state, and in a companion table.
type counting struct{}

func (counting) Settings() (m.Settings, error) { return m.Settings{Kind: "counting"}, nil }

func (counting) Write(ctx context.Context, b *m.Build) (m.Outcome, error) {
	b.State["writes"] += "+"
	d := b.Tx.Dialect()
	companion := d.Table(b.Companion("writes"))
	for _, sql := range []string{
		`CREATE TABLE IF NOT EXISTS ` + companion + ` (n INTEGER)`,
		`INSERT INTO ` + companion + ` VALUES (1)`,
		`CREATE TABLE IF NOT EXISTS ` + d.Table(b.Target) + ` (state INTEGER, companion BIGINT)`,
		`DELETE FROM ` + d.Table(b.Target),
		fmt.Sprintf(`INSERT INTO %s SELECT %d, count(*) FROM %s`, d.Table(b.Target), len(b.State["writes"]), companion),
	} {
		if _, err := b.Tx.Exec(ctx, sql); err != nil {
			return m.Outcome{}, err
		}
	}
	return m.Outcome{}, nil
}

func day(n int) time.Time { return time.Date(2025, 1, n, 12, 0, 0, 0, time.UTC) }
