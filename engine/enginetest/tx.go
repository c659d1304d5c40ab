package enginetest

import (
	"context"

	"github.com/interlace-go/interlace/engine"
)

func testCommit(s *suite) {
	t := s.numbers("t")
	tx := s.begin(s.ctx, engine.TxOptions{})
	s.exec(tx, "INSERT INTO "+t+" VALUES (4)")
	s.want(tx, "4", "SELECT count(*) FROM "+t)
	if s.dialect.Transactional {
		s.want(s.engine, "3", "SELECT count(*) FROM "+t)
	}
	s.ok(tx.Commit())
	s.ok(tx.Rollback())
	s.want(s.engine, "4", "SELECT count(*) FROM "+t)

	tx = s.begin(s.ctx, engine.TxOptions{})
	s.exec(tx, "INSERT INTO "+t+" VALUES (5)")
	_, failure := tx.Exec(s.ctx, "INSERT INTO "+s.table("missing")+" VALUES (1)")
	if failure == nil {
		s.Fatal("an insert into a missing table succeeded")
	}
	s.wantIs("Commit after a failure", tx.Commit(), failure)
	if s.dialect.Transactional {
		s.want(s.engine, "4", "SELECT count(*) FROM "+t)
	}
}

func testRollback(s *suite) {
	if !s.dialect.Transactional {
		s.Skip("the engine has no transactions")
	}
	t := s.numbers("t")
	for _, byContext := range []bool{false, true} {
		ctx, cancel := context.WithCancel(s.ctx)
		defer cancel()
		tx := s.begin(ctx, engine.TxOptions{})
		s.exec(tx, "DELETE FROM "+t)
		s.exec(tx, "CREATE TABLE "+s.table("made")+" (n BIGINT)")
		s.ok(s.engine.Publish(s.ctx, tx, []engine.View{{Name: s.name("v"), Target: s.name("made")}}))
		s.wantRelations(tx, "made,t,v*")
		s.wantRelations(tx, "made", "made")
		if byContext {
			cancel()
		} else {
			s.ok(tx.Rollback())
		}
		if tx.Commit() == nil {
			s.Error("Commit succeeded after the transaction had ended")
		}
		s.wantRelations(s.engine, "t")
		s.want(s.engine, "3", "SELECT count(*) FROM "+t)
	}
}

func testDiscard(s *suite) {
	if !s.dialect.TempTables {
		s.Skip("the engine has no temporary tables")
	}
	// On a reused connection, the second CREATE would find the first's table.
	for range 3 {
		tx := s.begin(s.ctx, engine.TxOptions{Discard: true})
		s.exec(tx, "CREATE TEMPORARY TABLE left_behind (n BIGINT)")
		s.ok(tx.Commit())
	}
}

func testSnapshot(s *suite) {
	if !s.dialect.Transactional {
		s.Skip("the engine has no transactions")
	}
	t, other := s.numbers("t"), s.numbers("other")
	tx := s.begin(s.ctx, engine.TxOptions{Snapshot: true})
	s.want(tx, "3", "SELECT count(*) FROM "+other)
	s.exec(s.engine, "DELETE FROM "+t+" WHERE n < 3")
	s.exec(tx, "INSERT INTO "+t+" VALUES (4)")
	s.want(tx, "1,2,3,4", "SELECT n FROM "+t+" ORDER BY n")
	s.ok(tx.Commit())
	s.want(s.engine, "3,4", "SELECT n FROM "+t+" ORDER BY n")
}

func testReset(s *suite) {
	t := s.numbers("t")
	tx := s.begin(s.ctx, engine.TxOptions{})
	resetter, ok := tx.(engine.Resetter)
	if !ok || !s.dialect.TempTables {
		s.Skip("the engine cannot reset a session")
	}
	for range 2 {
		s.exec(tx, "CREATE TEMPORARY TABLE left_behind (n BIGINT)")
		s.exec(tx, "INSERT INTO "+t+" VALUES (4)")
		s.ok(resetter.Reset(s.ctx))
	}
	s.ok(tx.Commit())
	s.want(s.engine, "5", "SELECT count(*) FROM "+t)
}

func testCancel(s *suite) {
	t := s.numbers("t")
	ctx, cancel := context.WithCancel(s.ctx)
	cancel()
	_, err := s.engine.Exec(ctx, "DELETE FROM "+t)
	s.wantIs("Exec", err, context.Canceled)
	rows, err := s.engine.Read(ctx, "SELECT n FROM "+t)
	if err == nil {
		rows.Next()
		err = rows.Err()
		rows.Release()
	}
	s.wantIs("Read", err, context.Canceled)
	s.want(s.engine, "3", "SELECT count(*) FROM "+t)
}
