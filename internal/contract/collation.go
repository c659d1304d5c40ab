package contract

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/fingerprint"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/store"
)

// lookalikes differ only in ways that some collation ignores: case, an accent, its encoding, width, a space or a zero.
var lookalikes = []string{"a1", "A1", "\u00e11", "a\u03011", "\uff411", "a1 ", "a-1", "a01"}

// maxProbed bounds the memory of a host whose tables come and go.
const maxProbed = 20_000

// collations holds what WithCollations has found, by the table's ID.
type collations struct {
	mu     sync.Mutex
	probed map[string]probed
}

type probed struct {
	version      string
	plain, typed []engine.Column
}

// WithCollations returns a table's columns, with a collation of its own in the type of each in which different
// texts can be equal. lasting says that writes keep the table, so that its other versions have the same ones.
func (t *Types) WithCollations(ctx context.Context, s engine.Session, table *state.Table, lasting bool) ([]engine.Column, error) {
	c := &t.collations
	c.mu.Lock()
	known, ok := c.probed[table.ID]
	c.mu.Unlock()
	if ok && (lasting || known.version == table.Version) && slices.Equal(known.plain, table.Columns) {
		return known.typed, nil
	}
	typed, err := probeCollations(ctx, s, table)
	if err != nil {
		return nil, fmt.Errorf("test the collations of %s: %w", table.Model, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.probed == nil || len(c.probed) >= maxProbed {
		c.probed = map[string]probed{}
	}
	c.probed[table.ID] = probed{table.Version, table.Columns, typed}
	return typed, nil
}

// probeCollations asks how texts compare in each column, since engines do not describe that.
func probeCollations(ctx context.Context, s engine.Session, t *state.Table) ([]engine.Column, error) {
	d := s.Dialect()
	columns := slices.Clone(t.Columns)
	var texts []*engine.Column
	var names, counts, values []string
	for i, c := range columns {
		if d.ParseType(c.Type).Kind == engine.KindText {
			texts = append(texts, &columns[i])
			names = append(names, d.Quote(c.Name))
			counts = append(counts, "count(DISTINCT "+d.Quote(c.Name)+")")
		}
	}
	if texts == nil {
		return columns, nil
	}
	for _, text := range lookalikes {
		literal, err := d.SQL.Literal(text)
		if err != nil {
			return nil, err
		}
		values = append(values, "("+literal+")")
	}
	query := fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s WHERE FALSE UNION ALL SELECT %s FROM (VALUES %s) AS _lookalikes (v)) AS _texts",
		strings.Join(counts, ", "), strings.Join(names, ", "), d.Table(t.Name), strings.Join(slices.Repeat([]string{"v"}, len(texts)), ", "), strings.Join(values, ", "))
	distinct := make([]any, len(texts))
	for i := range distinct {
		distinct[i] = new(int)
	}
	if err := store.QueryRow(ctx, s, query, nil, distinct...); err != nil {
		return nil, err
	}
	for i, c := range texts {
		if *distinct[i].(*int) < len(lookalikes) {
			c.Type += " COLLATE " + fingerprint.Strings(t.ID, c.Name)
		}
	}
	return columns, nil
}
