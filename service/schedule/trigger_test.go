package schedule

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/interlace-go/interlace"
	st "github.com/interlace-go/interlace/service/internal/servicetest"
)

func TestCronTimes(t *testing.T) {
	for _, c := range []struct{ expr, zone, from, want string }{
		{"30 2 * * *", "Europe/Berlin", "2026-03-28T00:00", "03-28T01:30 03-29T01:00 03-30T00:30"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-24T00:00", "10-24T00:30 10-25T00:30 10-26T01:30"},
		{"30 2 * * *", "Europe/Berlin", "2026-10-25T01:10", "10-26T01:30"}, // within the repeated hour
		{"*/30 * * * *", "Europe/Berlin", "2026-10-25T00:00", "10-25T00:30 10-25T01:00 10-25T01:30 10-25T02:00"},
		{"30 * * * *", "Europe/Berlin", "2026-03-29T00:00", "03-29T00:30 03-29T01:30"},
		{"0 0 * * *", "America/Santiago", "2026-09-05T00:00", "09-05T04:00 09-06T04:00 09-07T03:00"}, // no midnight on the 6th
		{"0 9 1 7 *", "America/New_York", "2026-01-01T00:00", "07-01T13:00 07-01T13:00"},
		{"0 0 13 * 5", "", "2026-04-09T00:00", "04-10T00:00 04-13T00:00 04-17T00:00"},
		{"0 0 * * 7", "", "2026-04-09T00:00", "04-12T00:00"},
		// The ends of leap years. In 2040 every source of zone data has only a rule.
		{"0 3 * * *", "Europe/Berlin", "2028-12-29T12:00", "12-30T02:00 12-31T02:00 01-01T02:00 01-02T02:00"},
		{"0 3 * * *", "Europe/Berlin", "2040-12-29T12:00", "12-30T02:00 12-31T02:00 01-01T02:00 01-02T02:00"},
		{"0 */12 * * *", "Australia/Sydney", "2040-12-30T12:00", "12-30T13:00 12-31T01:00 12-31T13:00 01-01T01:00"},
		{"0 0 29 2 *", "Europe/Berlin", "2026-01-01T00:00", "02-28T23:00"},
	} {
		at, err := time.Parse("2006-01-02T15:04", c.from)
		st.OK(t, err)
		var got []string
		for range strings.Fields(c.want) {
			at, err = nextCron(c.expr, c.zone, at)
			st.OK(t, err)
			got = append(got, at.Format("01-02T15:04"))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s in %s from %s: got %s, want %s", c.expr, c.zone, c.from, got, c.want)
		}
	}
}

func TestWords(t *testing.T) {
	for want, trigger := range map[string]Trigger{
		"Every day at 03:00 (UTC)":                            {Cron: "0 3 * * *"},
		"Every day at 06:30 and 18:30 (Asia/Tokyo)":           {Cron: "30 6,18 * * *", TimeZone: "Asia/Tokyo"},
		"Every minute (UTC)":                                  {Cron: "* * * * *"},
		"Every 15 minutes (UTC)":                              {Cron: "*/15 * * * *"},
		"Every hour (UTC)":                                    {Cron: "@hourly"},
		"Every 6 hours at :05 (UTC)":                          {Cron: "5 */6 * * *"},
		"Every hour from 09:00 to 17:00 on Saturday (UTC)":    {Cron: "0 9-17 * * SAT"},
		"At 08:00 on Monday to Friday (UTC)":                  {Cron: "0 8 * * 1-5"},
		"At 00:00 on day 1 of the month in January (UTC)":     {Cron: "0 0 1 1 *"},
		"At 00:00 on day 13 of the month and on Friday (UTC)": {Cron: "0 0 13 * 5"},
		"Cron */7 * * * * (UTC)":                              {Cron: "*/7 * * * *"},
		"Every 90 minutes":                                    {Every: 90 * time.Minute},
		"Every day":                                           {Every: 24 * time.Hour},
		"After a or p":                                        {Models: []string{"a"}, Pipelines: []string{"p"}},
		"After all of 4 upstreams":                            {Models: []string{"a", "b", "c", "d"}, All: true},
		"Manual":                                              {},
	} {
		if got := trigger.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBadTriggers(t *testing.T) {
	for _, trigger := range []Trigger{
		{Cron: "0 3 * *"}, {Cron: "0 0 3 * * *"}, {Cron: "61 * * * *"}, {Cron: "0 0 30 2 *"}, {Cron: "@every 1h"},
		{Cron: "TZ=UTC 0 3 * *"}, {Cron: "0 3 * * *", TimeZone: "Mars/Olympus"}, {Cron: "0 3 * * *", TimeZone: "Local"},
		{Cron: "0 3 * * *", Every: time.Hour}, {Every: time.Hour, Pipelines: []string{"p"}}, {Every: -time.Hour},
		{TimeZone: "UTC"}, {All: true}, {Models: []string{"a", "A"}}, {Pipelines: []string{""}},
		{Pipelines: strings.Split("abcdefghijklmnopq", "")},
	} {
		st.Is(t, trigger.validate(time.Now()), interlace.ErrInvalid)
	}
	st.OK(t, Trigger{Pipelines: strings.Split("abcdefghijklmnop", "")}.validate(time.Now()))
}
