package seed

import (
	"fmt"
	"slices"
	"strings"
)

const maxTitleRows = 10

// page is the top of a file.
type page struct {
	grid     *grid
	rows     []record
	declared map[string]bool
}

// titleRows counts the rows above the header. A title fills only its first
// cell, or is a comment, or is set apart by a blank line and has another shape
// than the table. Where those rows could be a header and data, it is an error.
func (p page) titleRows() (int, error) {
	head := p.nextWide(0)
	if head < 0 || p.declares(0) && len(p.rows[0].cells) >= p.rows[head].used {
		return 0, nil
	}
	if second := p.secondHeader(head); second > 0 {
		if p.nextWide(head+1) != second || !p.declares(second) && !p.rows[head].unlike(p.rows[second]) {
			return 0, p.twoHeaders(head, second)
		}
		head = second
	}
	switch r := p.rows[head]; {
	case head == 0, p.titled(head):
		return head, nil
	case !p.gapAbove(head) && len(p.rows[0].cells) == len(r.cells) && r.cells[1].blank() &&
		!p.grid.below(head+1).mostlyWider(1):
		return 0, nil // a note, to the right of a table of one column
	}
	return 0, p.twoHeaders(0, head)
}

// secondHeader returns a row below a blank line that could be the true header, or 0.
func (p page) secondHeader(head int) int {
	for i := head + 1; i < min(len(p.rows), maxTitleRows+1) && !p.declares(head); i++ {
		r := p.rows[i]
		if r.gap && r.used > 1 && !r.hasData() && (p.declares(i) || p.rows[head].unlike(r) || p.labelsValues(head, i)) {
			return i
		}
	}
	return 0
}

// doubt warns of a header with only words below it, and a blank line between.
func (p page) doubt(head int) []Warning {
	if below := p.rows[head+1:]; len(below) < 2 || !below[0].gap || below[1].gap || below[0].used < 2 || below[0].hasData() || p.declares(head) {
		return nil
	}
	line := p.grid.line(head)
	return []Warning{{line, fmt.Sprintf("this row is taken for the header, though a blank line sets it apart like a title: set csv_settings.skip_rows to %d if it is the header, or to %d",
		line-1, p.grid.line(head+1)-1)}}
}

// titled reports whether the rows above head are beyond doubt no part of the table.
func (p page) titled(head int) bool {
	above, r, body := p.rows[:head], p.rows[head], p.rows[head+1:]
	padded := len(above[0].cells) == len(r.cells)
	gap := p.gapAbove(head)
	switch {
	case head > maxTitleRows, r.hasData():
		return false
	case p.declares(head), !slices.ContainsFunc(above, func(r record) bool { return r.used > 0 && !r.isComment() }):
		return true
	case padded && (len(body) > 0 || !gap) && !p.grid.below(head+1).mostlyWider(min(above[0].used, r.used-1)):
		return false // the first row may be a header, whose unnamed columns hold a note here and there
	case padded:
		return gap || r.used > 2 || p.labelsValues(head, head)
	}
	return gap || above[head-1].isComment() || len(body) > 0 && body[0].hasData()
}

func (p page) gapAbove(i int) bool {
	return slices.ContainsFunc(p.rows[1:i+1], func(r record) bool { return r.gap })
}

func (p page) twoHeaders(a, b int) error {
	first, second := p.grid.line(a), p.grid.line(b)
	return errorAt(second, "either this row or line %d could be the header: set csv_settings.skip_rows to %d or %d, and quote any value that holds the delimiter",
		first, second-1, first-1)
}

// nextWide returns the first row from i on that fills more than its first cell and is no comment, or -1.
func (p page) nextWide(i int) int {
	for ; i < len(p.rows); i++ {
		if r := p.rows[i]; r.used > 1 && (!r.isComment() || len(r.cells) == len(p.rows[len(p.rows)-1].cells)) {
			return i
		}
	}
	return -1
}

// declares reports whether row i names a declared column.
func (p page) declares(i int) bool {
	return slices.ContainsFunc(p.rows[i].cells, func(c cell) bool { return p.declared[fold(strings.TrimSpace(c.text))] })
}

// labelsValues reports whether some column has a word in row i, only numbers
// or dates below it, and none from row from down to it.
func (p page) labelsValues(from, i int) bool {
	for column := range p.rows[i].cells {
		if len(texts(p.rows[i:i+1], column)) == 1 && all(texts(p.rows[i+1:], column), isValue) &&
			!slices.ContainsFunc(texts(p.rows[from:i+1], column), isValue) {
			return true
		}
	}
	return false
}

// texts returns what a column holds, but for the marks of NULL.
func texts(rows []record, column int) []string {
	var out []string
	for _, r := range rows {
		if column < len(r.cells) {
			if text := strings.TrimSpace(r.cells[column].text); text != "" && !isDefaultNA(text) {
				out = append(out, text)
			}
		}
	}
	return out
}

// all reports whether there are texts, and each passes the test.
func all(texts []string, test func(string) bool) bool {
	return len(texts) > 0 && !slices.ContainsFunc(texts, func(v string) bool { return !test(v) })
}

func (r record) hasData() bool {
	return slices.ContainsFunc(r.cells, func(c cell) bool { return isValue(strings.TrimSpace(c.text)) })
}

func (r record) isComment() bool { return strings.HasPrefix(r.cells[0].text, "#") }

// unlike reports whether r has the shape of a title above head.
func (r record) unlike(head record) bool { return r.used < head.used || r.isProse() && !head.isProse() }

// isProse reports whether a space follows each delimiter, as in a sentence.
func (r record) isProse() bool {
	return r.used > 1 && !slices.ContainsFunc(r.cells[1:r.used], func(c cell) bool { return c.quoted || !strings.HasPrefix(c.text, " ") })
}
