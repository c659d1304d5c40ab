package diff_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/internal/diff"
	"github.com/interlace-go/interlace/internal/model"
	"github.com/interlace-go/interlace/internal/testserver"
	"github.com/interlace-go/interlace/materialize"
)

// tables makes the two sides of comparisons.
type tables struct {
	db     engine.Engine
	schema string
	made   int
}

func onDuckDB(t *testing.T) *tables {
	db, err := duckdb.Open(t.Context(), duckdb.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return &tables{db: db, schema: "main"}
}

// view holds rows, which are lists of SQL values between semicolons.
func (s *tables) view(t *testing.T, columns, rows string) diff.Table {
	t.Helper()
	var selects []string
	for row := range strings.SplitSeq(rows, ";") {
		values := strings.Split(row, "|")
		for i, name := range strings.Fields(columns) {
			values[i] += " AS " + s.db.Dialect().Quote(name)
		}
		selects = append(selects, "SELECT "+strings.Join(values, ", "))
	}
	s.made++
	table := diff.Table{Name: engine.Name{Schema: s.schema, Table: fmt.Sprint("v", s.made)}}
	name := s.db.Dialect().Table(table.Name)
	_, err := s.db.Exec(t.Context(), "CREATE VIEW "+name+" AS "+strings.Join(selects, " UNION ALL "))
	if err == nil {
		table.Columns, err = s.db.Describe(t.Context(), "SELECT * FROM "+name)
	}
	if err != nil {
		t.Fatal(err)
	}
	return table
}

type scenario struct {
	name, columns, left, right string
	how                        diff.Comparison
	// want counts the equal, unequal, left-only and right-only rows.
	want [4]int64
}

func (s *tables) compare(t *testing.T, c scenario) *diff.Result {
	t.Helper()
	c.how.DB, c.how.Left, c.how.Right, c.how.Samples = s.db, s.view(t, c.columns, c.left), s.view(t, c.columns, c.right), 2
	res, err := c.how.Rows(t.Context())
	if err != nil {
		t.Fatalf("%s: %v", c.name, err)
	}
	if got := [4]int64{res.Equal, res.Unequal, res.LeftOnly, res.RightOnly}; got != c.want {
		t.Errorf("%s: equal, unequal, left, right = %v, want %v", c.name, got, c.want)
	}
	return res
}

type rules = map[string]diff.Tolerance

var (
	id   = []string{"ID"}
	long = "'" + strings.Repeat("x", 2000)

	portable = []scenario{
		{"keyed", "id v", "1|'a'; 2|'b'; 3|'c'; NULL|'n'; 5|NULL", "1|'a'; 2|'B'; 4|'d'; NULL|'n'; 5|''", diff.Comparison{Key: id}, [4]int64{2, 2, 1, 1}},
		{"repeats count", "v", "'a'; 'a'; 'a'; 'b'", "'a'; 'b'; 'b'", diff.Comparison{}, [4]int64{2, 0, 2, 1}},
		{"long text", "v", long + "a'", long + "b'", diff.Comparison{}, [4]int64{0, 0, 1, 1}},
		{"decimal tolerance is exact", "id v", "1|1.00; 2|1.00", "1|1.01; 2|1.02", diff.Comparison{Key: id, ByType: rules{"decimal": {Absolute: 0.01}}}, [4]int64{1, 1, 0, 0}},
		{"bounded by time", "id at", "1|DATE '2026-02-27'; 2|DATE '2026-02-28'; 3|NULL", "2|DATE '2026-02-28'; 4|DATE '2026-03-31'", diff.Comparison{Cursor: "at", Bound: materialize.Span{Months: 1}}, [4]int64{1, 0, 1, 1}},
	}
	others = []scenario{
		{"repeated keys", "id v", "1|1; 1|2; 1|3", "1|2; 1|3; 1|4; 1|5", diff.Comparison{Key: id}, [4]int64{2, 1, 0, 1}},
		{"excluded", "id v", "1|'a'", "1|'b'", diff.Comparison{Exclude: []string{"V"}}, [4]int64{1, 0, 0, 0}},
		{"all excluded", "v", "1; 2", "3", diff.Comparison{Exclude: []string{"v"}}, [4]int64{1, 0, 1, 0}},
		{"numbers by value", "id v", "1|2", "1.0|2.00", diff.Comparison{}, [4]int64{1, 0, 0, 0}},
		{"number against text", "id v", "1|2; 2|3", "1|'2'; 2|'x'", diff.Comparison{Key: id}, [4]int64{1, 1, 0, 0}},
		{"collation", "v", "'a' COLLATE NOCASE", "'A' COLLATE NOCASE", diff.Comparison{}, [4]int64{0, 0, 1, 1}},
		{"nested", "id v", "1|[1, NULL]; 2|[2]", "1|[1, NULL]; 2|[3]", diff.Comparison{Key: id}, [4]int64{1, 1, 0, 0}},
		{"our own names", "side v1 v0 kind", "1|2|3|4", "1|2|3|5", diff.Comparison{Key: []string{"side"}}, [4]int64{0, 1, 0, 0}},
		{"relative", "id v", "1|100e0; 2|100e0; 3|NULL; 4|'inf'::DOUBLE; 5|'nan'::DOUBLE", "1|101e0; 2|102e0; 3|0e0; 4|1e0; 5|'nan'::DOUBLE", diff.Comparison{Key: id, ByType: rules{"float": {Relative: 0.01}}}, [4]int64{2, 3, 0, 0}},
		{"column beats type", "id v", "1|10", "1|11", diff.Comparison{Key: id, ByType: rules{"integer": {Absolute: 5}}, ByColumn: rules{"v": {}}}, [4]int64{0, 1, 0, 0}},
		{"key has no tolerance", "id", "1", "2", diff.Comparison{Key: id, ByType: rules{"integer": {Absolute: 5}}}, [4]int64{0, 0, 1, 1}},
		{"no overflow", "id v", "1|2147483647", "1|-2147483647", diff.Comparison{Key: id, ByColumn: rules{"v": {Absolute: 1}}}, [4]int64{0, 1, 0, 0}},
		{"tolerance without a key", "g v", "'a'|1.00; 'a'|1.00", "'a'|1.01; 'a'|0.99", diff.Comparison{ByColumn: rules{"v": {Absolute: 0.01}}}, [4]int64{2, 0, 0, 0}},
		{"bounded by number", "id", "1; 8; 10", "2; 8", diff.Comparison{Cursor: "id", Bound: materialize.Span{Count: 2}}, [4]int64{1, 0, 1, 0}},
		{"bound without a cursor", "id", "1; 9", "9", diff.Comparison{Bound: materialize.Span{Duration: time.Hour}}, [4]int64{1, 0, 1, 0}},
	}
)

func TestRows(t *testing.T) {
	s := onDuckDB(t)
	for _, c := range append(others, portable...) {
		s.compare(t, c)
	}
}

func TestRowsOnServers(t *testing.T) {
	for _, server := range testserver.All {
		t.Run(server.Name, func(t *testing.T) {
			s := &tables{db: server.Open(t), schema: server.Schema(t)}
			if _, err := s.db.Exec(t.Context(), "CREATE SCHEMA "+s.db.Dialect().Quote(s.schema)); err != nil {
				t.Fatal(err)
			}
			for i, c := range portable {
				if i < 2 || !server.Sparing() {
					s.compare(t, c)
				}
			}
		})
	}
}

func TestSamples(t *testing.T) {
	res := onDuckDB(t).compare(t, portable[0])
	var got []string
	for _, s := range res.Samples {
		text := ""
		for _, v := range append(s.Left, s.Right...) {
			text += *cmp.Or(v, new("NULL")) + ","
		}
		got = append(got, fmt.Sprint(text, s.Left != nil, s.Differs))
	}
	want := []string{"3,c,true []", "4,d,false []", "2,b,2,B,true [v]", "5,NULL,5,,true [v]"}
	if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(res.ByColumn, map[string]int64{"v": 2}) {
		t.Errorf("got %q and %v", got, res.ByColumn)
	}
}

func TestCountsMatchMultisets(t *testing.T) {
	s, random := onDuckDB(t), rand.New(rand.NewPCG(1, 2))
	for round := range 10 {
		var sides [2][]string
		surplus := map[string]int64{}
		for i := range 30 {
			row := fmt.Sprint(random.IntN(3), "|", []string{"NULL::TEXT", "''", "'a'"}[random.IntN(3)])
			sides[i%2] = append(sides[i%2], row)
			surplus[row] += int64(1 - i%2*2)
		}
		var only int64
		for _, n := range surplus {
			only += max(n, 0)
		}
		s.compare(t, scenario{fmt.Sprint("round ", round), "n v", strings.Join(sides[0], ";"), strings.Join(sides[1], ";"), diff.Comparison{}, [4]int64{15 - only, 0, only, only}})
	}
}

func TestBadRules(t *testing.T) {
	s := onDuckDB(t)
	table := s.view(t, "id at", "1|DATE '2026-01-01'")
	for want, c := range map[string]diff.Comparison{
		"not among the columns": {Key: []string{"nope"}},
		"cannot be excluded":    {Key: id, Exclude: id},
		"not \"text\"":          {ByType: rules{"text": {}}},
		"zero or more":          {ByColumn: rules{"id": {Absolute: -1}}},
		"needs a unit":          {Cursor: "at", Bound: materialize.Span{Count: 3}},
		"months":                {Cursor: "id", Bound: materialize.Span{Months: 1}},
	} {
		c.DB, c.Left, c.Right = s.db, table, table
		if _, err := c.Rows(t.Context()); !errors.Is(err, model.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
