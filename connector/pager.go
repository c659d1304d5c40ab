package connector

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/connector/internal/script"
	"github.com/interlace-go/interlace/internal/typed"
)

// pager streams a lib's pages, and asks for each only when the last has been taken.
type pager struct {
	*fetcher
	ctx     context.Context
	session *session
	// function gives the pages.
	function string
	args     starlark.StringDict
	schema   *arrow.Schema
	builder  typed.Builder

	cursor starlark.Value
	// cursors maps the hash of each cursor to the page that gave it.
	cursors     map[[sha256.Size]byte]int
	pages       int
	last        bool
	emptyResult string

	refs           atomic.Int64
	current, ahead arrow.RecordBatch
	err            error
}

// open starts the lib, and sees an async one's job through.
func (p *pager) open(in *interlace.Inputs) (err error) {
	p.function = "fetch"
	p.cursors = map[[sha256.Size]byte]int{}
	if p.session, err = p.connector.start(p.ctx, p.lib, toFetch, in.Env(), in.Log()); err != nil || !p.lib.fetch.async {
		return err
	}
	job, err := p.session.dict(p.ctx, "submit", p.args, false)
	if err != nil {
		return err
	}
	result, err := p.lib.fetch.poll.until(p.ctx, func(ctx context.Context) (*starlark.Dict, error) {
		return p.session.dict(ctx, "check", with(p.args, map[string]any{"job_ref": job}), true)
	})
	if err == nil {
		p.function, p.args = "fetch_result", with(p.args, map[string]any{"result_ref": result})
	}
	return err
}

// advance reads pages until one has rows, or there are no more.
func (p *pager) advance() error {
	for p.ahead == nil && !p.last {
		page := starlarkstruct.FromStringDict(starlark.String("page"), starlark.StringDict{"cursor": p.cursor, "size": starlark.MakeInt(p.lib.fetch.pageSize)})
		answer, err := p.session.dict(p.ctx, p.function, with(p.args, map[string]any{"page": page}), false)
		if err != nil {
			return err
		}
		p.pages++
		if err := p.take(answer); err != nil {
			return fmt.Errorf("%s: page %d: %w", p.lib.path, p.pages, err)
		}
	}
	return nil
}

func (p *pager) take(answer *starlark.Dict) error {
	// None is refused too: a response that lacks its list must not pass for an empty table.
	rows, ok := script.Member(answer, "rows").(starlark.Sequence)
	if !ok {
		return fmt.Errorf(`%s() must return "rows", a list of dicts`, p.function)
	}
	n, row := 0, make([]typed.Value, len(p.fields))
	for v := range starlark.Elements(rows) {
		n++
		if err := p.convert(v, row); err != nil {
			return fmt.Errorf("row %d: %s", n, p.session.Hide(err.Error()))
		}
		p.builder.Add(row)
	}
	if n > 0 {
		p.ahead = p.builder.Take()
	}
	p.cursor, p.emptyResult = script.Member(answer, "next"), script.Text(script.Member(answer, "empty_result"))
	p.last = p.cursor == starlark.None || p.cursor == starlark.String("")
	if p.cursor == starlark.False { // as from `more and token`
		return errors.New(`"next" is False: give None to stop`)
	}
	hash := sha256.Sum256([]byte(p.cursor.String()))
	if earlier, repeated := p.cursors[hash]; repeated {
		return fmt.Errorf(`"next" is the same as on page %d, so the fetch would never end: give None to stop, or add a count to a token that is meant to repeat`, earlier)
	}
	p.cursors[hash] = p.pages
	return nil
}

func (p *pager) convert(v starlark.Value, row []typed.Value) error {
	members, ok := v.(*starlark.Dict)
	if !ok {
		return fmt.Errorf("it is a %s, not a dict", v.Type())
	}
	for i, field := range p.Fields {
		value, err := script.ToGo(member(members, field.Source))
		if err == nil {
			row[i], err = p.fields[i].Type.Convert(value, typed.Loose)
		}
		if err != nil {
			return typed.Within(field.Source, err)
		}
	}
	return nil
}

// member finds a name as it is spelt, or else ignoring case, as SQL would.
func member(d *starlark.Dict, name string) starlark.Value {
	if v, found, err := d.Get(starlark.String(name)); found && err == nil {
		return v
	}
	for key, v := range d.Entries() {
		if strings.EqualFold(script.Text(key), name) {
			return v
		}
	}
	return starlark.None
}

func (p *pager) Next() bool {
	release(&p.current)
	if p.err == nil {
		p.err = p.advance()
	}
	if errors.Is(p.err, script.ErrAbort) {
		p.err = interlace.Skip(p.err.Error())
	}
	p.current, p.ahead = p.ahead, nil
	return p.current != nil
}

func (p *pager) Schema() *arrow.Schema          { return p.schema }
func (p *pager) RecordBatch() arrow.RecordBatch { return p.current }
func (p *pager) Record() arrow.RecordBatch      { return p.current }
func (p *pager) Err() error                     { return p.err }
func (p *pager) Retain()                        { p.refs.Add(1) }

func (p *pager) Release() {
	if p.refs.Add(-1) == 0 {
		release(&p.current)
		release(&p.ahead)
	}
}

func release(batch *arrow.RecordBatch) {
	if *batch != nil {
		(*batch).Release()
		*batch = nil
	}
}
