package main

import (
	"strings"
	"testing"

	"github.com/interlace-go/interlace/interlacetest"
)

func TestPartitionedConforms(t *testing.T) {
	interlacetest.TestMaterializer(t, interlacetest.Conformance{Materializer: partitioned{Input: "source", Column: "part"}})
}

func TestOnlyChangedPartitionsAreComputed(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	const want = `  computed east (1 of 3)
  computed north (2 of 3)
  computed west (3 of 3)
east 10, north 5, west 7
  computed north (1 of 1)
east 10, north 6, west 7
  computed west (1 of 1)
east 10, north 6
`
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}
