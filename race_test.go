package interlace_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/materialize"
	"github.com/interlace-go/interlace/relation"
)

// Two warehouses on one file apply, refresh and collect while tenants come and
// go, and readers query throughout.
func TestRacingWritersAndReaders(t *testing.T) {
	var calls atomic.Int64
	counter := goModel("counter", func(context.Context, *interlace.Inputs) (array.RecordReader, error) {
		return relation.FromSlice([]idRow{{calls.Add(1)}})
	})
	counter.Materialize = materialize.Append{}
	pair := func(n int) []model {
		return []model{sql("a", fmt.Sprintf(`SELECT %d AS v, random() FROM range(3000)`, n)), view("v", `FROM a`), sql("b", `SELECT v FROM v`)}
	}
	f := newFixture(t, append(pair(0), counter)...)
	f.apply(options{})
	second, err := interlace.Open(t.Context(), f.cfg)
	f.must(err)
	defer second.Close()

	ctx := t.Context()
	var writers, readers errgroup.Group
	for i, wh := range []*interlace.Warehouse{f.wh, second} {
		writers.Go(func() (err error) {
			for n := 1; n < 5 && err == nil; n++ {
				tenant := fmt.Sprintf("t%d%d", i, n)
				err = errors.Join(f.reg.Replace(pair(10*i+n)...), f.reg.Namespace(tenant, nil).Set(sql("m", `SELECT count(*) FROM v`)))
				_, built := wh.Build(ctx, f.reg)
				err = errors.Join(err, built)
			}
			return err
		})
	}
	var done atomic.Bool
	for _, read := range []func() error{
		func() error { _, err := second.GC(ctx, interlace.GCOptions{}); return err },
		func() error {
			var rows, values int
			err := f.wh.DB().QueryRowContext(ctx, `SELECT count(*), count(DISTINCT v) FROM (SELECT v FROM a UNION ALL SELECT v FROM v UNION ALL FROM b)`).Scan(&rows, &values)
			if err == nil && (rows != 9000 || values != 1) {
				return fmt.Errorf("a reader saw %d rows of %d versions", rows, values)
			}
			return err
		},
	} {
		readers.Go(func() (err error) {
			for !done.Load() && err == nil {
				err = read()
			}
			return err
		})
	}
	err = writers.Wait()
	done.Store(true)
	f.must(errors.Join(err, readers.Wait()))
	f.rows(`SELECT count(*), count(DISTINCT id) FROM counter`, fmt.Sprintf("%d|%[1]d", calls.Load()))
	f.rows(`FROM t04.m, t14.m`, "3000|3000")
}

func TestAnApplyHoldsUpNeitherGCNorOtherModels(t *testing.T) {
	started, release := make(chan struct{}), make(chan struct{})
	slow := goModel("slow", func(ctx context.Context, in *interlace.Inputs) (array.RecordReader, error) {
		close(started)
		<-release
		return in.Relation("up").Reader(ctx)
	}, "up")
	f := newFixture(t, sql("up", `SELECT 1 AS n`), slow, sql("other", `SELECT 2`))
	var apply sync.WaitGroup
	apply.Go(func() {
		if _, err := f.try(options{Select: []string{"slow"}}); err != nil {
			t.Error(err)
		}
	})
	<-started
	if res := f.gc(interlace.GCOptions{}); len(res.Dropped) > 0 || len(res.Kept) != 1 {
		t.Errorf("got %+v", res)
	}
	f.apply(options{Select: []string{"other"}})
	close(release)
	apply.Wait()
	f.rows(`FROM slow, other`, "1|2")
}
