package parse

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"sync"
)

// Serializer gets parse trees from DuckDB. A query costs more than the parse
// within it, so the texts of callers who wait at the same time share one.
type Serializer struct {
	DB *sql.DB

	mu      sync.Mutex
	queue   []*request
	running int
}

type request struct {
	text string
	tree []byte
	err  error
	done chan struct{}
}

// maxBatch keeps a batch short enough for its callers to work while the next is parsed.
const maxBatch = 32

func (s *Serializer) serialize(ctx context.Context, text string) ([]byte, error) {
	r := &request{text: text, done: make(chan struct{})}
	s.mu.Lock()
	if s.queue = append(s.queue, r); s.running < runtime.GOMAXPROCS(0) {
		s.running++
		go s.drain()
	}
	s.mu.Unlock()
	select {
	case <-r.done:
		return r.tree, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Serializer) drain() {
	for {
		s.mu.Lock()
		n := min(len(s.queue), maxBatch)
		batch := s.queue[:n]
		if s.queue = s.queue[n:]; n == 0 {
			s.queue = nil
			s.running--
		}
		s.mu.Unlock()
		if n == 0 {
			return
		}
		err := s.query(batch)
		for _, r := range batch {
			if r.err = err; err != nil && n > 1 { // so that only the text at fault fails
				r.err = s.query([]*request{r})
			}
			close(r.done)
		}
	}
}

// query belongs to no one caller, so no caller's context can end it.
func (s *Serializer) query(batch []*request) (err error) {
	texts := make([]string, len(batch))
	for i, r := range batch {
		texts[i] = r.text
	}
	rows, err := s.DB.QueryContext(context.Background(), `SELECT i, CAST(system.main.json_serialize_sql(t, skip_null := true, skip_empty := true) AS VARCHAR)
		FROM (SELECT unnest(CAST($1 AS VARCHAR[])) AS t, unnest(system.main.range($2)) AS i)`, texts, int64(len(texts)))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		var i int
		var tree []byte
		if err := rows.Scan(&i, &tree); err != nil {
			return err
		}
		batch[i].tree = tree
	}
	return rows.Err()
}
