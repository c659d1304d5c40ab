package project_test

import (
	"database/sql"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project"
)

// files maps a path to its content.
type files map[string]string

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

// load fails the test if any file is broken.
func load(t testing.TB, f files, opts project.Options) *project.Project {
	t.Helper()
	p, err := project.Load(f.fs(), opts)
	if err == nil {
		err = p.Err()
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func modelOf(t *testing.T, p *project.Project, name string) interlace.Model {
	t.Helper()
	i := slices.IndexFunc(p.Models, func(m interlace.Model) bool { return m.Name == name })
	if i < 0 {
		t.Fatalf("no model %s among %v", name, names(p.Models))
	}
	return p.Models[i]
}

func names(models []interlace.Model) []string {
	var out []string
	for _, m := range models {
		out = append(out, m.Name)
	}
	return out
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("no %q in: %v", part, err)
		}
	}
}

// site is a project with a warehouse, loaded afresh for each build.
type site struct {
	*testing.T
	files files
	opts  project.Options
	wh    *interlace.Warehouse
}

func newSite(t *testing.T, f files, setup ...string) *site {
	t.Helper()
	t.Parallel()
	wh, err := interlace.Open(t.Context(), interlace.Config{Dir: t.TempDir(), Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { wh.Close() })
	s := &site{T: t, files: f, wh: wh}
	s.exec(setup...)
	return s
}

func (s *site) exec(statements ...string) {
	s.Helper()
	for _, statement := range statements {
		if _, err := s.wh.DB().ExecContext(s.Context(), statement); err != nil {
			s.Fatal(err)
		}
	}
}

func (s *site) registry() *interlace.Registry {
	s.Helper()
	reg := interlace.NewRegistry()
	if err := load(s, s.files, s.opts).Register(reg.Scope); err != nil {
		s.Fatal(err)
	}
	return reg
}

func (s *site) try() (*interlace.Result, error) {
	s.Helper()
	return s.wh.Build(s.Context(), s.registry())
}

func (s *site) build() *interlace.Result {
	s.Helper()
	res, err := s.try()
	if err != nil {
		s.Fatal(err)
	}
	return res
}

func (s *site) fails(parts ...string) {
	s.Helper()
	_, err := s.try()
	wantError(s.T, err, parts...)
}

// rows returns each row with its values joined by |, sorted.
func (s *site) rows(query string) []string {
	s.Helper()
	text := "SELECT coalesce(CAST(COLUMNS(*) AS VARCHAR), 'NULL') FROM (" + query + ")"
	rows, err := s.wh.DB().QueryContext(s.Context(), "SELECT concat_ws('|', *COLUMNS(*)) FROM ("+text+") ORDER BY 1")
	if err != nil {
		s.Fatal(err)
	}
	defer rows.Close()
	var out []string
	for rows.Next() {
		var row sql.NullString
		if err := rows.Scan(&row); err != nil {
			s.Fatal(err)
		}
		out = append(out, row.String)
	}
	if err := rows.Err(); err != nil {
		s.Fatal(err)
	}
	return out
}

func (s *site) want(query string, want ...string) {
	s.Helper()
	if got := s.rows(query); !slices.Equal(got, want) {
		s.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

func (s *site) status(res *interlace.Result, model, want string) {
	s.Helper()
	if m, _ := res.Model(model); fmt.Sprint(m.Status) != want {
		s.Errorf("%s is %v (%s), want %s", model, m.Status, m.Reason, want)
	}
}
