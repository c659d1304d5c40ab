package materialize

import (
	"context"
	"slices"

	"github.com/interlace-go/interlace/internal/multiset"
)

// Delta is what a build knows of a model whose table takes each row of its query once.
type Delta struct {
	// Exact is true if the table has no row that its query has ceased to give.
	// Unfilled names the columns that some rows were written without, and so
	// cannot tell whether a row is there already. [Append] keeps both up.
	Exact    bool
	Unfilled []string

	// With [Build.QueryChanged], Unedited names the columns that are known to keep
	// their values, and SameInputs is true if no input has changed since the last build.
	Unedited   []string
	SameInputs bool
}

// Narrow sets Source to the rows that a strategy must write. It is given the
// model's query over the rows that an input has gained, and over those that it
// has lost. If they cannot tell, it says why, and the full query must run.
func (b *Build) Narrow(ctx context.Context, t Traits, came, gone *Rows) (rows *Rows, why string, err error) {
	switch t.Store {
	case StoreUpsert:
		rows, why, err = b.narrowUpsert(ctx, came, gone, t.Key)
	case StoreAppend:
		rows, why, err = b.narrowAppend(ctx, came, gone)
	default: // its table may be of any shape
		rows, err = b.minus(ctx, came, gone, names(came.Columns))
	}
	if err != nil || why != "" {
		return nil, why, err
	}
	rows.remainder = true
	b.give(rows)
	return rows, "", nil
}

// narrowUpsert takes the rows that came. The last build proved its keys unique,
// so a key that has just gone, or that the table lacks, is no unchanged row's.
// Any other may be a duplicate, which only the full query can tell.
func (b *Build) narrowUpsert(ctx context.Context, came, gone *Rows, key []string) (*Rows, string, error) {
	if on, sameTypes := pairs(b.dialect(), came, &Rows{Columns: b.Existing}, key); len(on) != len(key) || !sameTypes {
		return nil, "its key's types differ from its table's", nil
	}
	if err := b.CheckKey(ctx, came, key, NullsMatch); err != nil {
		return nil, "", err
	}
	added, err := b.minus(ctx, came, gone, key)
	if err != nil || added.Count == 0 {
		return came, "", err
	}
	known, err := b.HasKey(ctx, added, key)
	if err != nil {
		return nil, "", err
	}
	if found, err := b.any(ctx, b.target()+" WHERE "+known); found || err != nil {
		return nil, "a new row has a key that its table holds already", err
	}
	return came, "", nil
}

// narrowAppend takes the rows that came and did not also go. That is right
// unless the table kept such a row from before the query lost it.
func (b *Build) narrowAppend(ctx context.Context, came, gone *Rows) (*Rows, string, error) {
	table := &Rows{Table: b.Target, Columns: b.Existing}
	compared := slices.DeleteFunc(names(shared(came.Columns, b.Existing)), func(name string) bool { return hasName(b.Delta.Unfilled, name) })
	on, sameTypes := pairs(b.dialect(), came, table, compared)
	if len(on) == 0 || !sameTypes {
		return nil, "its types differ from its table's", nil
	}
	fresh, err := b.minus(ctx, came, gone, compared)
	if err != nil {
		return nil, "", err
	}
	if !b.Delta.Exact && fresh.Count > 0 {
		found, err := b.any(ctx, subquery(multiset.Alike(b.dialect(), fresh.multiset(), table.multiset(), on), "_alike"))
		if err != nil {
			return nil, "", err
		}
		unknown, err := b.dropKnown(ctx, fresh, compared)
		if err != nil || found || unknown.Count < fresh.Count {
			return nil, "a new row may be one that its table holds already", err
		}
	}
	b.Delta.Exact = b.Delta.Exact && came.Count-fresh.Count == gone.Count
	return fresh, "", b.noteUnfilled(ctx, fresh, table)
}
