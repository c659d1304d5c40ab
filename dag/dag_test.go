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
	} {
		if got, err := dag.ParseSelectors(want.String() + ", other"); err != nil || len(got) != 2 || got[0] != want {
			t.Errorf("%s: got %+v, %v", want, got, err)
		}
	}
	for _, bad := range []string{"", " , ", "+", "tag:", "state:new", "owner:me"} {
		if got, err := dag.ParseSelectors(bad); err == nil {
			t.Errorf("%q gave %v", bad, got)
		}
	}
}
