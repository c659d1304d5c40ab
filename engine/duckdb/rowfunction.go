package duckdb

import (
	"context"
	"crypto/rand"
	"maps"
	"sync"

	"github.com/interlace-go/interlace/engine/duckdb/internal/chunk"
)

// A load reads its rows through a function, whose result type is fixed when it is
// registered. DuckDB never drops one, so loads of the same types share it. Like a
// table, it is lost on a rollback, and hidden from transactions that began before its commit.

// rowFunctions names functions by their encoders' signature. It is never changed, only replaced.
type rowFunctions map[string]string

func (f rowFunctions) with(signature, name string) rowFunctions {
	all := rowFunctions{signature: name}
	maps.Copy(all, f)
	return all
}

// rowFunction returns a function's quoted name. It registers one unless the transaction can see one that will do.
func (c *conn) rowFunction(ctx context.Context, e *chunk.Encoder) (name string, err error) {
	signature := e.Signature()
	err = c.use(ctx, func() error {
		if name = c.rowFunctions[signature]; name != "" {
			return nil
		}
		name = "interlace_rows_" + rand.Text()
		c.rowFunctions = c.rowFunctions.with(signature, name)
		return e.Register(c.raw, name)
	})
	return dialect.Quote(name), err
}

// committedFunctions are those that a transaction will see, if it begins after get.
type committedFunctions struct {
	mu    sync.Mutex
	names rowFunctions
}

func (c *committedFunctions) get() rowFunctions {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.names
}

func (c *committedFunctions) add(seen rowFunctions) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for signature, name := range seen {
		if c.names[signature] == "" {
			c.names = c.names.with(signature, name)
		}
	}
}
