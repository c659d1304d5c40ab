package interlace_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/relation"
)

func orExit(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Two models, built in a temporary warehouse. The second names the first, and so is built after it.
func Example() {
	ctx := context.Background()
	reg := interlace.NewRegistry()
	orExit(reg.Register(
		interlace.Model{Name: "orders", SQL: `SELECT * FROM (VALUES (1, 30), (2, 12)) t(id, amount)`},
		interlace.Model{Name: "revenue", SQL: `SELECT sum(amount)::BIGINT AS total FROM orders`},
	))

	wh, err := interlace.Open(ctx, interlace.Config{})
	orExit(err)
	defer wh.Close()
	_, err = wh.Build(ctx, reg)
	orExit(err)

	var total int64
	orExit(wh.DB().QueryRowContext(ctx, `SELECT total FROM revenue`).Scan(&total))
	fmt.Println(total)
	// Output: 42
}

// Each tenant gets its own copy of a model, over a table that they share.
func ExampleRegistry_Namespace() {
	ctx := context.Background()
	reg := interlace.NewRegistry()
	orExit(reg.Register(interlace.Model{
		Name: "orders", SQL: `SELECT * FROM (VALUES ('acme', 30), ('acme', 12), ('O''Neil', 5)) t(tenant, amount)`,
	}))
	tenants := []string{"acme", "O'Neil"}
	for _, tenant := range tenants {
		orExit(reg.Namespace(tenant, interlace.Params{"tenant": tenant}).Set(interlace.Model{
			Name: "revenue", SQL: `SELECT sum(amount)::BIGINT AS total FROM orders WHERE tenant = $tenant`,
		}))
	}

	wh, err := interlace.Open(ctx, interlace.Config{})
	orExit(err)
	defer wh.Close()
	_, err = wh.Build(ctx, reg)
	orExit(err)

	for _, tenant := range tenants {
		view, err := wh.Name(ctx, interlace.Prod, tenant+".revenue")
		orExit(err)
		var total int64
		orExit(wh.DB().QueryRowContext(ctx, `SELECT total FROM `+view).Scan(&total))
		fmt.Println(view, total)
	}
	// Output:
	// "acme"."revenue" 42
	// "O'Neil"."revenue" 5
}

// A Go model reads its inputs and gives its rows as structs, or as Arrow.
func ExampleFunc() {
	type order struct{ ID, Amount int64 }
	large := func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
		minimum, err := interlace.Param[int64](in, "minimum")
		if err != nil {
			return nil, err
		}
		var kept []order
		for o, err := range relation.Rows[order](ctx, in.Relation("orders")) {
			if err != nil {
				return nil, err
			}
			if o.Amount >= minimum {
				kept = append(kept, o)
			}
		}
		return relation.FromSlice(kept)
	}

	ctx := context.Background()
	reg := interlace.NewRegistry()
	orExit(reg.Register(
		interlace.Model{Name: "orders", SQL: `SELECT * FROM (VALUES (1, 30), (2, 12)) t(id, amount)`},
		interlace.Model{Name: "large", Func: large, Version: "1", DependsOn: []string{"orders"}, Params: interlace.Params{"minimum": 20}},
	))
	wh, err := interlace.Open(ctx, interlace.Config{})
	orExit(err)
	defer wh.Close()
	_, err = wh.Build(ctx, reg)
	orExit(err)

	rows, err := wh.Read(ctx, interlace.Prod, "large")
	orExit(err)
	defer rows.Close()
	fmt.Println(relation.Collect[order](ctx, rows))
	// Output: [{1 30}] <nil>
}

// An edit to one column rebuilds only the models that read it.
func ExamplePlanner_Plan() {
	ctx := context.Background()
	reg := interlace.NewRegistry()
	orExit(reg.Register(
		interlace.Model{Name: "orders", SQL: `SELECT i AS id, i * 10 AS amount FROM range(3) t(i)`},
		interlace.Model{Name: "ids", SQL: `SELECT id FROM orders`},
		interlace.Model{Name: "revenue", SQL: `SELECT sum(amount) AS total FROM orders`},
	))
	wh, err := interlace.Open(ctx, interlace.Config{})
	orExit(err)
	defer wh.Close()
	_, err = wh.Build(ctx, reg)
	orExit(err)

	orExit(reg.Replace(interlace.Model{Name: "orders", SQL: `SELECT i AS id, i * 12 AS amount FROM range(3) t(i)`}))
	plan, err := interlace.NewPlanner(wh, reg).Plan(ctx, interlace.PlanOptions{})
	orExit(err)
	fmt.Print(plan)

	res, err := interlace.NewExecutor(wh, interlace.ExecutorOptions{}).Apply(ctx, plan)
	orExit(err)
	for _, m := range res.Models {
		fmt.Println(m.Model, m.Status)
	}
	// Output:
	// Plan for prod: 2 to build, 1 to reuse, 0 to drop
	//   ~ orders   build  breaking  its SQL changed: column amount changed
	//   ~ ids      reuse  clean     it reads nothing that changed
	//   ~ revenue  build  breaking  upstream orders changed: column total changed
	// orders built
	// ids reused
	// revenue built
}

