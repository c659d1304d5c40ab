package interlace_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

func (f *fixture) tenant(name string, models ...model) {
	f.Helper()
	f.must(f.reg.Namespace(name, interlace.Params{"tenant": name}).Set(models...))
}

func TestTenantNamesWorkOrAreRefused(t *testing.T) {
	f := newFixture(t, sql("shop.items", `SELECT 1`))
	good := []string{`o'brien "quoted"`, "two words", "😀", strings.Repeat("x", 300), "select", "interlace", "dev", "É", "é", "a_", "$1; --", "Acme"}
	for _, name := range good {
		f.tenant(name, sql("staging.who", `SELECT $tenant AS who`), sql("who", `FROM staging.who`))
	}
	for _, name := range []string{"", " ", "a.b", "a__b", "_interlace", "_x", "main", "MAIN", "shop", "temp", "information_schema", "a\x00", "\xff", "ACME"} {
		if err := f.reg.Namespace(name, nil).Register(sql("m", `SELECT 1`)); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	f.isError(f.reg.Register(sql("acme.x", `SELECT 1`)), interlace.ErrInvalid)
	for _, env := range []string{"prod", "dev"} {
		f.apply(options{Env: env})
		for _, name := range good {
			view, err := f.wh.Name(t.Context(), env, name+".who")
			f.must(err)
			f.rows(`FROM `+view, name)
		}
	}
	f.rows(`FROM acme.staging__who`, "Acme")

	f.reg = interlace.NewRegistry()
	f.tenant("ACME", sql("who", `SELECT 1`))
	f.fails(options{Select: []string{"ACME"}}, interlace.ErrNameTaken, "only in case")
	f.tenant("wh", sql("who", `SELECT 1`))
	f.fails(options{Select: []string{"wh"}}, interlace.ErrInvalid, "database")
}

func TestATenantReadsItsOwnModelsThenTheRoots(t *testing.T) {
	f := newFixture(t, sql("orders", `SELECT unnest(['a', 'b']) AS tenant`))
	for _, name := range []string{"a", "b"} {
		f.tenant(name, sql("orders", `FROM orders WHERE tenant = $tenant`), sql("mine", `FROM orders`))
	}
	f.apply(options{})
	f.rows(`FROM a.mine, b.mine`, "a|b")
	f.reg.RemoveNamespace("b")
	for _, spy := range []string{`FROM b.orders`, `FROM wh.b.orders`, `FROM dev__b.orders`, `FROM interlace__b.x`} {
		f.tenant("a", sql("spy", spy))
		f.fails(options{}, interlace.ErrInvalid, "its own namespace")
	}
}

func TestAPlanLeavesUnloadedTenantsAlone(t *testing.T) {
	f := newFixture(t, sql("base", `SELECT 1 AS n`))
	f.tenant("a", model{Name: "m", SQL: `FROM base`, Materialize: materialize.Append{}}, sql("gone", `SELECT 1`))
	f.tenant("b", view("m", `FROM base`))
	f.apply(options{})

	f.reg = interlace.NewRegistry()
	f.set(sql("base", `SELECT 2 AS n`))
	f.must(f.reg.Namespace("b", nil).DefineMacros(`CREATE MACRO one() AS 1`))
	f.reg.Namespace("a", nil)
	f.changes(options{}, "base build breaking")
	f.apply(options{})
	f.gc(interlace.GCOptions{})
	f.rows(`FROM base, a.m, b.m`, "2|1|1")

	f.must(f.wh.DropNamespace(t.Context(), "a"))
	f.gc(interlace.GCOptions{})
	f.rows(`SELECT count(*) FROM information_schema.tables WHERE table_schema IN ('a', 'interlace__a')`, "0")
}

func TestKeepGoingConfinesAFailureToItsTenant(t *testing.T) {
	f := newFixture(t)
	version := func(n int, texts map[string]string) {
		for _, name := range []string{"fine", "runs", "binds", "parses"} {
			text := texts[name]
			if text == "" {
				text = `FROM first`
			}
			f.tenant(name, sql("first", fmt.Sprintf(`SELECT %d AS n`, n)), sql("second", text), sql("third", `FROM second`))
		}
	}
	version(1, nil)
	f.apply(options{})
	version(2, map[string]string{"runs": `SELECT error('no') AS n FROM first`, "binds": `SELECT nn FROM first`, "parses": `FROM FROM`})
	res := f.fails(options{KeepGoing: true}, nil, "runs.second", "binds.second", "parses.second")
	f.statuses(res, "fine.third built", "runs.first built", "runs.second failed", "runs.third blocked", "binds.third blocked", "parses.third blocked")
	f.rows(`FROM fine.third, runs.first, binds.first, parses.first`, "2|1|1|1")
	for _, m := range res.Models {
		if m.Published != (m.Namespace == "fine") {
			t.Errorf("%s: published is %t", m.Model, m.Published)
		}
	}
	f.apply(options{Select: []string{"fine"}, Refresh: true}, "fine.third skipped")

	version(3, nil)
	f.apply(options{})
	_, err := f.wh.Rollback(t.Context(), interlace.RollbackOptions{Namespace: "runs"})
	f.must(err)
	f.rows(`FROM fine.third, runs.third`, "3|1")
}
