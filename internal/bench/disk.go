package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/interlace-go/interlace"
)

// footprint is what some models cost in a warehouse of their own.
type footprint struct {
	bytes       int64
	write, scan time.Duration
}

// disk prints a table of its own: what each block size costs small tables and a large one.
func disk(ctx context.Context, dir string) error {
	tables, rows := max(scaled(500), 10), scaled(20_000_000)
	fmt.Printf("\n| Block size | Disk for each 1,000-row table | Disk for %d rows | Writing them | Scanning them |\n|---|---|---|---|---|\n", rows)
	var usual footprint
	for _, kb := range []int{256, 128, 64, 32, 16} {
		cfg := interlace.Config{Path: filepath.Join(dir, "disk.duckdb"), Settings: map[string]string{"default_block_size": strconv.Itoa(kb << 10)}}
		small, err := weigh(ctx, cfg, asModels(graph(tables, 0)), 1)
		if err != nil {
			return err
		}
		large, err := weigh(ctx, cfg, []interlace.Model{{Name: "big", SQL: rowsSQL(0, rows, 1, 0)}}, *rounds)
		if err != nil {
			return err
		}
		if usual == (footprint{}) {
			usual = large
		}
		fmt.Printf("| %d KB | %d KB | %s (%.2f×) | %s (%.2f×) | %s (%.2f×) |\n", kb, small.bytes/int64(tables)>>10,
			megabytes(large.bytes), float64(large.bytes)/float64(usual.bytes),
			short(large.write), float64(large.write)/float64(usual.write),
			short(large.scan), float64(large.scan)/float64(usual.scan))
	}
	return nil
}

// weigh builds the models in a new file, and scans the first after reopening it.
func weigh(ctx context.Context, cfg interlace.Config, models []interlace.Model, rounds int) (footprint, error) {
	s := samples{}
	var info os.FileInfo
	for range rounds {
		err := steps(
			func() error {
				return withWarehouse(ctx, cfg, func(wh *interlace.Warehouse) error {
					return s.time("write", func() error { return buildAndEdit(ctx, wh, models) })
				})
			},
			func() error {
				return withWarehouse(ctx, cfg, func(wh *interlace.Warehouse) error {
					return s.time("scan", execute(ctx, wh.DB(), "SELECT sum(hash(COLUMNS(*))) FROM "+models[0].Name))
				})
			},
			func() (err error) { info, err = os.Stat(cfg.Path); return err },
			func() error { return os.Remove(cfg.Path) })
		if err != nil {
			return footprint{}, err
		}
	}
	return footprint{info.Size(), s.median("write"), s.median("scan")}, nil
}
