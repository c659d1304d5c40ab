package interval

import (
	"regexp"
	"time"

	"github.com/interlace-go/interlace/engine"
)

// date starts a time, also one that is stored as text.
var date = regexp.MustCompile(`^\d{4}-\d\d-\d\d|^infinity$`)

// NotAfter returns a condition that leaves out a column's times after t, so that
// one in the future cannot stall a cursor. It is given the column's greatest
// value as text, and returns "" if that shows that there are none.
func NotAfter(d *engine.Dialect, column, greatest string, t time.Time) string {
	if date.FindString(greatest) < t.UTC().AddDate(0, 0, -1).Format(time.DateOnly) { // a day allows for its zone
		return ""
	}
	timestamp := d.Types.OrStandard().Timestamp
	limit := "CAST(" + t.UTC().Format("'2006-01-02 15:04:05.999999'") + " AS " + timestamp + ")"
	return "coalesce(" + d.TryCast(d.Quote(column), timestamp) + " <= " + limit + ", TRUE)"
}
