package engine

import (
	"fmt"
	"maps"
)

// Translation says how SQL in the default dialect, DuckDB's, is printed for an
// engine with its meaning kept. The zero value prints standard SQL. A construct
// that has no form is refused, by name, when the model is planned.
type Translation struct {
	// Forms holds the templates that differ from [StandardForms], by the same names.
	// In a template {0} stands for the first argument, and {{ for a brace. Its
	// result must need no parentheses around it.
	Forms map[string]string
	// Lacks names the standard forms that the engine does not have, each with advice for the user or "".
	Lacks map[string]string

	// ChecksOnly is true if the forms serve checks and probes, and a model must be in the engine's own language.
	ChecksOnly bool

	// TypeName spells a type in a CAST, or returns "" if the engine lacks it. Nil means [StandardTypeName].
	TypeName func(Type) string
	// Column, if set, says how translation is to take a column of the type.
	Column func(Type) Type
	// String quotes a string, or returns "" if the engine cannot hold it. Nil doubles each quote.
	String func(string) string
	// FormatText, if set, quotes the text around the specifiers of the form "strftime".
	FormatText func(string) string

	Dates DateArithmetic
	Regex RegexFlavour

	// LooseDecimals is true if each value of a computed decimal keeps a scale of its own.
	LooseDecimals bool
	// UntypedLiterals is true if a string or a NULL takes the type that its place needs, and is otherwise text.
	UntypedLiterals bool
	// StrictTimes is true if dates and timestamps must be cast before they are compared.
	StrictTimes bool
	// LikeEscapes is true if a backslash is the escape character of a LIKE that names none.
	LikeEscapes bool
	// GreatestSkipsNulls is true if GREATEST and LEAST do.
	GreatestSkipsNulls bool
	// NullsLeast is true if NULL sorts below every value, and there is no NULLS LAST.
	NullsLeast bool
	// HavingNeedsColumns is true if HAVING cannot repeat an expression from GROUP BY.
	HavingNeedsColumns bool
	// NoGroupPositions is true if GROUP BY takes no column numbers.
	NoGroupPositions bool
	// WhereNeedsFrom is true if a SELECT with a WHERE must read a table.
	WhereNeedsFrom bool
	// PlainColumnNames is true if a column cannot have a name such as sum(n).
	PlainColumnNames bool
}

// DateArithmetic is what an engine makes of a date plus or minus an integer.
type DateArithmetic int

// The choices.
const (
	DatesRefuseNumbers DateArithmetic = iota
	DatesAddDays
	// DatesBecomeNumbers gives a wrong answer, so the types must be known.
	DatesBecomeNumbers
)

// RegexFlavour is a family of regular expression libraries.
type RegexFlavour int

// The families.
const (
	// RegexPerl has look-around, and takes the first alternative that matches.
	RegexPerl RegexFlavour = iota
	// RegexPOSIX has look-around, takes the longest match, and calls it \& in a replacement.
	RegexPOSIX
	// RegexRE2 is DuckDB's own.
	RegexRE2
)

// StandardForms returns every form that a [Translation] can replace. An empty
// one has no standard template. The table in this package's source gives each one's arguments.
func StandardForms() map[string]string { return maps.Clone(standardForms) }

// Form returns the template of that name, or "" if the engine has none.
func (t *Translation) Form(name string) string {
	if _, lacks := t.Lacks[name]; lacks {
		return ""
	}
	if template, ok := t.Forms[name]; ok {
		return template
	}
	return standardForms[name]
}

// StandardTypeName spells the types that most engines share, and returns "" for any other.
func StandardTypeName(t Type) string {
	switch {
	case t.Kind == KindInteger && t.Bits <= 32:
		return "INTEGER"
	case t.Kind == KindFloat && t.Bits == 32:
		return "REAL"
	case t.Kind == KindDecimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case t.Kind == KindTimestamp && t.Zoned:
		return "TIMESTAMP(6) WITH TIME ZONE"
	}
	return standardTypeNames[t.Kind]
}

var standardTypeNames = map[Kind]string{
	KindBoolean: "BOOLEAN", KindInteger: "BIGINT", KindFloat: "DOUBLE PRECISION", KindText: "VARCHAR",
	KindDate: "DATE", KindTime: "TIME(6)", KindTimestamp: "TIMESTAMP(6)", KindBlob: "VARBINARY",
}
