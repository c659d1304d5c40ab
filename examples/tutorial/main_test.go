package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/interlacetest"
)

func Example() {
	main()
	// Output:
	// Result for prod: 1 built
	//   orders  built  +3 ~0 -0
	// [{large 2500} {small 400}]
	// globex.revenue
	// [{large 2500} {small 500}]
	// [{small 150}]
	// skipped
	// [{small 1050}]
	// [{all 3000}]
	// [acme.revenue]
	// [{large 2500} {small 500}]
}

func TestSized(t *testing.T) {
	got := interlacetest.Call[sizedOrder](t, sized.Func, interlacetest.Given{
		Inputs: map[string]interlacetest.Table{"orders": interlacetest.Rows(order{"acme", 1000})},
	})
	interlacetest.Equal(t, got, []sizedOrder{{order{"acme", 1000}, "large"}})
}

func TestThePageShowsTheCodeThatRuns(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	flat := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	code := flat(read("main.go") + read("main_test.go"))
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read("../../docs/tutorial.md"), -1)
	for _, block := range blocks {
		if !strings.Contains(code, flat(block[1])) {
			t.Errorf("this is not in the program:\n%s", block[1])
		}
	}
	if len(blocks) == 0 {
		t.Error("the page has no code")
	}
}
