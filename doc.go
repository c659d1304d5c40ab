// Package interlace builds tables from SQL and Go functions, inside the
// program that imports it, and keeps them fresh at the cost of what changed.
//
// A [Model] is one query or one function. Put models in a [Registry]; the
// tables that a query names become its dependencies. A namespace holds one
// tenant's models, and reads only that tenant's rows of a model with a TenantKey:
//
//	reg := interlace.NewRegistry()
//	err := reg.Register(interlace.Model{Name: "orders", SQL: `FROM 'orders.csv'`, TenantKey: "tenant"})
//	err = reg.Namespace("acme", nil).Register(interlace.Model{
//		Name:   "revenue",
//		SQL:    `SELECT day, sum(cents) AS cents FROM orders GROUP BY day`,
//		Checks: []check.Check{check.Range("cents", 0, nil)},
//	})
//
// A [Warehouse] is the database that holds the tables, and the record of how
// they were built. [Warehouse.Build] brings it up to date, and
// [Warehouse.KeepFresh] goes on doing so. Readers see all of a tenant's new rows
// at once, and only if its checks pass:
//
//	wh, err := interlace.Open(ctx, interlace.Config{Path: "warehouse.duckdb"})
//	defer wh.Close()
//	res, err := wh.Build(ctx, reg)
//	rows, err := wh.Namespace("acme").Query(ctx, `FROM revenue WHERE day = ?`, day)
//
// To see first what an edit will rebuild, or to try it in a sandbox, use a
// [Planner] and an [Executor]. [Warehouse.Rollback] undoes it:
//
//	plan, err := interlace.NewPlanner(wh, reg).Plan(ctx, interlace.PlanOptions{Env: "dev"})
//	fmt.Print(plan)
//	res, err = interlace.NewExecutor(wh, interlace.ExecutorOptions{}).Apply(ctx, plan)
//
// From here: [Map] makes a model of a Go function, and package interlacetest
// tests it. Package source follows another database, package check has data
// checks, package materialize has the ways to keep history, and package project
// loads models from files. docs/tutorial.md goes through it step by step.
//
// Every type is safe for concurrent use unless it says otherwise.
package interlace
