package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/interlace-go/interlace/def"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/translate"
)

// Source is how SQL reaches a model's rows.
type Source struct {
	// SQL is a quoted name or a parenthesised query. Empty asks for the model's
	// own query to be inlined.
	SQL string
	// Columns is nil if they are not known.
	Columns []engine.Column
	// Original are the columns on the model's own engine, if this is a copy from there.
	Original []engine.Column
}

// Binding chooses the tables that a query is rendered against.
type Binding struct {
	// Source is called for each model that the query reads, also through
	// inlined ones, and for the owner where a check names it.
	Source func(ctx context.Context, n *Node) (Source, error)
	// Where restricts the rows that the query itself reads from a model.
	Where map[*Node]string
	Now   time.Time
	// Session describes external tables for translation. Nil means the owner's
	// engine, which would wait for ever on a table that the caller has locked.
	Session engine.Session
}

// Rendered is SQL for an engine.
type Rendered struct {
	SQL    string
	query  *Query
	origin func(int) int
}

// Fail returns the engine's complaint about r.SQL as the model's error, on the
// line that it came from.
func (r Rendered) Fail(err error) *def.ModelError {
	var located *engine.Error
	if errors.As(err, &located) && located.Offset >= 0 && r.origin != nil {
		offset := r.origin(located.Offset)
		return r.query.FailAt(offset, model.Invalid("%w", r.query.explain(offset, located, err)))
	}
	return r.query.FailAt(-1, model.Invalid("%w", err))
}

// Render returns a query for its owner's engine. It is the user's own text with
// names spliced in, unless it had to be translated.
func (c *Compiler) Render(ctx context.Context, q *Query, b Binding) (Rendered, error) {
	r := &renderer{c: c, bind: b, dialect: q.Owner.DB.Dialect(), inlined: map[*Node]string{}}
	out, err := r.render(ctx, q, b.Where)
	if err != nil || len(r.ctes) == 0 || q.writes() {
		return out, err
	}
	// Inlined models go outside the query, where none of its own CTEs can capture their names.
	prefix := r.with() + "SELECT * FROM (\n"
	out.SQL = prefix + out.SQL + "\n) AS " + r.dialect.Quote("_model")
	if inner := out.origin; inner != nil {
		out.origin = func(offset int) int {
			if offset < len(prefix) {
				return -1
			}
			return inner(offset - len(prefix))
		}
	}
	return out, nil
}

func (q *Query) writes() bool {
	return q.Summary != nil && q.Summary.Kind != sqltree.KindSelect || q.Summary == nil && !q.Owner.Readable()
}

type renderer struct {
	c       *Compiler
	bind    Binding
	dialect *engine.Dialect
	inlined map[*Node]string
	ctes    []string
	probing bool // the text is not the one that runs, so refuseCapture leaves it alone
}

func (r *renderer) with() string { return "WITH " + strings.Join(r.ctes, ",\n") + "\n" }

func (r *renderer) source(ctx context.Context, reader, n *Node, where string) (Source, error) {
	src, err := r.bind.Source(ctx, n)
	if err != nil {
		return src, err
	}
	if src.SQL == "" {
		if r.inlined[n] == "" {
			body, err := r.render(ctx, n.Query, nil)
			if err != nil {
				return src, err
			}
			r.inlined[n] = r.dialect.Quote(r.dialect.Fit(fmt.Sprintf("_eph%d_%s", len(r.ctes), sqltree.Fold(n.View.Table)), ""))
			r.ctes = append(r.ctes, r.inlined[n]+" AS (\n"+body.SQL+"\n)")
		}
		src.SQL = r.inlined[n]
	}
	own, err := reader.TenantCondition(r.dialect, n, src.Columns)
	if err != nil {
		return src, err
	}
	if own != "" && where != "" {
		where = own + " AND (" + where + ")"
	}
	if where = cmp.Or(where, own); where != "" {
		src.SQL = "(SELECT * FROM " + src.SQL + " AS " + r.dialect.Quote("_input") + " WHERE " + where + ")"
	}
	return src, nil
}

func (r *renderer) sources(ctx context.Context, q *Query, where map[*Node]string) (map[*Node]Source, error) {
	sources := map[*Node]Source{}
	for _, n := range q.Reads() {
		src, err := r.source(ctx, q.Owner, n, where[n])
		if err != nil {
			return nil, err
		}
		if q.writes() && r.inlined[n] != "" { // a statement cannot be wrapped
			src.SQL = "(" + r.with() + "SELECT * FROM " + src.SQL + " AS " + r.dialect.Quote("_model") + ")"
		}
		sources[n] = src
	}
	return sources, nil
}

