package interlace

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/interlace-go/interlace/check"
	"github.com/interlace-go/interlace/internal/plan"
)

// ledger is what KeepFresh knows of each model: how fresh it is, and why it is to be left out.
type ledger struct {
	backoff time.Duration

	mu sync.Mutex
	// models is by full name, and retries has those that some of them wait for.
	models  map[string]*tracked
	retries []*retry
	// again is true if work was passed over that can now be done.
	again bool
	// planErr is the last plan's failure.
	planErr error
}

type tracked struct {
	key, namespace string
	// unit is the same for the models that last committed together.
	unit          string
	seen, freshAt time.Time
	// busy is the refresh that is at work on it, and missed is true if a later one has left it out for that.
	busy   *refresh
	missed bool
	// pushes is true if its unit is not done until the apply is.
	pushes bool
	// checks names the models of its namespace whose rows its checks judge.
	checks []string
	// err and retry are set while it is held back, by its own failure or another model's.
	err   error
	retry *retry
}

// retry times the models that were held back by one failure of a unit. They are tried
// again together, since one may be held back by another's check on its rows.
type retry struct {
	wait time.Duration
	at   time.Time
	// started is true once a refresh has begun since then.
	started bool
}

func newLedger(backoff time.Duration) *ledger {
	return &ledger{backoff: backoff, models: map[string]*tracked{}}
}

func (l *ledger) retryAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.retries {
		r.at = time.Time{}
	}
}

func (l *ledger) hasWork(now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.retries {
		if !r.started && !r.at.After(now) {
			return true
		}
	}
	return l.again
}

// leaveOut returns, as plan.Options.Done, the models that a refresh which begins now must not touch.
func (l *ledger) leaveOut(now time.Time) map[string]bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.again = false
	for _, r := range l.retries {
		r.started = r.started || !r.at.After(now)
	}
	out, awaited := map[string]bool{}, map[*retry]bool{}
	for _, m := range l.models {
		if m.retry != nil && !m.retry.started {
			awaited[m.retry] = true
		}
		if m.missed = m.busy != nil; m.missed || awaited[m.retry] {
			out[m.key] = false
		}
	}
	l.retries = slices.Collect(maps.Keys(awaited))
	return out
}

func (l *ledger) planFailed(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.planErr = err
}

// begin marks a plan's models as busy, and forgets those that the registry has given up.
func (l *ledger) begin(r *refresh, p *plan.Plan, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.planErr = errors.Join(p.Superseded...)
	maps.DeleteFunc(l.models, func(_ string, m *tracked) bool { return p.Graph.Node(m.key) == nil })
	for _, u := range p.Units {
		pushes := slices.ContainsFunc(u.Steps, func(s *plan.Step) bool { return s.Node.Push != nil })
		for _, s := range u.Steps {
			n := s.Node
			m := cmp.Or(l.models[n.Name], &tracked{key: n.Key, namespace: n.Namespace, seen: now})
			l.models[n.Name] = m
			m.unit = cmp.Or(n.Namespace, "."+u.Steps[0].Node.Key)
			m.busy = r
			m.pushes = pushes
			m.checks = nil
			for _, up := range n.AllCheckParents() {
				if up.Namespace == n.Namespace {
					m.checks = append(m.checks, up.Name)
				}
			}
		}
	}
}

// finish takes a unit's result, from the refresh that began then.
func (l *ledger) finish(unit UnitResult, began, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	failure := unit.Err
	for _, result := range unit.Models {
		failure = cmp.Or(failure, result.Err)
	}
	failed := map[*tracked]error{}
	for _, result := range unit.Models {
		m := l.models[result.Model]
		switch {
		case m == nil:
			continue
		case errors.Is(unit.Err, ErrStalePlan):
			l.again = true
		case result.Published && result.Err == nil:
			m.freshAt = began
			m.clearFailure()
		case result.Status == Skipped && unit.Err == nil: // by its own wish
			m.clearFailure()
		default:
			failed[m] = cmp.Or(result.Err, failure, errors.New(result.Reason))
		}
		if !m.pushes {
			l.release(m)
		}
	}
	for _, result := range unit.Models {
		for _, judged := range l.judgedBy(result) {
			failed[judged] = result.Err
		}
	}
	l.holdBack(failed, now)
}

