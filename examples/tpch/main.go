// Command tpch builds the 22 TPC-H queries as models and compares each with its
// published answer. The models are written once, in the default dialect:
//
//	go run ./examples/tpch
//	go run ./examples/tpch -engine postgres -dsn postgres://user@localhost/db
//
// The engine is postgres, mysql or trino. Interlace copies the base tables there.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/mysql"
	"github.com/interlace-go/interlace/engine/postgres"
	"github.com/interlace-go/interlace/engine/trino"
)

type options struct {
	scale               float64
	engine, dsn, schema string
}

func main() {
	var o options
	flag.Float64Var(&o.scale, "scale", 0.1, "scale factor: answers are published for 0.01, 0.1 and 1")
	flag.StringVar(&o.engine, "engine", "", "postgres, mysql or trino (default: the embedded DuckDB)")
	flag.StringVar(&o.dsn, "dsn", "", "the server's address, as its driver spells it")
	flag.StringVar(&o.schema, "schema", fmt.Sprint("tpch_", time.Now().Unix()), "a new schema for the models, which is left on the server")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tpch:", err)
		os.Exit(1)
	}
}

func connect(ctx context.Context, o options) (engine.Engine, error) {
	switch {
	case o.dsn == "":
		return nil, errors.New("-engine needs -dsn")
	case o.engine == "postgres":
		return postgres.Open(ctx, postgres.Config{DSN: o.dsn})
	case o.engine == "mysql":
		return mysql.Open(ctx, mysql.Config{DSN: o.dsn})
	case o.engine == "trino":
		return trino.Open(ctx, trino.Config{DSN: o.dsn})
	}
	return nil, fmt.Errorf("-engine is %q: use postgres, mysql or trino", o.engine)
}

func run(ctx context.Context, o options, out io.Writer) error {
	var cfg interlace.Config
	if o.engine != "" || o.dsn != "" {
		server, err := connect(ctx, o)
		if err != nil {
			return err
		}
		defer server.Close()
		cfg.Engines = map[string]engine.Engine{o.engine: server}
	}
	wh, err := interlace.Open(ctx, cfg)
	if err != nil {
		return err
	}
	defer wh.Close()

	queries, err := generate(ctx, wh.DB(), o.scale)
	if err != nil {
		return err
	}
	reg := interlace.NewRegistry()
	if err := reg.Namespace(o.schema, nil).Register(models(queries, o.engine)...); err != nil {
		return err
	}
	result, err := wh.Build(ctx, reg)
	if err != nil {
		return err
	}
	var wrong []error
	for _, q := range queries {
		model := o.schema + "." + q.name
		if err := verify(ctx, wh, model, q.answer); err != nil {
			wrong = append(wrong, fmt.Errorf("%s: %w", q.name, err))
			continue
		}
		built, _ := result.Model(model)
		fmt.Fprintf(out, "%s  %4d rows  %8s  equal to the published answer\n", q.name, len(q.answer), built.Duration.Round(time.Millisecond))
	}
	return errors.Join(wrong...)
}
