package seed

import (
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Each read function returns a value in the one form that SQL reads. That form
// enters a seed's version, so changing it rebuilds seeds.

func groupedPattern(other string) *regexp.Regexp {
	return regexp.MustCompile(`^([1-9]\d{0,2}([` + other + ` '’\x{a0}\x{202f}]\d{3})+|[1-9]\d?([` + other + `]\d\d)+[` + other + `]\d{3})$`)
}

var (
	// grouped is a whole number with thousands marks, by decimal mark.
	grouped    = map[string]*regexp.Regexp{".": groupedPattern(","), ",": groupedPattern(".")}
	exponent   = regexp.MustCompile(`^[eE][-+]?\d{1,3}$`)
	accounting = regexp.MustCompile(`^(?:\((\d[\d.,]*[.,]\d+)\)|(\d[\d.,]*[.,]\d+)-)$`)

	namedDates = []string{"2 Jan 2006", "2-Jan-2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"}
	zones      = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"}
	defaultNA  = []string{"NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", `\N`, "NaN", "nan", "<NA>"}
)

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// cutDigits splits text after its leading digits.
func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && isDigit(text[i]) {
		i++
	}
	return text[:i], text[i:]
}

func onlyDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, text)
}

// readNumber drops needless zeros.
func readNumber(text, mark string) (string, bool) {
	if digits, rest := cutDigits(text); rest == "" && digits != "" && digits[0] != '0' {
		return text, true
	}
	sign, unsigned := cutSign(text)
	whole, rest := cutDigits(unsigned)
	if rest != "" && rest[0] != mark[0] && rest[0] != 'e' && rest[0] != 'E' {
		end := strings.IndexAny(unsigned+mark, mark+"eE")
		if !grouped[mark].MatchString(unsigned[:end]) {
			return "", false
		}
		whole = onlyDigits(unsigned[:end])
		rest = unsigned[end:]
	}
	rest, point := strings.CutPrefix(rest, mark)
	fraction, rest := cutDigits(rest)
	if point && fraction == "" || whole == "" && !point || rest != "" && !exponent.MatchString(rest) {
		return "", false
	}
	for len(whole) > 1 && whole[0] == '0' {
		whole = whole[1:]
	}
	if whole == "" {
		whole = "0"
	}
	for len(fraction) > 1 && fraction[len(fraction)-1] == '0' {
		fraction = fraction[:len(fraction)-1]
	}
	var buf [48]byte
	out := append(append(buf[:0], sign...), whole...)
	if point {
		out = append(append(out, '.'), fraction...)
	}
	out = append(out, strings.ToLower(rest)...)
	if len(out) <= len(text) && string(out) == text[:len(out)] {
		return text[:len(out)], true // which saves a copy
	}
	return string(out), true
}

// cutSign also reads an accountant's (5.00) and 5.00-. A whole (5) may be a footnote.
func cutSign(text string) (sign, rest string) {
	if strings.HasSuffix(text, ")") || strings.HasSuffix(text, "-") {
		if m := accounting.FindStringSubmatch(text); m != nil {
			return "-", m[1] + m[2]
		}
	}
	for _, minus := range [...]string{"-", "−"} {
		if rest, ok := strings.CutPrefix(text, minus); ok {
			return "-", rest
		}
	}
	return "", strings.TrimPrefix(text, "+")
}

const (
	timeLayout = "2006-01-02 15:04:05.999999999"
	utcSuffix  = "+00"
)

// readTime is readNanoTime for the values that a TIMESTAMP holds.
func readTime(text, order string) (string, bool) {
	v, ok := readNanoTime(text, order)
	return v, ok && (len(v) <= len(time.DateTime) || declaredType{family: timestampFamily, places: 6}.holds(v))
}

// readNanoTime returns a date or time in ISO form. One with a zone is moved to UTC.
func readNanoTime(text, order string) (string, bool) {
	if _, ok := isoTime(text); ok {
		return text, true
	}
	date, rest, ok := readDate(text, order)
	if !ok {
		for _, layout := range namedDates {
			if t, err := time.Parse(layout, text); err == nil {
				return t.Format(time.DateOnly), true
			}
		}
		return "", false
	}
	if rest == "" {
		return date, true
	}
	clock, ok := strings.CutPrefix(rest, "T")
	if !ok {
		clock = strings.TrimLeft(strings.TrimPrefix(rest, ","), " ")
		ok = strings.HasSuffix(rest[:len(rest)-len(clock)], " ")
	}
	if !ok || clock == "" || !isDigit(clock[0]) {
		return "", false
	}
	return readClock(date, strings.ToUpper(clock))
}