func (m *tracked) clearFailure() {
	m.err = nil
	m.retry = nil
}

// judgedBy returns the models that a failed check reads. While that check is
// left out, their new rows would be published without it.
func (l *ledger) judgedBy(result ModelResult) (judged []*tracked) {
	if _, failed := errors.AsType[*check.FailedError](result.Err); !failed || l.models[result.Model] == nil {
		return nil
	}
	for _, name := range l.models[result.Model].checks {
		if m := l.models[name]; m != nil {
			judged = append(judged, m)
		}
	}
	return judged
}

// end takes what an apply returned, and releases the models that it still has.
func (l *ledger) end(r *refresh, results []ModelResult, err error, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, result := range results {
		if m := l.models[result.Model]; m != nil && m.busy == r && result.Published && result.Err != nil { // its push
			l.holdBack(map[*tracked]error{m: result.Err}, now)
		}
	}
	stale := errors.Is(err, ErrStalePlan)
	l.again = l.again || stale
	failed := map[*tracked]error{}
	for _, m := range l.models {
		if m.busy != r {
			continue
		}
		if results == nil && err != nil && !stale {
			failed[m] = err
		}
		l.release(m)
	}
	l.holdBack(failed, now)
}

func (l *ledger) release(m *tracked) {
	l.again = l.again || m.missed
	m.busy = nil
	m.missed = false
}

// maxBackoffs is how many times the first wait the longest is.
const maxBackoffs = 60

// holdBack gives models that have failed together one retry. If some are waiting
// already, those that wait with them come along, and none is tried earlier for it.
func (l *ledger) holdBack(failed map[*tracked]error, now time.Time) {
	if len(failed) == 0 {
		return
	}
	next, joined := &retry{wait: l.backoff}, map[*retry]bool{}
	for m, err := range failed {
		if last := m.retry; last != nil && last.started {
			next.wait = max(next.wait, min(2*last.wait, maxBackoffs*l.backoff))
		} else if last != nil {
			next.wait = max(next.wait, last.wait)
			joined[last] = true
		}
		m.err = err
		m.retry = next
	}
	next.at = now.Add(next.wait)
	l.retries = append(slices.DeleteFunc(l.retries, func(r *retry) bool { return joined[r] }), next)
	if len(joined) == 0 {
		return
	}
	for _, m := range l.models {
		if joined[m.retry] {
			m.retry = next
		}
	}
}

// statuses lists the root's units first.
func (l *ledger) statuses(now time.Time) []UnitStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	var list []UnitStatus
	index := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(l.models)) {
		m := l.models[name]
		i, listed := index[m.unit]
		if !listed {
			i = len(list)
			index[m.unit] = i
			list = append(list, UnitStatus{Namespace: m.namespace, FreshAt: m.freshAt, Err: l.planErr})
		}
		s := &list[i]
		s.Models = append(s.Models, name)
		s.Behind = max(s.Behind, now.Sub(cmp.Or(m.freshAt, m.seen)))
		if m.freshAt.Before(s.FreshAt) {
			s.FreshAt = m.freshAt
		}
		if m.err != nil && s.RetryAt.IsZero() {
			s.Err = m.err
			s.RetryAt = m.retry.at
		}
	}
	if len(list) == 0 && l.planErr != nil {
		return []UnitStatus{{Err: l.planErr}}
	}
	slices.SortStableFunc(list, func(a, b UnitStatus) int { return cmp.Compare(a.Namespace, b.Namespace) })
	return list
}
