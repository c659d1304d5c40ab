package fingerprint_test

import (
	"fmt"
	"testing"

	"github.com/interlace-go/interlace/fingerprint"
)

func ExampleSource() {
	v1 := fingerprint.Source("package p\nfunc f() int { return 1 }")
	v2 := fingerprint.Source("package p\n\n// f is one.\nfunc f() int {\n\treturn 1\n}\n")
	v3 := fingerprint.Source("package p\nfunc f() int { return 2 }")
	fmt.Println(v1 == v2, v1 == v3)
	// Output: true false
}

func TestEveryPartCountsInItsOwnPlace(t *testing.T) {
	type m = map[string]string
	seen := map[string]int{}
	for i, d := range []fingerprint.Definition{
		{},
		{Code: "ab"},
		{Settings: m{"a": "b"}},
		{Settings: m{"ab": ""}},
		{Params: m{"a": "b"}},
		{Upstreams: m{"a": "b"}},
		{Upstreams: m{"a": "1", "b": "2"}},
		{Upstreams: m{"a": "2", "b": "1"}},
	} {
		if j, ok := seen[d.Sum()]; ok {
			t.Errorf("definitions %d and %d collide", j, i)
		}
		seen[d.Sum()] = i
	}
}

func TestSourceKeepsWhatMatters(t *testing.T) {
	for _, pair := range [][2]string{
		{"package p\nvar s = \"a b\"", "package p\nvar s = \"a  b\""},
		{"package p\nvar s = \"// x\"", "package p\nvar s = \"// y\""},
		{"not Go // a", "not Go // b"},
	} {
		if fingerprint.Source(pair[0]) == fingerprint.Source(pair[1]) {
			t.Errorf("%q and %q collide", pair[0], pair[1])
		}
	}
	if fingerprint.Source("package p\nvar x = f(1, 2)") != fingerprint.Source([]byte("package p\r\nvar x = f(\r\n1,\r\n2,\r\n)\r\n")) {
		t.Error("layout counted")
	}
}
