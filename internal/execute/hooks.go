package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
)

// hooks runs a model's hooks of one phase, in order.
func (r *run) hooks(ctx context.Context, t *task, phase def.Phase, tx engine.Session, target engine.Name) error {
	if t.temporary == nil || phase != def.AfterWrite {
		t.temporary = map[string]bool{}
	}
	env := t.n.Unit.Sandbox(r.Env)
	for i, h := range t.n.Hooks {
		if h.Phase != phase || !model.HookRuns(h, env) {
			continue
		}
		tx := tx
		if env != model.Prod && len(h.Environments) == 0 && (env != r.Env || !r.Delivers(t.Step)) {
			tx = confinedSession{Session: tx, env: env, target: target, targetIsView: phase == def.OnPublish || t.n.Virtual(), temporary: t.temporary}
		}
		err := model.Safely(func() error {
			if h.Func != nil {
				return h.Func(ctx, &def.HookContext{
					Model: t.n.Name, Hook: h.Name, Phase: phase, RunID: r.info.ID, Env: r.Env, Now: r.info.Now,
					Params: model.CloneParams(t.n.Bound), Target: target, Tx: tx, Log: t.log, Provider: r.providers.get,
				})
			}
			sql, err := r.Compiler.HookPaths(ctx, t.n, model.HookSQL(h, tx.Dialect().Table(target)))
			if err == nil {
				_, err = tx.Exec(ctx, sql)
			}
			return err
		})
		if skip := (*model.Skip)(nil); errors.As(err, &skip) && phase != def.BeforeWrite {
			err = model.Invalid("only a hook before the write can skip")
		}
		if err != nil {
			return fmt.Errorf("hook %s: %w", model.HookLabel(h, i), err)
		}
	}
	return nil
}

// providers sets services up on first use.
type providers struct {
	setups   map[string]def.Provider
	services once

	mu        sync.Mutex
	teardowns []func() error
}

func (p *providers) get(ctx context.Context, name string) (any, error) {
	setup := p.setups[name]
	if setup == nil {
		return nil, fmt.Errorf("the provider %q was %w: add it to ExecutorOptions.Providers", name, model.ErrNotFound)
	}
	type box struct{ service any }
	got, err := do(&p.services, name, func() (box, error) {
		// The service outlives the model that happens to ask first.
		service, teardown, err := setup(context.WithoutCancel(ctx))
		if err != nil {
			return box{}, fmt.Errorf("set up the provider %s: %w", name, err)
		}
		if teardown != nil {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.teardowns = append(p.teardowns, func() error {
				if err := model.Safely(teardown); err != nil {
					return fmt.Errorf("tear down the provider %s: %w", name, err)
				}
				return nil
			})
		}
		return box{service}, nil
	})
	return got.service, err
}

func (p *providers) teardown() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var errs []error
	for _, f := range slices.Backward(p.teardowns) {
		errs = append(errs, f())
	}
	return errors.Join(errs...)
}
