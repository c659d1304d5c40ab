package main

import (
	"strings"
	"testing"
)

func TestShop(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	const want = `day 1
  to #sales: daily_sales is written
day 2
  to #sales: daily_sales is written
day 3
  stopped by the audit at_most_quantity
2030-03-01: 2 sold for 1280 cents
2030-03-02: 1 sold for 6300 cents
Imani is new from 2030-03-01
Imani is regular from 2030-03-02
`
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}
