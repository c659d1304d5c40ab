package materialize_test

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/materialize"
)

var origin = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

func hour(n int) time.Time { return origin.Add(time.Duration(n) * time.Hour) }

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// database is a schema on some engine.
type database struct {
	engine.Engine
	schema string
	tables int
}

func openDuckDB(t testing.TB) *database {
	e := must(duckdb.Open(t.Context(), duckdb.Config{}))(t)
	t.Cleanup(func() { e.Close() })
	return newDatabase(t, e, "s")
}

func newDatabase(t testing.TB, e engine.Engine, schema string) *database {
	must(e.Exec(t.Context(), "CREATE SCHEMA "+e.Dialect().Quote(schema)))(t)
	return &database{Engine: e, schema: schema}
}

func (db *database) name(stem string) engine.Name {
	db.tables++
	// Names that need quoting, on purpose.
	return engine.Name{Schema: db.schema, Table: fmt.Sprintf("%s-%d", stem, db.tables)}
}

// rig stands in for the executor: it hands one table's builds to a strategy.
type rig struct {
	t         testing.TB
	db        *database
	target    engine.Name
	changeLog engine.Name
	state     materialize.State
	now       time.Time
	// input is what "{in}" in a source stands for.
	input string
	// kind is the input's. One that is external is not compared with its last version.
	kind   materialize.InputKind
	others []materialize.Input
}

func (db *database) rig(t testing.TB) *rig {
	return &rig{t: t, db: db, target: db.name("t"), state: materialize.State{}, now: hour(1000)}
}

func (r *rig) table() string { return r.db.Dialect().Table(r.target) }

func (r *rig) exec(statement string) {
	r.t.Helper()
	must(r.db.Exec(r.t.Context(), statement))(r.t)
}

func (r *rig) columns(table engine.Name) []engine.Column {
	r.t.Helper()
	if len(must(r.db.Relations(r.t.Context(), "", table.Schema, table.Table))(r.t)) == 0 {
		return nil
	}
	return must(r.db.Describe(r.t.Context(), "SELECT * FROM "+r.db.Dialect().Table(table)))(r.t)
}

type option func(*materialize.Build)

func changed(b *materialize.Build) { b.QueryChanged = true }
func restate(b *materialize.Build) { b.Restate = true }
func between(start, end int) option {
	return func(b *materialize.Build) { b.Window = materialize.Window{Start: hour(start), End: hour(end)} }
}

func (r *rig) render(source string, opts materialize.RenderOptions) string {
	in := "(SELECT * FROM (" + r.input + ") AS i WHERE " + cmp.Or(opts.Where["in"], "TRUE") + ") AS i"
	for name, value := range opts.Placeholders {
		source = strings.ReplaceAll(source, "@@@"+name, value)
	}
	return strings.ReplaceAll(source, "{in}", in)
}

