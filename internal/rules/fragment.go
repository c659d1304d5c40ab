package rules

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/interlace-go/interlace/internal/sqltree"
)

var placeholder = regexp.MustCompile(`^(?i:\{\{\s*this\s*\}\}|\{table\})`)

// fragment returns the user's SQL in a form that cannot reach beyond a pair of
// parentheses: no comments, no semicolon, every bracket matched. Placeholders
// become [This].
func fragment(sql string) (string, error) {
	s, err := sqltree.NewStream(sqltree.DuckDB, sql)
	if err != nil {
		return "", err
	}
	switch i := s.Unbalanced(s.All()); {
	case len(s.Tokens) == 0:
		return "", errors.New("it is empty")
	case s.Is(i, ";"):
		return "", errors.New("it holds more than one statement")
	case s.Is(i, "(", "[", "{"):
		return "", fmt.Errorf("the end of a %s is missing", s.At(i).Text)
	case i >= 0:
		return "", fmt.Errorf("%s closes nothing", s.At(i).Text)
	}
	var b strings.Builder
	done := 0
	for _, t := range s.Tokens {
		if t.Start < done {
			continue
		}
		b.WriteString(gap(sql[done:t.Start]))
		if mark := placeholder.FindString(sql[t.Start:]); mark != "" {
			b.WriteString(This)
			done = t.Start + len(mark)
		} else {
			b.WriteString(sql[t.Start:t.End])
			done = t.End
		}
	}
	return strings.TrimSpace(b.String()), nil
}

// gap stands in for layout and comments. It keeps a line break, since one
// joins the strings on either side of it.
func gap(between string) string {
	switch {
	case strings.Contains(between, "\n"):
		return "\n"
	case between != "":
		return " "
	}
	return ""
}

// typeSQL accepts what can follow AS in a cast.
func typeSQL(text string) (string, error) {
	sql, err := fragment(text)
	if parts, _ := splitOutside(sql, ','); len(parts) > 1 {
		return "", fmt.Errorf("%q is not one type", text)
	}
	return sql, err
}

// nameSQL quotes a name, which may be quoted already.
func nameSQL(text string) (string, error) {
	name, _ := unquote(text, `"`)
	if name == "" || strings.ContainsRune(name, 0) {
		return "", fmt.Errorf("%q is not a name", text)
	}
	return sqltree.DuckDB.Quote(name), nil
}

// tableSQL accepts a dotted name or a subquery in parentheses.
func tableSQL(text string) (string, error) {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "(") {
		sql, err := fragment(text)
		return "(" + sql + ")", err
	}
	if placeholder.FindString(text) == text && text != "" {
		return This, nil
	}
	parts, ok := splitOutside(text, '.')
	if !ok {
		parts = strings.Split(text, ".")
	}
	for i, part := range parts {
		var err error
		if parts[i], err = nameSQL(part); err != nil {
			return "", fmt.Errorf("%q is not a table's name", text)
		}
	}
	return strings.Join(parts, "."), nil
}
