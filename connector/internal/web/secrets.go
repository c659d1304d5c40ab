package web

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// minSecret leaves out values such as "1" and "eu", which would blot out any message.
const minSecret = 4

// Secrets hides values in text. The zero value is ready, and safe for concurrent use.
type Secrets struct {
	mu sync.RWMutex
	// values are longest first, so that one which holds another is hidden whole.
	values []string
}

// Add remembers values, in the spellings that a message might give them.
func (s *Secrets) Add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range values {
		s.add(v)
		// A message may give a URL in pieces, and a webhook's key is its path.
		if u, err := url.Parse(v); err == nil && Usable(u) {
			password, _ := u.User.Password()
			for _, part := range []string{strings.Trim(u.Path, "/"), u.RawQuery, password} {
				s.add(part)
			}
		}
	}
}

func (s *Secrets) add(v string) {
	if len(v) < minSecret || slices.Contains(s.values, v) {
		return
	}
	quoted := strconv.Quote(v)
	s.values = append(s.values, slices.Compact([]string{v, quoted[1 : len(quoted)-1], url.QueryEscape(v), url.PathEscape(v)})...)
	slices.SortFunc(s.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// Hide returns text without the secrets.
func (s *Secrets) Hide(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, v := range s.values {
		text = strings.ReplaceAll(text, v, "[redacted]")
	}
	return text
}
