package govern

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/interlace-go/interlace/check"
)

// Code is the part of a definition that decides which rows are published, and so may need approval.
type Code struct {
	SQL    string  `json:"sql"`
	Checks []Check `json:"checks,omitempty"`
	// AllChecks is false in what the first release stored, whose Checks are only those of the kind CheckSQL.
	AllChecks bool `json:"allChecks,omitempty"`
}

func (d Definition) code() Code {
	return Code{SQL: d.SQL, Checks: copyChecks(d.Checks), AllChecks: true}
}

func (d Definition) with(code Code) Definition {
	var kept []Check
	if !code.AllChecks {
		kept = slices.DeleteFunc(copyChecks(d.Checks), func(c Check) bool { return c.Kind == CheckSQL })
	}
	d.SQL = code.SQL
	d.Checks = append(kept, copyChecks(code.Checks)...)
	return d
}

func (c Code) equal(other Code) bool {
	return c.SQL == other.SQL && slices.EqualFunc(c.Checks, other.Checks, func(a, b Check) bool { return a.text() == b.text() })
}

// text is what a diff compares.
func (c Code) text() string {
	text := strings.TrimSuffix(c.SQL, "\n") + "\n"
	if len(c.Checks) > 0 {
		text += "\n"
	}
	for _, chk := range c.Checks {
		text += chk.text()
	}
	return text
}

// text has everything that decides what the check does.
func (c Check) text() string {
	var b strings.Builder
	b.WriteString("-- check " + string(c.Kind))
	for _, column := range c.Columns {
		fmt.Fprintf(&b, " %q", column)
	}
	writeArg(&b, "min", c.Min)
	writeArg(&b, "max", c.Max)
	writeArg(&b, "max_drop", c.MaxDrop)
	writeArg(&b, "max_growth", c.MaxGrowth)
	if c.Name != "" {
		fmt.Fprintf(&b, " named %q", c.Name)
	}
	fmt.Fprintf(&b, " (%s)\n", c.severity())
	if c.SQL != "" {
		b.WriteString(strings.TrimSuffix(c.SQL, "\n") + "\n")
	}
	return b.String()
}

func writeArg[T any](b *strings.Builder, name string, p *T) {
	if p != nil {
		fmt.Fprintf(b, " %s=%v", name, *p)
	}
}

func (c Check) severity() check.Severity {
	if c.Kind == CheckRowCountChange {
		return *cmp.Or(c.Severity, new(check.Warn))
	}
	return *cmp.Or(c.Severity, new(check.Error))
}

// checksChanged says, for the audit log, which checks next adds to c and which it removes.
func (c Code) checksChanged(next Code) (changes []string) {
	lacking := func(verb string, from, in Code) {
		for _, chk := range from.Checks {
			if !slices.ContainsFunc(in.Checks, func(other Check) bool { return other.text() == chk.text() }) {
				heading, _, _ := strings.Cut(strings.TrimPrefix(chk.text(), "-- "), "\n")
				changes = append(changes, verb+" "+heading)
			}
		}
	}
	lacking("removes", c, next)
	lacking("adds", next, c)
	return changes
}

// changes says how next differs from c.
func (c Code) changes(next Code) []string {
	if c.SQL != next.SQL {
		return append([]string{"changes the SQL"}, c.checksChanged(next)...)
	}
	return c.checksChanged(next)
}
