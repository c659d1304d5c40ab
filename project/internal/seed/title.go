package seed

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxTitleRows = 10
	sampleRows   = 200
)

// titleRows counts the rows above the header. Their shape proposes a header,
// and the rows below must bear it out: where they only make it likely there is
// a doubt to report, and where they do not there is an error.
func titleRows(records []record, declared []Column) (skip int, doubt *Error, err error) {
	p := page{records[:min(len(records), sampleRows)], declared}
	first := p.nextWide(0)
	if first < 0 {
		// Further down, a filled row may be a note or follow an overlong title.
		if i := slices.IndexFunc(records, func(r record) bool { return r.used() > 1 }); i > 0 && len(records[i].cells) == len(records[0].cells) &&
			!p.declares(0) && mostlyWider(records[i+1:], 1) {
			return 0, nil, page{rows: records}.twoHeaders(0, i)
		}
		return 0, nil, nil
	}
	skip = first
	// A title may hold the delimiter, if a blank line sets it apart.
	if next := p.nextWide(first + 1); next > 0 && p.gapBetween(first, next) && !p.rows[next].hasData() &&
		(p.rows[first].unlike(p.rows[next]) || p.declares(next)) && !p.declares(first) {
		skip = next
	}
	if skip > 0 {
		if skip, doubt, err = p.weighTitle(skip, skip > first); err != nil || doubt != nil {
			return skip, doubt, err
		}
	}
	doubt, err = p.weighHeader(skip)
	return skip, doubt, err
}

// page is the top of a file.
type page struct {
	rows     []record
	declared []Column
}

// weighTitle decides whether the rows above skip are a title, or a header and
// data. With wide, one of them fills several cells.
func (p page) weighTitle(skip int, wide bool) (int, *Error, error) {
	top, head, body := p.rows[0], p.rows[skip], p.rows[skip+1:]
	padded, gap := len(top.cells) == len(head.cells), p.gapBetween(0, skip)
	// If top were the header, its unnamed columns would hold a note here and there.
	notes := padded && (len(body) > 0 || !gap) && !mostlyWider(body, min(top.used(), head.used()-1))
	switch {
	case p.declares(skip) && !head.hasData():
		return skip, nil, nil
	case padded && p.declares(0), notes && !gap && slices.ContainsFunc(head.cells[:head.used()], cell.blank):
		return 0, nil, nil
	case head.hasData():
	case !wide && !slices.ContainsFunc(p.rows[:skip], func(r record) bool { return r.used() > 0 && !r.isComment() }):
		return skip, nil, nil
	case notes:
	case gap && !wide, p.labelsValues(skip, skip), !padded && !wide && (p.rows[skip-1].isComment() || len(body) > 0 && body[0].hasData()):
		return skip, nil, nil
	case gap || padded:
		return skip, &Error{head.line, "this row is taken for the header, and what is above for a title: " + p.advice(0, skip)}, nil
	}
	if padded {
		return 0, nil, p.twoHeaders(0, skip)
	}
	return 0, nil, errorAt(head.line, "the row has %d values, but line %d has %d: if that is a title, set csv_settings.skip_rows to %d; otherwise quote the values or set csv_settings.delimiter",
		head.used(), top.line, top.used(), head.line-1)
}

// weighHeader looks below a blank line for a row that could be the true header.
func (p page) weighHeader(head int) (doubt *Error, err error) {
	if p.declares(head) {
		return nil, nil
	}
	for i := head + 1; i <= maxTitleRows && i+1 < len(p.rows); i++ {
		r := p.rows[i]
		// Blank lines after every row set nothing apart.
		if !r.gap || p.rows[i+1].gap || r.used() < 2 {
			continue
		}
		apart := !slices.ContainsFunc(p.rows[head:i], func(above record) bool { return above.used() > 1 && !above.unlike(r) })
		switch {
		case !r.hasData() && (apart || p.labelsValues(head, i)):
			return nil, p.twoHeaders(head, i)
		case apart || !r.hasData() && i == p.nextWide(head+1):
			return &Error{p.rows[head].line, "this row is taken for the header, though a blank line sets it apart like a title: " + p.advice(head, i)}, nil
		}
	}
	return nil, nil
}

func (p page) twoHeaders(a, b int) error {
	return errorAt(p.rows[b].line, "either this row or line %d could be the header: %s", p.rows[a].line, p.advice(a, b))
}

func (p page) advice(a, b int) string {
	first, second := p.rows[a].line, p.rows[b].line
	return fmt.Sprintf("set csv_settings.skip_rows to %d if the header is line %d, or to %d if it is line %d", first-1, first, second-1, second)
}

// nextWide returns the first row from i on that fills more than its first cell
// and is no # comment, or -1 if a title cannot be that long.
func (p page) nextWide(i int) int {
	for ; i < min(len(p.rows), maxTitleRows+1); i++ {
		if r := p.rows[i]; r.used() > 1 && (!r.isComment() || len(r.cells) == len(p.rows[len(p.rows)-1].cells)) {
			return i
		}
	}
	return -1
}

func (p page) gapBetween(a, b int) bool {
	return slices.ContainsFunc(p.rows[a+1:b+1], func(r record) bool { return r.gap })
}

// declares reports whether row i names a declared column.
func (p page) declares(i int) bool {
	names := map[string]bool{}
	for _, c := range p.rows[i].cells {
		names[fold(strings.TrimSpace(c.text))] = true
	}
	return slices.ContainsFunc(p.declared, func(c Column) bool { return names[fold(c.Name)] })
}

// labelsValues reports whether some column has a word in row i, only numbers
// or dates below it, and none from row from down to it.
func (p page) labelsValues(from, i int) bool {
	for column := range p.rows[i].cells {
		if len(texts(p.rows[i:i+1], column)) == 1 && allValues(texts(p.rows[i+1:], column)) &&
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
			if text := strings.TrimSpace(r.cells[column].text); text != "" && !slices.Contains(defaultNA, text) {
				out = append(out, text)
			}
		}
	}
	return out
}

// mostlyWider reports whether more than half of the rows fill a cell past the first n.
func mostlyWider(rows []record, n int) bool {
	lead := 0
	for _, r := range rows {
		if used := r.used(); used > n {
			lead++
		} else if used > 0 {
			lead--
		}
	}
	return lead > 0
}

func (r record) hasData() bool {
	return slices.ContainsFunc(r.cells, func(c cell) bool { return isValue(strings.TrimSpace(c.text)) })
}

func (r record) isComment() bool { return strings.HasPrefix(r.cells[0].text, "#") }

// unlike reports whether r has the shape of a title above head.
func (r record) unlike(head record) bool {
	return r.used() < head.used() || r.isProse() && !head.isProse()
}

// isProse reports whether a space follows each delimiter, as in a sentence.
func (r record) isProse() bool {
	return r.used() > 1 && !slices.ContainsFunc(r.cells[1:r.used()], func(c cell) bool { return c.quoted || !strings.HasPrefix(c.text, " ") })
}
