package console

import (
	"context"
	"errors"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/names"
	"github.com/interlace-go/interlace/service/internal/sample"
)

// hostAllows reports whether Access.Rows opens all of a model's rows to the user.
func (r *request) hostAllows(model string) bool {
	return r.saved[names.Key(model)] == nil && r.Rows != nil && r.Rows(model)
}

// mayRead reports whether the user may read rows of a model that they can see.
func (r *request) mayRead(m *interlace.Model) (bool, error) {
	switch output := materialize.TraitsOf(m.Materialize).Output; {
	case output != materialize.OutputTable && output != materialize.OutputView:
		return false, nil
	case r.hostAllows(m.Name):
		return true, nil
	case r.opts.Governor == nil:
		return false, nil
	}
	err := r.opts.Governor.MayRead(r.ctx, r.User, m.Name)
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
	if allowed, err := r.mayRead(m); err != nil {
		return nil, err
	} else if !allowed {
		return nil, fault.New(govern.ErrForbidden, "%s may not read the rows of %s, or it stores none", r.User, m.Name)
	}
	rows, err := r.sample(m.Name)
	switch {
	case errors.Is(err, interlace.ErrNotFound):
		return nil, invalid("%s has no rows yet: it must be run first", m.Name)
	case errors.Is(err, interlace.ErrInvalid): // a view's error can be of a model that it reads
		return nil, invalid("%s", r.text(m.Name, err.Error()))
	}
	return rows, err
}

func (r *request) sample(model string) (sample.Rows, error) {
	if !r.hostAllows(model) { // as the user's own SQL, which gets only its tenant's rows
		return r.opts.Governor.Preview(r.ctx, r.User, govern.Definition{SQL: "SELECT * FROM " + sqltree.DuckDB.Quote(strings.SplitN(names.Key(model), ".", 2)...)})
	}
	return sample.Read(r.ctx, r.opts.QueryTimeout, func(ctx context.Context) (*relation.Relation, error) {
		return r.wh.Read(ctx, r.sched.Env(), model)
	})
}

func preview(r *request, d govern.Definition) (any, error) {
	return r.opts.Governor.Preview(r.ctx, r.User, d)
}
