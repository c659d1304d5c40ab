package mongodb_test

import (
	"fmt"

	"github.com/interlace-go/interlace/engine/mongodb"
)

func ExampleEngine_Uses() {
	uses, err := new(mongodb.Engine).Uses(`{"aggregate": "orders", "pipeline": [
		{"$match": {"total": {"$gte": $least}}},
		{"$lookup": {"from": "customers", "localField": "customer", "foreignField": "_id", "as": "buyer"}}
	]}`)
	fmt.Println(uses.Tables, uses.Params, err)
	// Output: [orders customers] [least] <nil>
}
