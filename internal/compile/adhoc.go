package compile

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/confine"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/sqltree"
	"github.com/interlace-go/interlace/internal/state"
	"github.com/interlace-go/interlace/internal/translate"
)

// ReadOnly returns the host's own query with its arguments bound and its paths resolved, or an error
// if it is not one statement that only reads.
func (c *Compiler) ReadOnly(ctx context.Context, sql string, args []any) (string, error) {
	sql, err := bindArgs(c.cfg.Engines.Home.Dialect().SQL, sql, args)
	if err != nil {
		return "", err
	}
	tree, err := c.Tree(ctx, sqltree.DuckDB, sql)
	if err != nil {
		return "", model.Invalid("%w", err)
	}
	summary, err := sqltree.Summarize(tree)
	if err != nil {
		return "", model.Invalid("%w", err)
	}
	if summary.Kind != sqltree.KindSelect {
		return "", model.Invalid("a query must be one SELECT that only reads")
	}
	return summary.Rewrite(sql, sqltree.Rewrites{File: c.pattern, IsFile: c.isFile}).SQL, nil
}

// bindArgs puts a typed literal in place of each ?, $1 or $name.
func bindArgs(d sqltree.Dialect, query string, args []any) (string, error) {
	if len(args) == 0 {
		return query, nil
	}
	s, err := sqltree.NewStream(sqltree.DuckDB, query)
	if err != nil {
		return "", model.Invalid("%w", err)
	}
	var out strings.Builder
	used, done, next := make([]bool, len(args)), 0, 0
	for _, t := range s.Tokens {
		var i int
		start := t.Start
		switch {
		case t.Kind == sqltree.TokenSymbol && strings.HasSuffix(t.Text, "?"): // =? is one symbol
			start, i = t.End-1, next
			next++
		case t.Kind == sqltree.TokenParam:
			i = argIndex(t.Value(), args)
		default:
			continue
		}
		if i < 0 || i >= len(args) {
			return "", model.Invalid("%s has no argument", query[start:t.End])
		}
		literal, err := argLiteral(d, args[i])
		if err != nil {
			return "", model.Invalid("argument %d: %w", i+1, err)
		}
		out.WriteString(query[done:start] + " " + literal + " ")
		used[i], done = true, t.End
	}
	if i := slices.Index(used, false); i >= 0 {
		return "", model.Invalid("argument %d is not used: write ?, $%[1]d or $name for it", i+1)
	}
	return out.String() + query[done:], nil
}

func argIndex(name string, args []any) int {
	if n, err := strconv.Atoi(name); err == nil {
		return n - 1
	}
	return slices.IndexFunc(args, func(arg any) bool {
		named, ok := arg.(sql.NamedArg)
		return ok && sqltree.Fold(named.Name) == sqltree.Fold(name)
	})
}

func argLiteral(d sqltree.Dialect, arg any) (literal string, err error) {
	if named, ok := arg.(sql.NamedArg); ok {
		arg = named.Value
	}
	if _, ok := arg.(driver.Valuer); ok || reflect.ValueOf(arg).Kind() == reflect.Pointer {
		if arg, err = driver.DefaultParameterConverter.ConvertValue(arg); err != nil {
			return "", err
		}
	}
	return d.Literal(arg)
}

// Confined returns a namespace's query for the home engine, or an error if it
// could reach anything but that namespace's models, its rows of the models that
// have a TenantKey, and the shared ones.
func (c *Compiler) Confined(ctx context.Context, st *state.State, env, namespace, query string, args []any) (string, error) {
	t := tenantView{st: st, env: env, name: namespace, d: c.cfg.Engines.Home.Dialect()}
	if !t.exists() {
		return "", fmt.Errorf("the namespace %s was %w in %s", namespace, model.ErrNotFound, env)
	}
	query, err := bindArgs(sqltree.DuckDB, query, args)
	if err != nil {
		return "", err
	}
	tree, err := c.Tree(ctx, sqltree.DuckDB, query)
	if err == nil && tree.Kind != sqltree.KindSelect {
		err = errors.New("a query must be one SELECT that only reads")
	}
	var summary *sqltree.Summary
	if err == nil {
		summary, err = confine.Rules{OnServer: t.d.SQL != sqltree.DuckDB}.Summarize(tree)
	}
	if err != nil {
		return "", model.Invalid("%w", err)
	}
	key := func(name []string) string { return sqltree.Fold(sqltree.DuckDB.Quote(name...)) }
	tables := map[string]translate.Table{}
	for _, ref := range summary.Tables {
		if tables[key(ref.Name)], err = t.table(ref.Name); err != nil {
			return "", err
		}
	}
	if t.d.SQL == sqltree.DuckDB {
		return summary.Rewrite(query, sqltree.Rewrites{Table: func(i int) string { return tables[key(summary.Tables[i].Name)].SQL }}).SQL, nil
	}
	query, err = translate.Print(tree, translate.Options{To: t.d, Table: func(name []string) translate.Table { return tables[key(name)] }})
	if err != nil {
		return "", model.Invalid("%w", err)
	}
	return query, nil
}

// tenantView is what a namespace can see of an environment, going by state alone.
type tenantView struct {
	st        *state.State
	env, name string
	d         *engine.Dialect
}

func (t tenantView) exists() bool {
	scope := t.st.Scope(sqltree.Fold(t.name))
	for _, e := range scope.Envs[t.env] {
		return e.Namespace() == t.name
	}
	tenant := scope.Tenant(t.env)
	return tenant != nil && tenant.Name == t.name
}

func (t tenantView) table(name []string) (translate.Table, error) {
	scope, whole := sqltree.Fold(t.name), model.KeyOf(model.View("", name))
	e := cmp.Or(t.st.Entry(t.env, scope, model.KeyOf(model.View(t.name, name))), t.st.Entry(t.env, scope, whole), t.st.Entry(t.env, "", whole))
	if e == nil || e.Scope == "" && e.TenantKey == "" && !e.Shared {
		// It does not tell what is missing from what is hidden.
		return translate.Table{}, fmt.Errorf("%s was %w among the models that the namespace may read", strings.Join(name, "."), model.ErrNotFound)
	}
	stored := t.st.TableOf(e)
	if stored == nil || e.Engine != "" || e.View == (engine.Name{}) {
		return translate.Table{}, model.Invalid("%s has no view on the home engine: store it there", e.Model)
	}
	table := translate.Table{SQL: t.d.Table(e.View), Columns: stored.Columns}
	if e.TenantKey == "" {
		return table, nil
	}
	tenant := t.st.Scope(scope).Tenant(t.env)
	if tenant == nil {
		return table, fmt.Errorf("the tenant of the namespace %s was %w: build the namespace first", t.name, model.ErrNotFound)
	}
	own, err := tenantCondition(t.d, e.TenantKey, tenant.Value, stored.Columns)
	// OFFSET keeps the query's own conditions, whose errors may quote a value, from meeting other tenants' rows.
	table.SQL = "(SELECT * FROM " + table.SQL + " WHERE " + own + " OFFSET 0)"
	return table, err
}
