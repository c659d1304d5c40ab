package enginetest

import (
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/interlace-go/interlace/engine"
)

func testLocks(s *suite) {
	locker := ability[engine.Locker](s)
	a, b := engine.Lock{Space: 1, Key: s.schema + "a"}, engine.Lock{Space: 2, Key: s.schema + "a"}
	sharedA := a
	sharedA.Shared = true
	try := func(what string, want error, locks ...engine.Lock) {
		s.Helper()
		unlock, err := locker.TryLock(s.ctx, locks)
		if s.wantIs(what, err, want); err == nil {
			s.ok(unlock())
		}
	}

	unlock, err := locker.Lock(s.ctx, []engine.Lock{sharedA})
	s.ok(err)
	try("shared beside shared", nil, sharedA)
	try("exclusive beside shared", engine.ErrLocked, a)
	s.ok(unlock())

	unlock, err = locker.Lock(s.ctx, []engine.Lock{{Space: b.Space, Key: b.Key, Shared: true}, b})
	s.ok(err)
	try("a key given in both modes", engine.ErrLocked, engine.Lock{Space: b.Space, Key: b.Key, Shared: true})
	try("one of two held", engine.ErrLocked, a, b)
	try("another space, after a refusal", nil, a)
	short, cancel := context.WithTimeout(s.ctx, 20*time.Millisecond)
	defer cancel()
	_, err = locker.Lock(short, []engine.Lock{a, b})
	s.wantIs("waiting past the deadline", err, context.DeadlineExceeded)
	s.ok(unlock())

	var opposed errgroup.Group
	for _, locks := range [][]engine.Lock{{a, b}, {b, a}} {
		opposed.Go(func() (err error) {
			for i := 0; i < 20 && err == nil; i++ {
				var unlock func() error
				if unlock, err = locker.Lock(s.ctx, locks); err == nil {
					err = unlock()
				}
			}
			return err
		})
	}
	s.ok(opposed.Wait())
}

func testCatalogs(s *suite) {
	catalogs, err := ability[engine.Cataloger](s).Catalogs(s.ctx)
	if err != nil || len(catalogs) == 0 {
		s.Fatalf("got %v, %v", catalogs, err)
	}
	s.numbers("t")
	s.want(s.engine, "3", "SELECT count(*) FROM "+s.dialect.Table(engine.Name{Catalog: catalogs[0], Schema: s.schema, Table: "t"}))
}

func testFunctions(s *suite) {
	host, name := ability[engine.FunctionHost](s), s.schema+"_f"
	s.ok(host.Define(s.ctx, engine.Function{Name: name, Func: strings.ToUpper}))
	s.want(s.engine, "A", "SELECT "+name+"('a')")
	s.want(s.engine, "NULL", "SELECT "+name+"(NULL)")
	s.ok(host.Define(s.ctx, engine.Function{Name: name, Func: func(string) string { panic("on purpose") }}))
	if _, err := s.engine.Exec(s.ctx, "SELECT "+name+"('a')"); err == nil || !strings.Contains(err.Error(), "on purpose") {
		s.Errorf("a panic: got error %v", err)
	}
}
