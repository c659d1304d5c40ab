package generic_test

import (
	"fmt"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/generic"
	"github.com/interlace-go/interlace/materialize"
)

func postgresRig(t *testing.T, p generic.Product) *rig {
	server, err := generic.Open(t.Context(), generic.Config{DB: postgresPool(t), Product: p})
	must(t, err)
	return newRig(t, server)
}

func TestValuesAreReadExactlyOrNotAtAll(t *testing.T) {
	r := postgresRig(t, generic.Postgres())
	for i, test := range []struct{ value, want, fails string }{
		{value: "12345678901234567890.123456789::numeric", want: "12345678901234567890.123456789"},
		{value: "1e29::numeric", fails: "does not fit"},
		{value: "1 / 3.0", fails: "does not fit"},
		{value: "'NaN'::numeric(5,2)", fails: "does not fit"},
		{value: "12345::numeric(5,-2)", want: "12300.000000000"},
		{value: "1.5::numeric(60,20)", want: "1.50000000000000000000"},
		{value: "'-infinity'::float8", want: "-inf"},
		{value: "'2024-01-02 03:04:05.000006+02'::timestamptz", want: "2024-01-02 01:04:05.000006+00"},
		{value: "'0044-03-15'::date", want: "0044-03-15"},
		{value: "'infinity'::date", fails: "does not fit"},
		{value: "'03:04:05'::time", want: "03:04:05"},
		{value: "'03:04:05+02'::timetz", want: "03:04:05+02"},
		{value: "ARRAY[1, 2]", want: "{1,2}"},
		{value: `'{"a": 1}'::jsonb`, want: `{"a": 1}`},
	} {
		r.Run(fmt.Sprint(i), func(t *testing.T) {
			r := &rig{t, r.server, r.wh, r.schema}
			_, err := r.wh.Build(t.Context(), r.registry(r.native("m", "SELECT "+test.value+" AS v", nil), interlace.Model{Name: "home", SQL: "SELECT v::varchar FROM m"}))
			if test.fails != "" {
				fails(t, err, test.fails)
				return
			}
			must(t, err)
			r.want("home", "["+test.want+"]")
		})
	}
}

func TestAnInlinedModelsCTEHidesNoTable(t *testing.T) {
	r := postgresRig(t, generic.OddPostgres())
	r.exec("CREATE TABLE kept AS SELECT 10 AS n")
	_, err := r.wh.Build(t.Context(), r.registry(
		r.native("inlined", "WITH kept AS (SELECT 1 AS n) SELECT n FROM kept", materialize.Ephemeral{}),
		r.native("m", "SELECT inlined.n + kept.n AS n FROM inlined, kept", nil)))
	must(t, err)
	r.want("m", "[11]")
}

func TestTenantsThatDifferInCaseKeepApart(t *testing.T) {
	server, err := generic.Open(t.Context(), generic.Config{DB: mysqlPool(t), Product: generic.MySQL()})
	must(t, err)
	r := newRig(t, server)
	keyed := r.native(r.fill("~_app.keyed"), "SELECT 'acme' AS tenant, 1 AS n UNION ALL SELECT 'ACME', 2 UNION ALL SELECT 'acme ', 4", nil)
	keyed.TenantKey = "tenant"
	reg := interlace.NewRegistry()
	must(t, reg.Register(keyed))
	must(t, reg.Namespace(r.schema, interlace.Params{"tenant": "acme"}).Register(r.native("own", "SELECT sum(n) AS n FROM ~_app.keyed", nil, keyed.Name)))
	_, err = r.wh.Build(t.Context(), reg)
	must(t, err)
	r.want("own", "[1]")
}

var (
	bracketed = engine.DefineSQL("bracketed", engine.Syntax{Brackets: true})
	dotted    = engine.DefineSQL("dotted", engine.Syntax{Backticks: true, DottedNames: true})
)

// Left as it is, such a name would read the published view, which has yet to move.
func TestAModelIsFoundHoweverItIsQuoted(t *testing.T) {
	for name, open := range map[string]func(*testing.T) generic.Config{
		"[~].[base]": func(t *testing.T) generic.Config {
			p := generic.Postgres()
			p.SQL = bracketed
			return generic.Config{DB: postgresPool(t), Product: p}
		},
		"`~.base`": func(t *testing.T) generic.Config {
			p := generic.MySQL()
			p.SQL = dotted
			return generic.Config{DB: mysqlPool(t), Product: p}
		},
	} {
		t.Run(name, func(t *testing.T) {
			server, err := generic.Open(t.Context(), open(t))
			must(t, err)
			r := newRig(t, server)
			for _, n := range []string{"1", "2"} {
				_, err := r.wh.Build(t.Context(), r.registry(r.native("base", "SELECT "+n+" AS n", nil), r.native("m", "SELECT n FROM "+name, nil, "base")))
				must(t, err)
				r.want("m", "["+n+"]")
			}
			_, err = r.wh.Build(t.Context(), r.registry(r.native("base", "SELECT 3 AS n", nil), r.native("m", "SELECT n FROM "+name, nil)))
			fails(t, err, "declare that it depends on")
		})
	}
}
