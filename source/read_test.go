package source

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace"
	"github.com/interlace-go/interlace/internal/model"
)

func TestAnotherReaderIsNotTakenForFreshness(t *testing.T) {
	wh, err := interlace.Open(t.Context(), interlace.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer wh.Close()
	reads, following := 0, make(chan struct{})
	f := New("s", Func(func(ctx context.Context, _ string, w *Writer) error {
		if w.Following() {
			close(following)
			<-ctx.Done()
			return ctx.Err()
		}
		reads++
		return w.Commit(strconv.Itoa(reads))
	})).feed
	req := model.PullRequest{Home: model.EnginesOf(wh).Home, Log: slog.New(slog.DiscardHandler)}
	if _, err := f.pull(t.Context(), req); err != nil {
		t.Fatal(err)
	}

	unlock, err := req.Home.Lock(t.Context(), f.readLock())
	if err != nil {
		t.Fatal(err)
	}
	unlocked := make(chan error, 1)
	time.AfterFunc(300*time.Millisecond, func() { unlocked <- unlock() })
	if h, err := f.pull(t.Context(), req); err != nil || <-unlocked != nil || string(h.Position) != "2" {
		t.Errorf("beside another refresh: position %s, %v", h.Position, err)
	}

	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- f.Watch(ctx, req.Home, req.Log, func() {}) }()
	defer func() {
		stop()
		if err := <-ended; err != nil && !errors.Is(err, context.Canceled) {
			t.Error(err)
		}
	}()
	<-following
	f.heard.Store(req.Home, time.Now().Add(-2*maxSilence))
	if _, err := f.pull(t.Context(), req); err == nil || !strings.Contains(err.Error(), "stuck") {
		t.Errorf("beside a silent watcher: %v", err)
	}
}
