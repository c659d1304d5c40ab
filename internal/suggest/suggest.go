// Package suggest finds what a mistyped word was meant to be.
package suggest

import (
	"math/bits"
	"slices"
	"strings"
	"unicode"
)

// Nearest returns the known word that is closest to word, ignoring case, or ""
// if none is close. A dotted name is also close if its last part is, so that
// orders finds staging.orders.
func Nearest(word string, known []string) string {
	m := newMatcher(word)
	best, limit := "", min(len(m.typed)/3+1, 4, len(m.typed)-1)
	for _, k := range known {
		d := m.distance(k, limit)
		if dot := strings.LastIndexByte(k, '.'); dot >= 0 {
			d = min(d, m.distance(k[dot+1:], limit))
		}
		if d <= limit {
			best, limit = k, d-1
		}
	}
	return best
}

// Slip reports whether word is known with a slip of the fingers: one edit, or
// two in a long word. It is stricter than Nearest, for refusing input.
func Slip(word, known string) bool {
	limit := 1
	if len(known) >= 8 {
		limit = 2
	}
	m := newMatcher(word)
	return m.distance(known, limit) <= limit
}

// matcher compares one word with many, and reuses its buffers.
type matcher struct {
	typed, other []rune
	letters      uint64
	cells        []int
}

func newMatcher(word string) *matcher {
	return &matcher{typed: lower(nil, word), letters: letters(word)}
}

// letters returns a bit for each ASCII letter, whatever its case, and each digit in word.
func letters(word string) (set uint64) {
	for i := range len(word) {
		set |= letterBits[word[i]]
	}
	return set
}

var letterBits = func() (table [256]uint64) {
	for i, c := range "abcdefghijklmnopqrstuvwxyz0123456789" {
		table[c] = 1 << i
		table[unicode.ToUpper(c)] = 1 << i
	}
	return table
}()

func lower(into []rune, word string) []rune {
	for _, r := range word {
		into = append(into, unicode.ToLower(r))
	}
	return into
}

// distance counts the insertions, deletions, substitutions and swaps of
// neighbours that make word. Past limit, it gives up and returns limit+1.
func (m *matcher) distance(word string, limit int) int {
	// Each letter that only one of them has costs an edit. Most words end here.
	if other := letters(word); max(bits.OnesCount64(m.letters&^other), bits.OnesCount64(other&^m.letters)) > limit {
		return limit + 1
	}
	m.other = lower(m.other[:0], word)
	a, b := m.typed, m.other
	if max(len(a)-len(b), len(b)-len(a)) > limit {
		return limit + 1
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] { // names often share a long prefix
		a, b = a[1:], b[1:]
	}
	n := len(b) + 1
	m.cells = slices.Grow(m.cells[:0], 3*n)[:3*n]
	older, above, row := m.cells[:n], m.cells[n:2*n], m.cells[2*n:]
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, above, row = above, row, older
		row[0] = i + 1
		for j := range b {
			cost := above[j]
			if a[i] != b[j] {
				cost++
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				cost = min(cost, older[j-1]+1)
			}
			row[j+1] = min(cost, row[j]+1, above[j+1]+1)
		}
		if slices.Min(row) > limit {
			return limit + 1
		}
	}
	return row[len(b)]
}
