package interlace_test

import (
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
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
