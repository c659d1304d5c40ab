package model

import (
	"context"
	"log/slog"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/materialize"
)

// Feed is a source of changes, whose tables are models. They refresh together,
// so that no reader sees half of one of the source's transactions.
type Feed interface {
	// Pull buffers the source's changes, and fixes how far the run's models are
	// to take them in, until release is called. A fault fails those models.
	Pull(ctx context.Context, req PullRequest) (release func())
	// Watch buffers changes as they come, and calls changed after each commit.
	// It returns on a fault, or when ctx ends.
	Watch(ctx context.Context, home engine.Home, log *slog.Logger, changed func()) error
}

// PullRequest is one run's call of [Feed.Pull].
type PullRequest struct {
	Home engine.Home
	Log  *slog.Logger
	Run  string
	// Tables are the run's models of the feed.
	Tables []FedTable
}

// FedTable is a model of a feed, with the state of the table that its write will continue, if any.
type FedTable struct {
	Strategy materialize.Materializer
	State    materialize.State
}

// Fed is the strategy of a model of a feed.
type Fed interface{ Feed() Feed }

// FeedOf returns the feed that a strategy takes its rows from, or nil.
func FeedOf(m materialize.Materializer) Feed {
	if fed, ok := m.(Fed); ok {
		return fed.Feed()
	}
	return nil
}
