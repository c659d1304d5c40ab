package source

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/interlace-go/interlace/engine"
)

var (
	errKey = errors.New("a key is not written in a usual form of its type")

	timeLayouts = []string{time.DateOnly, time.DateTime, "2006-01-02 15:04:05Z07", "2006-01-02 15:04:05Z07:00", time.RFC3339, "2006-01-02T15:04:05", time.TimeOnly}
	// beyondGo matches the times that a database has and package time cannot read.
	beyondGo = regexp.MustCompile(`^-?infinity$|^24:00:00$|^\d{5}.*-| BC$`)
)

// canonical returns one spelling for all those of a value, since the changes to a key are matched by its text.
func canonical(text string, t engine.Type) (string, error) {
	var err error
	switch t.Kind {
	case engine.KindInteger, engine.KindDecimal:
		text = canonicalNumber(text)
	case engine.KindFloat:
		var f float64
		if f, err = strconv.ParseFloat(text, t.Bits); f == 0 {
			f = 0 // and not -0
		}
		text = strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, t.Bits), "+")
	case engine.KindBoolean:
		var b bool
		b, err = strconv.ParseBool(text)
		text = strconv.FormatBool(b)
	case engine.KindUUID:
		var id uuid.UUID
		id, err = uuid.Parse(text)
		text = id.String()
	case engine.KindDate, engine.KindTime, engine.KindTimestamp:
		return canonicalTime(text, t)
	default:
	}
	if err != nil { // which would show the value
		return "", errKey
	}
	return text, nil
}

func canonicalNumber(text string) string {
	whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "+-"), ".")
	digits := cmp.Or(strings.TrimLeft(whole, "0"), "0")
	if fraction = strings.TrimRight(fraction, "0"); fraction != "" {
		digits += "." + fraction
	}
	if text[0] == '-' && digits != "0" {
		return "-" + digits
	}
	return digits
}

func canonicalTime(text string, t engine.Type) (string, error) {
	for _, layout := range timeLayouts {
		v, err := time.Parse(layout, text)
		switch {
		case err != nil || (layout == time.TimeOnly) != (t.Kind == engine.KindTime):
		case t.Kind == engine.KindTime:
			return v.Format("15:04:05.999999"), nil
		case t.Scale <= 6:
			return timeText(v.Truncate(time.Microsecond), t)
		default:
			return timeText(v, t)
		}
	}
	if beyondGo.MatchString(text) {
		return text, nil
	}
	return "", errKey
}
