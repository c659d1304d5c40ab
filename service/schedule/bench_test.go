//go:build unix

package schedule

import (
	"fmt"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
)

// BenchmarkOneChangedRow brings 501 hourly models up to date, of which 500 belong to 250 tenants.
func BenchmarkOneChangedRow(b *testing.B) {
	for _, way := range []string{"Build", "Tick"} {
		b.Run(way, func(b *testing.B) {
			wh, clock := st.Open(b)
			st.Exec(b, wh, `CREATE TABLE till AS SELECT i % 250 AS shop, i AS cents FROM range(100000) t(i)`)
			reg := interlace.NewRegistry()
			st.OK(b, reg.Register(every(time.Hour, interlace.Model{Name: "sales", SQL: `FROM till`})))
			for i := range 250 {
				st.OK(b, reg.Namespace(fmt.Sprint("t", i), interlace.Params{"shop": i}).Register(
					every(time.Hour, interlace.Model{Name: "mine", SQL: `FROM sales WHERE shop = $shop`}),
					every(time.Hour, interlace.Model{Name: "total", SQL: `SELECT sum(cents) AS cents FROM mine`})))
			}
			s, err := New(b.Context(), wh, reg, Options{Logger: st.Quiet})
			st.OK(b, err)
			refresh := func() {
				st.Exec(b, wh, `INSERT INTO till VALUES (7, 1)`)
				clock.Add(time.Hour)
				if way == "Tick" {
					st.OK(b, s.Tick(b.Context()))
					return
				}
				_, err := wh.Build(b.Context(), reg)
				st.OK(b, err)
			}
			refresh()
			st.MeasureCPU(b, refresh)
			st.Equal(b, st.Int(b, wh, `FROM t7.total`), st.Int(b, wh, `SELECT sum(cents) FROM till WHERE shop = 7`))
		})
	}
}
