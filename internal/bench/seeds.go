package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/project"
)

// seeds times a large seed against DuckDB's own reader, and its unchanged plan against a hash of its bytes.
func seeds(ctx context.Context, dir string) error {
	root := filepath.Join(dir, "seeded")
	file := filepath.Join(root, "seeds", "sales.csv")
	size := scaled(32_000_000)
	if err := writeSeed(file, size); err != nil {
		return err
	}
	s := samples{}
	for round := range *rounds {
		cache := filepath.Join(dir, fmt.Sprint("seedcache", round))
		err := withWarehouse(ctx, interlace.Config{Path: filepath.Join(dir, fmt.Sprint("seed", round, ".duckdb"))}, func(wh *interlace.Warehouse) error {
			return steps(
				func() error {
					return s.time("read_csv", func() error {
						_, err := wh.DB().ExecContext(ctx, "CREATE TABLE plain AS FROM read_csv(?)", file)
						return err
					})
				},
				func() error { return s.time("load", func() error { return buildSeed(ctx, wh, root, cache) }) },
				func() error { return s.time("plan", func() error { return planSeed(ctx, wh, root, cache) }) },
				func() error { return s.time("hash", func() error { return hashFile(file) }) })
		})
		if err != nil {
			return err
		}
	}
	reportTimes(fmt.Sprintf("Parse and build a seed of %s; against read_csv", megabytes(int64(size))), s.median("load"), s.median("read_csv"), 3)
	reportTimes("Load and plan it unchanged; against a hash of its bytes", s.median("plan"), s.median("hash"), 0)
	out, err := command(ctx, os.Args[0], "seed", root)
	if err != nil {
		return err
	}
	var peak int64
	if _, err := fmt.Sscan(string(out), &peak); err != nil || peak == 0 {
		return err
	}
	const limit = 500_000_000
	report("Peak memory of the process that builds it; against the limit", megabytes(peak), megabytes(limit), float64(peak)/limit, 1)
	return nil
}

func writeSeed(file string, size int) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o750); err != nil {
		return err
	}
	f, err := os.Create(file)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(f) // Flush reports any error of a write
	written, _ := w.WriteString("id,customer,note,price,units,day,paid_at,refunded\n")
	for i := 0; written < size; i++ {
		at := time.Unix(1_700_000_000+int64(i)*61, 0).UTC()
		n, _ := fmt.Fprintf(w, "%d,customer %d,\"aisle %d, shelf %d\",%d.%02d,%d,%s,%s,%t\n",
			i, i*7919%50000, i%40, i%7, i*31%900, i%100, i%12, at.Format(time.DateOnly), at.Format(time.DateTime), i%50 == 0)
		written += max(n, 1)
	}
	return errors.Join(w.Flush(), f.Close())
}

func hashFile(file string) error {
	data, err := os.ReadFile(file)
	sha256.Sum256(data)
	return err
}

func loadSeed(root, cache string) (*interlace.Registry, error) {
	p, err := project.Load(os.DirFS(root), project.Options{CacheDir: cache})
	if err != nil {
		return nil, err
	}
	reg := interlace.NewRegistry()
	return reg, p.Register(reg.Scope)
}

func buildSeed(ctx context.Context, wh *interlace.Warehouse, root, cache string) error {
	reg, err := loadSeed(root, cache)
	if err != nil {
		return err
	}
	return apply(ctx, wh, reg, interlace.PlanOptions{}, 1)
}

func planSeed(ctx context.Context, wh *interlace.Warehouse, root, cache string) error {
	reg, err := loadSeed(root, cache)
	if err != nil {
		return err
	}
	plan, err := interlace.NewPlanner(wh, reg).Plan(ctx, interlace.PlanOptions{})
	if err == nil && len(plan.Changes) > 0 {
		return errors.New("the plan of an unchanged seed has changes")
	}
	return err
}

// seedChild takes the project's folder.
func seedChild(ctx context.Context, args []string) error {
	err := withWarehouse(ctx, interlace.Config{Path: filepath.Join(args[0], "peak.duckdb")}, func(wh *interlace.Warehouse) error {
		return buildSeed(ctx, wh, args[0], "")
	})
	if err != nil {
		return err
	}
	fmt.Println(peakMemory())
	return nil
}
