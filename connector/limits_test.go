package connector_test

import (
	"errors"
	"net/http"
	"strconv"
	"testing"

	"github.com/interlace-go/interlace/push"
)

// moved redirects /STATUS to /new, and echoes any other request.
func moved(w http.ResponseWriter, r *http.Request) {
	if status, err := strconv.Atoi(r.URL.Path[1:]); err == nil {
		http.Redirect(w, r, "/new", status)
		return
	}
	echo(w, r)
}

func TestARedirectedPushIsNotDelivered(t *testing.T) {
	r := newRig(t, "models/m.sql", "-- @push: out\nSELECT 1::INT AS id", "lib/out.star", `
API = {"base_url": {"env": "URL"}, "retry": 2, "push": {"batch_mode": "atomic"}}
def push(rows):
    echoed = http.post(env.get("TO"), body = "row").text.split(" ")
    print(echoed[0], echoed[1], echoed[-1])
`)
	r.serve("URL", moved)
	for _, status := range []string{"301", "302", "303"} {
		r.env["TO"] = status
		_, err := r.try()
		if r.fails(err, "answered "+status); !errors.Is(err, push.ErrFailed) {
			t.Fatal(err)
		}
	}
	r.env["TO"] = "308"
	r.run()
	r.printed("POST /new row")
}

func TestRedirectsOfAFetch(t *testing.T) {
	r := newRig(t)
	r.serve("URL", moved)
	r.gives(withAPI(``), `[http.get("/301").text[:8], http.post("/303", body="q").text[:8]]`, `["GET /new", "GET /new"]`)
	_, err := r.eval(withAPI(``), `http.post("/302", body="q")`)
	r.fails(err, "turn the POST into a GET")
}

func TestALongRetryAfterIsNotWaitedOut(t *testing.T) {
	r := newRig(t)
	r.serve("URL", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "86400")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	_, err := r.eval(withAPI(`"retry": 3`), `http.get("/")`)
	r.fails(err, "Retry-After of 24h0m0s")
	r.gives(withAPI(``), `http.get("/").status_code`, "429")
}

func TestARepeatedCursorEndsTheFetch(t *testing.T) {
	for next, says := range map[string]string{`"same"`: `page 2: "next" is the same as on page 1`, `(page.cursor or 0) % 3 + 1`: "page 4"} {
		for _, rows := range []string{`[]`, `[{"a": 1}]`} {
			r := newRig(t, "models/m.sql", "-- @fetch\nSELECT a::INT AS a FROM api()", "lib/api.star", `def fetch(page): return {"rows": `+rows+`, "next": `+next+`}`)
			_, err := r.try()
			r.fails(err, says)
		}
	}
}
