package trino

import (
	"testing"

	"github.com/interlace-go/interlace/engine"
)

func TestStoredTypes(t *testing.T) {
	for printed, want := range map[string]string{
		"smallint":                    "integer",
		"varchar(3)":                  "varchar",
		"decimal(10, 2)":              "decimal(10,2)",
		"timestamp(3) with time zone": "timestamp(6) with time zone",
		"array(array(char(2)))":       "array(array(varchar))",
		"map(varchar(1), time(0))":    "map(varchar, time(6))",
		"row(integer, varchar(2))":    "row(integer, varchar)",
		`row("a, ""b" tinyint, at timestamp(0) with time zone, r row(x double))`: `row("a, ""b" integer, "at" timestamp(6) with time zone, "r" row("x" double))`,
	} {
		if got := stored(engine.ParseType(printed)); got != want {
			t.Errorf("%s is stored as %s, want %s", printed, got, want)
		}
	}
}
