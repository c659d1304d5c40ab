package connector_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func withAPI(more string) string { return `API = {"base_url": {"env": "URL"}, ` + more + `}` }

// echo answers with the parts of a request that tests care about.
func echo(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		http.Redirect(w, r, to, http.StatusTemporaryRedirect)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(err)
	}
	w.Header().Set("Link", `<?page=2>; title="a,b"; rel="next last", </first>; rel=first`)
	fmt.Fprint(w, strings.Join(strings.Fields(fmt.Sprintln(r.Method, r.URL, r.Header.Get("Authorization"), r.Header.Get("X-Key"), r.Referer(), string(body))), " "))
}

func TestRequests(t *testing.T) {
	r := newRig(t, "a.txt", "payload")
	r.serve("URL", echo)
	r.env["URL"] += "/v1"
	r.env["KEY"] = "k"
	for _, c := range [][3]string{
		{``, `http.get("a%2Fb/?x=1", params={"n": [1, 2], "on": True, "none": None}).text`, "GET /v1/a%2Fb/?x=1&n=1&n=2&on=true"},
		{``, `http.post("/a", json={"k": [1]}).text`, `POST /v1/a {"k":[1]}`},
		{``, `http.put("/a", data={"k": "a b"}).text`, `PUT /v1/a k=a+b`},
		{``, `http.patch("/a", body=b"raw", auth=("u", "p")).text`, `PATCH /v1/a Basic dTpw raw`},
		{`"auth": {"env": "KEY"}`, `http.delete("/a").text`, "DELETE /v1/a Bearer k"},
		{`"auth": {"env": "KEY", "header": "X-Key"}`, `http.get("/a").text`, "GET /v1/a k"},
		{`"auth": {"env": "KEY", "param": "key"}`, `http.get("/a").text`, "GET /v1/a?key=k"},
		{`"auth": {"user": "u", "pass": {"env": "KEY"}}`, `http.get("/a").text`, "GET /v1/a Basic dTpr"},
		{`"headers": {"X-Key": "default"}`, `http.get("/a").text + http.get("/a", headers={"x-key": "own"}).text`, "GET /v1/a defaultGET /v1/a own"},
		{``, `[(r.ok, r.status_code, r.json, r.headers["content-type"][:10]) for r in [http.get("/a")]]`, `[(True, 200, None, "text/plain")]`},
		{``, `http.get("/a").headers["_links"]["next"]`, r.env["URL"] + "/a?page=2"},
		{``, `'name="doc"; filename="a.txt" Content-Type: application/octet-stream payload' in http.upload("/a", "a.txt", field="doc", fields={"k": 1}).text`, "True"},
	} {
		r.gives(withAPI(c[0]), c[1], c[2])
	}
	_, err := r.eval(withAPI(`"auth": {"env": "UNSET"}`), "1")
	r.fails(err, "UNSET is not set")
}

func TestCredentialsStayWithTheirServer(t *testing.T) {
	r := newRig(t)
	r.serve("URL", echo)
	r.serve("OTHER", echo)
	r.env["KEY"] = "k"
	for _, api := range []string{
		withAPI(`"auth": {"env": "KEY"}`), withAPI(`"auth": {"env": "KEY", "header": "X-Key"}`), withAPI(`"auth": {"env": "KEY", "param": "key"}`),
		withAPI(`"headers": {"X-Key": {"env": "KEY"}}`), `API = {"auth": {"env": "KEY"}}`,
	} {
		r.gives(api, `http.post(env.get("URL"), params={"to": env.get("OTHER") + "/b"}, body="kept").text + http.get(env.get("OTHER")).text`, "POST /b keptGET /")
	}
	r.gives(withAPI(``), `http.get("/", params={"to": env.get("OTHER")}, headers={"X-Key": "k"}, auth=("u", "p")).text`, "GET /")
	r.gives(withAPI(`"auth": {"env": "KEY"}`), `http.get("/?to=/b").text[:15]`, "GET /b Bearer k")
}

