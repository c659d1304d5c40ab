package interlace_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
)

func TestSelectorsForFoldersPathsAndDepths(t *testing.T) {
	wh, err := interlace.Open(t.Context(), interlace.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer wh.Close()
	reg := interlace.NewRegistry()
	err = reg.Register(
		interlace.Model{Name: "raw.a", File: "models/raw/a.sql", SQL: "SELECT * FROM (VALUES (1, 1), (2, NULL)) t(id, n)",
			Checks: []check.Check{check.NotNull("n").Where("id IN (SELECT min(id) FROM {{this}})"), check.References("id", "{{this}}", "id").Where("n > 0")}},
		interlace.Model{Name: "b", File: "models/raw/deep/b.sql", SQL: "FROM raw.a"},
		interlace.Model{Name: "c", File: "models/c.sql", SQL: "FROM b"},
		interlace.Model{Name: "d", SQL: "FROM c"})
	if err != nil {
		t.Fatal(err)
	}
	for selector, want := range map[string]string{
		"raw.*": "b raw.a", "models/raw/deep": "b", "models/c.sql+": "c d", "1+c": "b c", "raw.a+2": "b c raw.a", "* !path:raw": "c d",
	} {
		list, err := interlace.NewPlanner(wh, reg).Lineage(t.Context(), selector)
		var got []string
		for _, m := range list {
			got = append(got, m.Model)
		}
		if slices.Sort(got); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, %v", selector, got, err)
		}
	}
	if _, err := interlace.NewPlanner(wh, reg).Lineage(t.Context(), "+rwa.a"); err == nil || !strings.Contains(err.Error(), "did you mean +raw.a?") {
		t.Errorf("got %v", err)
	}
	// The checks of raw.a hold only within their where.
	plan, err := interlace.NewPlanner(wh, reg).Plan(t.Context(), interlace.PlanOptions{})
	if err == nil {
		_, err = interlace.NewExecutor(wh, interlace.ExecutorOptions{}).Apply(t.Context(), plan)
	}
	if err != nil {
		t.Fatal(err)
	}
}
