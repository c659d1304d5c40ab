// Bench measures what Interlace adds to the database's own time. Every figure
// is a ratio of two measurements from the same run.
//
//	go run ./internal/bench [-scale 0.1] [-only models,refresh,tenants,growth,arrow,merge,pinned,disk,marts,compared,tpch,tpcds,routing,seeds,follow,endure]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

var (
	scale   = flag.Float64("scale", 1, "multiplies every size")
	only    = flag.String("only", "", "the groups to run, separated by commas (default all)")
	rounds  = flag.Int("rounds", 3, "how often to repeat each measurement; the median counts")
	profile = flag.String("cpuprofile", "", "write a CPU profile of this process here")
)

func main() {
	flag.Parse()
	run := all
	if child := children[flag.Arg(0)]; child != nil {
		run = func(ctx context.Context) error { return child(ctx, flag.Args()[1:]) }
	}
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// children are the measurements that need a process of their own.
var children = map[string]func(context.Context, []string) error{"floor": floorChild, "arrow": arrowChild, "seed": seedChild}

func all(ctx context.Context) (err error) {
	if *profile != "" {
		f, err := os.Create(*profile)
		if err == nil {
			err = pprof.StartCPUProfile(f)
		}
		if err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	dir, err := os.MkdirTemp("", "interlace-bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	fmt.Printf("%d cores, %s/%s, scale %g\n\n| Work | Measured | Against | Ratio | Target |\n|---|---|---|---|---|\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, *scale)
	for _, group := range []struct {
		name string
		run  func(context.Context, string) error
	}{{"models", models}, {"refresh", refreshes}, {"tenants", tenants}, {"growth", growth}, {"arrow", passThrough}, {"merge", merge}, {"pinned", pinned}, {"disk", disk}, {"marts", marts}, {"compared", compared}, {"tpch", tpch.run}, {"tpcds", tpcds.run}, {"routing", routing}, {"seeds", seeds}, {"follow", follow}, {"endure", endure}} {
		if *only != "" && !slices.Contains(strings.Split(*only, ","), group.name) {
			continue
		}
		if err := group.run(ctx, dir); err != nil {
			return fmt.Errorf("%s: %w", group.name, err)
		}
	}
	return nil
}

func scaled(n int) int { return max(int(float64(n)**scale), 1) }

// report prints a row. A target of zero is none.
func report(work, measured, against string, ratio, target float64) {
	goal := ""
	if target > 0 {
		goal = fmt.Sprintf("≤ %g", target)
	}
	if target > 0 && ratio > target {
		goal += ", missed"
	}
	fmt.Printf("| %s | %s | %s | %.3g | %s |\n", work, measured, against, ratio, goal)
}

func reportTimes(work string, measured, against time.Duration, target float64) {
	report(work, short(measured), short(against), float64(measured)/float64(against), target)
}

func short(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

func megabytes(n int64) string { return fmt.Sprintf("%.1f MB", float64(n)/1e6) }

// samples collects times by name, so that the things compared take turns.
type samples map[string][]time.Duration

func (s samples) time(name string, f func() error) error {
	start := time.Now()
	if err := f(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s[name] = append(s[name], time.Since(start))
	return nil
}

// warmMemory touches and frees more memory than a measurement needs. On a virtual machine, a page that the
// host has taken back can cost ten times as much to touch, which would favour whatever runs after a large free.
func warmMemory() {
	pages := make([]byte, scaled(1<<30))
	for i := 0; i < len(pages); i += os.Getpagesize() {
		pages[i] = 1
	}
	debug.FreeOSMemory()
}

func (s samples) timeWarm(name string, f func() error) error {
	warmMemory()
	return s.time(name, f)
}

func (s samples) median(name string) time.Duration {
	return slices.Sorted(slices.Values(s[name]))[len(s[name])/2]
}

// steps runs each function until one fails.
func steps(fs ...func() error) error {
	for _, f := range fs {
		if err := f(); err != nil {
			return err
		}
	}
	return nil
}
