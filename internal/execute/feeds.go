package execute

import (
	"context"

	"github.com/interlace-go/interlace/internal/model"
)

// pull buffers the changes of the unit's sources, before it takes any lock. A sandbox takes nothing from them.
func (r *run) pull(ctx context.Context) (release func()) {
	tables := map[model.Feed][]model.FedTable{}
	for _, t := range r.tasks {
		feed := model.FeedOf(t.n.Materialize)
		if feed == nil || r.Env != model.Prod || r.ChecksOnly || !t.ReadsInputs() && !t.Scratch {
			continue
		}
		table := model.FedTable{Strategy: t.n.Materialize}
		if start := t.Start(); start != nil {
			table.State = start.State
		}
		tables[feed] = append(tables[feed], table)
	}
	var releases []func()
	for feed, list := range tables {
		releases = append(releases, feed.Pull(ctx, model.PullRequest{Home: r.Engines.Home, Log: r.opts.Log, Run: r.info.ID, Tables: list}))
	}
	return func() {
		for _, release := range releases {
			release()
		}
	}
}

// lostSibling returns a task of t's source that will not be published, if t has taken in changes.
func (r *run) lostSibling(t *task) *task {
	feed := model.FeedOf(t.n.Materialize)
	if feed == nil || t.Status == "" {
		return nil
	}
	for _, other := range r.tasks {
		if other != t && other.lost() && model.FeedOf(other.n.Materialize) == feed {
			return other
		}
	}
	return nil
}
