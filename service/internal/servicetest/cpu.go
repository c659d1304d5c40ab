//go:build unix

package servicetest

import (
	"syscall"
	"testing"
	"time"
)

func cpuTime(t testing.TB) time.Duration {
	var usage syscall.Rusage
	OK(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// MeasureCPU runs a benchmark's loop, and reports the process's CPU time for each turn.
func MeasureCPU(b *testing.B, turn func()) {
	before := cpuTime(b)
	for b.Loop() {
		turn()
	}
	b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
}
