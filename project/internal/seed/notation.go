package seed

import (
	"math"
	"strings"
)

// none stands for no row. It comes after every row.
const none = math.MaxInt

// notation is a kind of value that people write by two conventions.
type notation struct {
	read        func(text, convention string) (string, bool)
	conventions [2]string
	setting     string
	// likely is the convention that the rest of the file shows, if any.
	likely string
}

// choose leaves only the convention that the user has set, if there is one.
func (n notation) choose(given string) notation {
	if given != "" {
		n.conventions = [2]string{given, given}
	}
	return n
}

func (n notation) chosen() bool { return n.conventions[0] == n.conventions[1] }

// survey is how a column reads under each convention of a notation.
type survey struct {
	// misfit is the first row that each cannot read, and differs the first that they read differently.
	misfit  [2]int
	differs int
	// respelt is false if each value is written in the form that SQL reads.
	respelt [2]bool
}

// unreadable is the survey of a column that is not of the notation's kind.
var unreadable = survey{differs: none}

func (c *column) surveyAll(number, date notation) {
	c.numbers = unreadable
	c.times = unreadable
	if c.typ != "" && (c.declared.family == textFamily || c.declared.family == otherFamily) {
		return
	}
	if c.every(isPlainInteger) {
		c.numbers = survey{misfit: [2]int{none, none}, differs: none}
		c.integers = true
		return
	}
	c.times = c.survey(date)
	if s := c.survey(number); c.typ != "" || !s.fits() || !c.holdsCodes() {
		c.numbers = s
	}
}

func (c *column) survey(n notation) survey {
	s := survey{misfit: [2]int{none, none}, differs: none}
	for row, text := range c.texts() {
		var values [2]string
		for i, convention := range n.conventions {
			if s.misfit[i] != none {
				continue
			}
			var ok bool
			if values[i], ok = n.read(text, convention); !ok {
				s.misfit[i] = row
			}
			s.respelt[i] = s.respelt[i] || values[i] != text
			if i == 0 && values[0] == text && s.fitsBoth() && !strings.Contains(text, ".") { // which no convention reads otherwise
				values[1] = text
				break
			}
		}
		if !s.fits() {
			break
		}
		if values[0] != values[1] {
			s.differs = min(s.differs, row)
		}
	}
	return s
}

func (s survey) fitsBoth() bool { return s.misfit[0] == none && s.misfit[1] == none }
func (s survey) fits() bool     { return s.reach() == none }

// reach returns the first row that ends the better of the two readings.
func (s survey) reach() int { return max(s.misfit[0], s.misfit[1]) }

// shown returns the convention that alone reads all of the column, or "".
func (s survey) shown(n notation) string {
	switch {
	case !s.fits(), s.misfit[0] == s.misfit[1]:
		return ""
	case s.misfit[0] == none:
		return n.conventions[0]
	}
	return n.conventions[1]
}

// reading is a column under one convention.
type reading struct {
	// parse is for the values above the row misfit.
	parse  func(string) string
	misfit int
}

// resolve returns the longest reading, or an error if two whole ones disagree.
func (s survey) resolve(c *column, n notation) (reading, error) {
	i := 0
	switch both := s.fitsBoth(); {
	case s.misfit[1] > s.misfit[0], both && n.likely == n.conventions[1]:
		i = 1
	case both && n.likely == "" && s.differs != none:
		a, _ := n.read(c.filled(s.differs), n.conventions[0])
		b, _ := n.read(c.filled(s.differs), n.conventions[1])
		return reading{}, c.fault(s.differs, "could be %s or %s: set csv_settings.%s to %q or %q", a, b, n.setting, n.conventions[0], n.conventions[1])
	}
	return reading{misfit: s.misfit[i], parse: func(text string) string {
		if s.respelt[i] {
			text, _ = n.read(text, n.conventions[i])
		}
		return text
	}}, nil
}

// agreed returns the convention that the columns show, unless they disagree.
func agreed(columns []*column, shown func(*column) string) string {
	likely := ""
	for _, c := range columns {
		if own := shown(c); likely == "" {
			likely = own
		} else if own != "" && own != likely {
			return ""
		}
	}
	return likely
}
