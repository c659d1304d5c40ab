package typed

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// layouts also take fractions of a second.
var layouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", time.DateOnly, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04",
}

func parseInstant(s string) (time.Time, error) {
	s = strings.Replace(s, " ", "T", 1)
	for _, layout := range layouts {
		if at, err := time.Parse(layout, s); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("is not a date or time in ISO 8601 form")
}

func (t *Type) instant(v any) (Value, error) {
	at, ok := v.(time.Time)
	if s, isText := v.(string); isText {
		var err error
		if at, err = parseInstant(s); err != nil {
			return nil, err
		}
	} else if !ok {
		return nil, errKind
	}
	if at.Year() < 1 || at.Year() > 9999 {
		return nil, errRange
	}
	if t.Kind == Date {
		if h, m, s := at.Clock(); h+m+s+at.Nanosecond() > 0 {
			return nil, errors.New("has a time of day")
		}
		return arrow.Date32FromTime(time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, time.UTC)), nil
	}
	switch unit := t.arrow.(*arrow.TimestampType).Unit; {
	case unit == arrow.Microsecond: // clocks give nanoseconds, which SQL's timestamps are known to drop
		return arrow.Timestamp(at.UnixMicro()), nil
	case at.Nanosecond()%int(unit.Multiplier()) != 0:
		return nil, errors.New("has a finer fraction of a second")
	case unit == arrow.Nanosecond && (at.Year() < 1678 || at.Year() > 2261):
		return nil, errRange
	default:
		return arrow.TimestampFromTime(at, unit)
	}
}

// Tick returns the finest step of a Timestamp.
func (t *Type) Tick() time.Duration { return t.arrow.(*arrow.TimestampType).Unit.Multiplier() }

func timeOfDay(s string) (Value, error) {
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if at, err := time.Parse(layout, s); err == nil {
			return arrow.Time64(at.Sub(at.Truncate(24 * time.Hour)).Microseconds()), nil
		}
	}
	return nil, errors.New("is not in the form 15:04:05")
}

var isoDuration = regexp.MustCompile(`^(-?)P(?:(\d{1,6})Y)?(?:(\d{1,6})M)?(?:(\d{1,6})W)?(?:(\d{1,8})D)?(?:T((?:[\d.]+[HMS])+))?$`)

func interval(s string) (Value, error) {
	errForm := errors.New("is not a duration such as P1DT2H or 1h30m, to the microsecond")
	var out arrow.MonthDayNanoInterval
	sign, clock := int32(1), s
	if found := isoDuration.FindStringSubmatch(s); found != nil && !strings.HasSuffix(s, "P") {
		var n [4]int32
		for i, digits := range found[2:6] {
			value, err := strconv.ParseInt("0"+digits, 10, 32)
			if err != nil {
				return nil, errForm
			}
			n[i] = int32(value)
		}
		if found[1] != "" {
			sign = -1
		}
		out.Months, out.Days, clock = sign*(12*n[0]+n[1]), sign*(7*n[2]+n[3]), "0s"+strings.ToLower(found[6])
	}
	d, err := time.ParseDuration(clock)
	if err != nil || d%time.Microsecond != 0 {
		return nil, errForm
	}
	out.Nanoseconds = int64(sign) * int64(d)
	return out, nil
}
