package seed

import (
	"fmt"
	"slices"
	"strings"
)

const maxTitleRows = 10

// titleRows counts the rows at the top that fill only their first cell, or are
// # comments, above one that fills more.
func titleRows(records []record) int {
	for i, r := range records[:min(len(records), maxTitleRows+1)] {
		comment := strings.HasPrefix(r.cells[0].text, "#") && len(r.cells) != len(records[len(records)-1].cells)
		if r.used() > 1 && !comment {
			return i
		}
	}
	return 0
}

func looksLikeData(c cell) bool {
	text := strings.TrimSpace(c.text)
	_, point := readNumber(text, ".")
	_, comma := readNumber(text, ",")
	_, date := readTime(text, "ymd")
	return point || comma || date
}

// header returns the columns' names and the rows below them.
func header(records []record, opts Options) (names []string, rows []record, err error) {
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
		skip = titleRows(records)
	}
	head, rows := records[skip], records[skip+1:]
	if skip > 0 && !belowTitle(records[skip-1], head, rows, opts) {
		return nil, nil, errorAt(head.line, "the row has %d values, but line %d has one: if that is a title, set csv_settings.skip_rows to %d; otherwise quote the values or set csv_settings.delimiter",
			head.used(), records[0].line, head.line-1)
	}
	cells := head.cells[:head.used()]
	if opts.Header == nil && len(cells) > 0 && !slices.ContainsFunc(cells, func(c cell) bool { return !looksLikeData(c) }) {
		return nil, nil, errorAt(head.line, "%q looks like data, not a column's name: set csv_settings.header to true or false", cells[0].text)
	}
	seen := map[string]bool{}
	for i, c := range cells {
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

// belowTitle looks for evidence that head is the header, and not the first row
// of a one-column file whose values hold the delimiter.
func belowTitle(title, head record, rows []record, opts Options) bool {
	if slices.ContainsFunc(head.cells, looksLikeData) {
		return false
	}
	declared := slices.ContainsFunc(opts.Columns, func(c Column) bool { return fold(c.Name) == fold(strings.TrimSpace(head.cells[0].text)) })
	return declared || len(title.cells) > 1 || head.line > title.line+1 || strings.HasPrefix(title.cells[0].text, "#") ||
		len(rows) > 0 && slices.ContainsFunc(rows[0].cells, looksLikeData)
}
