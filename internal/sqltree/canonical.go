package sqltree

import "strings"

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for w := range strings.FieldsSeq(words) {
		set[w] = true
	}
	return set
}

// reserved words never name a column unless they follow a dot or AS. Fingerprints depend on this list.
var reserved = wordSet(`all and anti any array as asc asof asymmetric both by case cast collate cross default desc
	describe distinct else end except false fetch for from full group having ilike in inner intersect into is isnull
	join lambda lateral leading left like limit natural not notnull null offset on only or order outer pivot positional
	qualify returning right select semi similar some summarize symmetric table tablesample then to trailing true union
	unpivot using when where window with`)

// nameElsewhere holds the reserved words that MySQL or BigQuery may take as a name.
var nameElsewhere = wordSet(`anti any array asof asymmetric cast end full ilike isnull lambda notnull offset only pivot
	positional qualify returning semi similar some summarize symmetric tablesample unpivot`)

var intervalUnits = wordSet(`year years quarter quarters month months week weeks day days hour hours minute minutes
	second seconds millisecond milliseconds microsecond microseconds`)

// Canonical returns a form of the text that ignores comments, layout and a trailing semicolon, and
// case wherever that can change neither a result nor a column's name. It works from tokens alone,
// so it takes SQL that no Parser reads, and does not vary with the version of a database.
func Canonical(d Dialect, sql string) (string, error) {
	s, err := NewStream(d, sql)
	if err != nil {
		return "", err
	}
	echoed := s.echoed()
	var b strings.Builder
	b.Grow(len(sql))
	for i, t := range s.Tokens {
		switch prev := s.At(i - 1); {
		case i == 0:
		case t.Kind == TokenString && prev.Kind == TokenString && strings.ContainsAny(sql[prev.End:t.Start], "\r\n"):
			b.WriteByte('\n') // joins two strings
		default:
			b.WriteByte(' ')
		}
		b.WriteString(s.folded(i, !echoed[i]))
	}
	return b.String(), nil
}

// echoed marks the tokens that may be copied into the name of a column.
func (s *Stream) echoed() []bool {
	marks := make([]bool, len(s.Tokens))
	items := s.selectItems()
	if s.hasPivot() {
		items = []Run{{0, len(s.Tokens)}}
	}
	for _, r := range items {
		if (r.Lo == 0 || !s.aliased(r)) && r.Lo < r.Hi && !marks[r.Lo] {
			for i := r.Lo; i < r.Hi; i++ {
				marks[i] = true
			}
		}
	}
	return marks
}

// folded returns token i, in lower case if its case cannot matter. Silent says that no column is named after it.
func (s *Stream) folded(i int, silent bool) string {
	t := s.Tokens[i]
	lower := Fold(t.Text)
	if t.Kind != TokenWord || lower == t.Text {
		return t.Text
	}
	if s.dialect.Syntax().FoldsNames || s.syntax(i, lower) || silent && s.typeOrTable(i, lower) {
		return lower
	}
	return t.Text
}

// syntax reports whether a word is a keyword or a function's name.
func (s *Stream) syntax(i int, word string) bool {
	if s.Is(i+1, "(") && !s.Is(i-1, "::", "as") {
		// Elsewhere the name of a table, as in INSERT INTO T (…), or of a function may depend on case.
		return s.dialect.isDuckDB() || !s.Is(i-1, ".", "into", "table") && (reserved[word] || DuckDB.IsBuiltin(word))
	}
	if s.Is(i-1, "as") {
		return word == "materialized" && s.Is(i+1, "(") || word == "not" && s.Is(i+1, "materialized")
	}
	if s.label(i) {
		return false
	}
	if reserved[word] {
		return s.dialect.isDuckDB() || !nameElsewhere[word] || word == "end" && s.Is(i+1, "as")
	}
	return s.phrase(i, word)
}

// phrase reports whether an unreserved word stands where only the keyword can.
func (s *Stream) phrase(i int, word string) bool {
	operand := s.At(i+1).Kind != TokenSymbol && s.At(i+1).Kind != 0 && !reserved[Fold(s.At(i+1).Text)]
	switch word {
	case "nulls":
		return s.Is(i+1, "first", "last") || s.Is(i-1, "ignore", "respect", "include", "exclude")
	case "first", "last":
		return s.Is(i-1, "nulls")
	case "ignore", "respect", "include":
		return s.Is(i+1, "nulls")
	case "partition":
		return s.Is(i+1, "by")
	case "rows", "range", "groups":
		return s.Is(i+1, "between", "unbounded", "current") || s.Is(i+2, "preceding")
	case "unbounded":
		return s.Is(i+1, "preceding", "following")
	case "preceding", "following":
		return s.Is(i-1, "unbounded") || s.At(i-1).Kind == TokenNumber && s.Is(i-2, "between", "and", "rows", "range", "groups") && s.Is(i+1, "and", ")")
	case "current":
		return s.Is(i+1, "row")
	case "row":
		return s.Is(i-1, "current")
	case "recursive":
		return s.Is(i-1, "with")
	case "name":
		return s.Is(i-1, "by") && s.Is(i-2, "union", "all", "distinct")
	case "within":
		return s.Is(i+1, "group")
	case "grouping":
		return s.Is(i+1, "sets")
	case "between", "interval", "escape":
		return operand
	case "over":
		return operand && s.Is(i-1, ")")
	}
	return intervalUnits[word] && s.Is(i-2, "interval") && s.At(i-1).Kind != TokenSymbol && !reserved[Fold(s.At(i-1).Text)]
}

// typeOrTable reports whether a word names a type, a table or a value such as current_date.
func (s *Stream) typeOrTable(i int, word string) bool {
	switch {
	case s.Is(i-1, "::"), strings.HasPrefix(word, "current_") && niladic[word] && !s.label(i) && s.Is(i+1, "as"):
		return true
	case s.At(i+1).Kind == TokenString:
		return word == "date" || word == "time" || word == "timestamp" || word == "timestamptz"
	case s.Is(i-1, "as"):
		end := i + 1
		for s.Is(end, "(", "[") {
			end = s.Next(end)
		}
		return s.Is(end, ")") && s.Is(s.partner[end]-1, "cast", "try_cast")
	case !s.dialect.isDuckDB():
		return false
	}
	lo, hi := i, i
	for n := 0; n < 3 && s.Is(lo-1, "."); n++ {
		lo -= 2
	}
	for n := 0; n < 3 && s.Is(hi+1, "."); n++ {
		hi += 2
	}
	return s.Keyword(lo-1, "from", "join") && !IsPath("."+s.At(hi).Text) && !s.At(hi).Is("gz") && !s.At(hi).Is("zst")
}
