package clickhouse_test

import (
	"fmt"
	"time"

	"github.com/interlace-go/interlace/engine/clickhouse"
)

func Example() {
	fmt.Println(clickhouse.SQL.Literal(time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC)))
	// Output: toDateTime64('2024-01-02 03:04:05', 6) <nil>
}
