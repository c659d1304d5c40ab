package state

import (
	"cmp"
	"slices"
	"strings"
)

// HasHistory reports whether t holds rows that its inputs may not give again.
func (t *Table) HasHistory() bool { return t != nil && t.Kind == KindTable && !t.History.None }

// Covers reports whether publishing e loses nothing of t without consent.
func (e *Entry) Covers(t *Table) bool {
	return e != nil && (e.Table == t.ID || e.Supersedes[t.ID] == t.Version)
}

// Orphaned returns t's record for when e stops publishing it.
func (t *Table) Orphaned(e *Entry) *Table {
	last := *e
	last.SQL, last.Priors = "", nil
	orphan := t.Clone()
	orphan.Orphan, orphan.LastEntry = true, &last
	return orphan
}

// Released returns t's record for when its history needs no more guarding.
func (t *Table) Released() *Table {
	released := t.Clone()
	released.Orphan, released.LastEntry = false, nil
	return released
}

// OrphanOf reports whether t is an orphan that env left.
func (t *Table) OrphanOf(env string) bool {
	if t.LastEntry != nil {
		return t.Orphan && t.LastEntry.Env == env
	}
	return t.Orphan && t.Env == env
}

// Orphans returns the orphans that a project's model has left in env, newest first.
func (s *Scope) Orphans(env, project, key string) []*Table {
	var orphans []*Table
	for _, t := range s.ByModel[key] {
		if t.OrphanOf(env) && t.Project == project && t.Complete() {
			orphans = append(orphans, t)
		}
	}
	slices.SortFunc(orphans, func(a, b *Table) int { return cmp.Or(b.BuiltAt.Compare(a.BuiltAt), strings.Compare(a.ID, b.ID)) })
	return orphans
}
