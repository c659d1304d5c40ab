package connector_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/hidden"
	"github.com/interlace-go/interlace/internal/model"
)

func TestFaultsAtLoad(t *testing.T) {
	const (
		fetching = "-- @fetch\nSELECT a::INT AS a FROM api()"
		pushing  = "-- @push: api\nSELECT 1::INT AS a"
		fetch    = "\ndef fetch(): pass"
	)
	for _, c := range [][3]string{
		{"-- @fetch\nSELECT a::INT AS a FROM other()", "", "write lib/other.star"},
		{fetching, "def fetch(:", "lib/api.star:1"},
		{fetching, "def fetch(): return nope", "undefined: nope"},
		{fetching, "", "must define fetch()"},
		{fetching, "load('x', 'y')", "cannot load"},
		{fetching, "def fetch(pge): pass", "did you mean page?"},
		{fetching, "API = dict()" + fetch, "must be a literal dict"},
		{fetching, "API = {'timeout': 1 + 1}" + fetch, `"timeout" in API must be a number of seconds`},
		{fetching, "API = {\n'fetch': {\n'page_sise': 1}}" + fetch, `api.star:3: "page_sise" in API is unknown: did you mean page_size?`},
		{fetching, "API = {'retry': 1.5}" + fetch, `"retry" in API must be a literal int`},
		{fetching, "API = {'auth': {'header': 'X'}}" + fetch, "must have one of"},
		{fetching, "API = {'auth': {'env': 'K', 'provider': 'p'}}" + fetch, "must have one of"},
		{fetching, "API = {'rate_limit': {'per': '1s'}}" + fetch, `needs "requests"`},
		{fetching, "API = {'fetch': {'args': ['x']}}\ndef fetch(x): pass", "takes the arguments (x), but the model gives 0"},
		{fetching, "API = {'fetch': {'args': ['page']}}" + fetch, "is taken"},
		{fetching, "API = {'fetch': {'supported_columns': ['b']}}" + fetch, "has no column a"},
		{fetching, "API = {'fetch': {'supported_kinds': ['merge']}}" + fetch, "does not support @kind: table"},
		{fetching, "API = {'fetch': {'async': True}}\ndef submit(): pass", "must define fetch_result()"},
		{"-- @fetch\nSELECT a::BIT AS a FROM api()", fetch, "column a: the type BIT"},
		{pushing, fetch, "must define push()"},
		{pushing, "API = {'push': {'batch_mode': 'async'}}\ndef push(): pass", "must define poll()"},
		{pushing, "def push(): pass\ndef finalize(rows): pass", "finalize() wants rows"},
		{"-- @push: api\nSELECT 1::INT AS __ondatra_x", "def push(): pass", "reserved"},
		{"-- @kind: events\na WIDGET", "", `field "a": the type WIDGET`},
	} {
		r := newRig(t, "models/m.sql", c[0], "lib/api.star", c[1])
		r.fails(r.load().Err(), c[2])
	}
}

func TestFetchPagesAndTypes(t *testing.T) {
	r := newRig(t, "lib/shop.star", `
API = {"fetch": {"args": ["what", "extra"], "page_size": 2}}
def fetch(what, page, columns, target, extra = "none"):
    n = page.cursor or 0
    if n == 0:
        print(what, extra, target, columns)
    rows = [{"itemId": str(n + i), "price": 1.1, "tags": ["a"], "geo": {"x": 1}, "raw": {"k": [1]}} for i in range(page.size)]
    return {"rows": [] if n == 2 else rows, "next": n + 2 if n < 4 else ""}
`, "models/items.sql", "-- @fetch\nSELECT itemid::BIGINT AS id, price::DECIMAL(5,2) AS price, tags::TEXT[] AS tags, geo::STRUCT(x INT) AS geo, raw::JSON AS raw, gone::DATE AS gone FROM shop('items')")
	r.run()
	r.want("SELECT list(id) FROM items", "[0, 1, 4, 5]")
	r.want("SELECT i FROM items i WHERE id = 0", `{'id': 0, 'price': 1.10, 'tags': [a], 'geo': {'x': 1}, 'raw': '{"k":[1]}', 'gone': NULL}`)
	for _, want := range []string{`items none items`, `{\"name\": \"tags\", \"type\": [\"VARCHAR\"]}`, `\"type\": {\"x\": \"INTEGER\"}`} {
		if !strings.Contains(r.log.String(), want) {
			t.Errorf("the lib printed %s, without %s", &r.log, want)
		}
	}
}

func TestReadersAreBoundBeforeAnyFetch(t *testing.T) {
	r := newRig(t, "lib/api.star", "def fetch(): pass", "models/m.sql", "-- @fetch\nSELECT p::INT AS price FROM api()", "models/typo.sql", "SELECT prise FROM m")
	res, err := r.try()
	if r.fails(err, "prise"); res != nil {
		t.Error("the reader's fault was not found while planning")
	}
}

func TestFetchStreams(t *testing.T) {
	r := newRig(t, "models/m.sql", "-- @fetch\nSELECT a::INT AS a FROM api()",
		"lib/api.star", "def fetch(page):\n    print('page')\n    return {'rows': [{'a': 1}], 'next': (page.cursor or 0) + 1}")
	rows, err := r.load().Models[0].Func(t.Context(), model.NewInputs(&hidden.Call{Log: r.logger()}))
	r.ok(err)
	defer rows.Release()
	for taken := 1; taken < 4; taken++ {
		if !rows.Next() || strings.Count(r.log.String(), "msg=page") != taken {
			t.Fatalf("after %d pages were taken, the lib had logged %s", taken, &r.log)
		}
	}
}

