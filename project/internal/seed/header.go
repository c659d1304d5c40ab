package seed

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/interlace-go/interlace"
)

// readHeader returns the columns' names, with "" for an empty spacer, and leaves t the rows below them.
func (t *table) readHeader(declared []interlace.Column, set settings) (names []string, err error) {
	g := t.body
	if set.header != nil && !*set.header {
		for _, c := range declared {
			names = append(names, c.Name)
		}
		for g.len() > 0 && len(names) < g.width(0) {
			names = append(names, fmt.Sprintf("column%d", len(names)))
		}
		return names, nil
	}
	// Where every field is quoted, so is a blank row above the header.
	for g.len() > 0 && g.used(0) == 0 && g.width(0) > 1 {
		g = g.below(1)
	}
	if g.len() == 0 {
		return nil, nil
	}
	p := page{grid: g, rows: g.sample(), declared: map[string]bool{}}
	for _, c := range declared {
		p.declared[fold(c.Name)] = true
	}
	head := 0
	if set.skipRows == nil {
		if head, err = p.titleRows(); err != nil {
			return nil, err
		}
		t.warnings = p.doubt(head)
	}
	if set.header == nil && p.isData(head) {
		return nil, errorAt(g.line(head), "the row looks like data, not like the columns' names: set csv_settings.header to true or false")
	}
	g = g.below(head)
	if row := g.repeatOfFirst(); row > 0 && set.header == nil {
		return nil, errorAt(g.line(row), "the row repeats the header: remove it, or set csv_settings.header to true or false")
	}
	t.body = g.below(1)
	return g.names(set.skipRows != nil)
}

var year = regexp.MustCompile(`^(19|20)\d\d$`)

// isData reports whether a row is like those below it: no word of it heads
// numbers or dates, and some value of it heads more of its kind.
func (p page) isData(head int) bool {
	var cells, years []string
	alike := false
	for i := range p.rows[head].cells {
		for _, text := range texts(p.rows[head:head+1], i) {
			cells = append(cells, text)
			below := texts(p.rows[head+1:], i)
			if i > 0 && year.MatchString(text) && !all(below, year.MatchString) { // as in region,2023,2024
				years = append(years, text)
				continue
			}
			for _, kind := range []func(string) bool{isNumber, isTime, isBool, isAddress} {
				alike = alike || kind(text) && all(below, kind)
			}
		}
	}
	return !p.declares(head) && (all(cells, isValue) || (alike || len(years) == 1) && !p.labelsValues(head, head))
}

// repeatOfFirst finds the header again, as in files that were joined, or returns 0.
func (g *grid) repeatOfFirst() int {
	n := g.used(0)
	for row := 1; row < g.len() && n > 1; row++ {
		same := g.width(row) >= n
		for i := 0; same && i < n; i++ {
			same = g.cell(row, i).text == g.cell(0, i).text
		}
		if same {
			return row
		}
	}
	return 0
}

// names reads the first row. Unnamed columns at its end count if every row has
// them, and they hold only occasional notes or the header is certain.
func (g *grid) names(certain bool) ([]string, error) {
	body, n := g.below(1), g.used(0)
	if n < g.width(0) && (certain || !body.mostlyWider(n)) {
		for row := range body.len() {
			if body.width(row) != g.width(0) {
				n = g.used(0)
				break
			}
			n = max(n, body.used(row))
		}
	}
	names := make([]string, n)
	seen := map[string]bool{}
	for i := range names {
		names[i] = strings.Join(strings.Fields(g.cell(0, i).text), " ")
		for row := 0; names[i] == "" && row < body.len(); row++ {
			if i < body.width(row) && !body.cell(row, i).blank() {
				names[i] = fmt.Sprintf("column%d", i)
			}
		}
		if names[i] != "" && seen[fold(names[i])] {
			return nil, errorAt(g.line(0), "two columns are named %q: rename one, or set csv_settings.header to false", names[i])
		}
		seen[fold(names[i])] = true
	}
	return names, nil
}

// mostlyWider reports whether more than half of the rows fill a cell past the first n.
func (g *grid) mostlyWider(n int) bool {
	lead := 0
	for row := range g.len() {
		if used := g.used(row); used > n {
			lead++
		} else if used > 0 {
			lead--
		}
	}
	return lead > 0
}
