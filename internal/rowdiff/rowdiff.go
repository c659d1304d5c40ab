// Package rowdiff shows a test how two sets of rows differ.
package rowdiff

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
)

// maxShown keeps a diff readable.
const maxShown = 40

// Lines returns a table of the rows that got lacks (-) and those that it should
// not have (+), or "" if there are none. Tabs separate the cells of a row.
func Lines(header string, got, want []string) string {
	surplus := map[string]int{}
	for _, line := range got {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	var shown []string
	missing, unexpected := 0, 0
	// Sorting puts a changed row next to what it should be.
	for _, line := range slices.Sorted(maps.Keys(surplus)) {
		n, mark := surplus[line], "+\t"
		if n < 0 {
			n = -n
			mark = "-\t"
			missing += n
		} else {
			unexpected += n
		}
		shown = append(shown, slices.Repeat([]string{mark + line}, n)...)
	}
	if len(shown) == 0 {
		return ""
	}
	if len(shown) > maxShown {
		shown = append(shown[:maxShown], "…")
	}
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "\t%s\n%s\n", header, strings.Join(shown, "\n"))
	fmt.Fprintf(w, "%d missing (-), %d unexpected (+), %d as wanted", missing, unexpected, len(want)-missing)
	w.Flush() // a Builder cannot fail
	return out.String()
}
