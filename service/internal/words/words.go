// Package words puts values into English for the services' messages.
package words

import (
	"fmt"
	"strings"
	"time"
)

// Join makes a list such as "a, b and c", with last as its conjunction.
func Join(items []string, last string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + last + " " + items[len(items)-1]
}

const day = 24 * time.Hour

// Duration uses the largest unit that divides d. Zero is "none".
func Duration(d time.Duration) string {
	if d == 0 {
		return "none"
	}
	units := []struct {
		size time.Duration
		name string
	}{{7 * day, "week"}, {day, "day"}, {time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}}
	for _, u := range units {
		if d == u.size {
			return "1 " + u.name
		}
		if d%u.size == 0 {
			return fmt.Sprintf("%d %ss", d/u.size, u.name)
		}
	}
	return d.String()
}