func (r *renderer) render(ctx context.Context, q *Query, where map[*Node]string) (Rendered, error) {
	sources, err := r.sources(ctx, q, where)
	if err != nil {
		return Rendered{}, err
	}
	if in := q.Owner.interpreter(q.Dialect); in != nil {
		return renderInterpreted(in, q, sources)
	}
	if q.Summary == nil {
		return r.renderUnparsed(q, sources)
	}
	if err := r.refuseCapture(ctx, q); err != nil {
		return Rendered{}, err
	}
	now, err := q.Dialect.Literal(r.bind.Now)
	if err != nil {
		return Rendered{}, err
	}
	edits := sqltree.Rewrites{File: r.c.pattern, Param: func(name string) string {
		if name == nowParam {
			return "CAST(" + now + " AS TIMESTAMP)"
		}
		return q.Literals[name]
	}}
	if q.Dialect != r.dialect.SQL {
		return r.translate(ctx, q, q.Summary.Rewrite(q.Text.SQL, edits), sources)
	}
	edits.IsFile = r.c.isFile
	edits.Table = func(i int) string { return sources[q.Refs[i]].SQL }
	edits.MayBeColumn = func(name string) bool {
		return len(q.Summary.Files) > 0 || slices.ContainsFunc(q.Refs, func(n *Node) bool {
			columns := sources[n].Columns
			return columns == nil || slices.ContainsFunc(columns, func(c engine.Column) bool { return sqltree.Fold(c.Name) == sqltree.Fold(name) })
		})
	}
	text := q.Summary.Rewrite(q.Text.SQL, edits)
	return Rendered{SQL: text.SQL, query: q, origin: text.Origin}, nil
}

func (r *renderer) translate(ctx context.Context, q *Query, text sqltree.Text, sources map[*Node]Source) (Rendered, error) {
	tree, err := r.c.Tree(ctx, q.Dialect, text.SQL)
	if err == nil && tree == nil {
		err = r.wrongEngine(q)
	}
	var sql string
	if err == nil {
		sql, err = r.print(ctx, q, tree, sources)
	}
	if err != nil {
		offset := -1
		if located := (*sqltree.Error)(nil); errors.As(err, &located) && located.Offset >= 0 {
			offset = text.Origin(located.Offset)
		}
		return Rendered{}, q.FailAt(offset, model.Invalid("%w", err))
	}
	return Rendered{SQL: sql, query: q}, nil
}

// print translates a tree. That takes the columns of its inputs, so the engine
// is asked for those of external tables.
func (r *renderer) print(ctx context.Context, q *Query, tree *sqltree.Statement, sources map[*Node]Source) (string, error) {
	session := cmp.Or[engine.Session](r.bind.Session, q.Owner.DB)
	key := func(name []string) string { return sqltree.Fold(q.Dialect.Quote(name...)) }
	tables := map[string]translate.Table{}
	var undescribed error
	for i, ref := range q.Summary.Tables {
		if _, seen := tables[key(ref.Name)]; seen {
			continue
		}
		src := sources[q.Refs[i]]
		if q.Refs[i] == nil {
			var err error
			// A hook may yet make the table, so this matters only if the columns do.
			if src.Columns, err = session.Describe(ctx, "SELECT * FROM "+r.dialect.SQL.Quote(ref.Name...)); err != nil {
				undescribed = cmp.Or(undescribed, err)
			}
		}
		tables[key(ref.Name)] = translate.Table{SQL: src.SQL, Columns: src.Columns, Original: src.Original}
	}
	sql, err := translate.Print(tree, translate.Options{From: q.Dialect, To: r.dialect, Table: func(name []string) translate.Table { return tables[key(name)] }})
	if undescribed != nil && errors.Is(err, translate.ErrNeedsColumns) {
		err = fmt.Errorf("%w: %w", err, undescribed)
	}
	return sql, err
}

func (r *renderer) wrongEngine(q *Query) error {
	return model.Invalid("SQL in the %s dialect cannot run on a %s engine: pin the model to an engine of that kind", q.Dialect, r.dialect.SQL)
}

// Path resolves a path in SQL against the project's folder.
func (c *Compiler) Path(path string) string {
	if c.cfg.Dir == "" || filepath.IsAbs(path) || Remote(path) {
		return path
	}
	return filepath.Join(c.cfg.Dir, path)
}

var wildcards = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// pattern is Path for DuckDB, which would see wildcards in the folder's name too.
func (c *Compiler) pattern(path string) string {
	resolved := c.Path(path)
	if resolved == path {
		return path
	}
	pattern := filepath.Join(wildcards.Replace(c.cfg.Dir), path)
	// The slash tells Rewrite of a folder, which may hold partitions whatever its name is.
	if strings.Contains(c.cfg.Dir, "=") {
		if info, err := os.Stat(resolved); err == nil && info.IsDir() {
			pattern += "/"
		}
	}
	return pattern
}

// Remote reports whether only the engine can tell what a path means.
func Remote(path string) bool { return strings.Contains(path, "://") || strings.HasPrefix(path, "~") }
