package main

import (
	"strings"
	"testing"
)

func TestEachBuildFetchesWhatIsNew(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	const want = `fetched 4: 4 inserted, 0 updated
fetched 3: 1 inserted, 1 updated
fetched 1: 0 inserted, 0 updated
`
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}
