package console

import (
	"context"
	"errors"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/relation"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/sample"
)

// mayRead reports whether the user may read the rows of a model that they can see.
func (r *request) mayRead(model string) (bool, error) {
	if r.saved[names.Key(model)] == nil && r.Rows != nil && r.Rows(model) {
		return true, nil
	}
	if r.opts.Governor == nil {
		return false, nil
	}
	err := r.opts.Governor.MayRead(r.ctx, r.User, model)
	if errors.Is(err, govern.ErrForbidden) {
		return false, nil
	}
	return err == nil, err
}

func (r *request) rows() (any, error) {
	m, err := r.subject()
	if err != nil {
		return nil, err
	}
	if allowed, err := r.mayRead(m.Name); err != nil {
		return nil, err
	} else if !allowed {
		return nil, fault.New(govern.ErrForbidden, "%s may not read the rows of %s", r.User, m.Name)
	}
	rows, err := sample.Read(r.ctx, r.opts.QueryTimeout, func(ctx context.Context) (*relation.Relation, error) {
		return r.wh.Read(ctx, r.sched.Env(), m.Name)
	})
	switch {
	case errors.Is(err, interlace.ErrNotFound):
		return nil, notFound("%s has no table: it has not been built yet, or it stores no rows here", m.Name)
	case errors.Is(err, interlace.ErrInvalid): // a view's error can be of a model that it reads
		return nil, invalid("%s", r.text(m.Name, err.Error()))
	}
	return rows, err
}

func preview(r *request, d govern.Definition) (any, error) {
	return r.opts.Governor.Preview(r.ctx, r.User, d)
}
