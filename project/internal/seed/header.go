package seed

import (
	"fmt"
	"slices"
	"strings"
)

func looksLikeData(c cell) bool {
	text := strings.TrimSpace(c.text)
	_, point := readNumber(text, ".")
	_, comma := readNumber(text, ",")
	_, date := readTime(text, "ymd")
	return point || comma || date
}

// header returns the columns' names and the rows below them.
func (t *Table) header(records []record, opts Options) (names []string, rows []record, err error) {
	if opts.Header != nil && !*opts.Header {
		for _, c := range opts.Columns {
			names = append(names, c.Name)
		}
		for len(records) > 0 && len(names) < len(records[0].cells) {
			names = append(names, fmt.Sprintf("column%d", len(names)))
		}
		return names, records, nil
	}
	// Where every field is quoted, so is a blank row above the header.
	for len(records) > 0 && records[0].used() == 0 && len(records[0].cells) > 1 {
		records = records[1:]
	}
	if len(records) == 0 {
		return nil, nil, nil
	}
	skip := 0
	if opts.SkipRows == nil {
		var doubt *Error
		if skip, doubt, err = titleRows(records, opts.Columns); err != nil {
			return nil, nil, err
		} else if doubt != nil {
			t.Warnings = append(t.Warnings, doubt)
		}
	}
	head, rows := records[skip], records[skip+1:]
	cells := head.cells[:head.used()]
	if opts.Header == nil && len(cells) > 0 && !slices.ContainsFunc(cells, func(c cell) bool { return !looksLikeData(c) }) {
		return nil, nil, errorAt(head.line, "%q looks like data, not a column's name: set csv_settings.header to true or false", cells[0].text)
	}
	seen := map[string]bool{}
	for i, c := range head.cells[:width(head, rows, opts.SkipRows != nil)] {
		name := strings.Join(strings.Fields(c.text), " ")
		if name == "" {
			name = fmt.Sprintf("column%d", i)
		}
		if seen[fold(name)] {
			return nil, nil, errorAt(head.line, "two columns are named %q: rename one", name)
		}
		seen[fold(name)] = true
		if c.blank() && !slices.ContainsFunc(rows, func(r record) bool { return i < len(r.cells) && !r.cells[i].blank() }) {
			name = "" // a spacer
		}
		names = append(names, name)
	}
	return names, rows, nil
}

// width counts the header's columns. Unnamed ones at its end count if every row
// has them, and they hold only occasional notes or the header is beyond doubt.
func width(head record, rows []record, certain bool) int {
	ragged := slices.ContainsFunc(rows, func(r record) bool { return len(r.cells) != len(head.cells) })
	if ragged || !certain && mostlyWider(rows, head.used()) {
		return head.used()
	}
	n := head.used()
	for _, r := range rows {
		n = max(n, r.used())
	}
	return n
}
