// Package connector brings data in from web APIs and sends changes out to them,
// with small Starlark programs called libs. It completes the @fetch, @push and
// events models of a project:
//
//	conn := connector.New(files, connector.Options{LookupEnv: os.LookupEnv})
//	proj, err := project.Load(files, project.Options{Connector: conn})
//
// A model that says FROM shop('items') runs lib/shop.star. A Go program can do
// the same without Starlark, with [interlace.Func] and package push.
package connector

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/dotenv"
	"github.com/interlace-go/interlace/internal/eventlog"
	"github.com/interlace-go/interlace/internal/libcall"
)

// Options says what libs can reach. The zero value is fine.
type Options struct {
	// LookupEnv finds environment variables, ahead of the project's .env file.
	// Pass os.LookupEnv to allow all of the process's; nil allows none.
	LookupEnv func(name string) (string, bool)
	// Transport carries every request, those for tokens too, so it can confine
	// libs to some servers. Nil means [http.DefaultTransport].
	Transport http.RoundTripper
	// Providers give the tokens of "auth": {"provider": name}, in place of the
	// environment. Each is called for a new token whenever the last has expired
	// or been refused; last is nil at first.
	Providers map[string]func(ctx context.Context, last *oauth2.Token) (*oauth2.Token, error)
}

// Connector runs a project's libs. It goes in project.Options, and is safe for concurrent use.
type Connector struct {
	files     fs.FS
	opts      Options
	warehouse atomic.Pointer[interlace.Warehouse]

	// libs holds the latest text of each lib, so that its models share its rate limits.
	mu   sync.Mutex
	libs map[string]*lib
	// tokens maps a hash of credentials to their *web.Tokens.
	tokens sync.Map
}

// New returns a Connector for the project in files. Libs can read nothing else;
// use [os.Root.FS] to keep symbolic links from leading out of it.
func New(files fs.FS, opts Options) *Connector {
	if opts.Transport == nil {
		opts.Transport = http.DefaultTransport
	}
	return &Connector{files: files, opts: opts, libs: map[string]*lib{}}
}

// SetWarehouse gives the warehouse that lookup() reads. Only libs that call it need one.
func (c *Connector) SetWarehouse(wh *interlace.Warehouse) { c.warehouse.Store(wh) }

// Events is for package project, which calls it as it loads a model.
func (c *Connector) Events(m *interlace.Model, e libcall.Events) error {
	declared := make([]eventlog.Declared, len(e.Fields))
	for i, f := range e.Fields {
		declared[i] = eventlog.Declared{Name: f.Name, Type: f.Type, NotNull: f.NotNull}
	}
	strategy, err := eventlog.NewStrategy(declared)
	if err != nil {
		return err
	}
	// The buffer is on the home engine, and the table must commit with it.
	m.SQL, m.Dialect, m.Engine, m.Materialize = strategy.Query(), "", "", strategy
	// Its header cannot give a schedule, and without one a service would only fill the buffer.
	m.Schedule = interlace.Schedule{Every: time.Minute}
	return nil
}

// environment reads .env anew for each run, so that a changed key needs no restart.
func (c *Connector) environment() (func(name string) (string, bool, error), error) {
	file, err := dotenv.Read(c.files)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dotenv.Name, err)
	}
	return func(name string) (string, bool, error) {
		if c.opts.LookupEnv != nil {
			if value, ok := c.opts.LookupEnv(name); ok {
				return value, true, nil
			}
		}
		return file.Lookup(name)
	}, nil
}
