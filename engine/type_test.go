package engine_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/interlace-go/interlace/engine"
)

func TestParseType(t *testing.T) {
	integer := engine.Type{Kind: engine.KindInteger, Name: "int", Bits: 32}
	list := engine.Type{Kind: engine.KindList, Fields: []engine.Field{{Type: integer, Spelling: "int"}}}
	instant := engine.Type{Kind: engine.KindTimestamp, Name: "timestamp with time zone", Scale: 6, Zoned: true}
	for name, want := range map[string]engine.Type{
		"INT":                         integer,
		`"NULL"`:                      {Kind: engine.KindNull, Name: "null"},
		"int(11) unsigned zerofill":   {Kind: engine.KindInteger, Name: "int", Args: []int{11}, Bits: 32, Unsigned: true},
		"numeric":                     {Kind: engine.KindDecimal, Name: "numeric"},
		" DECIMAL ( 9, 2 )":           {Kind: engine.KindDecimal, Name: "decimal", Args: []int{9, 2}, Precision: 9, Scale: 2},
		"character(5)":                {Kind: engine.KindText, Name: "character", Args: []int{5}, Length: 5, Padded: true},
		"timestamp(3) with time zone": {Kind: engine.KindTimestamp, Name: instant.Name, Args: []int{3}, Scale: 3, Zoned: true},
		"ENUM('a,b', 'it''s')":        {Kind: engine.KindEnum, Name: "enum", Labels: []string{"a,b", "it's"}},
		"int[][3]":                    {Kind: engine.KindList, Length: 3, Fields: []engine.Field{{Type: list, Spelling: "int[]"}}},
		"array(int)":                  {Kind: engine.KindList, Name: "array", Fields: list.Fields},
		`shop."Mood"`:                 {Name: "shop.mood"},

		"text CHARACTER SET latin1 COLLATE latin1_bin": {Kind: engine.KindText, Name: "text", Collated: true, Collation: "latin1_bin"},
		`STRUCT("a ""b" int[], date INT)`:              {Kind: engine.KindStruct, Name: "struct", Fields: []engine.Field{{Name: `a "b`, Type: list, Spelling: "int[]"}, {Name: "date", Type: integer, Spelling: "INT"}}},
		"row(int, timestamp with time zone)":           {Kind: engine.KindStruct, Name: "row", Fields: []engine.Field{{Type: integer, Spelling: "int"}, {Type: instant, Spelling: instant.Name}}},

		"": {}, "int)": {}, "decimal(9": {}, "int[0]": {}, "int; DROP TABLE t": {}, "enum('a": {},
		strings.Repeat("array(", 500) + "int" + strings.Repeat(")", 500): {},
	} {
		if got := engine.ParseType(name); !reflect.DeepEqual(got, want) {
			t.Errorf("%.40s:\n got %+v\nwant %+v", name, got, want)
		}
	}
}
