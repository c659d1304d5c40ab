package govern

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/interlace-go/interlace/check"
)

// Mode says what becomes of a saved query.
type Mode string

// The modes.
const (
	// ModeNone is a bookmark. It is no model, and cannot be scheduled.
	ModeNone Mode = ""
	// ModeTable rebuilds a table from the query.
	ModeTable Mode = "table"
	// ModeStatement runs a statement that names its own destination.
	ModeStatement Mode = "statement"
)

// Definition is what a user writes.
type Definition struct {
	// Name is for people, and can change.
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Shared shows it to the whole workspace. Otherwise only its author sees it,
	// and admins if it is a model.
	Shared bool `json:"shared"`
	// Layer is one of [Governor.Layers], or empty.
	Layer string `json:"layer,omitempty"`
	// Mode and Table cannot change once they are set. Table names the model and,
	// for ModeTable, its view: lower-case letters, digits and single underscores.
	Mode  Mode   `json:"mode,omitempty"`
	Table string `json:"table,omitempty"`
	// SQL is one statement in DuckDB's dialect.
	SQL string `json:"sql"`
	// Checks are for ModeTable, 20 at most.
	Checks []Check `json:"checks,omitempty"`
}

// Saved is a saved query or a model, as it is in force.
type Saved struct {
	Definition
	ID int64 `json:"id"`
	// Model is its full name in the registry. It is empty for ModeNone.
	Model  string `json:"model,omitempty"`
	Author string `json:"author"`
	// RunAs is the user whose role each run needs. While it is empty, runs are skipped.
	RunAs string `json:"runAs,omitempty"`
	// Version counts the changes to its definition, from 1.
	Version   int       `json:"version"`
	UpdatedAt time.Time `json:"updatedAt"`
}

func (s *Saved) copy() Saved {
	c := *s
	c.Checks = copyChecks(s.Checks)
	return c
}

// CheckKind says what a [Check] looks for.
type CheckKind string

// The kinds of check.
const (
	CheckRowCount       CheckKind = "row_count"
	CheckRowCountChange CheckKind = "row_count_change"
	CheckNotNull        CheckKind = "not_null"
	CheckUnique         CheckKind = "unique"
	CheckSQL            CheckKind = "sql"
)

// Check is a data check that a user can write.
type Check struct {
	Kind CheckKind `json:"kind"`
	// Name defaults to the kind and columns.
	Name string `json:"name,omitempty"`
	// Severity defaults to blocking, but for CheckRowCountChange, which warns.
	Severity *check.Severity `json:"severity,omitempty"`
	// Columns are for CheckNotNull and CheckUnique, one to ten of them.
	Columns []string `json:"columns,omitempty"`
	// Min and Max bound a CheckRowCount.
	Min *int64 `json:"min,omitempty"`
	Max *int64 `json:"max,omitempty"`
	// MaxDrop and MaxGrowth are percentages, for CheckRowCountChange.
	MaxDrop   *float64 `json:"maxDrop,omitempty"`
	MaxGrowth *float64 `json:"maxGrowth,omitempty"`
	// SQL, for CheckSQL, selects the rows that break the rule. {{this}} is the model's table.
	SQL string `json:"sql,omitempty"`
}

func copyChecks(checks []Check) []Check {
	checks = slices.Clone(checks)
	for i := range checks {
		c := &checks[i]
		c.Columns, c.Severity = slices.Clone(c.Columns), copyOf(c.Severity)
		c.Min, c.Max, c.MaxDrop, c.MaxGrowth = copyOf(c.Min), copyOf(c.Max), copyOf(c.MaxDrop), copyOf(c.MaxGrowth)
	}
	return checks
}

