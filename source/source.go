// Package source keeps tables equal to those of another system, at the cost of
// what changed there.
//
// A [Source] yields inserts, updates and deletes. [New] gives it a name, and
// [Feed.Model] makes a model of each of its tables:
//
//	shop := source.New("shop", src)
//	err := reg.Register(shop.Model("orders", "public.orders"))
//
// A refresh of prod buffers the changes in the warehouse, and then applies them
// to all the tables in one commit. Warehouse.KeepFresh follows the source, and
// refreshes as changes come. Package source/postgres reads PostgreSQL, and
// package source/sourcetest tests a Source of your own.
package source

import (
	"context"
	"fmt"
	"sync"

	"github.com/interlace-go/interlace"
)

// Source is a system that can say how its tables have changed.
type Source interface {
	// Read gives w the changes after position, which it once passed to
	// [Writer.Commit], and returns when it has no more. If position is empty, or
	// is too old to go on from, it starts each table with [Writer.Reset] and
	// gives all its rows.
	//
	// While [Writer.Following] is true, it may wait for more in place of
	// returning, and then commits at least twice a minute, to show that it is
	// alive. Calls for one feed and warehouse never overlap.
	Read(ctx context.Context, position string, w *Writer) error
}

// Func is a function that is a [Source].
type Func func(ctx context.Context, position string, w *Writer) error

// Read calls f.
func (f Func) Read(ctx context.Context, position string, w *Writer) error { return f(ctx, position, w) }

// Feed is a Source under the name that a warehouse knows it by.
type Feed struct{ feed *feed }

type feed struct {
	name   string
	source Source
	// cuts maps the ID of a run to its *cut.
	cuts sync.Map
	// heard maps each engine.Home on which this process follows the source to when it last committed.
	heard sync.Map
}

// New names a source. The warehouse keeps its position under that name, so no
// two sources may share one.
func New(name string, s Source) *Feed { return &Feed{&feed{name: name, source: s}} }

// Model returns a model that holds one of the source's tables. The caller may
// add a TenantKey, checks, tags and so on, but must leave Func, Materialize and Engine
// alone. Register all the models of a source in one scope.
func (f *Feed) Model(name, table string) interlace.Model {
	if f.feed.name == "" || f.feed.source == nil || table == "" {
		return interlace.Model{Name: name, Err: fmt.Errorf("%w: a source's model needs the source, its name and a table", interlace.ErrInvalid)}
	}
	m := mirror{feed: f.feed, table: table}
	return interlace.Model{Name: name, Func: m.columns, Version: "source", Pure: true, Materialize: m}
}
