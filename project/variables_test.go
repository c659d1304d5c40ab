package project_test

import (
	"strings"
	"testing"

	"github.com/interlace-go/interlace/project"
)

func TestVariablesReachAllSQL(t *testing.T) {
	s := newSite(t, files{
		"interlace.yaml":       "vars: {REGION: eu}",
		"config/a.sql":         "CREATE MACRO capped(x) AS least(x, getvariable('cap')); CREATE MACRO unused() AS getvariable('none');",
		"config/z.sql":         "SET VARIABLE cap = 4; SET VARIABLE half = getvariable('cap'); SET VARIABLE cap = getvariable('CAP') * 2;",
		"macros/m.sql":         "CREATE MACRO here() AS getvariable('region');",
		"functions/f.sql":      "FUNCTION ();\ngetvariable('half')",
		"sources/s.yml":        `sources: [{name: src, expression: "SELECT getvariable('cap') AS v"}]`,
		"models/plain.sql":     "SELECT capped(99), here(), f(), getvariable('REGION') AS r, v FROM src",
		"models/directive.sql": "-- @kind: table\nSELECT getvariable('REGION') AS v",
		"models/block.sql":     `MODEL (post_hooks [sql("SET VARIABLE cap = getvariable('half'); INSERT INTO @@CTX:destination.qualified SELECT getvariable('cap')")]); SELECT getvariable('cap') AS v`,
		"models/hooked.sql":    `MODEL (pre_hooks [sql("SET VARIABLE cap = 1; SET VARIABLE own = 2")]); SELECT getvariable('cap') AS a, getvariable('own') AS b`,
	})
	s.build()
	s.want("FROM plain, directive, hooked", "8|eu|4|eu|8|eu|1|2")
	s.want("FROM block", "4", "8")
	for _, header := range []string{
		"-- @constraint: check(id, id > getvariable('cap'))",
		`/* interlace: {checks: [{expression: "id > getvariable('cap')"}]} */`,
		`MODEL (audits [sql_rule (severity error)]);`,
	} {
		s.files["audits/generic/sql_rule.sql"] = "AUDIT ();\nFROM @relation WHERE id < getvariable('cap')"
		s.files["models/m.sql"] = header + selectOne
		s.fails("1 row")
	}
}

func TestAVariableMayHaveADefault(t *testing.T) {
	s := newSite(t, files{
		"interlace.yaml": "vars: {region: us}",
		"config/c.sql":   "SET VARIABLE cap = coalesce(getvariable('cap'), 0) + 1; CREATE MACRO scaled(x) AS x * ifnull(getvariable('factor')::INT, 2);",
		"models/m.sql": `-- @kind: table
SELECT coalesce(getvariable('country'), getvariable('zone'), 'eu') AS a, coalesce(CAST(getvariable('days') AS INT), 7) AS b,
  scaled(3) AS c, getvariable('cap') AS d, coalesce(getvariable('region'), 'eu') AS e
WHERE getvariable('only') IS NULL OR a = getvariable('only')`,
	})
	s.build()
	s.want("FROM m", "eu|7|6|1|us")
}

func TestAVariableWithNoValueIsRefused(t *testing.T) {
	const macros = "CREATE MACRO a() AS b();\nCREATE MACRO b() AS getvariable('gone');\nCREATE MACRO since() AS getvariable('incr_last_value');"
	for _, c := range []struct{ config, model, want string }{
		{"SET VARIABLE cap = 1", "SELECT 1,\ngetvariable('capp')", "m.sql:2|did you mean cap"},
		{"", "SELECT getvariable('a' || 'b')", "one quoted name"},
		{"", "SELECT coalesce(1, getvariable('gone')::DECIMAL(9, 2))", "unknown variable gone"},
		{"", "SELECT coalesce(getvariable('gone') || 'a', '')", "unknown variable gone"},
		{"", "SELECT coalesce(concat(getvariable('gone'), 'a'), '')", "unknown variable gone"},
		{"", "SELECT coalesce(getvariable('incr_last_val'), '0')", "did you mean incr_last_value"},
		{"", "SELECT getvariable('Twin')", "TWIN or twin"},
		{macros, "SELECT a()", "c.sql:2|unknown variable gone"},
		{macros, "-- @constraint: check(id, id > a())" + selectOne, "unknown variable gone"},
		{macros, "-- @kind: append\n-- @incremental: id\nSELECT since() AS id", "c.sql:3|as an argument"},
		{"", "-- @constraint: compare(id, =, getvariable('twin'))" + selectOne, "not SQL"},
		{"SET VARIABLE a = getvariable('b');\nSET VARIABLE b = 1", selectOne, "c.sql:1|before it is set"},
		{"SET VARIABLE a = '" + strings.Repeat("x", 1<<20) + "';" + strings.Repeat("SET VARIABLE a = getvariable('a') || getvariable('a');", 40), selectOne, "larger than"},
	} {
		f := files{"interlace.yaml": "vars: {twin: 1, TWIN: 2}", "config/c.sql": c.config, "models/m.sql": c.model}
		p, err := project.Load(f.fs(), project.Options{})
		if err == nil {
			err = p.Err()
		}
		wantError(t, err, strings.Split(c.want, "|")...)
	}
}
