package seed

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

func numberPattern(mark, other string) *regexp.Regexp {
	group := `[` + other + ` '’\x{a0}\x{202f}]`
	return regexp.MustCompile(`^([-+−]?)(\d*|[1-9]\d{0,2}(?:` + group + `\d{3})+|[1-9]\d?(?:[` + other + `]\d\d)+[` + other + `]\d{3})` +
		`(?:[` + mark + `](\d+))?([eE][-+]?\d{1,3})?$`)
}

var (
	numbers     = map[string]*regexp.Regexp{".": numberPattern(".", ","), ",": numberPattern(",", ".")}
	accounting  = regexp.MustCompile(`^(?:\((\d[\d.,]*[.,]\d+)\)|(\d[\d.,]*[.,]\d+)-)$`)
	datePattern = regexp.MustCompile(`^(\d{1,4})([-/.])(\d{1,2})[-/.](\d{1,4})(?:(?:T|,? +)(\d.*))?$`)
	namedDates  = []string{"2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"}
	clocks      = []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"}
	zones       = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"}
)

// readNumber returns the number in plain SQL form, with no needless zeros.
func readNumber(text, mark string) (string, bool) {
	// Accountants write -5.00 as (5.00) or 5.00-. A whole (5) may be a footnote.
	if m := accounting.FindStringSubmatch(text); m != nil {
		text = "-" + m[1] + m[2]
	}
	m := numbers[mark].FindStringSubmatch(text)
	if m == nil || m[2]+m[3] == "" {
		return "", false
	}
	out := strings.TrimLeft(digits(m[2]), "0")
	if out == "" {
		out = "0"
	}
	if fraction := strings.TrimRight(m[3], "0"); m[3] != "" {
		out += "." + fraction + "0"[:1-min(len(fraction), 1)]
	}
	if m[1] != "" && m[1] != "+" {
		out = "-" + out
	}
	return out + strings.ToLower(m[4]), true
}

func digits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

const (
	dateLayout = time.DateOnly
	timeLayout = "2006-01-02 15:04:05.999999999"
	utcSuffix  = "+00"
)

// readTime is readNanoTime for the values that a TIMESTAMP holds.
func readTime(text, order string) (string, bool) {
	v, ok := readNanoTime(text, order)
	return v, ok && declaredType{family: timestampFamily, places: 6}.holds(v)
}

// readNanoTime returns a date or time in ISO form. One with a zone is moved to UTC.
func readNanoTime(text, order string) (string, bool) {
	m := datePattern.FindStringSubmatch(text)
	if m == nil {
		for _, layout := range namedDates {
			if t, err := time.Parse(layout, text); err == nil {
				return t.Format(dateLayout), true
			}
		}
		return "", false
	}
	y, month, d := m[1], m[3], m[4]
	switch {
	case len(y) == 4:
	case order == "dmy":
		y, d = d, y
	case order == "mdy":
		y, month, d = d, y, month
	}
	date, err := time.Parse("2006-1-2", y+"-"+month+"-"+d)
	if err != nil || m[5] == "" {
		return date.Format(dateLayout), err == nil
	}
	for _, clock := range clocks {
		for _, zone := range zones {
			t, err := time.Parse(dateLayout+" "+clock+zone, date.Format(dateLayout)+" "+strings.ToUpper(m[5]))
			switch {
			case err != nil:
			case zone == "":
				return t.Format(timeLayout), true
			default:
				return t.UTC().Format(timeLayout) + utcSuffix, true
			}
		}
	}
	return "", false
}

// readBool takes more spellings in a column that is declared BOOLEAN.
func readBool(text string, declared bool) (string, bool) {
	switch text = strings.ToLower(text); {
	case text == "true" || text == "false":
		return text, true
	case declared && (text == "yes" || text == "y"):
		return "true", true
	case declared && (text == "no" || text == "n"):
		return "false", true
	}
	b, err := strconv.ParseBool(text)
	return strconv.FormatBool(b), declared && err == nil
}
