package main

import (
	"strings"
	"testing"

	"github.com/interlace-go/interlace/internal/testserver"
)

func wantAnswers(t *testing.T, o options) {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), o, &out); err != nil {
		t.Fatal(err)
	}
	if n := strings.Count(out.String(), "equal to the published answer"); n != 22 {
		t.Fatalf("%d answers were compared, want 22:\n%s", n, &out)
	}
}

func TestDuckDB(t *testing.T) { wantAnswers(t, options{scale: 0.01, schema: "bench"}) }

func TestServers(t *testing.T) {
	for _, s := range testserver.All {
		t.Run(s.Name, func(t *testing.T) {
			wantAnswers(t, options{scale: 0.01, engine: s.Name, dsn: s.DSN(t), schema: s.Schema(t)})
		})
	}
}

func TestACentIsADifference(t *testing.T) {
	if sameValue("532348211.65", "532348211.66") || sameValue("", "0") || !sameValue("380456.00", "380456") {
		t.Error("sameValue must tell amounts apart, and only amounts")
	}
}
