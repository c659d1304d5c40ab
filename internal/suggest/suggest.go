// Package suggest finds what a mistyped word was meant to be.
package suggest

import "strings"

// Nearest returns the known word that is closest to word, ignoring case, or ""
// if none is close.
func Nearest(word string, known []string) string {
	typed := []rune(strings.ToLower(word))
	best, limit := "", min(len(typed)/3+1, 4)+1
	for _, k := range known {
		if d := distance(typed, []rune(strings.ToLower(k))); d < limit && d < len(typed) {
			best, limit = k, d
		}
	}
	return best
}

// distance counts the insertions, deletions and substitutions from a to b.
func distance(a, b []rune) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
