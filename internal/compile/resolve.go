package compile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/interlace-go/interlace/internal/checks"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/materialize"
)

// resolve fills in a node's queries and parents, or its Fault. It returns only
// failures that say nothing about the model.
func (c *Compiler) resolve(ctx context.Context, n *Node) error {
	for _, step := range []func(context.Context, *Node) error{c.resolveOptions, checkAbilities, c.resolveBody, c.resolveProbe, c.resolveChecks} {
		err := step(ctx, n)
		var located *sqltree.Error
		switch {
		case err == nil:
			continue
		case ctx.Err() != nil:
			return ctx.Err()
		case n.Err != nil, errors.Is(err, model.ErrInvalid):
			n.Fault = n.Fail(err)
		case errors.As(err, &located):
			n.Fault = n.FailAt(located.Offset, model.Invalid("%s", located.Message))
		default:
			return n.Fail(err)
		}
		break
	}
	return nil
}

func (c *Compiler) resolveOptions(_ context.Context, n *Node) (err error) {
	if n.Err != nil {
		return n.Err
	}
	if n.DB, err = c.cfg.Engines.Get(n.Engine); err != nil {
		return err
	}
	if n.Engine == "" && n.HasView() && slices.Contains(c.cfg.Engines.Catalogs, sqltree.Fold(n.View.Schema)) {
		return model.Invalid("its schema %q is also the name of a database here, so its view would be ambiguous: rename one of them", n.View.Schema)
	}
	if n.Push != nil && n.Engine != "" {
		return model.Invalid("only a model on the home engine can push, and this one is on %s: push from a model at home that reads it", n.Engine)
	}
	n.Bound = n.Unit.Params
	if len(n.Params) > 0 {
		n.Bound = maps.Clone(n.Params)
		for name, v := range n.Unit.Params {
			if _, own := lookupParam(n.Params, sqltree.Fold(name)); !own {
				n.Bound[name] = v
			}
		}
	}
	if err := model.CheckParams(n.Bound); err != nil {
		return err
	}
	n.Declared = make(map[string]*Node, len(n.DependsOn))
	for _, name := range n.DependsOn {
		parent := n.LookupName(name)
		if parent == nil {
			return model.Invalid("its dependency %q was %w among the other models of its namespace and the root", name, model.ErrNotFound)
		}
		n.Declared[name], n.Parents = parent, append(n.Parents, parent)
	}
	n.Parents = distinct(n.Parents)
	return nil
}

func (c *Compiler) resolveBody(ctx context.Context, n *Node) (err error) {
	if n.Func != nil {
		return nil
	}
	if n.Query, err = c.Body(ctx, n, nil); err != nil || n.Query.Summary == nil {
		return err
	}
	n.Parents = distinct(append(n.Parents, n.Query.Refs...))
	if err := checkReadable(n.Query); err != nil {
		return err
	}
	return checkKind(n.Query, n.Is(materialize.OutputStatement))
}

func checkReadable(q *Query) error {
	for i, parent := range q.Refs {
		if parent != nil && !parent.Readable() {
			return q.FailAt(q.Summary.Tables[i].Offset, model.Invalid("%s has no table to read: read what it reads, or what it writes", parent.Name))
		}
	}
	return nil
}

func (c *Compiler) resolveProbe(ctx context.Context, n *Node) (err error) {
	if n.Probe == "" {
		return nil
	}
	if n.ProbeQuery, err = c.Select(ctx, n, n.Probe); err != nil {
		return model.Invalid("probe: %w", err)
	}
	// A probe looks outside, so even a source's own name is not the model.
	for i, ref := range n.ProbeQuery.Refs {
		if ref != nil && ref != n {
			return model.Invalid("the probe reads the model %s, whose changes are known without it", ref.Name)
		}
		n.ProbeQuery.Refs[i] = nil
	}
	return nil
}

func (c *Compiler) resolveChecks(ctx context.Context, n *Node) error {
	for i, chk := range n.Checks {
		n.checkParts = append(n.checkParts, checks.Identity(chk))
		sql := checks.Query(chk)
		if sql == "" {
			continue
		}
		q, err := c.Select(ctx, n, sql)
		if err == nil {
			err = checkReadable(q)
		}
		if err != nil {
			return model.Invalid("check %s: %w", chk.Label(), err)
		}
		n.CheckQueries = append(n.CheckQueries, q)
		n.checkParts = append(n.checkParts, q.Code, fmt.Sprint(q.Literals))
		if others := slices.DeleteFunc(distinct(slices.Clone(q.Refs)), func(p *Node) bool { return p == n }); len(others) > 0 {
			if n.CheckParents == nil {
				n.CheckParents = map[int][]*Node{}
			}
			n.CheckParents[i] = others
		}
	}
	return nil
}
