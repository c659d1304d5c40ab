package seed

import (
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

// valuesBut reports whether the column holds numbers or dates, and nothing else outside one row.
func (c *column) valuesBut(except int) bool {
	found := false
	for row, text := range c.texts() {
		if row != except && !isValue(text) {
			return false
		}
		found = found || row != except
	}
	return found
}

// refuseTotal catches a spreadsheet's last row of sums below a column of
// numbers or dates, which it would otherwise turn into text.
func (t *table) refuseTotal() error {
	c, last := t.columns[0], t.body.len()-1
	for last > 0 && t.body.used(last) == 0 {
		last--
	}
	if c.typ != "" || last < 1 || !slices.Contains([]string{"total", "totals", "grand total", "sum"}, fold(c.filled(last))) || !c.valuesBut(last) {
		return nil
	}
	return c.fault(last, "starts a row of totals: remove the row, or declare the column VARCHAR to keep it")
}

// refuseUnits catches a first row that holds nothing but labels for the
// numbers or dates below it.
func (t *table) refuseUnits() error {
	if len(t.columns) < 2 || t.body.len() == 0 {
		return nil
	}
	var labelled []*column
	for _, c := range t.columns {
		switch text := c.filled(0); {
		case text == "":
		case isValue(text):
			return nil
		case c.typ == "" && !dressedNumber.MatchString(text) && c.valuesBut(0):
			labelled = append(labelled, c)
		case !unitLabel.MatchString(text):
			return nil
		}
	}
	if labelled == nil {
		return nil
	}
	return labelled[0].fault(0, "is in a row of units: remove the row, or declare the column VARCHAR to keep it")
}

// explainText is for a column that was inferred to be text. If it seems meant
// for numbers or dates, a warning says which value stood in the way.
func (t *table) explainText(c *column) error {
	if row := c.find(func(text string) bool { return text[0] == '#' && sheetError.MatchString(text) }); row != none {
		return c.fault(row, "is a spreadsheet's error: correct it, list it in csv_settings.na_values, or declare the column VARCHAR")
	}
	seen, alike := 0, 0
	for _, text := range c.texts() {
		if strings.ContainsFunc(text, unicode.IsDigit) && (dressedNumber.MatchString(text) || isValue(text)) {
			alike++
		}
		if seen++; seen == sampleRows {
			break
		}
	}
	if row := max(c.numbers.reach(), c.times.reach()); alike*2 > seen && row != none && !c.holdsCodes() {
		remark := "makes the whole column text, which sorts and compares as text: correct it, or declare the column VARCHAR"
		t.warnings = append(t.warnings, Warning{t.body.line(row), c.describe(row, remark)})
	}
	return nil
}
