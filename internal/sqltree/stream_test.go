package sqltree

import (
	"slices"
	"testing"
)

func TestStreamSplitsOutsideBracketsAndQuotes(t *testing.T) {
	s, err := NewStream(DuckDB, "f(a, [b, c]), 'd, e' /* , */ AS from,, t.from FROM x; -- end")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, part := range s.Split(Run{0, s.Find(s.All(), "from")}, ",") {
		got = append(got, s.Text(part))
	}
	if want := []string{"f(a, [b, c])", "'d, e' /* , */ AS from", "", "t.from"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStreamKeepsWhatPrecedesAnUnclosedQuote(t *testing.T) {
	s, err := NewStream(DuckDB, "SELECT (a, 'b")
	if err == nil || s.Text(s.All()) != "SELECT (a," || s.Unbalanced(s.All()) != 1 {
		t.Errorf("got %v, %v", s.Tokens, err)
	}
}

func TestCursorTakesOnlyWhatMatches(t *testing.T) {
	s, err := NewStream(DuckDB, `drop table shop."Old Orders" (a as b) as c`)
	if err != nil {
		t.Fatal(err)
	}
	c := Cursor{Stream: s}
	if c.Accept("DROP", "VIEW") || !c.Accept("DROP", "TABLE") {
		t.Fatalf("stopped at token %d", c.Pos)
	}
	if name := c.Name(); !slices.Equal(name, []string{"shop", "Old Orders"}) || c.Name() != nil {
		t.Errorf("got the name %q", name)
	}
	if text := c.Text(c.Until("as")); text != "(a as b)" || c.Done() {
		t.Errorf("got %q", text)
	}
}
