package mongodb_test

import (
	"fmt"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
)

func TestFieldsBecomeColumns(t *testing.T) {
	for i, test := range []struct{ values, declared, want, fails string }{
		{values: `1, {"$numberLong": "9007199254740993"}, null`, want: "BIGINT 1|9007199254740993|-"},
		{values: `1, 0.5`, want: "DOUBLE 1.0|0.5"},
		{values: `0.5, {"$numberLong": "9007199254740993"}`, fails: "may round"},
		{values: `0, {"$numberDecimal": "1.10"}, {"$numberDecimal": "-1E+3"}`, want: "DECIMAL(38,9) 0.000000000|1.100000000|-1000.000000000"},
		{values: `{"$numberDecimal": "0.0000000001"}`, fails: "does not fit"},
		{values: `{"$numberDecimal": "NaN"}`, fails: "NaN"},
		{values: `{"$numberDecimal": "1.10"}`, declared: "numeric(5,1)", want: "DECIMAL(5,1) 1.1"},
		{values: `"", {"$oid": "0123456789abcdef01234567"}`, want: "VARCHAR |0123456789abcdef01234567"},
		{values: `{"$date": "1969-12-31T23:59:59.999Z"}`, want: "TIMESTAMP WITH TIME ZONE 1969-12-31 23:59:59.999+00"},
		{values: `{"$date": "2024-02-29T00:00:00Z"}`, declared: "DATE", want: "DATE 2024-02-29"},
		{values: `{"$date": "2024-02-29T01:00:00Z"}`, declared: "DATE", fails: "does not fit"},
		{values: `{"$uuid": "00112233-4455-6677-8899-aabbccddeeff"}`, declared: "UUID", want: "UUID 00112233-4455-6677-8899-aabbccddeeff"},
		{values: `[1, "a"], {"k": {"n": 1.5}}`, want: `JSON [1,"a"]|{"k":{"n":1.5}}`},
		{values: `1, "1"`, fails: "holds int and string"},
		{values: `"a", ["a"]`, fails: "holds array and string"},
		{values: `1, "1"`, declared: "JSON", want: `JSON 1|"1"`},
		{values: `1, "1"`, declared: "INT", fails: "declared as INT"},
		{values: `3000000000`, declared: "INT", fails: "does not fit"},
		{values: `null`, declared: "BOOLEAN", want: "BOOLEAN -"},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			r := newRig(t)
			r.insert("source", `{"values": [`+test.values+`]}`)
			m := pipeline("m", "source", `{"$unwind": {"path": "$values", "includeArrayIndex": "i"}}, {"$project": {"_id": 0, "i": 1, "v": "$values"}}`)
			if test.declared != "" {
				m.Columns = []interlace.Column{{Name: "v", Type: test.declared}}
			}
			err := r.tryBuild(m, interlace.Model{Name: "home", SQL: "SELECT any_value(typeof(v)), string_agg(coalesce(v::varchar, '-'), '|' ORDER BY i) FROM m"})
			if test.fails != "" {
				r.fails(err, test.fails)
				return
			}
			r.ok(err)
			r.want("home", test.want)
		})
	}
}

func TestEveryDocumentIsLookedAt(t *testing.T) {
	r := newRig(t)
	r.insert("source", `{}`)
	m := pipeline("m", "source", `{"$project": {"_id": 0, "n": {"$range": [0, 20000]}}}, {"$unwind": "$n"},
		{"$set": {"rare": {"$cond": [{"$eq": ["$n", 19999]}, 0.5, "$$REMOVE"]}}}`)
	m.Checks = []check.Check{check.Unique("n"), check.RowCount(20000, 20000)}
	r.ok(r.tryBuild(m, interlace.Model{Name: "home", SQL: "SELECT count(*), count(rare), sum(rare) FROM m"}))
	r.want("home", "20000 1 0.5")
}

func TestDeclaredColumnsOutliveTheDocuments(t *testing.T) {
	r := newRig(t)
	r.insert("source", `{"n": 1}`)
	m := pipeline("m", "source", `{"$match": {"n": 2}}`, interlace.Column{Name: "n", Type: "BIGINT"})
	m.Checks = []check.Check{check.NotNull("n")}
	home := interlace.Model{Name: "home", SQL: "SELECT count(n), sum(n)::int FROM m"}
	r.ok(r.tryBuild(m, home))
	r.want("home", "0 <nil>")
	r.insert("source", `{"N": 5, "n": 2}`)
	r.fails(r.tryBuild(m, home), "would be one column")
}

func TestRowsSurviveTheRoundTrip(t *testing.T) {
	r := newRig(t)
	const rows = `SELECT true AS b, 1::tinyint AS t, -9223372036854775807 AS l, 0.1::double AS f, -1.05::decimal(12,2) AS d, 'é"$x' AS s, 'a\x00'::blob AS raw,
		DATE '1969-12-25' AS day, TIMESTAMP '2024-01-02 03:04:05.678' AS at, TIMESTAMPTZ '2024-01-02 03:04:05+02' AS instant,
		'00112233-4455-6677-8899-aabbccddeeff'::uuid AS id, NULL::int AS nothing`
	var columns []interlace.Column
	for name, typ := range map[string]string{"d": "DECIMAL(12,2)", "day": "DATE", "at": "TIMESTAMP", "id": "UUID", "nothing": "INT"} {
		columns = append(columns, interlace.Column{Name: name, Type: typ})
	}
	r.ok(r.tryBuild(
		interlace.Model{Name: "sent", SQL: "SELECT *, [{'k': 1}] AS nested FROM (" + rows + ")"},
		pipeline("there", "sent", `{"$match": {"nested.k": 1}}, {"$unset": "nested"}`, columns...),
		interlace.Model{Name: "back", SQL: "SELECT count(*), count(DISTINCT q::varchar) FROM (" + rows + " UNION ALL BY NAME FROM there) AS q"},
	))
	r.want("back", "2 1")

	r.fails(r.tryBuild(interlace.Model{Name: "sent", SQL: "SELECT TIMESTAMP '2024-01-02 03:04:05.000001' AS at"}, pipeline("there", "sent", "")), "keeps milliseconds")
}
