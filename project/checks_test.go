package project_test

import "testing"

func TestCheckValuesKeepTheirSpelling(t *testing.T) {
	const query = "\nSELECT v, v::DOUBLE AS n, 'True' AS word, true AS flag FROM raw"
	s := newSite(t, files{
		"models/a.sql": "MODEL (columns (v (audits [accepted_values (values [1.0, 1.10], severity error)])));" + query,
		"models/b.sql": `/* interlace:
  checks:
  - accepted_values: {column: v, values: [1.0, 1.10]}
  - {type: accepted_values, column: n, values: [1.0, 1.10]}
  - range: {column: n, max: 1_000.5}
  - row_count: {max: 1_000.0}
  - accepted_values: {column: word, values: [True]}
  - accepted_values: {column: flag, values: [True]} */` + query,
	}, "CREATE TABLE raw AS FROM (VALUES ('1.0'), ('1.10')) t(v)")
	s.build()
	s.exec("INSERT INTO raw VALUES ('1.1')")
	s.fails("v is not one of 1.0, 1.10")
}

func TestAModelMayBeItsOwnParent(t *testing.T) {
	const audit = "columns (up (audits [relationships (to m, field id, severity error, run_scope delta_and_final)])));"
	for name, header := range map[string]string{
		"block":     "MODEL (schema s, materialized incremental, incremental_strategy append, " + audit,
		"directive": "-- @kind: merge\n-- @unique_key: id\n-- @constraint: references(up, s.m, id)",
		"yaml":      "/* interlace: {strategy: merge, key: id, checks: [{expression: 'up IN (SELECT id FROM s.m)', run_scope: delta}]} */",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, files{"models/s/m.sql": header + "\nFROM raw"}, "CREATE TABLE raw AS SELECT 1 AS id, 1 AS up")
			s.build()
			s.exec("UPDATE raw SET id = 2")
			s.build()
			s.exec("UPDATE raw SET id = 3, up = 9")
			s.fails("up=9")
			s.want("FROM s.m", "1|1", "2|1")
		})
	}
}

func TestAStandaloneAuditMayQualifyColumns(t *testing.T) {
	s := newSite(t, files{"models/m.sql": "MODEL ();" + selectOne})
	for _, query := range []string{
		`SELECT m.id FROM __ref("m") WHERE m.id > @@n`,
		`SELECT M.id FROM __ref("m") JOIN __ref("m") other ON other.id = m.id AND m.id > @@n`,
		`SELECT 1 FROM __ref("m") AS m WHERE m.id > @@n`,
		`SELECT 1 FROM __ref("m") WHERE __ref("m").id > @@n`,
	} {
		s.files["audits/big.sql"] = "AUDIT (severity error);\n" + query
		s.opts.Vars = map[string]any{"n": 1}
		s.build()
		s.opts.Vars["n"] = 0
		s.fails("big", "1 row")
	}
}
