package host

import (
	"database/sql"
	"errors"
	"slices"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/relation"
)

// keyed gives the tenants a and b the rows of src with the ids 1 and 2.
func keyed(w *world, models ...model) {
	w.source(`(1, 10), (1, 11), (2, 20)`)
	w.set(table("raw", `FROM src`), table("rates", `SELECT 2 AS rate`), model{Name: "plans", SQL: `SELECT count(*) AS n FROM orders`, Shared: true},
		model{Name: "orders", SQL: `SELECT id, v, 'of ' || CAST(id AS VARCHAR) AS note FROM raw, rates`, TenantKey: "ID"}, table("everyone", `FROM orders`))
	for i, name := range []string{"a", "b"} {
		w.must(w.reg.Namespace(name, interlace.Params{"tenant": i + 1}).Set(models...))
	}
}

func TestANamespaceGetsOnlyItsOwnRows(t *testing.T) {
	onEachHome(t, func(w *world) {
		keyed(w, view("seen", `SELECT v FROM orders`), passing("copied", "orders", nil),
			table("total", `SELECT sum(v * rate) AS v FROM orders, rates, plans`, check.SQL("alone", `SELECT 1 FROM orders HAVING count(DISTINCT id) > 1`)))
		w.build(refresh)
		w.rows(`SELECT (SELECT count(*) FROM a.seen), (SELECT max(v) FROM a.copied), x.v, y.v FROM a.total x, b.total y`, "2|11|42|40")

		// The key decides rows, although no reader names it.
		w.set(model{Name: "orders", SQL: `SELECT 3 - id AS id, v, 'of ' || CAST(id AS VARCHAR) AS note FROM raw, rates`, TenantKey: "ID"})
		w.build(options{})
		w.rows(`SELECT v FROM a.total`, "40")
		w.reg.Namespace("a", interlace.Params{"tenant": 2})
		w.build(options{})
		w.rows(`SELECT v FROM a.total`, "42")

		w.set(table("orders", `SELECT id, v FROM raw`))
		w.fails(refresh, interlace.ErrInvalid, "lost its TenantKey")
		w.fails(refresh, interlace.ErrInvalid, "lost its TenantKey")
		w.rows(`SELECT v FROM b.seen`, "10 11")
	})
}

func TestModelsWithSeveralTenantsRowsAreClosed(t *testing.T) {
	w := onDuckDB(t)
	for _, m := range []model{table("m", `FROM raw`), table("m", `FROM everyone`), passing("m", "raw", nil), table("m", `SELECT 1`, check.SQL("c", `FROM everyone`))} {
		keyed(w, m)
		w.fails(refresh, interlace.ErrInvalid, "closed to namespaces")
	}
	w.build(options{Env: "dev", Select: []string{"orders"}})
	keyed(w, table("m", `FROM dev__main.orders`))
	w.fails(refresh, interlace.ErrInvalid, "no TenantKey guards")
}

func TestATenantsOwnQueryIsConfined(t *testing.T) {
	onEachHome(t, func(w *world) {
		keyed(w, table("total", `SELECT sum(v) AS v FROM orders`))
		w.must(w.reg.Namespace("bare", interlace.Params{"tenant": 2}).Set())
		w.build(refresh)
		wh, ctx := w.replica(interlace.Config{}).wh, w.Context()
		for _, c := range []struct {
			tenant, query string
			args          []any
			want          string
		}{
			{"a", `SELECT o.v, t.v, n FROM orders o, total t, plans WHERE o.v>?`, []any{10}, "11|21|3"},
			{"b", `SELECT v FROM main.orders WHERE note <> $note AND v = $2`, []any{sql.Named("note", "x' OR '1"), new(20)}, "20"},
			{"bare", `WITH raw AS (FROM orders) SELECT v FROM raw`, nil, "20"},
			{"a", `SELECT count(*) FROM orders WHERE CAST(replace(note, 'of 1', '1') AS INTEGER) = 1`, nil, "2"},
		} {
			if got, err := text(wh.Namespace(c.tenant).Query(ctx, c.query, c.args...)); got != c.want || err != nil {
				w.Errorf("%s: got %q, %v", c.query, got, err)
			}
		}
		for _, query := range []string{
			`FROM raw`, `FROM rates`, `FROM src`, `FROM b.total`, `FROM _interlace.records`, `FROM 'rows.csv'`, `FROM query('FROM raw')`,
			`SELECT current_setting('threads')`, `DELETE FROM total`, `FROM total; FROM raw`, `FROM information_schema.tables`, `SUMMARIZE raw`,
		} {
			if got, err := text(wh.Namespace("a").Query(ctx, query)); !errors.Is(err, interlace.ErrInvalid) && !errors.Is(err, interlace.ErrNotFound) {
				w.Errorf("%s: got %q, %v", query, got, err)
			}
		}
		rel, err := wh.Namespace("b").QueryRelation(ctx, `SELECT id, v FROM orders`)
		w.must(err)
		if got, err := relation.Collect[row](ctx, rel); err != nil || !slices.Equal(got, []row{{2, 20}}) {
			w.Errorf("got %v, %v", got, err)
		}
		w.must(w.wh.DropNamespace(ctx, "bare"))
		for _, name := range []string{"bare", "A", "1"} {
			_, err := text(wh.Namespace(name).Query(ctx, `FROM orders`))
			w.isError(err, interlace.ErrNotFound, name)
		}
	})
}

func TestARollupFollowsTenants(t *testing.T) {
	onEachHome(t, func(w *world) {
		w.set(table("finance", `SELECT namespace, sum(v) AS v FROM each_namespace('invoice') GROUP BY 1`), table("first", `SELECT 1`))
		w.published(w.build(refresh), "first")
		invoice := table("invoice", `SELECT v FROM orders`)
		keyed(w, invoice)
		w.build(options{})
		w.rows(`SELECT * FROM finance`, "a|21 b|20")

		w.exec(`UPDATE src SET v = 5 WHERE id = 2`)
		w.build(refresh)
		w.rows(`SELECT * FROM finance`, "a|21 b|5")

		w.must(w.reg.Namespace("c", nil).Set(view("invoice", `SELECT 'extra' AS note, CAST(7 AS BIGINT) AS V`)))
		w.build(options{})
		w.rows(`SELECT * FROM finance`, "a|21 b|5 c|7")
		for _, name := range []string{"a", "c", "b"} {
			w.reg.RemoveNamespace(name)
			w.must(w.wh.DropNamespace(w.Context(), name))
			w.build(options{})
			w.rows(`SELECT count(*) FROM finance WHERE namespace = '`+name+`'`, "0")
		}

		w.tenant("nosy", table("m", `FROM finance`), table("n", `FROM each_namespace('invoice')`))
		w.fails(refresh, interlace.ErrInvalid, "every namespace's rows")
		w.fails(refresh, interlace.ErrInvalid, "only a root model")
	})
}
