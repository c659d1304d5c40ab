package main

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
)

func TestATenantComesAndGoes(t *testing.T) {
	wh, err := interlace.Open(t.Context(), interlace.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer wh.Close()
	handler, err := newHandler(wh)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		method, path string
		status       int
		body         string
	}{
		{"GET", "acme/revenue", 404, "not found"},
		{"PUT", "acme", 200, `"acme.revenue"`},
		{"PUT", "globex", 200, `"globex.revenue"`},
		{"PUT", "a__b", 400, "__"},
		{"GET", "acme/revenue", 200, `[{"product":"jam","total":5},{"product":"tea","total":20}]`},
		{"DELETE", "acme", 200, `"acme.revenue"`},
		{"GET", "acme/revenue", 404, "not found"},
		{"GET", "globex/revenue", 200, `"total":30`},
	} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest(step.method, "/tenants/"+step.path, nil))
		if w.Code != step.status || !strings.Contains(w.Body.String(), step.body) {
			t.Errorf("%s %s: got %d %s", step.method, step.path, w.Code, w.Body)
		}
	}
}
