package sqltext

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/project/internal/node"
)

type constant struct{}

func (constant) IsSQL(name string) bool                             { return name == "half" }
func (constant) Call(string, []any, map[string]any) (string, error) { return "1 -- one\n+ 1", nil }

func unquote(expression string) (string, error) { return strings.Trim(expression, "'"), nil }

func TestInlineQueries(t *testing.T) {
	got, err := InlineQueries("SELECT s.query(1) FROM query('FROM t;') q,\nquery(\n'FROM u') -- query('x')", unquote)
	if want := "SELECT s.query(1) FROM (FROM t) q,\n(FROM u)\n -- query('x')"; err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTables(t *testing.T) {
	got := Tables(`SELECT a, b FROM s.one x, "Two", range(3), (FROM three) JOIN four ON f(a, b), five WHERE a IN (b, c) ORDER BY a, b`)
	if want := []string{"s.one", "Two", "three", "four", "five"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// FuzzText holds for every reader: edits keep the number of lines, and a fault has a place.
func FuzzText(f *testing.F) {
	for _, seed := range []string{
		"SELECT @m('a\\'', [1,\n 2.5], k={'x': @n(None)}), @half(1), '@m(1)', @@@p FROM __ref(\n\"a\") -- @m(",
		"SELECT s.a::DECIMAL(9,2) AS a, CAST(b AS INT[]) AS \"B\" FROM shop('x', 2) AS s;",
		"(SELECT DISTINCT ON (a) CASE WHEN a THEN 1 END::INT AS a FROM t) UNION ALL SELECT 1::INT AS a LIMIT 1",
		"name TEXT NOT NULL,\nplace STRUCT(x INT,\ny INT)",
		"CREATE MACRO r(t, n := 1) AS TABLE FROM query_table(t) WHERE x > n; SET VARIABLE v = 1; CREATE MACRO s(x) AS x",
		"lib('a')",
		"FROM query(printf('%s', 'a' || (1)))",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := Source{Text: text, At: node.Pos{File: "m.sql", Line: 1}}
		expanded, expandErr := ExpandMacros(s, constant{})
		replaced := Calls(s, []string{"__ref"}, func(string, string, node.Pos) string { return "t" })
		if lines := strings.Count(text, "\n"); strings.Count(replaced, "\n") != lines || expandErr == nil && strings.Count(expanded, "\n") != lines {
			t.Fatalf("lines moved: %q, %q", expanded, replaced)
		}
		if _, err := InlineQueries(text, unquote); err != nil {
			t.Fatal(err)
		}
		Tables(text)
		ColumnNames(text)
		OptionalVariables(text)
		_, _, fetchErr := ParseFetch(s)
		_, pushErr := ParsePush(s)
		_, eventsErr := ParseEvents(s)
		_, callErr := ParseCall(s)
		script, scriptErr := ParseScript(s)
		for _, err := range []error{expandErr, fetchErr, pushErr, eventsErr, callErr, scriptErr} {
			if _, placed := errors.AsType[*node.Error](err); err != nil && !placed {
				t.Fatalf("the fault has no place: %v", err)
			}
		}
		for _, m := range script.Tables {
			if _, err := m.Apply(make([]string, len(m.params))); err != nil {
				t.Fatal(err)
			}
		}
	})
}
