package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/typed"
	"github.com/interlace-go/interlace/materialize"
)

// The keys of a table's state, which are part of the stored format: the head's
// ID, the last batch that the table has, and the columns that identify its rows.
const (
	stateSource = "source_id"
	stateBatch  = "source_batch"
	stateKey    = "source_key"
)

// mirror is the strategy that applies a table's buffered changes.
type mirror struct {
	feed  *feed
	table string
}

func (m mirror) Feed() model.Feed { return m.feed }

func (m mirror) Settings() (materialize.Settings, error) {
	return materialize.Settings{Kind: "source", Values: map[string]string{"source": m.feed.name, "table": m.table}}, nil
}

// Traits claims no history, since the source can give every row again.
func (mirror) Traits() materialize.Traits {
	return materialize.Traits{History: materialize.History{None: true}, Captures: true, Contained: true}
}

// firstNeeded returns the first batch that a table with this state lacks.
func (h head) firstNeeded(table string, state materialize.State) int64 {
	reset := h.Tables[table].Reset
	has, err := strconv.ParseInt(state[stateBatch], 10, 64)
	if err != nil || state[stateSource] != h.ID {
		return reset
	}
	return max(has+1, reset)
}

func (m mirror) cut(run string) (head, error) {
	found, ok := m.feed.cuts.Load(run)
	if !ok {
		return head{}, errors.New("only prod reads a source: build the model there first, and a sandbox will share its rows")
	}
	c := found.(*cut)
	if _, ok := c.head.Tables[m.table]; c.err == nil && !ok {
		return head{}, fmt.Errorf("source %s has no table %s, only [%s]", m.feed.name, m.table, strings.Join(slices.Sorted(maps.Keys(c.head.Tables)), ", "))
	}
	return c.head, c.err
}

// Due is true if there is a fault too, so that the write reports it.
func (m mirror) Due(run materialize.Run, state materialize.State) (bool, error) {
	h, err := m.cut(run.ID)
	return run.Env == model.Prod && (err != nil || h.firstNeeded(m.table, state) <= h.Tables[m.table].Last), nil
}

// columns is the model's function. It gives no rows: it tells the executor the
// columns, so that a change of them makes a new table and new views.
func (m mirror) columns(_ context.Context, in *interlace.Inputs) (array.RecordReader, error) {
	h, err := m.cut((*hidden.In(in)).Run)
	if err != nil {
		return nil, err
	}
	var fields []typed.Field
	for _, c := range h.Tables[m.table].Columns {
		t, err := typed.Parse(c.Type)
		if err != nil {
			return nil, err
		}
		fields = append(fields, typed.Field{Name: c.Name, Type: t})
	}
	return array.NewRecordReader(typed.Schema(fields), nil)
}

func (m mirror) Write(ctx context.Context, b *materialize.Build) (materialize.Outcome, error) {
	h, err := m.cut(b.ID)
	if err != nil {
		return materialize.Outcome{}, err
	}
	s, first := h.Tables[m.table], h.firstNeeded(m.table, b.State)
	if first > s.Last {
		return b.Written(), nil
	}
	a, err := newApplier(ctx, b, s, first == s.Reset)
	if err == nil {
		err = each(ctx, b.Tx, m.feed.name, m.table, s, first, func(c change) error { return a.add(ctx, c) })
	}
	if err == nil {
		err = a.flush(ctx)
	}
	b.State[stateSource] = h.ID
	b.State[stateBatch] = strconv.FormatInt(s.Last, 10)
	return b.Written(), err
}
