package connector_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/push"
)

const pushedRows = `-- @kind: merge
-- @unique_key: id
-- @push: out('crm')
SELECT id::INT AS id, v::TEXT AS v FROM source`

func pushRig(t *testing.T, lib string) *rig {
	r := newRig(t, "models/m.sql", pushedRows, "lib/out.star", `
def key(row): return "%d:%s" % (row["__ondatra_rowid"], row["__ondatra_change_type"])
def show(rows): print(" ".join(sorted(["%s/%d/%s" % (r["__ondatra_change_type"], r["id"], r["v"]) for r in rows])))
`+lib, "models/source.sql", "-- @fetch\nSELECT id::INT AS id, v::TEXT AS v FROM src()",
		"lib/src.star", `def fetch(): return {"rows": [{"id": i, "v": v} for i, v in enumerate(read_text("values").split(","))]}`)
	return r
}

// printed checks what the libs have printed since the last call.
func (r *rig) printed(want ...string) {
	r.Helper()
	var got []string
	for line := range strings.Lines(r.log.String()) {
		if _, rest, ok := strings.Cut(line, "level=INFO msg="); ok && strings.Contains(rest, " lib=") {
			text, _, _ := strings.Cut(rest, " model=")
			got = append(got, strings.Trim(text, `"`))
		}
	}
	if r.log.Reset(); strings.Join(got, "\n") != strings.Join(want, "\n") {
		r.Fatalf("the lib printed %q\nwant %q", got, want)
	}
}

func TestSyncPush(t *testing.T) {
	r := pushRig(t, `
API = {"push": {"args": ["to"], "batch_size": 10}}
def push(rows, to, kind, key_columns, batch_number):
    print(to, kind, key_columns[0], batch_number)
    show(rows)
    return {key(r): env.get("FORCE") or r["v"] + ": " + env.get("KEY") for r in rows}
def finalize(succeeded, failed): print(succeeded, failed)
`)
	r.env["KEY"] = "sesame"
	r.write("values", "ok,warn,error,reject")
	_, err := r.try()
	r.fails(err, "1 wait for the next run and 1 were rejected")
	r.printed("crm merge id 1", "insert/0/ok insert/1/warn insert/2/error insert/3/reject", "2 2")
	dead, err := r.wh.DeadLetters(t.Context(), "", "m")
	if r.ok(err); len(dead) != 1 || dead[0].Message != "[redacted]" {
		t.Fatalf("dead letters: %+v", dead)
	}
	r.env["FORCE"] = "yes"
	_, err = r.try()
	r.fails(err, `gave the status "yes"`)
	r.printed("crm merge id 1", "insert/2/error")
	r.env["FORCE"] = "ok"
	r.write("values", "new,warn,error,reject")
	r.run()
	r.printed("crm merge id 1", "insert/2/error", "crm merge id 2", "update_postimage/0/new update_preimage/0/ok", "3 0")
}

func TestANewDestinationGetsEveryRow(t *testing.T) {
	r := pushRig(t, `
API = {"push": {"args": ["to"], "batch_size": 10, "batch_mode": "atomic"}}
def push(rows, to):
    print(to)
    show(rows)
`)
	r.write("values", "a,b")
	r.run()
	r.printed("crm", "insert/0/a insert/1/b")
	r.write("models/m.sql", strings.Replace(pushedRows, "'crm'", "'mail'", 1))
	r.run()
	r.printed("mail", "delete/0/a delete/1/b", "mail", "insert/0/a insert/1/b")
	r.run()
	r.printed()
}

func TestAtomicPush(t *testing.T) {
	r := pushRig(t, `
API = {"push": {"args": ["to"], "batch_size": 2, "batch_mode": "atomic"}}
def push(rows, batch_number):
    if str(batch_number) == env.get("FAIL"):
        fail("refused")
    show(rows)
def finalize(): print("done")
`)
	r.write("values", "a,a,a")
	r.env["FAIL"] = "2"
	if _, err := r.try(); !errors.Is(err, push.ErrFailed) {
		t.Fatal(err)
	}
	r.printed("insert/0/a insert/1/a")
	r.run()
	r.printed("insert/2/a", "done")
}

func TestAsyncPush(t *testing.T) {
	r := pushRig(t, `
API = {"push": {"args": ["to"], "max_concurrent": 3, "batch_mode": "async", "poll_interval": "1ms", "rate_limit": {"requests": 1000}}}
def push(rows): return {"keys": [key(r) for r in rows if r["v"] != "lost"], "polls": 0}
def poll(job_ref):
    job_ref["polls"] += 1
    return {"done": job_ref["polls"] > 2, "per_row": {k: "ok" for k in job_ref["keys"] if job_ref["polls"] > 2}}
`)
	r.write("values", "a,b,c,d,e")
	if m, _ := r.run().Model("m"); m.Push == nil || m.Push.Delivered != 5 {
		t.Fatalf("%+v", m.Push)
	}
	r.write("values", "lost")
	_, err := r.try()
	r.fails(err, "gave no status")
}

func TestPushedValues(t *testing.T) {
	r := newRig(t, "lib/out.star", `
API = {"push": {"batch_mode": "atomic"}}
def push(rows): print(str(rows[0].values()[:-2]).replace('"', "'"))
`, "models/m.sql", `-- @push: out
SELECT 1.5::DECIMAL(4,2) AS a, '99999999999999999999'::HUGEINT AS b, ['2024-01-02']::DATE[] AS c, '2024-01-02 03:04:05.5'::TIMESTAMP AS d,
	'{"k": 1}'::JSON AS e, '03:04:05'::TIME AS f, '1 day 90 seconds'::INTERVAL AS g, NULL::INT AS h`)
	r.run()
	r.printed(`['1.50', 99999999999999999999, ['2024-01-02'], '2024-01-02T03:04:05.5Z', {'k': 1}, '03:04:05', 'P0M1DT90S', None]`)
}