// A change is tried in a sandbox, moved to prod without a second build, and undone.
func Example_environments() {
	ctx := context.Background()
	wh, err := interlace.Open(ctx, interlace.Config{})
	orExit(err)
	defer wh.Close()
	reg, executor := interlace.NewRegistry(), interlace.NewExecutor(wh, interlace.ExecutorOptions{})
	show := func(env string) (rate int) {
		view, err := wh.Name(ctx, env, "tax")
		orExit(err)
		orExit(wh.DB().QueryRowContext(ctx, `SELECT rate FROM `+view).Scan(&rate))
		return rate
	}
	apply := func(env, sql string) {
		orExit(reg.Replace(interlace.Model{Name: "tax", SQL: sql}))
		res, err := executor.Build(ctx, reg, interlace.PlanOptions{Env: env})
		orExit(err)
		fmt.Printf("%s: %s %d, prod has %d\n", env, res.Models[0].Status, show(env), show(interlace.Prod))
	}

	apply(interlace.Prod, `SELECT 19 AS rate`)
	apply("dev", `SELECT 21 AS rate`)
	apply(interlace.Prod, `SELECT 21 AS rate`)
	_, err = wh.Rollback(ctx, interlace.RollbackOptions{})
	orExit(err)
	fmt.Println("rolled back to", show(interlace.Prod))
	// Output:
	// prod: built 19, prod has 19
	// dev: built 21, prod has 19
	// prod: reused 21, prod has 21
	// rolled back to 19
}

// Hooks run in the model's transaction, and so commit with its rows or not at all.
func ExampleHook() {
	ctx := context.Background()
	wh, err := interlace.Open(ctx, interlace.Config{})
	orExit(err)
	defer wh.Close()
	_, err = wh.DB().ExecContext(ctx, `CREATE TABLE loads (n BIGINT)`)
	orExit(err)

	reg := interlace.NewRegistry()
	orExit(reg.Register(interlace.Model{
		Name: "orders", SQL: `SELECT * FROM range(3) t(id)`,
		Hooks: []interlace.Hook{
			{Name: "announce", Version: "1", Phase: interlace.BeforeWrite, Func: func(_ context.Context, hc *interlace.HookContext) error {
				fmt.Println("building", hc.Model, "in", hc.Env)
				return nil
			}},
			{Name: "count", Phase: interlace.AfterWrite, SQL: `INSERT INTO loads SELECT count(*) FROM {{this}}`},
		},
	}))
	_, err = wh.Build(ctx, reg)
	orExit(err)

	var n int64
	orExit(wh.DB().QueryRowContext(ctx, `SELECT n FROM loads`).Scan(&n))
	fmt.Println(n, "rows")
	// Output:
	// building orders in prod
	// 3 rows
}

// One error reports every broken model. Its causes can be told apart with errors.Is and errors.As.
func ExampleModelErrors() {
	ctx := context.Background()
	wh, err := interlace.Open(ctx, interlace.Config{})
	orExit(err)
	defer wh.Close()

	reg := interlace.NewRegistry()
	orExit(reg.Register(
		interlace.Model{Name: "misspelt", SQL: "SELECT\n  amuont\nFROM (SELECT 1 AS amount)"},
		interlace.Model{Name: "unfinished", SQL: `SELECT 1 +`},
	))
	_, err = wh.Build(ctx, reg)
	for _, e := range interlace.ModelErrors(err) {
		fmt.Println(e.Model, "line", e.Line, errors.Is(e, interlace.ErrInvalid))
	}

	orExit(reg.Set(interlace.Model{Name: "orders", SQL: `SELECT unnest([1, NULL]) AS id`, Checks: []check.Check{check.NotNull("id")}}))
	_, err = wh.Build(ctx, reg)
	if failed, ok := errors.AsType[*check.FailedError](err); ok {
		fmt.Println(failed.Results[0].Name, failed.Results[0].Failures)
	}
	// Unordered output:
	// misspelt line 2 true
	// unfinished line 1 true
	// not_null_id 1
}
