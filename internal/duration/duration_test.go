package duration

import (
	"testing"
	"time"
)

const day = 24 * time.Hour

func TestParse(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "0s": 0, "1.5h": 90 * time.Minute, "7d": 7 * day, "1w2d3h": 9*day + 3*time.Hour, "0.5d": 12 * time.Hour,
		" 1 d 6 h ": 30 * time.Hour, "250ms": 250 * time.Millisecond, "1m30s": 90 * time.Second, "6h1d": 30 * time.Hour,
	} {
		if got, err := Parse(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "7", "-1d", "1d-2h", "d", "soon", "1M", "1mo", "1min", "1day", "9999w99999d", "99999999w"} {
		if got, err := Parse(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}

func TestParseCalendar(t *testing.T) {
	if months, d, err := ParseCalendar("1y2mo3d4m"); err != nil || months != 14 || d != 3*day+4*time.Minute {
		t.Errorf("got %d months, %v, %v", months, d, err)
	}
	for _, text := range []string{"1.5mo", "10001y", "9999y13mo"} {
		if months, _, err := ParseCalendar(text); err == nil {
			t.Errorf("%q: got %d months, want an error", text, months)
		}
	}
}
