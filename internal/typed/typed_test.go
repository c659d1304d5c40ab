package typed

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
)

func TestLooseConversionLosesNothing(t *testing.T) {
	for _, c := range []struct {
		typ string
		in  any
		// want is the value as Arrow prints it, or after "!" a part of the error.
		want string
	}{
		{"int", " 12 ", "12"},
		{"INT", 12.0, "12"},
		{"INT", "", "!not a number"},
		{"INT", "0x10", "!not a number"},
		{"INT", true, "!is a boolean"},
		{"TINYINT", int64(128), "!range"},
		{"TINYINT", "1.28e2", "!range"},
		{"UINTEGER", int64(-1), "!range"},
		{"BIGINT", json.Number("9223372036854775808"), "!range"},
		{"BIGINT", float64(1 << 53), "!lost digits"},
		{"BIGINT", math.NaN(), "!not a number"},
		{"DOUBLE", int64(1<<53 + 1), "!more digits"},
		{"DOUBLE", json.Number("1" + strings.Repeat("0", 30)), "1e+30"},
		{"DOUBLE", "1e999", "!range"},
		{"DOUBLE", math.Inf(1), "+Inf"},
		{"FLOAT", int64(1<<24 + 1), "!more digits"},
		{"DECIMAL(4,2)", 19.99, "19.99"},
		{"DECIMAL(4,2)", 1.005, "!decimal places"},
		{"DECIMAL(4,2)", int64(100), "!range"},
		{"DECIMAL(30,10)", 12345678.123456789, "!lost digits"},
		{"BOOLEAN", "false", "false"},
		{"BOOLEAN", int64(2), "!is a number"},
		{"TEXT", map[string]any{"a": "<"}, `{"a":"<"}`},
		{"TEXT", []byte{0xff}, "!UTF-8"},
		{"JSON", `{"a": 1}`, `{"a":1}`},
		{"JSON", "plain", `"plain"`},
		{"DATE", "2024-01-01T00:00:00+05:00", "2024-01-01"},
		{"DATE", "2024-01-01T00:00:01Z", "!time of day"},
		{"DATE", "2023-02-29", "!ISO 8601"},
		{"TIMESTAMP", int64(1700000000), "!is a number"},
		{"TIMESTAMP_MS", "2024-01-01T00:00:00.0001Z", "!finer"},
		{"TIMESTAMP_NS", "2300-01-01", "!range"},
		{"INTERVAL", "P", "!duration"},
		{"ENUM('a,)', 'b')", "c", "!none of those"},
		{"INT[2]", []any{int64(1)}, "!has 1 items"},
		{`STRUCT("a""" INT[], "b" INT)[]`, []any{map[string]any{`a"`: []any{"x"}}}, `!"[0].a\"[0]"`},
	} {
		typ, err := Parse(c.typ)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		if v, err := typ.Convert(c.in, Loose); err != nil {
			got = "!" + err.Error()
		} else {
			b := NewBuilder([]Field{{Name: "v", Type: typ}})
			b.Add([]Value{v})
			got = b.Take().Column(0).ValueStr(0)
		}
		if part, fails := strings.CutPrefix(c.want, "!"); got != c.want && (!fails || got[0] != '!' || !strings.Contains(got, part)) {
			t.Errorf("%s of %v: got %s, want %s", c.typ, c.in, got, c.want)
		}
	}
}

func TestUnknownTypes(t *testing.T) {
	for _, name := range []string{"", "[]", "INT(", "INT(3)", "INT[0]", "DECIMAL(39)", "DECIMAL(2,3)", "STRUCT()", "STRUCT(a)", "MAP(INT, INT)", "ENUM(a)", "ENUM(')", "INT); --"} {
		if typ, err := Parse(name); err == nil {
			t.Errorf("%s was read as %s", name, typ.SQL)
		}
	}
}
