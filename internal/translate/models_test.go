package translate_test

import (
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/sqlast"
	"github.com/interlace-go/interlace/sqlast/mysql"
)

// One macro serves models in the default dialect and in the engine's own.
func TestOneMacroOnEveryEngine(t *testing.T) {
	for _, server := range testserver.All {
		t.Run(server.Name, func(t *testing.T) {
			target, schema, ctx := server.Open(t), server.Schema(t), t.Context()
			wh := must(interlace.Open(ctx, interlace.Config{
				Engines: map[string]engine.Engine{"server": target},
				Parsers: map[sqlast.Dialect]sqlast.Parser{sqlast.MySQL: mysql.Parser{}},
			}))(t)
			defer wh.Close()
			reg := interlace.NewRegistry()
			must(0, reg.DefineMacros("CREATE MACRO cents_to_dollars(amount) AS (amount / 100)::numeric(16, 2)"))(t)
			const dollars = "SELECT cents_to_dollars(cents) AS dollars FROM orders"
			must(0, reg.Namespace(schema, interlace.Params{"cents": 1050}).Register(
				interlace.Model{Name: "orders", Engine: "server", SQL: "SELECT $cents AS cents", Checks: []check.Check{check.NotNull("cents"), check.Unique("cents")}},
				interlace.Model{Name: "home", SQL: dollars},
				interlace.Model{Name: "translated", Engine: "server", SQL: dollars},
				interlace.Model{Name: "native", Engine: "server", SQL: dollars, Dialect: target.Dialect().SQL},
				interlace.Model{Name: "viewed", Engine: "server", Materialize: materialize.View{}, SQL: `
					SELECT cents::varchar || 'a' = '1050A' AS folded, regexp_replace(trim(' ' || cents), '(0)', '<\1>') AS marked FROM orders`},
			))(t)
			must(wh.Build(ctx, reg))(t)
			for model, e := range map[string]engine.Engine{"home": wh.Home(), "translated": target, "native": target} {
				name := must(wh.Name(ctx, interlace.Prod, schema+"."+model))(t)
				compare(t, fetch(t, e, "SELECT CONCAT('$', "+asText(e, "dollars")+") AS d FROM "+name, true), [][]string{{"d"}, {"$10.50"}})
			}
			name := must(wh.Name(ctx, interlace.Prod, schema+".viewed"))(t)
			compare(t, fetch(t, target, "SELECT * FROM "+name, true), [][]string{{"folded", "marked"}, {"0", "1<0>50"}})
		})
	}
}

func asText(e engine.Engine, column string) string {
	if e.Dialect().SQL == sqlast.Trino {
		return "CAST(" + column + " AS VARCHAR)"
	}
	return column
}
