package connector_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
)

func TestBuiltins(t *testing.T) {
	r := newRig(t, "data/a.txt", "abc", "data/b.txt", "", ".env", "IN_FILE=file\nIN_BOTH=file")
	r.env["IN_BOTH"] = "host"
	t.Setenv("IN_PROCESS", "process")
	for _, c := range [][2]string{
		{`[env.get(n, "-") for n in ("IN_FILE", "IN_BOTH", "IN_PROCESS")]`, `["file", "host", "-"]`},
		{`env.set("A", "b") or env.get("A")`, `b`},
		{`env.get("A")`, `None`},
		{`[glob("./data/*.txt"), file_exists("data/c.txt")]`, `[["data/a.txt", "data/b.txt"], False]`},
		{`[glob("*"), glob(".e*")]`, `[["data", "lib", "models"], [".env"]]`},
		{`[read_text("data/a.txt"), read_blob("data/a.txt")]`, `["abc", b"abc"]`},
		{`md5_file("data/a.txt") == md5("abc") and md5(b"abc")`, `900150983cd24fb0d6963f7d28e17f72`},
		{`sha256("abc")[:16]`, `ba7816bf8f01cfea`},
		{`hmac_sha256("Jefe", "what do ya want for nothing?")[:16]`, `5bdcc146bf60754e`},
		{`base64_encode("a?>") + base64_decode("YT8-YQ")`, `YT8+a?>a`},
		{`len(set([uuid(), uuid()]))`, `2`},
		{`json.encode(json.decode('{"b": 12345678901234567890, "a": [1.5]}'))`, `{"a":[1.5],"b":12345678901234567890}`},
		{`json.decode("[" * 20000, "too deep")`, `too deep`},
		{`yaml.decode(yaml.encode({"a": [1, "2", None]}))`, `{"a": [1, "2", None]}`},
		{`xml.decode('<a x="1"><b>1</b><b y="2">t</b><c/></a>')`, `{"a": {"@x": "1", "b": ["1", {"@y": "2", "#text": "t"}], "c": ""}}`},
		{`xml.encode({"a": {"@x": "<", "b": [1, {"#text": "&"}]}})`, `<a x="&lt;"><b>1</b><b>&amp;</b></a>`},
		{`csv.decode('a;b\n1;"x;y"', delimiter=";")`, `[{"a": "1", "b": "x;y"}]`},
		{`csv.decode('a,b\n1', header=False)`, `[["a", "b"], ["1"]]`},
		{`csv.encode([{"b": 1}, {"a": "x,y"}])`, "b,a\n1,\n,\"x,y\"\n"},
		{`time.parse_time("2024-01-01T00:00:00Z") + 24 * time.hour`, `2024-01-02 00:00:00 +0000 UTC`},
		{`lib_helpers.to_json_schema({"d": ["DATE"]})`, `{"properties": {"d": {"items": {"format": "date", "type": "string"}, "type": "array"}}, "type": "object"}`},
	} {
		r.gives("", c[0], c[1])
	}
	for _, c := range [][2]string{
		{`read_text("../x")`, "outside the project"},
		{`file_exists("/x")`, "outside the project"},
		{`glob("data/../../*")`, "outside the project"},
		{`http.upload("http://127.0.0.1", "../x")`, "outside the project"},
		{`http.get("file:///x")`, "must start with http"},
		{`http.post("/x", json={}, body="a")`, "only one of"},
		{`lookup("t", "k", "v", [1])`, "SetWarehouse"},
		{`yaml.encode(loop())`, "holds itself"},
		{`endless()`, "stack overflow"},
		{`fail("no good")`, "lib/api.star:7: in fetch: fail: no good"},
	} {
		_, err := r.eval("def endless(): return endless()\ndef loop():\n    a = []\n    a.append(a)\n    return a", c[0])
		r.fails(err, c[1])
	}
}

// canceller is a log that cancels when the lib prints.
type canceller context.CancelFunc

func (c canceller) Write(p []byte) (int, error) { c(); return len(p), nil }

func TestCancelStopsALib(t *testing.T) {
	for _, wait := range []string{"print() or spin()", "print() or sleep(3600)", `http.get(env.get("URL"), timeout=3600)`} {
		r := newRig(t)
		ctx, cancel := context.WithCancel(t.Context())
		r.logTo = canceller(cancel)
		r.serve("URL", func(_ http.ResponseWriter, req *http.Request) { cancel(); <-req.Context().Done() })
		if _, err := r.evalIn(ctx, "def spin():\n    while True: pass", wait); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", wait, err)
		}
	}
}

func TestSecretsAreHidden(t *testing.T) {
	r := newRig(t)
	r.env["KEY"], r.env["OTHER"] = "sesame/1 x", "sesame2"
	r.serve("URL", func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/drop" {
			panic(http.ErrAbortHandler)
		}
		http.Error(w, req.URL.RawQuery, http.StatusForbidden)
	})
	const api = `API = {"base_url": {"env": "URL"}, "auth": {"env": "KEY", "param": "key"}}`
	var said string
	for _, expr := range []string{`fail(http.get("/").text)`, `http.get("/drop?own=sesame3")`, `print(env.get("OTHER")) or fail(base64_encode(env.get("OTHER")))`} {
		_, err := r.eval(api, expr)
		if err == nil {
			t.Fatalf("%s did not fail", expr)
		}
		said += err.Error()
	}
	if said += r.log.String(); strings.Contains(said, "sesame") || strings.Count(said, "[redacted]") != 4 {
		t.Error(said)
	}
}

func TestASecretInAURLIsHidden(t *testing.T) {
	r := newRig(t)
	r.serve("HOOK", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	r.env["HOOK"] += "/hooks/sesame?v=1"
	for api, expr := range map[string]string{`API = {"base_url": {"env": "HOOK"}}`: `http.post("")`, "": `http.post(env.get("HOOK"))`} {
		_, err := r.eval(api, expr)
		r.fails(err, "/[redacted]: the server answered 502")
	}
}
