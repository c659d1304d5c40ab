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
  - accepted_values: {column: word, values: [True]}
  - accepted_values: {column: flag, values: [True]} */` + query,
	}, "CREATE TABLE raw AS FROM (VALUES ('1.0'), ('1.10')) t(v)")
	s.build()
	s.exec("INSERT INTO raw VALUES ('1.1')")
	s.fails("v is not one of 1.0, 1.10")
}
