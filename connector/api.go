package connector

import (
	"errors"
	"fmt"
	"time"

	"go.starlark.net/syntax"
	"golang.org/x/time/rate"

	"github.com/interlace-go/interlace/connector/internal/web"
)

// api is a lib's API dict.
type api struct {
	baseURL setting
	headers map[string]setting
	policy  web.Policy
	limiter *rate.Limiter
	auth    auth
	fetch   fetchAPI
	push    pushAPI
}

// direction is what fetch and push have in common.
type direction struct {
	args, kinds []string
	poll        polling
}

type fetchAPI struct {
	direction
	pageSize int
	columns  []string
	async    bool
}

type pushAPI struct {
	direction
	batchSize, concurrency int
	mode                   string
	limiter                *rate.Limiter
}

// The values of batch_mode.
const (
	modeSync   = "sync"
	modeAtomic = "atomic"
	modeAsync  = "async"
)

// setting is a literal, or {"env": NAME}.
type setting struct{ literal, env string }

func (s *setting) read(e syntax.Expr) error {
	if _, isDict := e.(*syntax.DictExpr); isDict {
		return keys{"env": text(&s.env)}.read(e)
	}
	return text(&s.literal)(e)
}

func (s setting) given() bool { return s != setting{} }

type auth struct {
	env, header, param, provider, scope string
	user, pass, serviceAccount          setting
}

func (a *auth) read(e syntax.Expr) error {
	err := keys{
		"env": text(&a.env), "header": text(&a.header), "param": text(&a.param), "user": a.user.read, "pass": a.pass.read,
		"provider": text(&a.provider), "service_account": a.serviceAccount.read, "scope": text(&a.scope),
	}.read(e)
	switch *a {
	case auth{}:
	case auth{env: a.env, header: a.header}, auth{env: a.env, param: a.param}:
		if a.env != "" {
			return err
		}
	case auth{user: a.user, pass: a.pass}:
		return err
	case auth{provider: a.provider, scope: a.scope}, auth{serviceAccount: a.serviceAccount, scope: a.scope}:
		if a.provider != "" || a.serviceAccount.given() {
			return err
		}
	}
	if err != nil {
		return err
	}
	return errors.New("must have one of: env (with header or param), user and pass, provider, or service_account (those two with scope)")
}

// rateLimit spaces requests evenly, so that no window of that length holds too many.
func rateLimit(to **rate.Limiter) reader {
	return func(e syntax.Expr) error {
		requests, per := 0, time.Second
		if err := (keys{"requests": number(&requests, 1), "per": span(&per, time.Millisecond)}).read(e); err != nil {
			return err
		}
		if requests == 0 {
			return errors.New(`needs "requests"`)
		}
		*to = rate.NewLimiter(rate.Every(per/time.Duration(requests)), 1)
		return nil
	}
}

func (d *direction) with(own keys) reader {
	own["args"], own["supported_kinds"] = texts(&d.args), texts(&d.kinds, "table", "append", "merge", "scd2", "tracked")
	own["poll_interval"], own["poll_timeout"] = span(&d.poll.interval, time.Millisecond), span(&d.poll.timeout, time.Millisecond)
	own["poll_backoff"] = number(&d.poll.backoff, 1)
	return own.read
}

// readAPI reads the API dict, if there is one, without running anything.
func readAPI(file *syntax.File) (*api, error) {
	a := &api{headers: map[string]setting{}, policy: web.Policy{Timeout: 30 * time.Second, Backoff: time.Second}}
	f, p := &a.fetch, &a.push
	f.poll, p.poll = polling{5 * time.Second, 5 * time.Minute, 1}, polling{30 * time.Second, time.Hour, 1}
	p.batchSize, p.concurrency, p.mode = 1, 1, modeSync
	top := keys{
		"base_url": a.baseURL.read, "auth": a.auth.read, "rate_limit": rateLimit(&a.limiter),
		"timeout": span(&a.policy.Timeout, time.Millisecond), "retry": number(&a.policy.Retries, 0), "backoff": span(&a.policy.Backoff, 0),
		"headers": entries(func(name string, e syntax.Expr) error {
			var value setting
			err := value.read(e)
			a.headers[name] = value
			return err
		}),
		"fetch": f.with(keys{"page_size": number(&f.pageSize, 0), "supported_columns": texts(&f.columns), "async": flag(&f.async)}),
		"push": p.with(keys{
			"batch_size": number(&p.batchSize, 1), "max_concurrent": number(&p.concurrency, 1),
			"batch_mode": text(&p.mode, modeSync, modeAtomic, modeAsync), "rate_limit": rateLimit(&p.limiter),
		}),
	}
	for _, stmt := range file.Stmts {
		assign, ok := stmt.(*syntax.AssignStmt)
		if !ok {
			continue
		}
		if id, ok := assign.LHS.(*syntax.Ident); ok && id.Name == "API" {
			if _, isDict := assign.RHS.(*syntax.DictExpr); !isDict {
				return nil, at(assign, fmt.Errorf("%s must be a literal dict, since it is read without running the lib", id.Name))
			}
			return a, top.read(assign.RHS)
		}
	}
	return a, nil
}
