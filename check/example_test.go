package check_test

import (
	"fmt"

	"github.com/interlace-go/interlace/check"
)

func Example() {
	for _, c := range []check.Check{
		check.Unique("tenant", "id"),
		check.Range("amount", 0, nil).Warn(),
		check.Rule("null_percent", "email", 5).Named("emails are known"),
	} {
		fmt.Println(c.Label(), c.Severity, c.Validate())
	}
	// Output:
	// unique_tenant_id error <nil>
	// range_amount warn <nil>
	// emails are known error <nil>
}
