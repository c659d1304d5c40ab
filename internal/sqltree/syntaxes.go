package sqltree

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// builtinSyntaxes are here, not in the adapters, because a project's files are
// read and hashed without linking any server's driver.
var builtinSyntaxes = map[Dialect]*Syntax{
	"": &duckDBSyntax, DuckDB: &duckDBSyntax, Postgres: &postgresSyntax, MySQL: &mysqlSyntax, Trino: &trinoSyntax, BigQuery: &bigQuerySyntax,
}

var duckDBSyntax = Syntax{
	NestedComments: true,
	Literals: Literals{
		TypedIntegers: true,
		Unsigned:      "CAST(%s AS UBIGINT)",
		Float:         "CAST('%s' AS DOUBLE)",
		Bytes:         "from_hex('%x')",
		List:          "[%s]",
		EmptyList:     "list_slice([%s], 1, 0)",
	},
}

var postgresSyntax = Syntax{
	NestedComments: true,
	FoldsNames:     true,
	Literals: Literals{
		TypedIntegers: true,
		Bytes:         "decode('%x', 'hex')",
		EmptyList:     "((ARRAY[%s])[1:0])",
		String: func(s string) (string, error) {
			switch {
			case strings.Contains(s, "\x00"):
				return "", errors.New("text in Postgres cannot hold a NUL character: pass it as []byte")
			case strings.Contains(s, `\`):
				return "E" + quoteString(strings.ReplaceAll(s, `\`, `\\`)), nil
			}
			return quoteString(s), nil
		},
	},
}

var mysqlSyntax = Syntax{
	Backticks:          true,
	SpacedComments:     true,
	ExecutableComments: true,
	Literals: Literals{
		Unsigned:   "%s",
		Float:      "(%s)",
		FiniteOnly: true,
		Timestamp:  "CAST('%s' AS DATETIME(6))",
		NoLists:    true,
		Duration:   microsecondInterval,
		String: func(s string) (string, error) {
			if strings.ContainsAny(s, "\x00\\") {
				// Hex reads the same whether or not the server treats backslashes as escapes.
				return fmt.Sprintf("_utf8mb4 X'%X'", s), nil
			}
			return quoteString(s), nil
		},
	},
}

var trinoSyntax = Syntax{
	FoldsNames: true,
	Literals: Literals{
		Float:     "CAST('%s' AS DOUBLE)",
		Timestamp: "CAST('%s' AS TIMESTAMP(6))",
		Duration: func(d time.Duration) (string, error) {
			if d%time.Millisecond != 0 {
				return "", fmt.Errorf("an interval in Trino counts whole milliseconds, and %s does not", d)
			}
			return fmt.Sprintf("(INTERVAL '0.001' SECOND * %d)", d.Milliseconds()), nil
		},
	},
}

var bigQuerySyntax = Syntax{
	Backticks:    true,
	EscapedNames: true,
	DottedNames:  true,
	Literals: Literals{
		Unsigned:  "NUMERIC '%s'",
		Float:     "CAST('%s' AS FLOAT64)",
		Bytes:     "from_hex('%x')",
		Timestamp: "CAST('%s' AS DATETIME)",
		List:      "[%s]",
		Duration:  microsecondInterval,
		String: func(s string) (string, error) {
			return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`, "\n", `\n`, "\r", `\r`, "\x00", `\x00`).Replace(s) + "'", nil
		},
	},
}

func microsecondInterval(d time.Duration) (string, error) {
	return fmt.Sprintf("INTERVAL %d MICROSECOND", d.Microseconds()), nil
}
