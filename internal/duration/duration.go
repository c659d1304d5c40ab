// Package duration reads spans of time, in one spelling for flags, headers,
// checks and libs: amounts with units, such as 90m, 1.5h, 1d6h or 2w.
package duration

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const maxMonths = 12 * 10_000

var (
	part     = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)\s*(mo|[nuµμm]s|[ywdhms])\s*`)
	hoursIn  = map[string]time.Duration{"d": 24, "w": 7 * 24}
	monthsIn = map[string]int{"mo": 1, "y": 12}
)

// Parse reads amounts of w, d, h, m, s, ms, us and ns, or a bare 0. A day is 24
// hours. The result is never negative.
func Parse(text string) (time.Duration, error) {
	months, d, err := ParseCalendar(text)
	if err == nil && months > 0 {
		return 0, fmt.Errorf("%q has no fixed length: write it in weeks or days", text)
	}
	return d, err
}

// ParseCalendar is Parse that also reads whole amounts of y and mo. It returns
// those apart, since their length depends on the date.
func ParseCalendar(text string) (months int, d time.Duration, err error) {
	rest := strings.TrimSpace(text)
	if rest == "0" {
		return 0, 0, nil
	}
	for {
		found := part.FindStringSubmatch(rest)
		if found == nil {
			return 0, 0, fmt.Errorf("%q is not a duration such as 30s, 90m, 1.5h, 1d6h or 2w", text)
		}
		amount, unit := found[1], found[2]
		if each := monthsIn[unit]; each > 0 {
			n, err := strconv.Atoi(amount)
			if err != nil || n > (maxMonths-months)/each {
				return 0, 0, fmt.Errorf("%q: years and months must be whole, and come to 10,000 years at most", text)
			}
			months += n * each
		} else if more, ok := fixed(amount, unit); ok && more <= math.MaxInt64-d {
			d += more
		} else {
			return 0, 0, fmt.Errorf("%q is too long a duration", text)
		}
		if rest = rest[len(found[0]):]; rest == "" {
			return months, d, nil
		}
	}
}

// fixed returns an amount of a unit of fixed length, or false if it overflows.
func fixed(amount, unit string) (time.Duration, bool) {
	factor := time.Duration(1)
	if hours, long := hoursIn[unit]; long {
		factor, unit = hours, "h"
	}
	d, err := time.ParseDuration(amount + unit)
	return d * factor, err == nil && d <= math.MaxInt64/factor
}
