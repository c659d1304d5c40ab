package interlacetest_test

import (
	"fmt"

	"github.com/interlace-go/interlace/interlacetest"
)

func ExampleDiff() {
	type stock struct {
		SKU string
		Qty int
	}
	got := []stock{{"bolt", 7}, {"nut", 2}}
	want := []stock{{"nut", 2}, {"bolt", 6}}
	fmt.Println(interlacetest.Diff(got, want))
	// Output:
	//    SKU     Qty
	// -  "bolt"  6
	// +  "bolt"  7
	// 1 missing (-), 1 unexpected (+), 1 as wanted
}
