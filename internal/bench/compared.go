package main

import (
	"context"
	"fmt"

	"github.com/interlace-go/interlace"
)

// compared times the five marts over a table that is copied whole from an external one.
func compared(ctx context.Context, _ string) error {
	n, s := scaled(5_000_000), samples{}
	rows := func(from, to, salt int) string { return fmt.Sprintf(martRows, from, to, salt) }
	changes := []struct{ name, sql string }{
		{"", "CREATE TABLE app AS " + rows(0, n, 0)},
		{"500 change and 500 are new", fmt.Sprintf("UPDATE app SET cents = cents + 1 WHERE id >= %d; INSERT INTO app %s", n-500, rows(n, n+500, 0))},
		{"none changes", "SELECT 1"},
		{"the first is deleted, which moves all the others", "DELETE FROM app WHERE id = 0"},
		{"every one changes", "CREATE OR REPLACE TABLE app AS " + rows(0, n, 1)},
	}
	for way, from := range ways {
		err := withWarehouse(ctx, interlace.Config{}, func(wh *interlace.Warehouse) error {
			reg, executor := interlace.NewRegistry(), interlace.NewExecutor(wh, interlace.ExecutorOptions{MaintainFrom: from})
			if err := reg.Register(append([]interlace.Model{{Name: "orders", SQL: "FROM app"}}, fiveMarts...)...); err != nil {
				return err
			}
			for _, c := range changes {
				if _, err := wh.DB().ExecContext(ctx, c.sql); err != nil {
					return err
				}
				if err := s.cpu(c.name+way, func() error {
					_, err := executor.Build(ctx, reg, interlace.PlanOptions{Refresh: true})
					return err
				}); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, c := range changes[1:] {
		reportTimes(fmt.Sprintf("Five marts over a copy of %d external rows; %s; in CPU time, against the same in full", n, c.name),
			s.median(c.name+"maintained"), s.median(c.name+"full"), 0)
	}
	return nil
}
