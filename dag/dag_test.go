package dag_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/dag"
)

func ExampleGraph_Order() {
	g := dag.New(map[string][]string{"mart": {"orders", "users"}, "orders": {"raw"}, "users": nil, "raw": nil})
	order, err := g.Order()
	fmt.Println(order, err)
	fmt.Println(g.Descendants("raw"), g.Ancestors("orders"))
	// Output:
	// [raw orders users mart] <nil>
	// [mart orders raw] [orders raw]
}

func ExampleParseSelectors() {
	g := dag.New(map[string][]string{"raw": nil, "staging.orders": {"raw"}, "mart": {"staging.orders"}, "report": {"mart"}})
	selectors, err := dag.ParseSelectors("staging.*+1")
	if err != nil {
		panic(err)
	}
	fmt.Println(selectors[0].Matches("staging.orders", "models/staging/orders.sql"))
	fmt.Println(g.Relatives(selectors[0], "staging.orders"))
	// Output:
	// true
	// [mart staging.orders]
}

func ExampleGraph_DOT() {
	text, err := dag.New(map[string][]string{"raw": nil}).DOT()
	fmt.Println(strings.Fields(text)[:2], err)
	// Output: [strict digraph] <nil>
}

func TestDepthCountsFromTheNearestMatch(t *testing.T) {
	g := dag.New(map[string][]string{"a": nil, "b": {"a"}, "c": {"b"}, "d": {"c"}, "e": {"d"}})
	if got := g.Relatives(dag.Selector{Descendants: true, Down: 2}, "a", "b"); !slices.Equal(got, []string{"a", "b", "c", "d"}) {
		t.Errorf("below: %v", got)
	}
	if got := g.Relatives(dag.Selector{Ancestors: true, Up: 1}, "d"); !slices.Equal(got, []string{"c", "d"}) {
		t.Errorf("above: %v", got)
	}
}

func TestFoldersAndPaths(t *testing.T) {
	for text, want := range map[string]bool{
		"staging.*": true, "Staging.EU.*": true, "stg_*": true, `"stg_*"`: false, "stag.*": false, "eu.*": false, "stg_[o]rders*": false,
		"models/staging": true, "./models/staging/": true, `models\staging\eu`: true, "staging/": true, "path:staging": true,
		"models/staging/eu/stg_orders.sql": true, "models/*/stg_*.sql": true, "models/stag": false, "path:stg_orders": false,
	} {
		selectors, err := dag.ParseSelectors(text)
		if err != nil || selectors[0].Matches("stg_orders", "models/staging/eu/stg_orders.sql") != want {
			t.Errorf("%s: want %t, %v", text, want, err)
		}
	}
}

func TestCyclesAreReportedWithTheRestInOrder(t *testing.T) {
	order, err := dag.New(map[string][]string{"a": {"b"}, "b": {"a", "top"}, "self": {"self", "unknown"}, "top": nil}).Order()
	var cycle *dag.CycleError
	if !errors.As(err, &cycle) || len(cycle.Cycles) != 1 || !slices.Equal(cycle.Cycles[0], []string{"a", "b"}) {
		t.Fatalf("got %v", err)
	}
	if slices.Sort(order); !slices.Equal(order, []string{"self", "top"}) {
		t.Errorf("order %v", order)
	}
}

func TestDOTQuotesNames(t *testing.T) {
	text, err := dag.New(map[string][]string{`say "hi"`: {"shop.items"}, "shop.items": nil}).DOT()
	if err != nil || !strings.Contains(text, `"shop.items" -> "say \"hi\""`) {
		t.Errorf("got %s, %v", text, err)
	}
}

func TestSelectorsRoundTrip(t *testing.T) {
	for _, want := range []dag.Selector{
		{Value: "m", Ancestors: true, Descendants: true},
		{Method: dag.ByTag, Value: "x", Exclude: true},
		{Method: dag.ByState, Value: "modified", Descendants: true},
		{Method: dag.ByNamespace, Value: `a "b", c:d+`},
		{Value: "+odd: name"},
		{Value: "2024", Ancestors: true, Up: 1, Descendants: true, Down: 12},
		{Value: "a/b.sql"},
		{Value: "a*"},
		{Value: "a*", Wildcard: true},
		{Method: dag.ByPath, Value: "models/a b"},
	} {
		if got, err := dag.ParseSelectors(want.String() + ", other"); err != nil || len(got) != 2 || got[0] != want {
			t.Errorf("%s: got %+v, %v", want, got, err)
		}
	}
	for _, bad := range []string{"", " , ", "+", "tag:", "state:new", "owner:me", "0+m", "m+99999999999999999999"} {
		if got, err := dag.ParseSelectors(bad); err == nil {
			t.Errorf("%q gave %v", bad, got)
		}
	}
}
