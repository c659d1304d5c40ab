//go:build unix

package govern

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
	"github.com/interlace-go/interlace/service/schedule"
)

// BenchmarkIdleTick polls every two seconds of the clock, over workspaces that each have a model with a yearly schedule.
func BenchmarkIdleTick(b *testing.B) {
	for _, workspaces := range []int{10, 1000} {
		b.Run(fmt.Sprint(workspaces), func(b *testing.B) {
			wh, clock := st.Open(b)
			reg := interlace.NewRegistry()
			sched, err := schedule.New(b.Context(), wh, reg, schedule.Options{Logger: st.Quiet})
			st.OK(b, err)
			for i := range workspaces {
				g, err := New(b.Context(), wh, reg, sched, Options{Namespace: fmt.Sprint("t", i), Role: func(context.Context, string) (Role, error) { return Admin, nil }})
				st.OK(b, err)
				st.OK(b, g.SetLayers(b.Context(), "ada", "gold"))
				st.OK(b, g.scope.Register(interlace.Model{Name: "m", SQL: `SELECT 1 AS n`, Schedule: interlace.Schedule{Cron: "@yearly"}}))
			}
			st.OK(b, sched.Tick(b.Context()))
			st.MeasureCPU(b, func() {
				clock.Add(2 * time.Second)
				st.OK(b, sched.Tick(b.Context()))
			})
		})
	}
}
