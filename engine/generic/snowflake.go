package generic

import "github.com/interlace-go/interlace/engine"

var (
	doubledBackslashes = quoting("", "'", "''", `\`, `\\`)
	snowflake          = engine.DefineSQL("snowflake", engine.Syntax{FoldsNames: true, UpperNames: true, EscapedStrings: true, Literals: engine.Literals{
		Timestamp: "CAST('%s' AS TIMESTAMP_NTZ(6))", NoLists: true, String: doubledBackslashes,
	}})
)

// Snowflake builds in the connection's database, which needs the parameter timezone=UTC.
// Names are kept in upper case, so that SQL can use them without quotes.
func Snowflake() Product {
	return Product{
		Dialect: engine.Dialect{
			SQL: snowflake, MaxName: 255,
			Translation: forChecks(typeNames{
				"BOOLEAN", "INTEGER", "BIGINT", "FLOAT", "NUMBER", "VARCHAR", "BINARY", "DATE", "TIMESTAMP_NTZ(6)", "TIMESTAMP_LTZ(6)",
			}, doubledBackslashes, map[string]string{
				"timestamp literal":        "CAST('{0}' AS TIMESTAMP_NTZ(6))",
				"timestamptz literal":      "CAST('{0} +00:00' AS TIMESTAMP_LTZ(6))",
				"timestamptz to timestamp": "CONVERT_TIMEZONE('UTC', {0})",
				"add interval":             "DATEADD({2}, {1}, {0})",
			}),
			Types: meaning(map[string]string{
				"fixed": "number", "number": "number", "real": "double", "float": "double",
				"timestamp_ntz": "timestamp", "timestamp_ltz": "timestamptz", "timestamp_tz": "timestamptz",
			}),
			Spelling: engine.Spelling{Bytewise: around("TO_BINARY(", ", 'UTF-8')"), Rename: renameInFull(&engine.Dialect{SQL: snowflake})},
		},
		ReplaceView: func(name, query string) string { return "CREATE OR REPLACE VIEW " + name + " COPY GRANTS AS " + query },
		// No function names the zone, so it is tried in winter and in summer.
		InUTC: "DATE_PART(epoch_second, '2024-01-01'::TIMESTAMP_LTZ) = 1704067200 AND DATE_PART(epoch_second, '2024-07-01'::TIMESTAMP_LTZ) = 1719792000",
	}
}
