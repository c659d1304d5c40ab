package suggest

import (
	"fmt"
	"testing"
)

func TestNearest(t *testing.T) {
	known := []string{"customers", "staging.orders", "order_lines", "key"}
	for word, want := range map[string]string{
		"Customer": "customers", "orders": "staging.orders", "odrers": "staging.orders", "stagign.orders": "staging.orders",
		"kye": "key", "k": "", "invoices": "", "": "",
	} {
		if got := Nearest(word, known); got != want {
			t.Errorf("%q: got %q, want %q", word, got, want)
		}
	}
}

func TestSlip(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"check", "checks"}: true, {"Checks", "checks"}: true, {"chekcs", "checks"}: true, {"materialized", "materialise"}: true,
		{"team", "name"}: false, {"colour", "columns"}: false,
	} {
		if Slip(pair[0], pair[1]) != want {
			t.Errorf("%q: want %t", pair, want)
		}
	}
}

func BenchmarkNearest(b *testing.B) {
	known := make([]string, 5000)
	for i := range known {
		known[i] = fmt.Sprintf("staging.stg_orders_%d", i)
	}
	for b.Loop() {
		Nearest("stg_payments_1234", known)
	}
}
