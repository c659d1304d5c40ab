package seed

import (
	"regexp"
	"slices"
	"strings"
)

var digitRun = regexp.MustCompile(`\d[\d.,]*\d`)

// trial is the top of a file, split at one delimiter.
type trial struct {
	delimiter string
	sample    []record
	// alike counts the rows that have the commonest width.
	alike int
}

// detectDelimiter prefers the delimiter that splits the most rows alike. Where
// several make a table, the number of columns says nothing: the true one leaves
// the others only where a value would hold them.
func (s source) detectDelimiter() (byte, error) {
	var trials []trial
	// Tab is first because it wins a tie: nobody types one into a value.
	for _, d := range []string{"\t", ",", ";", "|"} {
		if t := s.try(d); t.alike > 0 {
			trials = append(trials, t)
		}
	}
	if len(trials) == 0 {
		return ',', nil
	}
	slices.SortStableFunc(trials, func(a, b trial) int { return b.alike - a.alike })
	most := trials[0].alike
	trials = slices.DeleteFunc(trials, func(t trial) bool { return t.alike < most && !t.makesTable() })
	clean := slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return slices.ContainsFunc(trials, t.strands) })
	best := trials[0]
	switch {
	case len(clean) == 1 && clean[0].alike == most:
		best = clean[0]
	case len(clean) == 1:
		return best.delimiter[0], s.twoDelimiters(best, clean[0])
	case len(trials) > 1 && trials[1].alike == most && best.delimiter != "\t":
		return best.delimiter[0], s.twoDelimiters(best, trials[1])
	}
	return best.delimiter[0], nil
}

func (s source) twoDelimiters(a, b trial) error {
	return errorAt(s.firstLine, "both %q and %q could separate the columns: set csv_settings.delimiter", a.delimiter, b.delimiter)
}

// try finds no rows alike unless the delimiter splits the first row, or half of them.
func (s source) try(delimiter string) trial {
	s.comma = delimiter[0]
	t := trial{delimiter: delimiter, sample: s.top()}
	widths, split := map[int]int{}, 0
	for _, r := range t.sample {
		if n := len(r.cells); n > 1 {
			split++
			widths[n]++
			t.alike = max(t.alike, widths[n])
		}
	}
	if split*2 < len(t.sample) && len(t.sample[0].cells) == 1 {
		t.alike = 0
	}
	return t
}

// makesTable reports whether the rows that are not alike are all a title, set
// apart by a blank line.
func (t trial) makesTable() bool {
	table := t.sample[len(t.sample)-t.alike:]
	return len(t.sample)-t.alike <= maxTitleRows && len(table) > 1 && table[0].gap && !table[0].hasData() && len(table[0].cells) > 1 &&
		!slices.ContainsFunc(table, func(r record) bool { return len(r.cells) != len(table[0].cells) })
}

// strands reports whether t leaves the rival's delimiter in an unquoted cell,
// other than as padding, as punctuation before a space, or within a number.
func (t trial) strands(rival trial) bool {
	for _, r := range t.sample {
		for _, c := range r.cells {
			if c.quoted || !strings.Contains(c.text, rival.delimiter) {
				continue
			}
			text := digitRun.ReplaceAllStringFunc(strings.TrimSpace(c.text), func(run string) string {
				if isValue(run) {
					return "0"
				}
				return run
			})
			if rival.delimiter != "\t" {
				text = strings.ReplaceAll(text, rival.delimiter+" ", "")
			}
			if strings.Contains(text, rival.delimiter) {
				return true
			}
		}
	}
	return false
}
