package parse_test

import (
	"math"
	"testing"
	"time"

	"github.com/interlace-go/interlace/internal/sqltree"
)

func TestLiteralsReadBack(t *testing.T) {
	d := open(t)
	type tenant string
	for _, c := range []struct {
		value any
		want  string
	}{
		{true, "BOOLEAN|true"},
		{math.MinInt32, "INTEGER|-2147483648"},
		{int64(math.MinInt64), "BIGINT|-9223372036854775808"},
		{uint64(math.MaxUint64), "UBIGINT|18446744073709551615"},
		{0.1, "DOUBLE|0.1"},
		{math.NaN(), "DOUBLE|nan"},
		{math.Inf(-1), "DOUBLE|-inf"},
		{tenant("a'\\\x00--"), "VARCHAR|a'\\\x00--"},
		{[]byte{0, 255}, `BLOB|\x00\xFF`},
		{time.Date(2020, 1, 2, 4, 0, 0, 5000, time.FixedZone("", 3600)), "TIMESTAMP|2020-01-02 03:00:00.000005"},
		{-90 * time.Minute, "INTERVAL|-01:30:00"},
		{[]any{1, nil}, "INTEGER[]|[1, NULL]"},
		{[]string{}, "VARCHAR[]|[]"},
	} {
		literal, err := sqltree.DuckDB.Literal(c.value)
		if got := d.rows(t, "SELECT typeof("+literal+"), "+literal+"::VARCHAR"); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", literal, got, err, c.want)
		}
	}
	for _, v := range []any{map[string]int{}, "\xff", struct{}{}} {
		if literal, err := sqltree.DuckDB.Literal(v); err == nil {
			t.Errorf("%#v became %s", v, literal)
		}
	}
}
