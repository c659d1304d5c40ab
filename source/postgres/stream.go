package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/interlace-go/interlace/source"
)

const (
	// Transactions that come within quiet of each other share a commit, for up to maxGroup.
	quiet    = 2 * time.Millisecond
	maxGroup = 100 * time.Millisecond
	// upkeep is how often an idle stream moves its slot on, and looks at the catalog.
	upkeep = 10 * time.Second
	// silence is how long the server may leave our requests unanswered.
	silence = 2 * time.Minute
)

// stream is one run of the replication protocol.
type stream struct {
	db     session
	conn   *pgconn.PgConn
	layout layout
	w      *source.Writer

	// stored is what the warehouse has, and seen the end of the last whole transaction.
	stored *position
	seen   pglogrepl.LSN
	// until is where a read ends that does not follow.
	until pglogrepl.LSN
	inTx  bool
	// waiting is when the first change came that is not committed yet, or zero.
	waiting           time.Time
	heard, lastUpkeep time.Time
}

func (s *stream) run(ctx context.Context) error {
	options := pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", "publication_names '" + s.db.name + "'"}}
	if err := pglogrepl.StartReplication(ctx, s.conn, s.db.name, s.seen, options); err != nil {
		return fmt.Errorf("start the stream: %w", err)
	}
	s.heard = time.Now()
	s.lastUpkeep = s.heard
	for s.w.Following() || s.inTx || s.seen < s.until {
		idle, err := s.receive(ctx)
		if err == nil {
			err = s.w.Err()
		}
		if err == nil && !s.inTx {
			err = s.betweenTransactions(ctx, idle)
		}
		if err == nil && idle && s.waiting.IsZero() && time.Since(s.heard) > quiet*10 {
			err = s.report(ctx, true)
		}
		if err != nil {
			return err
		}
	}
	if err := s.commit(ctx); err != nil {
		return err
	}
	// The server answers only once it has taken in the last report.
	_, err := pglogrepl.SendStandbyCopyDone(ctx, s.conn)
	return err
}

func (s *stream) betweenTransactions(ctx context.Context, idle bool) error {
	if !s.waiting.IsZero() && (idle || time.Since(s.waiting) > maxGroup) {
		if err := s.commit(ctx); err != nil {
			return err
		}
	}
	if time.Since(s.lastUpkeep) < upkeep {
		return nil
	}
	s.lastUpkeep = time.Now()
	if now, err := s.db.layout(ctx); err != nil || now.hash() != s.layout.hash() {
		return cmp.Or(err, errLayout)
	}
	return s.commit(ctx)
}

// commit stores the changes, and only then lets the server forget them.
func (s *stream) commit(ctx context.Context) error {
	next := position{LSN: s.seen, Layout: s.stored.Layout}
	if err := next.commit(s.w); err != nil {
		return err
	}
	*s.stored = next
	s.waiting = time.Time{}
	s.heard = time.Now()
	return s.report(ctx, false)
}

// report tells the server what is stored.
func (s *stream) report(ctx context.Context, wantReply bool) error {
	return pglogrepl.SendStandbyStatusUpdate(ctx, s.conn, pglogrepl.StandbyStatusUpdate{
		WALWritePosition: s.seen, WALFlushPosition: s.stored.LSN, WALApplyPosition: s.stored.LSN, ReplyRequested: wantReply,
	})
}

// receive handles one message, or reports that none came in time.
func (s *stream) receive(ctx context.Context) (idle bool, err error) {
	wait := upkeep / 2
	switch {
	case !s.inTx && !s.waiting.IsZero():
		wait = quiet
	case !s.w.Following():
		wait = 25 * quiet
	}
	limited, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	message, err := s.conn.ReceiveMessage(limited)
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case pgconn.Timeout(err) && time.Since(s.heard) < silence:
		return true, nil
	case err != nil:
		return false, fmt.Errorf("read the stream: %w", err)
	}
	defer func() { s.heard = time.Now() }()
	switch m := message.(type) {
	case *pgproto3.ErrorResponse:
		return false, pgconn.ErrorResponseToPgError(m)
	case *pgproto3.CopyDone, *pgproto3.CommandComplete:
		return false, errors.New("the server has ended the stream")
	case *pgproto3.CopyData:
		return false, s.handle(ctx, m.Data)
	}
	return false, nil
}

