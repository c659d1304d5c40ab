package host

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/materialize"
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

func TestARollupCannotBeShared(t *testing.T) {
	w := onDuckDB(t)
	keyed(w, table("invoice", `SELECT v FROM orders`))
	w.set(model{Name: "finance", SQL: `FROM each_namespace('invoice')`, Shared: true})
	w.fails(refresh, interlace.ErrInvalid, "no namespace may read it")
	if got, err := text(w.wh.Namespace("a").Query(w.Context(), `FROM finance`)); err == nil {
		t.Errorf("a read %q", got)
	}
}

func TestATenantsValueIsComparedExactly(t *testing.T) {
	onEachHome(t, func(w *world) {
		w.set(model{Name: "byint", SQL: `FROM src`, TenantKey: "id"}, model{Name: "bytext", SQL: `SELECT * FROM (VALUES ('7', 1), ('007', 2)) t(k, v)`, TenantKey: "k"})
		for _, n := range []string{"1", "01", "+1", "1e0"} {
			w.must(w.reg.Namespace(n, nil).Set(table("m", `FROM byint`)))
		}
		w.must(w.reg.Namespace("seven", interlace.Params{"tenant": 7}).Set(table("m", `FROM bytext`)))
		w.fails(refresh, interlace.ErrInvalid, "is not an integer")
		w.rows(`SELECT v FROM "1".m`, "10")
		for _, n := range []string{"01", "+1", "1e0"} {
			if got, _ := text(w.wh.Namespace(n).Query(w.Context(), `FROM byint`)); got != "" {
				w.Errorf("%s read %q", n, got)
			}
		}
		if got, err := text(w.wh.Namespace("seven").Query(w.Context(), `FROM m`)); err != nil || got != "7|1" {
			w.Errorf("seven read %q", got)
		}
	})
}

func TestARollbackRestoresTheTenantsValue(t *testing.T) {
	w := onDuckDB(t)
	keyed(w, table("m", `SELECT v FROM orders`))
	w.build(refresh)
	w.reg.Namespace("a", interlace.Params{"tenant": 2}) // a mistake
	w.build(options{})
	w.rollback(interlace.RollbackOptions{Namespace: "a"})
	w.rows(`FROM a.m`, "10 11")
	if got, err := text(w.wh.Namespace("a").Query(w.Context(), `SELECT v FROM orders`)); got != "10 11" {
		t.Errorf("got %q %v", got, err)
	}
}

func TestARollupFollowsTheTablesBeneathViews(t *testing.T) {
	onEachHome(t, func(w *world) {
		w.source(`(1, 10), (2, 20)`)
		w.set(model{Name: "orders", SQL: `FROM src`, TenantKey: "id", Materialize: byID}, table("fin", `FROM each_namespace('inv')`))
		for i, n := range []string{"a", "b"} {
			w.must(w.reg.Namespace(n, interlace.Params{"tenant": i + 1}).Set(view("inv", `SELECT v FROM orders`)))
		}
		w.build(refresh)
		w.source(`(1, 11), (2, 21)`)
		w.build(refresh)
		w.rows(`SELECT * FROM fin`, "a|11 b|21")
		w.source(`(1, 12), (2, 22)`)
		w.reg.RemoveNamespace("b") // a half-loaded list
		w.build(refresh)
		w.rows(`SELECT v FROM b.inv`, "22")
		w.rows(`SELECT * FROM fin`, "a|12 b|22")
	})
}

func TestEverySourceOfAKeyIsClosed(t *testing.T) {
	for name, root := range map[string][]model{
		"star":      {table("raw", `FROM src`), {Name: "orders", SQL: `FROM raw`, TenantKey: "id"}},
		"go":        {table("raw", `FROM src`), func() model { m := passing("orders", "raw", nil); m.TenantKey = "id"; return m }()},
		"via go":    {table("raw", `FROM src`), passing("mid", "raw", nil), {Name: "orders", SQL: `FROM mid`, TenantKey: "id"}},
		"case":      {table("raw", `FROM src`), {Name: "orders", SQL: `SELECT 1 AS id, v FROM raw WHERE id = 1 UNION ALL SELECT 2, v FROM raw WHERE id = 2`, TenantKey: "id"}},
		"using":     {table("raw", `FROM src`), table("ts", `SELECT id FROM src`), {Name: "orders", SQL: `SELECT id, v FROM ts JOIN raw USING (id)`, TenantKey: "id"}},
		"columns":   {table("raw", `FROM src`), {Name: "orders", SQL: `SELECT COLUMNS('id|v') FROM raw`, TenantKey: "id"}},
		"unpivot":   {table("raw", `FROM src`), {Name: "orders", SQL: `UNPIVOT raw ON v`, TenantKey: "id"}},
		"struct":    {table("raw", `FROM src`), {Name: "orders", SQL: `SELECT unnest(raw) FROM raw`, TenantKey: "id"}},
		"delivered": {{Name: "orders", SQL: `FROM src`, TenantKey: "id"}, {Name: "out", SQL: `FROM orders`, Materialize: materialize.External{Table: engine.Name{Schema: "shared", Table: "copy"}}}, table("raw", `FROM shared.copy`)},
	} {
		w := onDuckDB(t)
		w.source(`(1, 10), (2, 20)`)
		w.set(root...)
		w.must(w.reg.Namespace("a", interlace.Params{"tenant": 1}).Set(table("m", `SELECT v FROM raw`)))
		_, err := w.try(refresh)
		if got, _ := w.query(`FROM a.m`); got != "" || !strings.Contains(fmt.Sprint(err), "closed") {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestALostKeyLeaksToNoNewTenant(t *testing.T) {
	w := onDuckDB(t)
	w.source(`(1, 10), (2, 20)`)
	m := table("m", `SELECT v FROM orders`)
	w.set(model{Name: "orders", SQL: `FROM src`, TenantKey: "id"})
	w.must(w.reg.Namespace("a", interlace.Params{"tenant": 1}).Set(m))
	w.build(refresh)
	w.set(table("orders", `FROM src`))
	w.must(w.reg.Namespace("b", interlace.Params{"tenant": 2}).Set(m))
	w.fails(refresh, interlace.ErrInvalid, "lost its TenantKey")
	w.models("a.m orders")
}
