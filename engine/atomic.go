package engine

// AtomicForm is a way to delete and insert rows of one table, all or nothing.
// With one, a refresh outside the home engine changes its table and makes no copy of it.
type AtomicForm int

// The forms.
const (
	// AtomicNone means that there is no way.
	AtomicNone AtomicForm = iota
	// AtomicTransaction is a DELETE and an INSERT in one transaction. Where
	// [Dialect.Transactional] is false, START TRANSACTION begins it.
	AtomicTransaction
	// AtomicMerge is one MERGE, which fails if another write to the table commits while it runs.
	AtomicMerge
)