func TestRetries(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int64
	r.serve("URL", func(w http.ResponseWriter, req *http.Request) {
		switch n := calls.Add(1); {
		case req.URL.Path == "/hang":
			<-req.Context().Done()
		case req.URL.Path == "/missing":
			w.WriteHeader(http.StatusNotFound)
		case req.URL.Path == "/later" && n == 1:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case req.URL.Path == "/flaky" && n == 1:
			w.WriteHeader(http.StatusBadGateway)
		case req.URL.Path == "/flaky" && n == 2: // the body breaks off
			w.Header().Set("Content-Length", "100")
		default:
			echo(w, req)
		}
	})
	api := withAPI(`"retry": 2, "backoff": 0`)
	wantCalls := func(n int64) {
		t.Helper()
		if got := calls.Swap(0); got != n {
			t.Errorf("%d requests, want %d", got, n)
		}
	}
	r.gives(api, `http.post("/flaky", body="again").text`, "POST /flaky again")
	wantCalls(3)
	r.gives(api, `http.get("/missing").status_code`, "404")
	wantCalls(1)
	_, err := r.eval(api, `http.get("/flaky", retry=0)`)
	r.fails(err, "502 Bad Gateway")
	wantCalls(1)

	// These are lower bounds, which no slow machine can break.
	began := time.Now()
	if r.gives(api, `http.get("/later").ok`, "True"); time.Since(began) < time.Second {
		t.Error("Retry-After was not honoured")
	}
	began = time.Now()
	if r.gives(withAPI(`"rate_limit": {"requests": 2, "per": "100ms"}`), `len([http.get("/") for _ in range(4)])`, "4"); time.Since(began) < 140*time.Millisecond {
		t.Error("the rate limit was not honoured")
	}
	_, err = r.eval(api, `http.get("/hang", timeout=0.01)`)
	r.fails(err, "no answer within 10ms")
}

func TestOAuth2(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	for grant, auth := range map[string]string{
		"refresh_token": `"provider": "my-crm"`, "client_credentials": `"provider": "my-crm", "scope": "a"`, "jwt-bearer": `"service_account": "key.json", "scope": "a"`,
	} {
		r := newRig(t)
		var issued, used atomic.Int64
		r.serve("MY_CRM_TOKEN_URL", func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			if !strings.HasSuffix(req.FormValue("grant_type"), grant) || grant == "refresh_token" && req.FormValue(grant) != fmt.Sprint("refresh", issued.Load()) {
				w.WriteHeader(http.StatusBadRequest)
				fmt.Fprint(w, `{"error": "invalid_grant"}`)
				return
			}
			used.Store(0)
			fmt.Fprintf(w, `{"access_token": "token%d", "refresh_token": "refresh%[1]d", "expires_in": 3600}`, issued.Add(1))
		})
		r.serve("URL", func(w http.ResponseWriter, req *http.Request) {
			if used.Add(1) > 2 {
				w.WriteHeader(http.StatusUnauthorized)
			}
			echo(w, req)
		})
		if r.env["MY_CRM_CLIENT_ID"] = "id"; grant == "refresh_token" {
			r.env["MY_CRM_REFRESH_TOKEN"] = "refresh0"
		}
		account, err := json.Marshal(map[string]string{
			"client_email": "a@example.com", "token_uri": r.env["MY_CRM_TOKEN_URL"],
			"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		})
		r.ok(err)
		r.write("key.json", string(account))
		api := withAPI(`"auth": {` + auth + `}`)
		r.gives(api, `[http.post("/", body="x").text[14:] for _ in range(3)]`, `["token1 x", "token1 x", "token2 x"]`)
		r.gives(api, `[http.get("/").text[13:] for _ in range(2)]`, `["token2", "token3"]`)
		if grant == "refresh_token" {
			r.env["MY_CRM_REFRESH_TOKEN"] = "revoked"
			_, err := r.eval(api, `http.get("/", retry=100)`)
			r.fails(err, "400 Bad Request invalid_grant")
		}
	}
}

func TestDigestOverOwnAuthority(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			w.Header().Set("WWW-Authenticate", `Digest realm="r", nonce="n", qop="auth"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		echo(w, r)
	}))
	defer server.Close()
	r := newRig(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	r.env["URL"] = server.URL
	r.gives(withAPI(``), `http.get("/", auth=("u", "p", "digest"), ca="ca.pem").text[:25]`, `GET / Digest username="u"`)
}
