package interlace_test

import (
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

func TestAMacroTakesNoColumnFromItsCaller(t *testing.T) {
	f := newFixture(t, sql("rates", "SELECT 1 AS zone, 5 AS rate"), sql("trips", "SELECT 1 AS zone, 40 AS km, {'z': 2} AS stop"))
	f.file("rates.csv", "zone,rate", "1,5")
	for body, name := range map[string]string{
		"(SELECT km FROM rates a JOIN rates b USING (zone) WHERE zone = z)": "km",
		"(SELECT max(km) FROM rates a, rates b LIMIT 1)":                    "km",
		"(SELECT km FROM (SELECT * FROM rates))":                            "km",
		"(SELECT km FROM 'rates.csv')":                                      "km",
		"(SELECT km)":                                                       "km",
		"(SELECT count(*) FROM range(km))":                                  "km",
		"(SELECT km.abs() FROM rates)":                                      "km",
		"(SELECT stop.z FROM rates)":                                        "stop",
		"(SELECT trips.km FROM rates)":                                      "trips",
		"(SELECT km FROM rates AS trips)":                                   "trips",
		"(FROM query('SELECT km'))":                                         "km",
		"EXISTS (FROM rates a, rates b WHERE km > 1)":                       "km",
		"twice((SELECT km FROM rates a, rates b))":                          "km",
		"(SELECT twice(km) FROM rates a, rates b)":                          "km",
		"km.abs()":             "km",
		"km.twice()":           "km",
		"#2":                   "#2",
		"least(*COLUMNS('k'))": "star",
	} {
		f.must(f.reg.DefineMacros("CREATE MACRO twice(x) AS 2 * x; CREATE OR REPLACE MACRO fare(z) AS " + body))
		for _, output := range []materialize.Materializer{nil, materialize.Ephemeral{}} {
			f.set(model{Name: "fares", SQL: "SELECT fare(1) AS f FROM trips", Materialize: output}, sql("bill", "FROM fares"))
			t.Log(body)
			f.fails(options{}, interlace.ErrInvalid, name, "pass the column as an argument")
		}
		f.must(f.reg.RemoveMacros("twice", "fare"))
	}

	f.must(f.reg.DefineMacros("CREATE MACRO fare(z) AS (SELECT max(a.rate) + count(zone) FROM rates a JOIN 'rates.csv' USING (zone) WHERE zone = z)" +
		" + ((z, 5) IN (FROM rates))::INT + (z IN (SELECT zone FROM 'rates.csv'))::INT + (EXISTS (FROM rates))::INT"))
	f.set(sql("fares", "SELECT fare(zone) AS f FROM trips"))
	f.apply(options{})
	f.rows("FROM bill", "9")
}