// isoTime is time.Parse for time.DateOnly and time.DateTime, at a fraction of its cost.
func isoTime(text string) (time.Time, bool) {
	if len(text) != len(time.DateOnly) && len(text) != len(time.DateTime) {
		return time.Time{}, false
	}
	var n [6]int
	part := 0
	for i := range len(text) {
		switch b := text[i]; {
		case isDigit(b) && isDigit(time.DateTime[i]):
			n[part] = n[part]*10 + int(b-'0')
		case b == time.DateTime[i]:
			part++
		default:
			return time.Time{}, false
		}
	}
	t := time.Date(n[0], time.Month(n[1]), n[2], n[3], n[4], n[5], 0, time.UTC)
	return t, n[1] >= 1 && n[1] <= 12 && n[3] < 24 && n[4] < 60 && n[5] < 60 && t.Day() == n[2]
}

// readDate reads the three numbers that text starts with.
func readDate(text, order string) (date, rest string, ok bool) {
	var parts [3]string
	rest = text
	for i := range parts {
		if parts[i], rest = cutDigits(rest); i < 2 {
			if rest == "" || strings.IndexByte("-/.", rest[0]) < 0 {
				return "", "", false
			}
			rest = rest[1:]
		}
	}
	y, m, d := parts[0], parts[1], parts[2]
	switch {
	case len(y) == 4:
	case order == "dmy":
		y, d = d, y
	case order == "mdy":
		y, m, d = d, y, m
	}
	if len(y) != 4 || len(m) > 2 || len(d) > 2 {
		return "", "", false
	}
	date = text[:len(text)-len(rest)]
	if len(date) != len(time.DateOnly) || date[4] != '-' || date[7] != '-' {
		date = y + "-" + "00"[len(m):] + m + "-" + "00"[len(d):] + d
	}
	_, ok = isoTime(date)
	return date, rest, ok
}

func readClock(date, clock string) (string, bool) {
	seconds := ""
	if len(clock) == len("15:04") {
		seconds = ":00"
	}
	iso := date + " " + clock + seconds
	if _, ok := isoTime(iso); ok {
		return iso, true
	}
	layout := "2006-01-02 15:04"
	twelve := strings.Contains(clock, "M")
	if twelve {
		layout = "2006-01-02 3:04"
	}
	if _, minutes, _ := strings.Cut(clock, ":"); len(minutes) > 2 && minutes[2] == ':' {
		layout += ":05"
	}
	if twelve {
		layout += " PM"
	}
	for _, zone := range zones {
		switch t, err := time.Parse(layout+zone, date+" "+clock); {
		case err != nil:
		case zone == "":
			return t.Format(timeLayout), true
		default:
			return t.UTC().Format(timeLayout) + utcSuffix, true
		}
	}
	return "", false
}

func readBool(text, _ string) (string, bool) {
	for _, word := range [...]string{"true", "false"} {
		if strings.EqualFold(text, word) {
			return word, true
		}
	}
	return "", false
}

// readDeclaredBool takes more spellings.
func readDeclaredBool(text, _ string) (string, bool) {
	switch text = strings.ToLower(text); text {
	case "yes", "y":
		return "true", true
	case "no", "n":
		return "false", true
	}
	b, err := strconv.ParseBool(text)
	return strconv.FormatBool(b), err == nil
}

func isNumber(text string) bool {
	_, point := readNumber(text, ".")
	_, comma := readNumber(text, ",")
	return point || comma
}

func isTime(text string) bool {
	_, dmy := readTime(text, "dmy")
	_, mdy := readTime(text, "mdy")
	return dmy || mdy
}

func isBool(text string) bool {
	_, ok := readBool(text, "")
	return ok
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

// isValue is true of a number or a date under any convention.
func isValue(text string) bool { return isNumber(text) || isTime(text) }

func isDefaultNA(text string) bool {
	return text != "" && len(text) <= 4 && !isDigit(text[0]) && slices.Contains(defaultNA, text)
}