func (s *stream) handle(ctx context.Context, data []byte) error {
	if data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		m, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err == nil && !s.inTx {
			s.seen = max(s.seen, m.ServerWALEnd)
		}
		switch {
		case err != nil || !m.ReplyRequested:
			return err
		case s.inTx:
			return s.report(ctx, false)
		}
		return s.commit(ctx) // a server that is shutting down waits for this
	}
	record, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil {
		return err
	}
	message, err := pglogrepl.Parse(record.WALData)
	if err != nil {
		return err
	}
	return s.apply(message)
}

func (s *stream) apply(message pglogrepl.Message) error {
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		s.inTx = true
	case *pglogrepl.CommitMessage:
		s.inTx = false
		s.seen = max(s.seen, m.TransactionEndLSN)
	case *pglogrepl.RelationMessage:
		t, ok := s.layout.find(m.RelationID)
		if ok && !slices.EqualFunc(t.columns, m.Columns, func(c column, sent *pglogrepl.RelationMessageColumn) bool {
			return c.name == sent.Name && c.typ == sent.DataType && c.modifier == sent.TypeModifier && (!c.key || sent.Flags&1 != 0)
		}) {
			return errLayout
		}
	case *pglogrepl.InsertMessage:
		return s.change(m.RelationID, nil, m.Tuple)
	case *pglogrepl.UpdateMessage:
		return s.change(m.RelationID, cmp.Or(m.OldTuple, m.NewTuple), m.NewTuple)
	case *pglogrepl.DeleteMessage:
		return s.change(m.RelationID, m.OldTuple, nil)
	case *pglogrepl.TruncateMessage:
		for _, oid := range m.RelationIDs {
			if t, ok := s.layout.find(oid); ok {
				s.touch()
				t.reset(s.w)
			}
		}
	}
	return nil
}

func (l layout) find(oid uint32) (table, bool) {
	if i := slices.IndexFunc(l.tables, func(t table) bool { return t.oid == oid }); i >= 0 {
		return l.tables[i], true
	}
	return table{}, false
}

func (s *stream) touch() {
	if s.waiting.IsZero() {
		s.waiting = time.Now()
	}
}

// change passes on a row as it was, of which only the key counts, and as it is. Either may be nil.
func (s *stream) change(oid uint32, before, after *pglogrepl.TupleData) error {
	t, ok := s.layout.find(oid)
	if !ok { // the publication has more tables than we follow
		return nil
	}
	s.touch()
	old, err1 := t.values(before)
	row, err2 := t.values(after)
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	var key []any
	for i, c := range t.columns {
		if !c.key || before == nil {
			continue
		}
		key = append(key, old[i])
		if after != nil && after.Columns[i].DataType == pglogrepl.TupleDataTypeToast {
			row[i] = old[i]
		}
	}
	switch {
	case before == nil:
		s.w.Insert(t.name, row...)
	case after == nil:
		s.w.Delete(t.name, key...)
	default:
		s.w.Update(t.name, key, row...)
	}
	return nil
}

func (t table) values(tuple *pglogrepl.TupleData) (row []any, err error) {
	if tuple == nil {
		return nil, nil
	}
	if len(tuple.Columns) != len(t.columns) {
		return nil, errLayout
	}
	row = make([]any, len(t.columns))
	for i, c := range tuple.Columns {
		switch c.DataType {
		case pglogrepl.TupleDataTypeToast:
			row[i] = source.Unchanged
		case pglogrepl.TupleDataTypeText:
			if row[i], err = t.columns[i].value(c.Data); err != nil {
				return nil, err
			}
		}
	}
	return row, nil
}
