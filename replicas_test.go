package interlace

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/plan"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func replica(t *testing.T, path string, models ...Model) (*Warehouse, *Registry) {
	wh, err := Open(t.Context(), Config{Path: path})
	must(t, err)
	t.Cleanup(func() { must(t, wh.Close()) })
	reg := NewRegistry()
	must(t, reg.Register(models...))
	return wh, reg
}

func buildOnly(t *testing.T, wh *Warehouse, reg *Registry, name string) {
	t.Helper()
	_, err := NewExecutor(wh, ExecutorOptions{}).Build(t.Context(), reg, PlanOptions{Select: []string{name}})
	must(t, err)
}

func TestAnApplyDuringPlanningIsNoConflict(t *testing.T) {
	wh, reg := replica(t, "", Model{Name: "a", SQL: `SELECT 1`}, Model{Name: "b", SQL: `SELECT 2`})
	buildOnly(t, wh, reg, "a")
	looks := 0
	p, err := plan.Make(t.Context(), wh.core, func() model.Snapshot {
		if looks++; looks == 2 { // the plan has read the state by now
			buildOnly(t, wh, reg, "b")
		}
		return reg.snapshot()
	}, plan.Options{})
	must(t, err)
	if looks < 2 || len(p.Superseded) > 0 {
		t.Errorf("after %d looks at the registry: %v", looks, p.Superseded)
	}
}

func TestACommitDoesNotHideAnotherReplicasDeploy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "w.duckdb")
	added := Model{Name: "added", SQL: `SELECT 1`}
	old, oldReg := replica(t, path, added, Model{Name: "price", SQL: `SELECT 10`})
	buildOnly(t, old, oldReg, "price")
	p, err := NewPlanner(old, oldReg).Plan(t.Context(), PlanOptions{Select: []string{"added"}})
	must(t, err)

	next, nextReg := replica(t, path, added, Model{Name: "price", SQL: `SELECT 20`})
	buildOnly(t, next, nextReg, "price")
	_, err = NewExecutor(old, ExecutorOptions{}).Apply(t.Context(), p)
	must(t, err)
	if _, err := old.Build(t.Context(), oldReg); !errors.Is(err, ErrSuperseded) {
		t.Errorf("got %v", err)
	}
}
