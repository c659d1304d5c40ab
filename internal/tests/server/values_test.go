package server

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/interlace-go/interlace/engine"
	"github.com/interlace-go/interlace/engine/duckdb"
	"github.com/interlace-go/interlace/internal/testserver"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachServer(t *testing.T, f func(t *testing.T, s *testserver.Server)) {
	t.Parallel()
	for _, s := range testserver.All {
		t.Run(s.Name, func(t *testing.T) {
			s.Need(t)
			t.Parallel()
			f(t, s)
		})
	}
}

func exec(t testing.TB, e engine.Session, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := e.Exec(t.Context(), statement)
		must(t, err)
	}
}

// text returns a result as "a b; c d".
func text(t *testing.T, e engine.Session, query string) string {
	t.Helper()
	rows, err := e.Query(t.Context(), query)
	must(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	must(t, err)
	values, dest := make([]any, len(columns)), make([]any, len(columns))
	for i := range dest {
		dest[i] = &values[i]
	}
	var lines []string
	for rows.Next() {
		must(t, rows.Scan(dest...))
		lines = append(lines, strings.TrimSuffix(fmt.Sprintln(values...), "\n"))
	}
	must(t, rows.Err())
	return strings.Join(lines, "; ")
}

func want(t *testing.T, e engine.Session, query, expected string) {
	t.Helper()
	if got := text(t, e, query); got != expected {
		t.Errorf("%s\n got %s\nwant %s", query, got, expected)
	}
}

func openDuckDB(t testing.TB) engine.Engine {
	e, err := duckdb.Open(t.Context(), duckdb.Config{})
	must(t, err)
	t.Cleanup(func() { e.Close() })
	return e
}

func copyRows(t testing.TB, from engine.Session, query string, to engine.Session, table engine.Name) error {
	rows, err := from.Read(t.Context(), query)
	if err != nil {
		return err
	}
	defer rows.Release()
	_, err = to.Load(t.Context(), table, rows)
	return err
}

// samples are DuckDB values, with the servers that must refuse them.
var samples = []struct{ name, a, b, refusedBy string }{
	{"bool", "true", "false", ""},
	{"i8", "(-128)::TINYINT", "127::TINYINT", ""},
	{"i16", "(-32768)::SMALLINT", "32767::SMALLINT", ""},
	{"i32", "(-2147483648)::INT", "2147483647", ""},
	{"i64", "(-9223372036854775808)::BIGINT", "9223372036854775807", ""},
	{"u8", "0::UTINYINT", "255::UTINYINT", ""},
	{"u32", "0::UINTEGER", "4294967295::UINTEGER", ""},
	{"u64", "0::UBIGINT", "18446744073709551615::UBIGINT", ""},
	{"huge", "(-1)::HUGEINT", "12345678901234567890123456789::HUGEINT", ""},
	{"f32", "1.2345678::FLOAT", "'3e38'::FLOAT", ""},
	{"f64", "0.1::DOUBLE + 0.2::DOUBLE", "-1.7976931348623157e308", ""},
	{"money", "(-0.05)::DECIMAL(9,2)", "0::DECIMAL(9,2)", ""},
	{"wide", "'1234567890123456789012345678.0123456789'::DECIMAL(38,10)", "10000::DECIMAL(38,10)", ""},
	{"str", `'it''s \ "é" 🦆 ? ; ' || chr(10)`, "''", ""},
	{"bytes", `'\x00\xFF\x27'::BLOB`, "''::BLOB", ""},
	{"day", "DATE '0001-01-01'", "DATE '9999-12-31'", ""},
	{"clock", "TIME '00:00:00'", "TIME '23:59:59.999999'", ""},
	{"ts", "TIMESTAMP '1969-12-31 23:59:59.999999'", "TIMESTAMP '2999-01-01'", ""},
	{"ts_s", "TIMESTAMP_S '1500-06-01 01:02:03'", "TIMESTAMP_S '2024-01-01'", ""},
	{"ts_ns", "TIMESTAMP_NS '2024-01-01 01:02:03.000004'", "TIMESTAMP_NS '1960-01-01'", ""},
	{"tstz", "TIMESTAMPTZ '2024-03-01 01:02:03.456789+05'", "TIMESTAMPTZ '2100-01-01 00:00:00+00'", ""},
	{"id", "UUID '00000000-0000-0000-0000-000000000001'", "UUID 'ffeeddcc-bbaa-9988-7766-554433221100'", ""},
	{"label", "'x'::ENUM('x', 'y')", "'y'::ENUM('x', 'y')", ""},
	{"nan", "'NaN'::DOUBLE", "'-inf'::DOUBLE", "mysql"},
	{"nul", "'a' || chr(0)", "'b'", "postgres"},
	{"forever", "'infinity'::TIMESTAMP", "'-infinity'::TIMESTAMP", "mysql trino"},
	{"forever_day", "'infinity'::DATE", "'-infinity'::DATE", "mysql trino"},
	{"span", "INTERVAL '1 month 2 days 3 microseconds'", "INTERVAL '-5 hours'", "mysql trino"},
	{"ints", "[1, NULL, 3]", "[]::INT[]", "mysql"},
	{"strs", "['a', '', NULL]", "['{,}']", "mysql"},
	{"decs", "[1.50, NULL]", "[-0.25]", "mysql"},
	{"instants", "[TIMESTAMPTZ '2024-03-01 01:02:03.4+05']", "[NULL::TIMESTAMPTZ]", "mysql"},
	{"blobs", `['\x00'::BLOB]`, "[''::BLOB]", "mysql"},
	{"nested", "[[1], [2, 3], NULL]", "[[]]::INT[][]", "mysql postgres"},
	{"rec", "{n: 1, day: DATE '2024-01-01', tags: ['a']}", "{n: NULL, day: NULL, tags: NULL}", "mysql postgres"},
	{"dict", "MAP {1: 0.5, 2: NULL}", "MAP {}", "mysql postgres"},
	{"nanos", "TIMESTAMP_NS '2024-01-01 00:00:00.000000001'", "NULL", "mysql postgres trino"},
}

func TestValuesSurviveTheTripOrAreRefused(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testserver.Server) {
		duck, server, schema := openDuckDB(t), s.Open(t), s.Schema(t)
		exec(t, server, "CREATE SCHEMA "+schema)
		table := engine.Name{Schema: schema, Table: "there"}
		var columns, carried []string
		for _, c := range samples {
			columns = append(columns, fmt.Sprintf("CASE range WHEN 0 THEN %s WHEN 1 THEN %s END AS %s", c.a, c.b, c.name))
		}
		exec(t, duck, "CREATE TABLE here AS SELECT range AS n, "+strings.Join(columns, ", ")+" FROM range(3)")
		for _, c := range samples {
			if !slices.Contains(strings.Fields(c.refusedBy), s.Name) {
				carried = append(carried, c.name)
			} else if err := copyRows(t, duck, "SELECT n, "+c.name+" FROM here", server, table); err == nil || !strings.Contains(err.Error(), c.name) {
				t.Fatalf("%s: got %v, want an error that names the column", c.name, err)
			}
		}
		// This also shows that the refused loads left no table.
		must(t, copyRows(t, duck, "SELECT n, "+strings.Join(carried, ", ")+" FROM here", server, table))
		must(t, copyRows(t, server, "SELECT * FROM "+server.Dialect().Table(table), duck, engine.Name{Table: "back"}))
		for _, name := range carried {
			want(t, duck, fmt.Sprintf("SELECT h.%[1]s::VARCHAR, b.%[1]s::VARCHAR FROM here h LEFT JOIN back b USING (n) WHERE h.%[1]s IS DISTINCT FROM b.%[1]s", name), "")
		}

		described, err := server.Describe(t.Context(), "SELECT * FROM "+server.Dialect().Table(table))
		must(t, err)
		columns = nil
		for _, c := range described {
			columns = append(columns, server.Dialect().Quote(c.Name)+" "+c.Type)
		}
		exec(t, server, "CREATE TABLE "+schema+".again ("+strings.Join(columns, ", ")+")", "INSERT INTO "+schema+".again SELECT * FROM "+schema+".there")
		again, err := server.Describe(t.Context(), "SELECT * FROM "+schema+".again")
		if must(t, err); !slices.Equal(again, described) {
			t.Errorf("a table made from\n%v has\n%v", described, again)
		}
	})
}

func TestLoadRefusesWhatWouldBeCutShort(t *testing.T) {
	eachServer(t, func(t *testing.T, s *testserver.Server) {
		server, schema := s.Open(t), s.Schema(t)
		exec(t, server, "CREATE SCHEMA "+schema)
		for name, fill := range map[string]func() array.Builder{
			strings.Repeat("long", 40): func() array.Builder { return array.NewInt8Builder(memory.DefaultAllocator) },
			"not_utf8": func() array.Builder {
				b := array.NewStringBuilder(memory.DefaultAllocator)
				b.Append("\xff")
				return b
			},
			"far_future": func() array.Builder {
				b := array.NewDate32Builder(memory.DefaultAllocator)
				b.Append(math.MaxInt32 - 1)
				return b
			},
		} {
			column := fill().NewArray()
			fields := arrow.NewSchema([]arrow.Field{{Name: name, Type: column.DataType()}}, nil)
			rows, err := array.NewRecordReader(fields, []arrow.RecordBatch{array.NewRecordBatch(fields, []arrow.Array{column}, -1)})
			must(t, err)
			if _, err := server.Load(t.Context(), engine.Name{Schema: schema, Table: "t"}, rows); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%s: got %v, want an error that names the column", name, err)
			}
		}
	})
}
