// Package interlace builds tables from SQL and Go functions, inside the
// program that imports it.
//
// A [Model] is one query or one function. Put models in a [Registry]; the
// tables that a query names become its dependencies:
//
//	reg := interlace.NewRegistry()
//	err := reg.Register(
//		interlace.Model{Name: "orders", SQL: `SELECT * FROM 'orders.csv'`},
//		interlace.Model{Name: "revenue", SQL: `SELECT sum(amount) AS total FROM orders`},
//	)
//
// A [Warehouse] is the database that holds the tables, and the record of how
// they were built:
//
//	wh, err := interlace.Open(ctx, interlace.Config{Path: "warehouse.duckdb"})
//	defer wh.Close()
//
// A [Planner] compares the two and says what must be built, and why. An
// [Executor] builds that, checks it, and then moves all the environment's views
// at once:
//
//	plan, err := interlace.NewPlanner(wh, reg).Plan(ctx, interlace.PlanOptions{Refresh: true})
//	fmt.Print(plan)
//	res, err := interlace.NewExecutor(wh, interlace.ExecutorOptions{}).Apply(ctx, plan)
//
// [Executor.Build] does both, as does [Warehouse.Build] with no options to give.
// Each model is then a view of its own name:
//
//	row := wh.DB().QueryRowContext(ctx, `SELECT total FROM revenue`)
//
// From here: [Registry.Namespace] gives each tenant its own models, [Func]
// describes Go models, package materialize has the ways to keep a table up,
// package check has data checks, package project loads models from files, and
// package interlacetest tests them.
//
// Every type is safe for concurrent use unless it says otherwise.
package interlace
