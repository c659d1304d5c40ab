package seed

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var (
	// dressedNumber has a currency sign, a percent sign, or another script's digits.
	dressedNumber = regexp.MustCompile(`^[-+(]?\p{Sc}?\s*[-+]?\p{Nd}+([.,．]\p{Nd}+)*\s*[\p{Sc}%]?\)?$`)
	sheetError    = regexp.MustCompile(`^#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!|#{3,})$`)
	unitLabel     = regexp.MustCompile(`^(-|\(.*\)|\[.*\])$`)
)

// isValue is true of a number or a date under any convention.
func isValue(text string) bool {
	_, dmy := readTime(text, "dmy")
	_, mdy := readTime(text, "mdy")
	return dmy || mdy || looksLikeData(cell{text: text})
}

func allValues(texts []string) bool {
	return len(texts) > 0 && !slices.ContainsFunc(texts, func(v string) bool { return !isValue(v) })
}

// refuseTotal catches a spreadsheet's last row of sums below a column of
// numbers or dates, which it would otherwise turn into text.
func (t *Table) refuseTotal() error {
	c := t.columns[0]
	last := len(c.texts) - 1
	if c.Type != "" || last < 1 || slices.ContainsFunc(c.rows[c.filled[last]+1:], func(r record) bool { return r.used() > 0 }) ||
		!slices.Contains([]string{"total", "totals", "grand total", "sum"}, fold(c.texts[last])) || !allValues(c.texts[:last]) {
		return nil
	}
	return c.fault(last, "starts a row of totals: remove the row, or declare the column VARCHAR to keep it")
}

// refuseUnits catches a first row that holds nothing but labels for the
// numbers or dates below it.
func (t *Table) refuseUnits() error {
	var labelled *column
	for _, c := range t.columns {
		switch {
		case len(c.filled) == 0 || c.filled[0] != 0:
		case c.Type == "" && !isValue(c.texts[0]) && !dressedNumber.MatchString(c.texts[0]) && allValues(c.texts[1:]):
			if labelled == nil {
				labelled = c
			}
		case !unitLabel.MatchString(c.texts[0]) || isValue(c.texts[0]):
			return nil
		}
	}
	if labelled == nil || len(t.columns) < 2 {
		return nil
	}
	return labelled.fault(0, "is in a row of units: remove the row, or declare the column VARCHAR to keep it")
}

// explainText is for a column that was inferred to be text. If it seems meant
// for numbers or dates, it says which value stood in the way.
func (c *column) explainText(notations ...notation) (warning *Error, err error) {
	if i := slices.IndexFunc(c.texts, sheetError.MatchString); i >= 0 {
		return nil, c.fault(i, "is a spreadsheet's error: correct it, list it in csv_settings.na_values, or declare the column VARCHAR")
	}
	if slices.ContainsFunc(c.texts, code.MatchString) {
		return nil, nil
	}
	sample, alike := c.texts[:min(len(c.texts), 1000)], 0
	for _, v := range sample {
		if strings.ContainsFunc(v, unicode.IsDigit) && (dressedNumber.MatchString(v) || isValue(v)) {
			alike++
		}
	}
	if alike*2 <= len(sample) {
		return nil, nil
	}
	reached := 0
	for _, n := range notations {
		for _, convention := range n.conventions {
			reached = max(reached, len(c.read(n.parse, cmp.Or(n.given, convention))))
		}
	}
	if reached == len(c.texts) { // no type holds them unharmed
		return nil, nil
	}
	return c.remark(reached, "makes the whole column text, which sorts and compares as text: correct it, or declare the column VARCHAR"), nil
}
