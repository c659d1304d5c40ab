package main

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
)

// growth compares a job with the same at ten times the size: a first build, and
// then an edit at the top that has to be proved all the way down.
func growth(ctx context.Context, _ string) error {
	for _, job := range []struct {
		what   string
		size   int
		models func(size, salt int) []interlace.Model
	}{
		{"models", 100, func(n, salt int) []interlace.Model { return asModels(graph(n, salt)) }},
		{"edges in a chain", 100, chain},
		{"columns", 100, wide},
		{"windows", 300, windows},
	} {
		small := max(scaled(job.size), 20)
		s, allocated := samples{}, map[int]int64{}
		for range *rounds {
			for _, size := range []int{small, 10 * small} {
				err := withWarehouse(ctx, interlace.Config{}, func(wh *interlace.Warehouse) error {
					before := totalAlloc()
					defer func() { allocated[size] = totalAlloc() - before }()
					return s.time(fmt.Sprint(size), func() error { return buildAndEdit(ctx, wh, job.models(size, 0), job.models(size, 1)) })
				})
				if err != nil {
					return err
				}
			}
		}
		reportTimes(fmt.Sprintf("%d %s against %d: time", 10*small, job.what, small), s.median(fmt.Sprint(10*small)), s.median(fmt.Sprint(small)), 12)
		report("The same: Go memory allocated", megabytes(allocated[10*small]), megabytes(allocated[small]), float64(allocated[10*small])/float64(allocated[small]), 12)
	}
	return nil
}

func totalAlloc() int64 {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.TotalAlloc)
}

func buildAndEdit(ctx context.Context, wh *interlace.Warehouse, versions ...[]interlace.Model) error {
	reg := interlace.NewRegistry()
	for _, models := range versions {
		if err := reg.Set(models...); err != nil {
			return err
		}
		if _, err := wh.Build(ctx, reg); err != nil {
			return err
		}
	}
	return nil
}

func chain(n, salt int) []interlace.Model {
	models := []interlace.Model{{Name: "c0", SQL: fmt.Sprintf("SELECT 1 AS n, %d AS spare", salt)}}
	for i := range n {
		models = append(models, interlace.Model{Name: fmt.Sprint("c", i+1), SQL: fmt.Sprintf("SELECT n + 1 AS n FROM c%d", i)})
	}
	return models
}

func wide(n, salt int) []interlace.Model {
	var made, read []string
	for i := range n {
		made, read = append(made, fmt.Sprintf("i + %d AS c%[1]d", i)), append(read, fmt.Sprintf("c%d * 2 AS c%[1]d", i))
	}
	return []interlace.Model{
		{Name: "a", SQL: fmt.Sprintf("SELECT %s, %d AS spare FROM range(100) t(i)", strings.Join(made, ", "), salt)},
		{Name: "b", SQL: "SELECT " + strings.Join(read, ", ") + " FROM a"},
	}
}

// windows gives a model n daily windows to catch up on at its second build.
func windows(n, salt int) []interlace.Model {
	first := time.Now().UTC().AddDate(0, 0, -n).Format(time.DateOnly)
	return []interlace.Model{
		{Name: "a", SQL: fmt.Sprintf("SELECT TIMESTAMP '%s' + to_hours(i) AS ts FROM range(%d) t(i)", first, 24+salt*24*(n-1))},
		{Name: "b", SQL: "SELECT ts FROM a", Materialize: materialize.Windowed{Column: "ts"}, History: interlace.HistoryForward},
	}
}
