package connector_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/connector"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/project"
)

// rig is a project in memory, with a warehouse once one is needed.
type rig struct {
	*testing.T
	files fstest.MapFS
	env   map[string]string
	conn  *connector.Connector
	home  engine.Home
	wh    *interlace.Warehouse
	log   bytes.Buffer
	logTo io.Writer
}

// newRig takes names and texts of files in turn.
func newRig(t *testing.T, files ...string) *rig {
	r := &rig{T: t, files: fstest.MapFS{}, env: map[string]string{}}
	r.conn = connector.New(r.files, connector.Options{LookupEnv: func(name string) (string, bool) { v, ok := r.env[name]; return v, ok }})
	r.logTo = &r.log
	r.write(files...)
	return r
}

func (r *rig) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		r.files[files[i]] = &fstest.MapFile{Data: []byte(files[i+1])}
	}
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fails(err error, says string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), says) {
		r.Errorf("got the error %v\nwant %s", err, says)
	}
}

func (r *rig) load() *project.Project {
	r.Helper()
	p, err := project.Load(r.files, project.Options{Connector: r.conn})
	r.ok(err)
	return p
}

func (r *rig) logger() *slog.Logger { return slog.New(slog.NewTextHandler(r.logTo, nil)) }

func (r *rig) try() (*interlace.Result, error) {
	r.Helper()
	if r.wh == nil {
		wh, err := interlace.Open(r.Context(), interlace.Config{Home: r.home, Logger: r.logger()})
		r.ok(err)
		r.Cleanup(func() { r.ok(wh.Close()) })
		r.wh = wh
		r.conn.SetWarehouse(wh)
	}
	reg := interlace.NewRegistry()
	r.ok(r.load().Register(reg.Scope))
	return r.wh.Build(r.Context(), reg)
}

func (r *rig) run() *interlace.Result {
	r.Helper()
	res, err := r.try()
	r.ok(err)
	return res
}

func (r *rig) want(query, want string) {
	r.Helper()
	var got string
	r.ok(r.wh.DB().QueryRow("SELECT coalesce(CAST((" + query + ") AS VARCHAR), 'NULL')").Scan(&got))
	if got != want {
		r.Fatalf("%s\n got %s\nwant %s", query, got, want)
	}
}

// eval returns str of an expression, in a lib that starts with prelude. It needs no warehouse.
func (r *rig) eval(prelude, expr string) (string, error) {
	r.Helper()
	return r.evalIn(r.Context(), prelude, expr)
}

func (r *rig) evalIn(ctx context.Context, prelude, expr string) (string, error) {
	r.Helper()
	r.write("models/m.sql", "-- @fetch\nSELECT v::VARCHAR AS v FROM api()", "lib/api.star", prelude+"\ndef fetch():\n    return {'rows': [{'v': str("+expr+")}]}\n")
	p := r.load()
	r.ok(p.Err())
	rows, err := p.Models[0].Func(ctx, model.NewInputs(&hidden.Call{Log: r.logger()}))
	if err != nil {
		return "", err
	}
	defer rows.Release()
	rows.Next()
	return rows.RecordBatch().Column(0).ValueStr(0), nil
}

func (r *rig) gives(prelude, expr, want string) {
	r.Helper()
	if got, err := r.eval(prelude, expr); got != want || err != nil {
		r.Errorf("%s\n got %s (%v)\nwant %s", expr, got, err, want)
	}
}

// serve starts a server, and puts its URL in the named variable.
func (r *rig) serve(name string, h http.HandlerFunc) {
	server := httptest.NewServer(h)
	r.Cleanup(server.Close)
	r.env[name] = server.URL
}
