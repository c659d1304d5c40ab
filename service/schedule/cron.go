package schedule

import (
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// cronFields splits an expression, spelling out the usual shorthands.
func cronFields(expr string) []string {
	switch strings.TrimSpace(expr) {
	case "@hourly":
		expr = "0 * * * *"
	case "@daily", "@midnight":
		expr = "0 0 * * *"
	case "@weekly":
		expr = "0 0 * * 0"
	case "@monthly":
		expr = "0 0 1 * *"
	case "@yearly", "@annually":
		expr = "0 0 1 1 *"
	}
	return strings.Fields(expr)
}

// parseCron returns a schedule that is read in UTC.
func parseCron(expr string) (*cron.SpecSchedule, error) {
	fields := cronFields(expr)
	if len(fields) != 5 || strings.Contains(expr, "=") {
		return nil, invalid("cron %q: write five fields: minute, hour, day of month, month and day of week", expr)
	}
	// Leap days can be eight years apart.
	parser := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.DowOrDom).WithMaxSearchYears(9)
	parsed, err := parser.Parse(strings.Join(fields, " "))
	if err != nil {
		return nil, invalid("cron %q is not valid: a minute is 0-59, an hour 0-23, a day 1-31, a month 1-12 or JAN-DEC, and a weekday 0-7 or SUN-SAT, each with *, lists, ranges and /steps", expr)
	}
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, invalid("cron %q names no times of day", expr)
	}
	spec.Location = time.UTC
	return spec, nil
}

const everyHour = 1<<24 - 1

// nextCron returns the first time after now that the expression names.
//
// It searches one offset of the zone at a time, so that clock changes follow our
// rule. A time of day that the clocks jump over fires as they jump, and one that
// they repeat fires the first time. An expression for every hour just follows the clock.
func nextCron(expr, zone string, now time.Time) (time.Time, error) {
	spec, err := parseCron(expr)
	if err != nil {
		return time.Time{}, err
	}
	loc, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		return time.Time{}, invalid("the time zone %q is not known: use a name such as Europe/Berlin", zone)
	}
	hourly := spec.Hour&everyHour == everyHour
	for at := now.In(loc); at.Year() < now.Year()+10; {
		start, end := zoneBounds(at)
		offset := offsetAt(at)
		from := now.Add(offset)
		if !start.IsZero() {
			// The clocks read this just before they were set to the present offset.
			left := start.Add(offsetAt(start.Add(-time.Second)) - time.Second)
			if hourly {
				left = start.Add(offset - time.Second)
			}
			if start.After(now) || left.After(from) {
				from = left
			}
		}
		wall := spec.Next(from.UTC())
		if wall.IsZero() {
			break
		}
		next := wall.Add(-offset)
		if next.Before(start) {
			next = start
		}
		if end.IsZero() || next.Before(end) {
			return next.UTC(), nil
		}
		at = end
	}
	return time.Time{}, invalid("cron %q never fires", expr)
}

// zoneBounds is [time.Time.ZoneBounds] with an end that lies after t. Where a zone
// follows a yearly rule, that method takes each year to have 365 days.
func zoneBounds(t time.Time) (start, end time.Time) {
	start, end = t.ZoneBounds()
	if !end.IsZero() && !end.After(t) {
		end = time.Date(t.UTC().Year()+1, time.January, 1, 0, 0, 0, 0, time.UTC).In(t.Location())
	}
	return start, end
}

func offsetAt(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}
