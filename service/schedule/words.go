package schedule

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/interlace-go/interlace/service/internal/words"
)

// cronWords puts an expression in words, or quotes it if that would be no clearer.
func cronWords(expr string) string {
	plain := "Cron " + strings.Join(strings.Fields(expr), " ")
	spec, err := parseCron(expr)
	if err != nil || len(spec.DomConstraints)+len(spec.DowConstraints) > 0 {
		return plain
	}
	days := dayWords(spec)
	times, repeats := timeWords(members(spec.Minute, 0, 59), members(spec.Hour, 0, 23))
	switch {
	case times == "":
		return plain
	case repeats:
		return strings.TrimSpace(times + " " + days)
	case days == "":
		return "Every day at " + times
	}
	return "At " + times + " " + days
}

// timeWords returns either a rhythm, or a list of times of day.
func timeWords(minutes, hours []int) (text string, repeats bool) {
	span := fmt.Sprintf(" from %02d:%02d to %02d:%02d", hours[0], minutes[0], hours[len(hours)-1], minutes[len(minutes)-1])
	if len(hours) == 24 {
		span = ""
	}
	past := ""
	if len(minutes) > 1 || minutes[0] != 0 {
		past = " at " + words.Join(each(minutes, func(m int) string { return fmt.Sprintf(":%02d", m) }), "and")
	}
	switch {
	case step(minutes, 60) > 0 && unbroken(hours):
		return Trigger{Every: time.Duration(step(minutes, 60)) * time.Minute}.String() + span, true
	case len(minutes) > 4:
		return "", false
	case len(minutes)*len(hours) <= 3:
		var times []string
		for _, h := range hours {
			times = append(times, each(minutes, func(m int) string { return fmt.Sprintf("%02d:%02d", h, m) })...)
		}
		return words.Join(times, "and"), false
	case step(hours, 24) > 0:
		return Trigger{Every: time.Duration(step(hours, 24)) * time.Hour}.String() + past, true
	case unbroken(hours) && len(minutes) == 1:
		return "Every hour" + span, true
	}
	return "", false
}

// dayWords returns "" for every day.
func dayWords(spec *cron.SpecSchedule) string {
	dates, weekdays, months := members(spec.Dom, 1, 31), members(spec.Dow, 0, 6), members(spec.Month, 1, 12)
	// Unless one of the two fields is a star, a day need match only one.
	const star = 1 << 63
	either := (spec.Dom|spec.Dow)&star == 0
	if either && (len(dates) == 31 || len(weekdays) == 7) {
		dates, weekdays = nil, nil
	}
	var parts []string
	if len(dates) > 0 && len(dates) < 31 {
		parts = append(parts, "on day "+listWords(dates, strconv.Itoa)+" of the month")
	}
	if len(weekdays) > 0 && len(weekdays) < 7 {
		parts = append(parts, "on "+listWords(weekdays, func(d int) string { return time.Weekday(d).String() }))
	}
	joint := " if it falls "
	if either {
		joint = " and "
	}
	text := strings.Join(parts, joint)
	if len(months) < 12 {
		text += " in " + listWords(months, func(m int) string { return time.Month(m).String() })
	}
	return strings.TrimSpace(text)
}

func members(bits uint64, lo, hi int) []int {
	var list []int
	for n := lo; n <= hi; n++ {
		if bits&(1<<n) != 0 {
			list = append(list, n)
		}
	}
	return list
}

// step returns the gap between values that start at 0 and divide a cycle evenly, or 0.
func step(values []int, cycle int) int {
	gap := cycle / len(values)
	for i, v := range values {
		if v != i*gap || cycle%len(values) != 0 || len(values) == 1 {
			return 0
		}
	}
	return gap
}

func unbroken(values []int) bool { return values[len(values)-1]-values[0] == len(values)-1 }

func each(values []int, name func(int) string) []string {
	named := make([]string, len(values))
	for i, v := range values {
		named[i] = name(v)
	}
	return named
}

func listWords(values []int, name func(int) string) string {
	if len(values) > 2 && unbroken(values) {
		return name(values[0]) + " to " + name(values[len(values)-1])
	}
	return words.Join(each(values, name), "and")
}