func TestBadPageLeavesTheTable(t *testing.T) {
	r := newRig(t, "models/m.sql", "-- @fetch\nSELECT n::INT AS a FROM api()", "lib/api.star", `
def fetch(page):
    if not page.cursor:
        return {"rows": [{"n": int(env.get("FIRST"))}], "next": 2}
    return json.decode(env.get("SECOND")) or abort()
`)
	r.env["FIRST"], r.env["SECOND"] = "1", `{"rows": []}`
	r.run()
	r.env["FIRST"] = "2"
	for second, says := range map[string]string{
		`{"rows": [{"n": 1}, {"n": 1.5}]}`: `lib/api.star: page 2: row 2: field "n" must be INTEGER, but has more decimal places`,
		`{"rows": [[1]]}`:                  "not a dict",
		`{"rows": null}`:                   `must return "rows"`,
		`[1]`:                              "must return a dict, not list",
		`{`:                                "lib/api.star:5: in fetch: json.decode",
	} {
		r.env["SECOND"] = second
		_, err := r.try()
		r.fails(err, says)
	}
	r.env["SECOND"] = "null"
	if res := r.run(); res.Models[0].Status != interlace.Skipped {
		t.Errorf("after abort(): %s", res)
	}
	r.want("SELECT list(a) FROM m", "[1]")
}

func TestIncrementalFetch(t *testing.T) {
	const lib = `
def fetch(is_backfill, last_value, last_run, cursor):
    seen = lookup("m", "id", "note", [1, 2, 3])
    return {"rows": [{"id": len(seen) + 1, "ts": "2024-01-0%d 10:00:00" % (len(seen) + 1), "note": str([is_backfill, last_value, last_run[:4] == "1970", cursor])}]}
`
	r := newRig(t, "lib/api.star", lib,
		"models/m.sql", "-- @kind: merge\n-- @unique_key: id\n-- @fetch\n-- @incremental: at\n-- @incremental_initial: 2020-01-01\nSELECT id::INT AS id, ts::TIMESTAMP AS \"at\", note::TEXT AS note FROM api()")
	r.run()
	r.run()
	r.want("SELECT note FROM m WHERE id = 1", `[True, "2020-01-01", True, "at"]`)
	r.want("SELECT note FROM m WHERE id = 2", `[False, "2024-01-01T10:00:00Z", False, "at"]`)

	// An edit of the lib takes effect, and the table goes on from where it was.
	r.write("lib/api.star", strings.Replace(lib, "cursor])", "'edited'])", 1))
	r.run()
	r.want("SELECT note FROM m WHERE id = 3", `[False, "2024-01-02T10:00:00Z", False, "edited"]`)
	r.want("SELECT count(*) FROM m", "3")
}

func TestEmptyResult(t *testing.T) {
	r := newRig(t, "lib/api.star", "def fetch(): return json.decode(env.get('PAGE'))")
	for kind, key := range map[string]string{"table": "", "tracked": "-- @group_key: a\n", "scd2": "-- @unique_key: a\n"} {
		r.write("models/k_"+kind+".sql", fmt.Sprintf("-- @kind: %s\n%s-- @fetch\nSELECT a::INT AS a, b::INT AS b FROM api()", kind, key))
	}
	for _, step := range [][2]string{
		{`{"rows": []}`, "[0, 0, 0]"},
		{`{"rows": [{"a": 1}]}`, "[1, 1, 1]"},
		{`{"rows": [], "empty_result": "no_change"}`, "[1, 1, 1]"},
		{`{"rows": [], "empty_result": "whatever"}`, "[0, 1, 1]"},
		{`{"rows": [], "empty_result": "delete_missing"}`, "[0, 0, 0]"},
	} {
		r.env["PAGE"] = step[0]
		r.run()
		r.want("SELECT [(SELECT count(a) FROM k_table), (SELECT count(a) FROM k_tracked), (SELECT count(a) FROM k_scd2 WHERE is_current)]", step[1])
	}
}

func TestAsyncFetch(t *testing.T) {
	const lib = `
API = {"fetch": {"async": True, "args": ["report"], "poll_interval": "1ms", "poll_timeout": "%s", "poll_backoff": 2}}
def submit(report): return {"name": report, "polls": 0}
def check(job_ref):
    job_ref["polls"] += 1
    return job_ref if job_ref["polls"] == %d else None
def fetch_result(result_ref, page): return {"rows": [result_ref], "next": None if page.cursor else 1}
`
	r := newRig(t, "lib/api.star", fmt.Sprintf(lib, "1m", 3), "models/m.sql", "-- @fetch\nSELECT name::TEXT AS name, polls::INT AS polls FROM api('sales')")
	r.run()
	r.want("SELECT list(name || polls) FROM m", "[sales3, sales3]")
	r.write("lib/api.star", fmt.Sprintf(lib, "5ms", 0))
	_, err := r.try()
	r.fails(err, "poll_timeout of 5ms")
}
