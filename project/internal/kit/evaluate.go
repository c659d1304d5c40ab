package kit

import (
	"context"

	"github.com/interlace-go/interlace/engine/duckdb"
)

// evaluator has DuckDB work out constant expressions. Few projects have any, so
// its database, an empty one, is opened on first use.
type evaluator struct {
	db    *duckdb.Engine
	known map[string]string
}

// Evaluate returns the value of an expression that reads no table or file, as text.
func (p *Project) Evaluate(expression string) (string, error) {
	e := &p.evaluator
	if text, ok := e.known[expression]; ok {
		return text, nil
	}
	ctx := context.Background()
	if e.db == nil {
		db, err := duckdb.Open(ctx, duckdb.Config{Settings: map[string]string{"enable_external_access": "false", "threads": "1"}})
		if err != nil {
			return "", err
		}
		*e = evaluator{db: db, known: map[string]string{}}
	}
	var text string
	if err := e.db.DB().QueryRowContext(ctx, "SELECT CAST(("+expression+"\n) AS VARCHAR)").Scan(&text); err != nil {
		return "", err
	}
	e.known[expression] = text
	return text, nil
}

// Close frees what the load has opened.
func (p *Project) Close() error {
	if p.evaluator.db == nil {
		return nil
	}
	return p.evaluator.db.Close()
}
