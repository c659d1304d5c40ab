// Package console serves pages and a JSON API for watching and operating models.
//
// [New] returns one http.Handler with everything embedded. Its links are relative,
// so it can be mounted under any prefix with http.StripPrefix. Every request, for
// an asset too, goes through the host's [Options.Authorize].
//
// # API
//
// Paths are under api/, durations are nanoseconds, and an error is {"error": "…"}.
// A GET takes these parameters:
//
//	status                         model, repeatable
//	models                         q, layer, show (active, overdue, failing), offset, limit
//	model, rows, history, columns  model
//	runs                           model, before
//	daily                          model, days
//	graph                          model, depth
//	impact                         model, column
//	plan                           offset, limit
//	saved                          id, offset, limit
//	audit                          before
//	draft                          table
//	session, proposals             none
//
// A POST takes these fields, as application/json:
//
//	run, cancel, pause, resume  model
//	trigger                     model, trigger (a schedule.Trigger; null restores the model's own)
//	deadline                    model, deadline
//	create, preview             those of a govern.Definition
//	edit                        id, version, definition
//	restore                     id, version, base
//	delete                      id
//	approve, reject             id, note
//	layers                      layers and base, or from and to
//	retention                   keep
//
// Operating a governed model also needs an admin, and its run and trigger take the version
// that the user read. If that, an edit's version or a base is out of date, the answer is 409.
package console

import (
	"cmp"
	"embed"
	"io/fs"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/service/govern"
	"github.com/interlace-go/interlace/service/internal/fault"
	"github.com/interlace-go/interlace/service/internal/sample"
	"github.com/interlace-go/interlace/service/schedule"
)

//go:embed assets
var assets embed.FS

// Options configures the console.
type Options struct {
	// Authorize says who is asking, and is required. An error, or no User, refuses the request.
	Authorize func(*http.Request) (Access, error)
	// Governor, if set, adds editing, versions, proposals and the audit log, by the
	// roles that it gives to Access.User. A governed model is shown only through its Governor.
	Governor *govern.Governor
	// Layers orders the layers where there is no Governor. Nil means bronze, silver
	// and gold. A model is in the layer that its Meta["layer"], a tag or its schema names.
	Layers []string
	// QueryTimeout limits the reading of a model's rows. Zero means 30 seconds.
	QueryTimeout time.Duration
	// Title is shown beside the logo.
	Title string
	// Logger defaults to slog.Default.
	Logger *slog.Logger
}

// Access is what one request may do.
type Access struct {
	User string
	// Operate allows running, cancelling and pausing models, and setting their
	// triggers and deadlines.
	Operate bool
	// Visible hides the models for whose full names it returns false, such as other
	// tenants'. It is asked about the names of pipelines too. It is required once the
	// registry has a namespace other than the Governor's; until then, nil hides nothing.
	Visible func(model string) bool
	// Rows says which of the host's visible models the user may read the rows of.
	// Nil means none, but for those that the Governor lets their SQL read.
	Rows func(model string) bool
}

// Everything, as Access.Visible or Access.Rows, allows every tenant's models.
func Everything(string) bool { return true }

type console struct {
	wh      *interlace.Warehouse
	reg     *interlace.Registry
	sched   *schedule.Scheduler
	opts    Options
	origins *http.CrossOriginProtection
	files   http.Handler
	graphs  graphCache
}

// New returns the console of a scheduler and its registry.
func New(wh *interlace.Warehouse, reg *interlace.Registry, sched *schedule.Scheduler, opts Options) (http.Handler, error) {
	if opts.Authorize == nil || sched == nil {
		return nil, invalid("a console needs a scheduler, and Options.Authorize to say who may use it")
	}
	if opts.Layers = slices.Clone(opts.Layers); opts.Layers == nil {
		opts.Layers = []string{"bronze", "silver", "gold"}
	}
	opts.QueryTimeout = cmp.Or(opts.QueryTimeout, sample.DefaultTimeout)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	files, err := fs.Sub(assets, "assets")
	if err != nil {
		return nil, err
	}
	return &console{wh: wh, reg: reg, sched: sched, opts: opts, origins: http.NewCrossOriginProtection(), files: http.FileServerFS(files)}, nil
}

func invalid(format string, args ...any) error {
	return fault.New(interlace.ErrInvalid, format, args...)
}

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; object-src 'none'; frame-ancestors 'self'")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	r = r.Clone(r.Context())
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	access, err := c.opts.Authorize(r)
	if err != nil || access.User == "" {
		c.opts.Logger.DebugContext(r.Context(), "console: request refused", "error", err)
		refuse(w, http.StatusUnauthorized, "you are not signed in to this console")
		return
	}
	if c.origins.Check(r) != nil {
		refuse(w, http.StatusForbidden, "requests from other sites are refused")
		return
	}
	h.Set("Interlace-Now", c.wh.Now().Format(time.RFC3339Nano))
	name := strings.TrimPrefix(r.URL.Path, "/")
	if endpoint, ok := strings.CutPrefix(name, "api/"); ok {
		c.serveAPI(w, r, access, endpoint)
		return
	}
	c.serveAsset(w, r, name)
}

func (c *console) serveAsset(w http.ResponseWriter, r *http.Request, name string) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		refuse(w, http.StatusMethodNotAllowed, "use GET")
		return
	}
	// The page's relative links need the prefix to end in a slash.
	if asked, err := url.ParseRequestURI(r.RequestURI); name == "" && err == nil && asked.Path != "" && !strings.HasSuffix(asked.Path, "/") {
		w.Header().Set("Location", "./"+path.Base(asked.EscapedPath())+"/")
		w.WriteHeader(http.StatusFound)
		return
	}
	// Some systems' tables of types give scripts one that browsers refuse.
	if path.Ext(name) == ".js" {
		w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	}
	r.URL.Path = "/" + name
	c.files.ServeHTTP(w, r)
}
