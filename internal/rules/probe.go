package rules

import (
	"fmt"
	"strconv"
	"strings"
)

// probe is what one check asks the database. Probes with the same from share a scan.
type probe struct {
	from string
	// values are aggregates over from, or columns of its only row.
	values []string
	// judge fills in the result from what the values came to.
	judge func(found []any, r *Outcome) error
	// offenders, if set, is a query for the rows that break the rule.
	offenders string
	// speaks means that offenders may return messages: rows of one text column.
	speaks bool
	// err is why the probe could not be written.
	err error
}

// counted judges a probe whose first value is the number of failures, each a noun.
func (s site) counted(message, noun string) func([]any, *Outcome) error {
	return func(found []any, r *Outcome) error {
		n, err := strconv.ParseInt(render(found[0], ""), 10, 64)
		if err != nil {
			return fmt.Errorf("reading the number of failures: %w", err)
		}
		if r.Failures = n; n == 0 {
			return nil
		}
		pairs := []string{"{n}", plural(n, noun)}
		for i, v := range found[1:] {
			pairs = append(pairs, "{"+strconv.Itoa(i)+"}", render(v, ""))
		}
		r.Message = s.say(message, pairs...)
		return nil
	}
}

// combine writes one query, of one row, that answers all the probes. For each
// probe it returns the position of the first of its values in that row.
func combine(probes []*probe) (query string, starts []int) {
	var sources []string
	members := map[string][]int{}
	for i, p := range probes {
		if members[p.from] == nil {
			sources = append(sources, p.from)
		}
		members[p.from] = append(members[p.from], i)
	}
	starts = make([]int, len(probes))
	selects := make([]string, len(sources))
	width := 0
	for s, from := range sources {
		var list []string
		for _, i := range members[from] {
			starts[i] = width
			for _, v := range probes[i].values {
				list = append(list, fmt.Sprintf("%s AS __v%d", v, width))
				width++
			}
		}
		selects[s] = "SELECT " + strings.Join(list, ", ") + " FROM " + from
	}
	if len(selects) == 1 {
		return selects[0], starts
	}
	for s, sql := range selects {
		selects[s] = fmt.Sprintf("(%s) AS __s%d", sql, s)
	}
	return "SELECT * FROM " + strings.Join(selects, " CROSS JOIN "), starts
}