func copyOf[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

func setArg[T any](args check.Args, name string, p *T) {
	if p != nil {
		args[name] = *p
	}
}

// build leaves it to the rule to refuse arguments that are not its own.
func (c Check) build() (check.Check, error) {
	if !slices.Contains([]CheckKind{CheckRowCount, CheckRowCountChange, CheckNotNull, CheckUnique, CheckSQL}, c.Kind) {
		return check.Check{}, invalid("there is no check %q: use row_count, row_count_change, not_null, unique or sql", c.Kind)
	}
	if len(c.Columns) > maxCheckColumns {
		return check.Check{}, invalid("a check takes at most %d columns", maxCheckColumns)
	}
	if err := checkText("a check's name", c.Name, maxName); err != nil {
		return check.Check{}, err
	}
	args := check.Args{}
	if len(c.Columns) > 0 {
		args["columns"] = c.Columns
	}
	if c.SQL != "" {
		args["query"] = c.SQL
	}
	setArg(args, "min", c.Min)
	setArg(args, "max", c.Max)
	setArg(args, "max_drop", c.MaxDrop)
	setArg(args, "max_growth", c.MaxGrowth)
	built, err := check.New(string(c.Kind), args)
	if err != nil {
		return built, invalid("%w", err)
	}
	if built.Name = c.Name; c.Severity != nil {
		built.Severity = *c.Severity
	}
	return built, nil
}

const (
	maxChecks       = 20
	maxCheckColumns = 10
	maxName         = 200
	maxDescription  = 4000
	maxSQL          = 100_000
)

var tablePattern = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)

func checkText(what, text string, limit int) error {
	control := func(r rune) bool { return unicode.IsControl(r) && (limit == maxName || !unicode.IsSpace(r)) }
	if len(text) > limit || !utf8.ValidString(text) || strings.ContainsFunc(text, control) {
		return invalid("%s must be plain text of at most %d bytes", what, limit)
	}
	return nil
}

// checkSQL refuses what would show an approver other code than runs: a lone
// carriage return ends a comment without starting a line.
func checkSQL(what, sql string) error {
	if strings.ContainsFunc(strings.ReplaceAll(sql, "\r\n", "\n"), func(r rune) bool { return r == '\r' || unicode.Is(unicode.Bidi_Control, r) }) {
		return invalid("%s holds a lone carriage return or a mark of text direction: remove it, or write it with chr()", what)
	}
	return checkText(what, sql, maxSQL)
}

// validate looks at everything but the SQL's meaning.
func (d Definition) validate(layers []string) error {
	switch {
	case strings.TrimSpace(d.Name) == "":
		return invalid("give it a name")
	case d.Mode != ModeNone && d.Mode != ModeTable && d.Mode != ModeStatement:
		return invalid("there is no mode %q: use table, statement or none", d.Mode)
	case d.Mode == ModeNone && d.Table != "":
		return invalid("only a model has a table: give it a mode")
	case d.Mode != ModeNone && (!tablePattern.MatchString(d.Table) || len(d.Table) > 60):
		return invalid("the table name %q must be up to 60 lower-case letters, digits and single underscores, starting with a letter", d.Table)
	case d.Layer != "" && !slices.Contains(layers, d.Layer):
		return invalid("the workspace has no layer %q", d.Layer)
	case d.Mode != ModeTable && len(d.Checks) > 0:
		return invalid("only a table model can have checks")
	case len(d.Checks) > maxChecks:
		return invalid("a model can have %d checks, not %d", maxChecks, len(d.Checks))
	}
	err := cmp.Or(checkText("the name", d.Name, maxName), checkText("the description", d.Description, maxDescription), checkSQL("the SQL", d.SQL))
	for _, c := range d.Checks {
		_, bad := c.build()
		err = cmp.Or(err, checkSQL("a check's SQL", c.SQL), bad)
	}
	return err
}

// settingsChanged names the fields, other than the Code, in which next differs from d.
func (d Definition) settingsChanged(next Definition) []string {
	var changed []string
	note := func(field string, differs bool) {
		if differs {
			changed = append(changed, field)
		}
	}
	note("name", d.Name != next.Name)
	note("description", d.Description != next.Description)
	note("visibility", d.Shared != next.Shared)
	note("layer", d.Layer != next.Layer)
	note("mode", d.Mode != next.Mode)
	return changed
}
