package cli

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
)

// screenRows is the most rows in a table for the screen, unless --limit says otherwise.
const screenRows = 100

func (a *app) queryCommand() *cobra.Command {
	var limit int
	var raw bool
	var namespace string
	cmd := &cobra.Command{
		Use:   "query SQL",
		Short: "Run one SELECT on the warehouse; - reads it from standard input",
		Args:  exactly("the SQL, in quotes"),
	}
	chosen := a.addFormat(cmd, formatTable, formatCSV, formatJSON)
	cmd.Flags().Var(countFlag(&limit, 0), "limit", "the most rows to print, or 0 for all (default: 100 in a table, all in CSV and JSON)")
	cmd.Flags().BoolVar(&raw, "raw", false, "in CSV, leave text as it is even where a spreadsheet would run it as a formula")
	cmd.Flags().StringVar(&namespace, "namespace", "", "see only what this `namespace` can, under its names")
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		q := query{text: args[0], format: chosen(), limit: limit, raw: raw, namespace: namespace}
		if cmd.Flags().Changed("namespace") && namespace == "" { // an unset shell variable must not show everything
			return usagef("--namespace is empty")
		}
		if q.format == formatTable && !cmd.Flags().Changed("limit") {
			q.limit = screenRows
		}
		if q.text == "-" {
			text, err := io.ReadAll(a.stdin)
			if err != nil {
				return err
			}
			q.text = string(text)
			a.stdin = strings.NewReader(q.text) // serve reads it again, if it runs the query
		}
		return a.with(ctx, needs{homeOnly: true}, func(w *workspace) error { return a.runQuery(ctx, w, q) })
	})
	return cmd
}

type query struct {
	text      string
	format    format
	limit     int
	raw       bool
	namespace string
	columns   []*sql.ColumnType
}

func (a *app) runQuery(ctx context.Context, w *workspace, q query) (err error) {
	run, views := querier(w.Query), map[string]string(nil)
	if q.namespace != "" {
		run = w.Namespace(q.namespace).In(a.env).Query
	} else if views, err = w.homeViews(ctx, a.env); err != nil {
		return err
	}
	if q.text, err = w.subquery(ctx, q.text, views); err != nil {
		return err
	}
	if q.columns, err = run.describe(ctx, q.text); err != nil {
		return err
	}
	rows, err := run(ctx, q.asText())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()

	out := a.newRowPrinter(q)
	cells, targets := make([]sql.NullString, len(q.columns)), make([]any, len(q.columns))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for n := 0; rows.Next(); n++ {
		if n == q.limit && q.limit > 0 {
			fmt.Fprintf(a.stderr, "Only the first %s shown; --limit 0 shows all.\n", count(n, "row"))
			break
		}
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		out.row(cells)
	}
	if err := rows.Err(); err != nil {
		return err
	}
	out.end()
	return nil
}

// subquery returns a SELECT in a form that can go in parentheses. The names of
// models are made to mean the given views.
func (w *workspace) subquery(ctx context.Context, text string, views map[string]string) (string, error) {
	parser, err := w.Parser(ctx)
	if err != nil {
		return "", err
	}
	tree, err := parser.Parse(ctx, text)
	if err != nil {
		return "", err
	}
	summary, err := sqltree.Summarize(tree)
	if err != nil {
		return "", err
	}
	if summary.Kind != sqltree.KindSelect {
		return "", errors.New("a query must be one SELECT that only reads")
	}
	return summary.Rewrite(text, sqltree.Rewrites{Table: func(i int) string {
		return views[modelKey(summary.Tables[i].Name...)]
	}}).SQL, nil
}

// homeViews maps the key of each model on the home engine to its quoted view.
func (w *workspace) homeViews(ctx context.Context, env string) (map[string]string, error) {
	sandbox := env != "" && !strings.EqualFold(env, production)
	if !sandbox && model.EnginesOf(w).Home.Dialect().SQL == sqltree.DuckDB {
		return nil, nil // the names find the views as they are
	}
	published, err := w.Published(ctx, env)
	if err == nil && len(published) == 0 && sandbox {
		return nil, fmt.Errorf("there is no environment %s: see 'env list'", env)
	}
	views := map[string]string{}
	for _, p := range published {
		if p.View.Table != "" && p.Engine == "" {
			views[modelKey(p.Model)] = model.EnginesOf(w).Home.Dialect().Table(p.View)
		}
	}
	return views, err
}

// modelKey is the same for every way to write one model's name.
func modelKey(parts ...string) string {
	schema, rest, dotted := strings.Cut(sqltree.Fold(strings.Join(parts, ".")), ".")
	if !dotted {
		schema, rest = "main", schema
	}
	return schema + "." + strings.ReplaceAll(rest, ".", "__")
}

type querier func(ctx context.Context, sql string, args ...any) (*sql.Rows, error)

func (run querier) describe(ctx context.Context, subquery string) ([]*sql.ColumnType, error) {
	rows, err := run(ctx, "SELECT * FROM (\n"+subquery+"\n) AS q LIMIT 0")
	if err != nil {
		return nil, err
	}
	columns, err := rows.ColumnTypes()
	return columns, errors.Join(err, rows.Close())
}

// asText returns the query with each value cast to text, so that the database
// does the printing and nothing is lost in a Go type.
func (q query) asText() string {
	names, values := make([]string, len(q.columns)), make([]string, len(q.columns))
	for i, c := range q.columns {
		names[i] = "c" + strconv.Itoa(i)
		value := names[i]
		if q.format == formatJSON && !isExactNumber(c) {
			value = "to_json(" + value + ")"
		}
		values[i] = "CAST(" + value + " AS VARCHAR)"
	}
	text := fmt.Sprintf("SELECT %s FROM (\n%s\n) AS q(%s)", strings.Join(values, ", "), q.text, strings.Join(names, ", "))
	if q.limit > 0 {
		text += fmt.Sprintf(" LIMIT %d", min(q.limit, 1<<30)+1) // one more tells whether any were left out
	}
	return text
}

// isExactNumber is true of the types that to_json would round.
func isExactNumber(c *sql.ColumnType) bool {
	name := c.DatabaseTypeName()
	return !strings.HasSuffix(name, "]") && (strings.HasPrefix(name, "DECIMAL") || name == "HUGEINT" || name == "UHUGEINT" || name == "BIGNUM")
}