// try runs one build, and holds the strategy to the columns that its Shape promised.
func (r *rig) try(m materialize.Materializer, source string, opts ...option) (materialize.Outcome, error) {
	r.t.Helper()
	ctx, d := r.t.Context(), r.db.Dialect()
	must(m.Settings())(r.t)
	var scratch []engine.Name
	b := &materialize.Build{
		Run: materialize.Run{Now: r.now}, Target: r.target, Existing: r.columns(r.target), ChangeLog: r.changeLog,
		Source: r.render(source, materialize.RenderOptions{Placeholders: materialize.TraitsOf(m).Placeholders}),
		Inputs: map[string]string{"in": r.input}, State: maps.Clone(r.state), Log: slog.New(slog.DiscardHandler),
		Progress:   func(int, int, string) {},
		CheckDelta: func(context.Context, engine.Name) error { return nil },
		Render: func(_ context.Context, opts materialize.RenderOptions) (string, error) {
			return r.render(source, opts), nil
		},
		Trace: func(_ context.Context, column string) (materialize.Lineage, error) {
			in := materialize.Input{Name: "in", Kind: r.kind, Query: r.input, Version: r.input, Feeds: true}
			if source == readIn {
				in.Cut = &materialize.Cut{Query: r.input, Value: column, Column: column, Renders: true}
			}
			return materialize.Lineage{Inputs: append(r.others, in), Grouped: strings.Contains(source, "GROUP BY")}, nil
		},
		Companion: func(label string) engine.Name {
			return engine.Name{Schema: r.target.Schema, Table: r.target.Table + label}
		},
		Scratch: func() engine.Name {
			name := r.db.name("scratch")
			if d.TempTables {
				name.Schema = ""
			}
			scratch = append(scratch, name)
			return name
		},
	}
	commit := func() {
		for _, name := range scratch {
			must(b.Tx.Exec(ctx, "DROP TABLE IF EXISTS "+d.Table(name)))(r.t)
		}
		must(0, b.Tx.Commit())(r.t)
		scratch, r.state = nil, maps.Clone(b.State)
	}
	b.Checkpoint = func(context.Context, materialize.Outcome) (err error) {
		commit()
		b.Tx, err = r.db.Begin(ctx, engine.TxOptions{})
		return err
	}
	for _, o := range opts {
		o(b)
	}
	var shape []engine.Column
	var shapeErr error
	if materialize.TraitsOf(m).Output != materialize.OutputStatement {
		existing := b.Existing
		if materialize.TraitsOf(m).OnSchemaChange != materialize.SchemaIgnore { // as the planner does
			existing = slices.DeleteFunc(slices.Clone(existing), func(c engine.Column) bool { return slices.Contains(b.Dropped, c.Name) })
		}
		shape, shapeErr = m.(materialize.Shaper).Shape(d, must(r.db.Describe(ctx, b.Source))(r.t), existing)
	}
	b.Tx = must(r.db.Begin(ctx, engine.TxOptions{}))(r.t)
	defer func() { must(0, b.Tx.Rollback())(r.t) }()
	outcome, err := m.Write(ctx, b)
	if err != nil {
		return outcome, err
	}
	commit()
	if got := r.columns(r.target); got != nil && (shapeErr != nil || shape != nil && !slices.Equal(shape, got)) {
		r.t.Fatalf("Shape gave %v, %v; the table has %v", shape, shapeErr, got)
	}
	return outcome, nil
}

func (r *rig) write(m materialize.Materializer, source string, opts ...option) materialize.Outcome {
	r.t.Helper()
	return must(r.try(m, source, opts...))(r.t)
}

var wholeHour = regexp.MustCompile(`^(\d{4}-\d\d-\d\d \d\d:00:00)(\.0+)?$`)

// read returns rows as text, with a time as its hour since the origin.
func (r *rig) read(table engine.Name, wanted ...string) (out [][]string) {
	r.t.Helper()
	d, columns := r.db.Dialect(), r.columns(table)
	var list []string
	for _, name := range wanted {
		i := slices.IndexFunc(columns, func(c engine.Column) bool { return c.Name == name })
		if i < 0 {
			r.t.Fatalf("no column %s among %v", name, columns)
		}
		list = append(list, d.Text(d.Quote(name), columns[i].Type))
	}
	rows := must(r.db.Query(r.t.Context(), "SELECT "+strings.Join(list, ", ")+" FROM "+d.Table(table)))(r.t)
	defer rows.Close()
	for rows.Next() {
		cells, dest, row := make([]sql.NullString, len(list)), make([]any, len(list)), make([]string, len(list))
		for i := range cells {
			dest[i] = &cells[i]
		}
		must(0, rows.Scan(dest...))(r.t)
		for i, c := range cells {
			row[i] = c.String
			if m := wholeHour.FindStringSubmatch(c.String); m != nil {
				row[i] = fmt.Sprint(int(must(time.Parse(time.DateTime, m[1]))(r.t).Sub(origin).Hours()))
			} else if !c.Valid {
				row[i] = null
			}
		}
		out = append(out, row)
	}
	must(0, rows.Err())(r.t)
	return out
}

const null = "NULL"

func (r *rig) lines(columns ...string) (lines []string) {
	r.t.Helper()
	for _, row := range r.read(r.target, columns...) {
		lines = append(lines, strings.Join(row, "|"))
	}
	slices.Sort(lines)
	return lines
}

// want compares some columns, separated by spaces, with rows in any order.
func (r *rig) want(columns string, want ...string) {
	r.t.Helper()
	if got, want := r.lines(strings.Fields(columns)...), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		r.t.Fatalf("%s:\n got %q\nwant %q", columns, got, want)
	}
}

func wantCounts(t testing.TB, o materialize.Outcome, want string) {
	t.Helper()
	if got := fmt.Sprintf("+%d ~%d -%d", o.Inserted, o.Updated, o.Deleted); got != want {
		t.Fatalf("counts are %s, want %s", got, want)
	}
}

// at is a portable literal for an hour since the origin.
func (db *database) at(n int) string {
	text, _ := db.Dialect().SQL.Literal(hour(n))
	return text
}
