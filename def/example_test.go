package def_test

import (
	"fmt"
	"io"

	"github.com/interlace-go/interlace/def"
)

func ExampleModelError() {
	fmt.Println(&def.ModelError{Model: "orders", File: "models/orders.sql", Line: 2, Err: io.ErrUnexpectedEOF})
	// Output: models/orders.sql:2: model orders: unexpected EOF
}
