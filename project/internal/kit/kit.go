// Package kit is what the three spellings of a model file share: the project's
// files, environment, variables and macros, and the Draft that each of them
// fills in to make an interlace.Model.
package kit

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/project/internal/node"
	"github.com/interlace-go/interlace/sqlast"
)

// Project is what every file of a project can reach while it loads. The faults
// in its Reader fail the whole load.
type Project struct {
	node.Reader
	Files   *Files
	Env     *Env
	Vars    *Vars
	Macros  *Macros
	Engines Engines
	// Libs are the names of the Starlark files.
	Libs []string

	evaluator evaluator
}

// Engines says where models run.
type Engines interface {
	// Place returns the engine and dialect of a model that names this engine, or none.
	Place(engine string) (string, sqlast.Dialect)
	// OnDuckDB is true unless the engine is known to be a server.
	OnDuckDB(engine string) bool
}

// NewProject returns a Project that has read nothing yet. lookupEnv may be nil.
func NewProject(fsys fs.FS, lookupEnv func(string) (string, bool)) *Project {
	p := &Project{Vars: &Vars{Values: map[string]any{}, Secrets: map[string][]Secret{}, known: map[string]bool{}}, Macros: newMacros()}
	p.Files = &Files{FS: fsys, faults: &p.Reader}
	p.Env = &Env{host: lookupEnv, files: p.Files}
	return p
}

// NewDraft starts a definition in a file.
func (p *Project) NewDraft(file string) *Draft {
	return &Draft{Project: p, Label: Stem(file), Model: interlace.Model{File: file}}
}

// Absorb makes a draft's faults and warnings the project's.
func (p *Project) Absorb(d *Draft) {
	p.Errors = append(p.Errors, d.Errors...)
	p.Warnings = append(p.Warnings, d.Warnings...)
}

// Key is the same for every way to write one model's name.
func Key(name string) string { return model.Key("", name) }

// View returns the view that a model of this name has in prod.
func View(name string) engine.Name { return model.View("", strings.Split(name, ".")) }

// Invalid makes err an interlace.ErrInvalid without changing its text.
func Invalid(err error) error { return invalid{err} }

type invalid struct{ error }

func (e invalid) Is(target error) bool { return target == interlace.ErrInvalid }
func (e invalid) Unwrap() error        { return e.error }

// Safely calls the host's code.
func Safely(what string, f func() error) error {
	if err := model.Safely(f); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// Digest stands for header values in a fingerprint without showing them, since
// they may come from the environment. Maps print in the order of their keys.
func Digest(values ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", values))
	return fmt.Sprintf("%x", sum[:16])
}

// ContainsFold reports whether names has name, ignoring case as SQL does.
func ContainsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(s string) bool { return sqltree.Fold(s) == sqltree.Fold(name) })
}

// SuggestKey is node.Suggest for the keys of a map.
func SuggestKey[V any](word string, known map[string]V) string {
	return node.Suggest(word, slices.Sorted(maps.Keys(known)))
}

// ReadDialect reads the name of a dialect.
func ReadDialect(r *node.Reader, n *node.Node, absent sqltree.Dialect) sqltree.Dialect {
	return sqltree.Dialect(r.Choice(Canonical(n), string(absent), "duckdb", "postgres", "mysql", "trino", "bigquery", "clickhouse", "mongodb", "sqlserver", "databricks", "snowflake", "redshift", "oracle"))
}

// Canonical gives a product's other name the one that we use.
func Canonical(n *node.Node) *node.Node {
	return n.Rewrite(func(n *node.Node) string {
		return cmp.Or(map[string]string{"postgresql": "postgres", "mariadb": "mysql"}[strings.ToLower(n.Text)], n.Text)
	})
}
